package twin

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Version is a value whose hidden places are known.
type Version struct {
	Value  any
	Hidden *Places
}

// Evidence is the known versions of one value, newest first: as it is rendered now, and as earlier
// revisions had it. It masks any other version too, such as the one in the cluster.
type Evidence []Version

func (e Evidence) hidesAnything() bool {
	return slices.ContainsFunc(e, func(v Version) bool { return v.Hidden != nil })
}

// Field returns the evidence for a map's value, and whether its key is hidden.
func (e Evidence) Field(key string) (field Evidence, hiddenKey bool) {
	for _, version := range e {
		fields, _ := version.Value.(map[string]any)
		places, hidden := version.Hidden.field(key)
		value, present := fields[key]
		if present && len(field) == 0 {
			hiddenKey = hidden
		}
		if present {
			field = append(field, Version{value, places})
		}
	}
	if len(field) > 0 {
		return field, hiddenKey
	}
	// A key that no version has may be another spelling of one that is hidden.
	if slices.ContainsFunc(e, func(v Version) bool { return v.Hidden != nil && (v.Hidden.All || v.Hidden.OnlyListed) }) {
		return Evidence{{Hidden: all()}}, true
	}
	return nil, false
}

// Items returns the evidence for each item of a list. An item that a version lacks may be a changed
// form of any item that only this version has, so all of those count.
func (e Evidence) Items(list []any) []Evidence {
	identities := make([]string, len(list))
	for i, item := range list {
		identities[i] = identity(item)
	}
	listed := count(identities)
	items := make([]Evidence, len(list))
	for _, version := range e {
		known, gone := version.itemsByIdentity(listed)
		for i, id := range identities {
			if found, ok := known[id]; ok {
				items[i] = append(items[i], found...)
			} else {
				items[i] = append(items[i], gone...)
			}
		}
	}
	return items
}

// itemsByIdentity returns the items of a version, and the hidden ones among them that are not listed.
func (v Version) itemsByIdentity(listed map[string]int) (known map[string]Evidence, gone Evidence) {
	list, _ := v.Value.([]any)
	known = make(map[string]Evidence, len(list))
	for i, item := range list {
		id, version := identity(item), Version{item, v.Hidden.item(i)}
		if version.Hidden == nil {
			known[id] = append(known[id], version)
		} else {
			known[id] = slices.Insert(known[id], 0, version) // of two equal items, the hidden one decides
		}
		if listed[id] == 0 {
			gone = append(gone, version)
		}
	}
	if v.Hidden != nil && v.Hidden.All {
		gone = Evidence{{Hidden: all()}}
	}
	if !gone.hidesAnything() {
		gone = nil
	}
	return known, gone
}

// Mask returns a value with tagged masks in its hidden places. What no version has, such as a default
// or a hand edit, goes through the filter, unless it stands where a secret was.
func (e Evidence) Mask(value any, filter *redact.Redactor) any {
	if value == nil || len(e) > 0 && e[0].Hidden == nil && reflect.DeepEqual(e[0].Value, value) {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		if e.hidesWhole(value) {
			return filter.Tag(spell(value))
		}
		return e.maskFields(value, filter)
	case []any:
		if e.hidesWhole(value) {
			return filter.Tag(spell(value))
		}
		out := make([]any, len(value))
		for i, item := range e.Items(value) {
			out[i] = item.Mask(value[i], filter)
		}
		return out
	case string:
		if redact.IsTag(value) {
			return value
		}
		return e.maskText(value, filter)
	default:
		return e.maskScalar(value, filter)
	}
}

// hidesWhole reports whether not even the structure of a map or a list is known to be public.
func (e Evidence) hidesWhole(container any) bool {
	isOpen := func(v Version) bool {
		return reflect.TypeOf(v.Value) == reflect.TypeOf(container) && (v.Hidden == nil || !v.Hidden.All)
	}
	return e.hidesAnything() && (e[0].Hidden != nil && e[0].Hidden.All || !slices.ContainsFunc(e, isOpen))
}

// MaskKey returns a map's key as it may be shown, and the evidence for its value.
func (e Evidence) MaskKey(key string, filter *redact.Redactor) (string, Evidence) {
	field, hidden := e.Field(key)
	switch {
	case hidden:
		return filter.Tag(key), field
	case len(field) == 0:
		return filter.TagText(key), field
	default:
		return key, field
	}
}

func (e Evidence) maskFields(fields map[string]any, filter *redact.Redactor) map[string]any {
	if fields == nil {
		return nil
	}
	out := make(map[string]any, len(fields))
	for key, value := range fields {
		shown, field := e.MaskKey(key, filter)
		out[shown] = field.Mask(value, filter)
	}
	return out
}

// minFiltered is the length from which a number that no version has is compared with the secrets.
const minFiltered = 3

func (e Evidence) maskScalar(value any, filter *redact.Redactor) any {
	text := spell(value)
	hidden := e.hidesAnything() || len(text) >= minFiltered && filter.Holds(text)
	if i := slices.IndexFunc(e, func(v Version) bool { return spell(v.Value) == text }); i >= 0 {
		hidden = e[i].Hidden != nil
	}
	if hidden {
		return filter.Tag(text)
	}
	return value
}

// spell gives equal values equal texts, whichever of Go's types holds a number.
func spell(value any) string {
	if text, ok := values.Text(value); ok {
		return text
	}
	return fmt.Sprint(value)
}
