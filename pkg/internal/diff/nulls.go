package diff

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// A key with no value means two things to the API server. In a patch it removes the key. In a new
// object it is an empty value, wherever Kubernetes' types have a map: `labels: {canary: }` makes a label.

// Blank is a key with no value, with the empty value that the server makes of it in a new object.
type Blank struct {
	Path  Path
	Value string
	// Null is set in a custom resource, where the server stores the null itself.
	Null bool
}

// Blanks returns those of an object as its chart wrote it. Their paths are those of the normalised object.
func Blanks(written map[string]any) (blanks []Blank) {
	for _, path := range nullPaths(make(Path, 0, 32), written, nil) {
		if blank, ok := blankAt(written, path); ok {
			blanks = append(blanks, blank)
		}
	}
	return blanks
}

// ChangedBlanks compares the blanks that an object has had with those of a written version.
func ChangedBlanks(earlier []Blank, written map[string]any) (gone, added []Blank) {
	now := Blanks(written)
	without := func(blanks, others []Blank) []Blank {
		return slices.DeleteFunc(slices.Clone(blanks), func(b Blank) bool {
			return slices.ContainsFunc(others, func(other Blank) bool { return slices.Equal(other.Path, b.Path) })
		})
	}
	return without(earlier, now), without(now, earlier)
}

// withNewBlanks fills those that an update writes. Helm makes an empty text of a label or annotation with no
// value before it sends anything. In an object that is adopted, no earlier version would remove the live value.
func withNewBlanks(desired map[string]any, in Input) map[string]any {
	return fill(desired, slices.DeleteFunc(slices.Clone(in.NewBlanks), func(b Blank) bool {
		wasApplied := slices.ContainsFunc(in.Applied, func(version map[string]any) bool { return b.Path.Get(version) != nil })
		hasOtherValue := b.Path.Get(in.Live) != nil && !wasApplied
		return b.Path[0].Name != "metadata" && !hasOtherValue
	}))
}

// WithBlanks gives a normalised object the blanks of the written one.
func WithBlanks(object, written map[string]any) map[string]any { return fill(object, Blanks(written)) }

// withBlankSelectors fills only the keys of label selectors, since a selector that loses a key selects more.
func withBlankSelectors(object, written map[string]any) map[string]any {
	return fill(object, slices.DeleteFunc(Blanks(written), func(b Blank) bool { return b.Path[len(b.Path)-2].Name != "matchLabels" }))
}

func fill(object map[string]any, blanks []Blank) map[string]any {
	for _, blank := range blanks {
		if !blank.Null && blank.Path.Get(object) == nil {
			object = blank.Path.Set(object, blank.Value)
		}
	}
	return object
}

// withoutAbsent removes from an applied object the blanks that the live one lacks.
func withoutAbsent(applied map[string]any, blanks []Blank, live map[string]any) map[string]any {
	for _, blank := range blanks {
		if blank.Path.Get(applied) == blank.Value && blank.Path.Get(live) == nil {
			applied = blank.Path.Set(applied, nil)
		}
	}
	return applied
}

// withoutFormerNulls removes from a merged custom resource the nulls that have left its chart.
func withoutFormerNulls(merged map[string]any, former []Blank) map[string]any {
	for _, blank := range former {
		parent, name := blank.Path[:len(blank.Path)-1], blank.Path[len(blank.Path)-1].Name
		fields, _ := parent.Get(merged).(map[string]any)
		if value, found := fields[name]; blank.Null && found && value == nil {
			fields = maps.Clone(fields)
			delete(fields, name)
			merged = parent.Set(merged, fields)
		}
	}
	return merged
}

// nullPaths appends the paths of a tree's keys that have no value. It uses the room after at's end.
func nullPaths(at Path, tree any, found []Path) []Path {
	switch tree := tree.(type) {
	case map[string]any:
		for name, field := range tree {
			if field == nil {
				found = append(found, at.with(Segment{Name: name}))
			}
			found = nullPaths(append(at, Segment{Name: name}), field, found)
		}
	case []any:
		for i, item := range tree {
			found = nullPaths(append(at, Segment{Indexed: true, Index: i}), item, found)
		}
	}
	return found
}

// blankAt reports whether the server stores anything for the null at a path. The blank's own path finds
// list items by their keys, so that it fits the live object too.
func blankAt(written map[string]any, path Path) (Blank, bool) {
	s, tree := shapeOf(written), any(written)
	for i, step := range path[:len(path)-1] {
		tree = step.get(tree)
		if key, keyed := itemKey(s.by, tree); keyed && step.Indexed {
			path[i] = Segment{Name: key, By: s.by}
		}
		s = s.child(step)
	}
	if !s.is(reflect.Map) {
		return Blank{Path: path, Null: true}, !IsBuiltIn(written) && len(path) > 1 && path[0].Name != "metadata"
	}
	if isSecret(written) && path[0].Name == "stringData" {
		path[0].Name = "data"
	}
	element := s.t.Elem()
	if element == reflect.TypeFor[resource.Quantity]() {
		return Blank{Path: path, Value: "0"}, true
	}
	return Blank{Path: path}, element.Kind() == reflect.String || element == reflect.TypeFor[[]byte]()
}

// WithNulls gives a custom resource that is to be created the nulls that Normalize took from it.
// There a null may be a value, as in the Helm values of an Application.
func WithNulls(object, written map[string]any) map[string]any {
	if IsBuiltIn(object) {
		return object
	}
	for name, field := range written {
		if restored, changed := withNulls(object[name], field); changed && name != "metadata" && name != "status" {
			object = maps.Clone(object)
			object[name] = restored
		}
	}
	return object
}

// withNulls copies only the parts of a tree that change.
func withNulls(tree, written any) (any, bool) {
	changed := false
	switch written := written.(type) {
	case map[string]any:
		fields, isMap := tree.(map[string]any)
		if !isMap && tree != nil {
			break
		}
		for name, field := range written {
			if restored, differs := withNulls(fields[name], field); differs || field == nil && fields[name] == nil {
				if !changed {
					fields, changed = maps.Collect(maps.All(fields)), true
				}
				fields[name] = restored
				tree = fields
			}
		}
	case []any:
		items, _ := tree.([]any)
		for i := 0; i < len(items) && len(items) == len(written); i++ {
			if restored, differs := withNulls(items[i], written[i]); differs {
				if !changed {
					items, changed = slices.Clone(items), true
				}
				items[i] = restored
				tree = items
			}
		}
	}
	return tree, changed
}
