package backport

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/values"
)

// These rank the evidence for a guess. The likeness of names is added to them.
const (
	sameValue   = 12
	sameName    = 10
	partOfText  = 8
	similarName = 4
	emptyValue  = 2
)

// graft puts the live value beneath a key that is named like a step of the edit's path, as resources is.
func (s *search) graft(edit Edit) {
	for _, key := range s.Keys {
		for i, step := range edit.Path {
			evidence, rest := likeness(key.Path, step), edit.Path[i+1:]
			if evidence == 0 || len(rest) > 0 && !key.Whole {
				continue
			}
			if path, value, fits := translate(rest, s.current(key.Path), edit.Live); fits {
				target := slices.Concat(key.Path, path)
				if edit.Rendered != nil && reflect.DeepEqual(asInAFile(s.current(target)), asInAFile(edit.Rendered)) {
					evidence += sameValue
				}
				if value != nil || s.current(target) != nil {
					s.add(target, value, evidence)
				}
				s.shift(target, edit, evidence)
			}
			if len(rest) > 0 && len(differing(nil, s.current(key.Path))) == 0 {
				s.takeOver(key.Path, edit, edit.Path[:i+1], evidence-1)
			}
		}
	}
}

// shift is for a chart that adds something to a number.
func (s *search) shift(key values.Path, edit Edit, evidence int) {
	current, isNumber := asInAFile(s.current(key)).(float64)
	before, wasNumber := asInAFile(edit.Rendered).(float64)
	after, staysNumber := asInAFile(edit.Live).(float64)
	if isNumber && wasNumber && staysNumber && current != before {
		s.add(key, current+after-before, evidence)
	}
}

// takeOver gives an empty key all that the object has at a path. Any value there may replace what the chart puts in its place,
// as resources replace a preset.
func (s *search) takeOver(key values.Path, edit Edit, path diff.Path, evidence int) {
	whole, own := path.Get(edit.Path.Set(edit.Object, edit.Live)), s.from
	if path.Get(edit.Object) != nil && whole != nil {
		s.from = path
		s.add(key, whole, evidence)
		s.from = own
	}
}

// extendMap puts a key of a map into a map of the values that has some of the same keys, or that is empty.
func (s *search) extendMap(edit Edit) {
	last := edit.Path[len(edit.Path)-1]
	siblings, isMap := edit.Path[:len(edit.Path)-1].Get(edit.Object).(map[string]any)
	if last.Indexed || last.By != "" || !isMap && len(edit.Path) > 2 {
		return
	}
	for _, key := range s.Keys {
		fields, isMap := s.current(key.Path).(map[string]any)
		sharesKey := slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(name string) bool { return siblings[name] != nil })
		if target := append(slices.Clip(key.Path), last.Name); isMap && key.Whole && sharesKey {
			s.add(target, edit.Live, partOfText)
		} else if isMap && key.Whole && len(fields) == 0 && s.sharesWord(key.Path[len(key.Path)-1:]) {
			s.add(target, edit.Live, similarName)
		}
	}
}

// splitImage sets several parts of an image at once, where the values have a map with a repository and a tag.
func (s *search) splitImage(edit Edit) {
	text, _ := edit.Live.(string)
	if edit.Path[len(edit.Path)-1].Name != "image" {
		return
	}
	name, digest, _ := strings.Cut(text, "@")
	tag := ""
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, tag = name[:colon], name[colon+1:]
	}
	registry, path, _ := strings.Cut(name, "/")
	for _, key := range s.Keys {
		parent := key.Path[:len(key.Path)-1]
		current, _ := s.current(parent).(map[string]any)
		if key.Path[len(parent)] != "tag" || len(parent) == 0 {
			continue
		}
		parts := map[string]any{"repository": name, "tag": tag, "digest": digest}
		if !isBlank(current["registry"]) || current["image"] != nil {
			parts["registry"], parts["repository"], parts["image"] = registry, path, path
		}
		maps.DeleteFunc(parts, func(part string, value any) bool {
			was, declared := current[part]
			return !declared || was == value || isBlank(was) && isBlank(value)
		})
		if len(parts) > 1 {
			s.add(parent, parts, similarName)
		}
	}
}

// translate follows a path of the object through a value, and returns where that leads and what to put there.
func translate(rest diff.Path, current, live any) (path values.Path, value any, fits bool) {
	for i, step := range rest {
		isLast := i == len(rest)-1
		list, isList := current.([]any)
		_, isMap := current.(map[string]any)
		switch {
		case !step.Indexed && step.By == "":
			if !isMap && !isBlank(current) {
				return nil, nil, false
			}
			path = append(path, step.Name)
		case isList && step.Position(list) >= 0:
			path = append(path, values.Index(step.Position(list)))
		case isMap && step.By == "name" && isLast: // env: {NAME: value}
			return append(path, step.Name), diff.Fields("value").Get(live), true
		case isLast && (isList || current == nil):
			path = append(path, values.Index(len(list)))
		default:
			return nil, nil, false
		}
		current, _ = path[len(path)-1:].Get(current)
	}
	return path, live, true
}

func isBlank(value any) bool { return value == nil || value == "" }

// eachLeaf visits the scalars that the template reads, and the keys that have no value.
func (s *search) eachLeaf(visit func(key values.Path, leaf any)) {
	for _, key := range s.Keys {
		current := s.current(key.Path)
		if fields, isMap := current.(map[string]any); isMap && len(fields) == 0 {
			continue
		}
		values.Walk(current, func(path values.Path, leaf any) { visit(slices.Concat(key.Path, path), leaf) })
	}
}

// replaceText looks for the value that the rendered text is, or has in it, where the edit changed it.
func (s *search) replaceText(edit Edit) {
	before, wasScalar := Spell(edit.Rendered)
	after, isScalar := Spell(edit.Live)
	if !wasScalar || !isScalar {
		return
	}
	change := changeBetween(before, after)
	s.words = append(s.words, wordsIn(change.context())...)
	s.eachLeaf(func(key values.Path, leaf any) {
		text, _ := Spell(leaf)
		if text == before {
			s.add(key, typedLike(leaf, after), sameValue)
		} else if replacement, found := change.replacing(text); found {
			s.add(key, typedLike(leaf, replacement), partOfText)
		} else if isBlank(leaf) && s.sharesWord(key) { // the chart has a fallback for it, as for image.tag
			s.add(key, change.newToken(), emptyValue)
		}
	})
}

// typedLike keeps a number a number, and a boolean a boolean.
func typedLike(current any, text string) any {
	switch current.(type) {
	case float64:
		if number, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "-.0123456789") == "" {
			return number
		}
	case bool:
		if text == "true" || text == "false" {
			return text == "true"
		}
	}
	return text
}

// extendList hands the items that were added to a list to a key such as extraArgs.
func (s *search) extendList(edit Edit) {
	before, _ := edit.Rendered.([]any)
	after, _ := edit.Live.([]any)
	lacking := func(these, those []any) []any {
		return slices.DeleteFunc(slices.Clone(these), func(item any) bool {
			return slices.ContainsFunc(those, func(other any) bool { return reflect.DeepEqual(item, other) })
		})
	}
	added, removed := lacking(after, before), lacking(before, after)
	for _, key := range s.Keys {
		evidence := likeness(key.Path, edit.Path[len(edit.Path)-1])
		current, isList := s.current(key.Path).([]any)
		switch {
		case evidence == 0 || !isList && s.current(key.Path) != nil:
		case len(added) > 0 && len(current) == 0:
			s.add(key.Path, added, evidence+1)
		case len(added) == 1 && len(removed) == 0:
			s.add(append(slices.Clip(key.Path), values.Index(len(current))), added[0], evidence+1)
		case len(added) == 0 && len(removed) == 1:
			if i := slices.IndexFunc(current, func(item any) bool { return reflect.DeepEqual(item, asInAFile(removed[0])) }); i >= 0 {
				s.add(append(slices.Clip(key.Path), values.Index(i)), nil, sameValue)
			}
		}
	}
}

// switchOff tries the switches that are on, for something that was removed. For a field, their names must be like its own.
func (s *search) switchOff(wholeObject bool) {
	s.eachLeaf(func(key values.Path, leaf any) {
		if leaf == true && (wholeObject || s.sharesWord(key[:len(key)-1])) {
			s.add(key, false, sameName+sameValue)
		}
	})
}
