// Package backport guesses which change to a release's values makes its chart render a hand edit. It is pure.
// A guess proves nothing: the caller renders with it.
package backport

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/usage"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Edit is a field that has another value in the cluster than in the render. With no Path, the object is gone.
type Edit struct {
	Ref  model.Ref
	Path diff.Path
	// Object is the object as it is rendered.
	Object map[string]any
	// Rendered is nil for a field that was added, and Live for one that was removed.
	Rendered, Live any
}

// Values are a release's values.
type Values struct {
	// Keys are those that the object's template reads.
	Keys []usage.Key
	// Given are the release's own, and Final has the chart's defaults too.
	Given, Final map[string]any
}

// Guess is a change to one key.
type Guess struct {
	Key values.Path
	// Value is made of the chart's defaults, and of what the edited object has at From. A map is merged into the one that is there.
	Value  any
	From   diff.Path
	Remove bool
	score  int
}

// Apply returns the given values with the change.
func (g Guess) Apply(given map[string]any) map[string]any {
	value := g.Value
	current, _ := g.Key.Get(given)
	if over, isMap := value.(map[string]any); isMap {
		beneath, _ := current.(map[string]any)
		value = values.Merge(beneath, over)
	}
	changed := g.Key.Set(given, value)
	if g.Remove {
		changed = g.Key.Remove(given)
	}
	fields, _ := changed.(map[string]any)
	return fields
}

// Guesses returns the likeliest ones, the best first.
func Guesses(edit Edit, v Values, limit int) []Guess {
	edit = edit.decoded()
	s := &search{Values: v, words: wordsOfEdit(edit), from: edit.Path}
	s.Keys = s.withInnerKeys()
	if len(edit.Path) > 0 {
		s.graft(edit)
		narrow := edit.narrowed()
		s.graft(narrow)
		s.replaceText(narrow)
		s.extendList(narrow)
		s.extendMap(edit)
		s.splitImage(narrow)
	}
	if edit.Live == nil {
		s.switchOff(len(edit.Path) == 0)
	}
	slices.SortStableFunc(s.guesses, func(a, b Guess) int { return cmp.Compare(b.score, a.score) })
	var distinct []Guess
	for _, guess := range s.guesses {
		if len(distinct) == limit {
			break
		}
		guess.score = 0
		if !slices.ContainsFunc(distinct, func(other Guess) bool { return reflect.DeepEqual(other, guess) }) {
			distinct = append(distinct, guess)
		}
	}
	return distinct
}

// decoded spells a Secret's data as the values have it.
func (e Edit) decoded() Edit {
	if !e.Ref.Is("", "Secret") || len(e.Path) != 2 || e.Path[0].Name != "data" {
		return e
	}
	decode := func(value any) any {
		if value == nil {
			return nil
		}
		plain, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // the server has checked it
		return string(plain)
	}
	e.Rendered, e.Live = decode(e.Rendered), decode(e.Live)
	return e
}

// narrowed goes down to the one field that differs, if there is only one.
func (e Edit) narrowed() Edit {
	for {
		steps := differing(e.Rendered, e.Live)
		if len(steps) != 1 {
			return e
		}
		e.Path, e.Rendered, e.Live = slices.Concat(e.Path, steps), steps.Get(e.Rendered), steps.Get(e.Live)
	}
}

// differing returns a step to each key in which two maps differ, or to each item of two lists of one length.
func differing(before, after any) (steps diff.Path) {
	var all diff.Path
	beforeList, _ := before.([]any)
	if afterList, isList := after.([]any); isList && len(afterList) == len(beforeList) {
		for i := range afterList {
			all = append(all, diff.Segment{Index: i, Indexed: true})
		}
	}
	if afterMap, isMap := after.(map[string]any); isMap {
		beforeMap, _ := before.(map[string]any)
		for name := range values.Merge(beforeMap, afterMap) {
			all = append(all, diff.Segment{Name: name})
		}
	}
	for _, step := range all {
		if !reflect.DeepEqual(diff.Path{step}.Get(before), diff.Path{step}.Get(after)) {
			steps = append(steps, step)
		}
	}
	return steps
}

// search gathers the guesses for one edit.
type search struct {
	Values
	// words are those of the edit's object and path.
	words []string
	// from is the part of the object that the next guesses are made of.
	from    diff.Path
	guesses []Guess
}

func (s *search) current(key values.Path) any {
	value, _ := key.Get(s.Final)
	return value
}

// withInnerKeys adds the keys of each map that the template takes as a whole, since it may look into that after all.
func (s *search) withInnerKeys() []usage.Key {
	keys := slices.Clone(s.Keys)
	for i := 0; i < len(keys); i++ {
		if fields, isMap := s.current(keys[i].Path).(map[string]any); isMap && keys[i].Whole {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				keys = append(keys, usage.Key{Path: append(slices.Clip(keys[i].Path), name), Whole: true})
			}
		}
	}
	return keys
}

// add notes a guess, which the evidence gives a score. A nil value takes the key away.
func (s *search) add(key values.Path, value any, evidence int) {
	guess := Guess{Key: key, Value: asInAFile(value), From: s.from, score: evidence + s.affinity(key)}
	_, isGiven := key.Get(s.Given)
	list := slices.IndexFunc(key, values.IsIndex)
	if value == nil && isGiven {
		s.guesses = append(s.guesses, Guess{Key: key, Remove: true, score: guess.score})
	}
	if list >= 0 {
		// A list replaces the one beneath it, so a change to one of the chart's must repeat all of that.
		if _, listIsGiven := key[:list].Get(s.Given); !listIsGiven {
			guess.Remove = value == nil
			whole, _ := key[:list].Get(guess.Apply(s.Final))
			guess = Guess{Key: key[:list], Value: whole, From: s.from, score: guess.score}
		} else if value == nil {
			return
		}
	}
	s.guesses = append(s.guesses, guess)
}

// asInAFile gives numbers the type that they have in a values file.
func asInAFile(value any) any {
	return values.MapAt(value, func(_ values.Path, leaf any) any {
		if n, isInteger := leaf.(int64); isInteger {
			return float64(n)
		}
		return leaf
	})
}

// Spell returns a scalar as a template prints it.
func Spell(leaf any) (text string, isScalar bool) {
	if truth, isBool := leaf.(bool); isBool {
		return strconv.FormatBool(truth), true
	}
	return values.Text(asInAFile(leaf))
}
