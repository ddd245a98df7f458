package helmfile

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// Helmfile merges in two ways. A later part overrides an earlier one, so its lists replace.
// A file extends its bases and a release its templates, so their lists add up.
// Neither changes a list or a map in place, because environments share what was decoded.

// OverrideState merges a later part into an earlier one. A release template replaces the whole template of the same name.
func OverrideState(into *statefile.StateSpec, over statefile.StateSpec) {
	templates := into.Templates
	extend(&templates, over.Templates)
	override(into, over)
	into.Templates = templates
}

// appendState adds a YAML document to those before it in the same part. Lists other than health add up.
func appendState(into *statefile.StateSpec, more statefile.StateSpec) {
	health := more.Health
	earlier, later := reflect.ValueOf(*into), reflect.ValueOf(&more).Elem()
	for i := range later.NumField() {
		if list := later.Field(i); list.Kind() == reflect.Slice && earlier.Field(i).Len() > 0 {
			list.Set(reflect.AppendSlice(earlier.Field(i), list))
		}
	}
	more.Health = health
	OverrideState(into, more)
}

// ExtendState merges a file into its base.
func ExtendState(into *statefile.StateSpec, over statefile.StateSpec) {
	over.Environments = maps.Clone(over.Environments)
	for name, later := range over.Environments {
		earlier, found := into.Environments[name]
		if !found {
			continue
		}
		merged := earlier
		extend(&merged, later)
		// With the fallback strategy the first entry wins, so the file's values go before its base's.
		if merged.FirstValueWins() {
			merged.Values = slices.Concat(later.Values, earlier.Values)
		}
		over.Environments[name] = merged
	}
	// Helm keeps the last repository that is added under a name.
	into.Repositories = slices.DeleteFunc(slices.Clone(into.Repositories), func(earlier statefile.RepositorySpec) bool {
		return slices.ContainsFunc(over.Repositories, func(later statefile.RepositorySpec) bool { return later.Name == earlier.Name })
	})
	extend(into, over)
}

// Labels returns a release's labels together with its file's commonLabels, which win.
func Labels(file *statefile.StateSpec, release *statefile.ReleaseSpec) map[string]strictyaml.Text {
	labels := release.Labels
	override(&labels, file.CommonLabels)
	return labels
}

// override copies each key that over sets. A list replaces, and maps and structs merge at every depth.
func override[T any](into *T, over T) {
	overrideValue(reflect.ValueOf(into).Elem(), reflect.ValueOf(over))
}

func overrideValue(into, over reflect.Value) {
	switch {
	case over.IsZero():
	case over.Kind() == reflect.Map:
		merged := cloneMap(into)
		for key, value := range over.Seq2() {
			if earlier := merged.MapIndex(key); earlier.IsValid() {
				item := settableCopy(earlier)
				overrideValue(item, value)
				value = item
			}
			merged.SetMapIndex(key, value)
		}
		into.Set(merged)
	case hasKeys(over) && !into.IsZero():
		for field, value := range keyedFields(over) {
			overrideValue(into.FieldByIndex(field.Index), value)
		}
	default:
		into.Set(over)
	}
}

// extend copies each key that over sets. Lists add up, and an entry of a map replaces the one with its key.
// A list with the tag `extend:"replace"` replaces, since adding up clusters or branches would deploy more widely than intended.
func extend[T any](into *T, over T) {
	extendValue(reflect.ValueOf(into).Elem(), reflect.ValueOf(over))
}

func extendValue(into, over reflect.Value) {
	switch {
	case over.IsZero() || isEmptyText(over):
	case into.IsZero():
		into.Set(over)
	case over.Kind() == reflect.Slice:
		into.Set(reflect.AppendSlice(into.Slice3(0, into.Len(), into.Len()), over))
	case over.Kind() == reflect.Map:
		merged := cloneMap(into)
		for key, value := range over.Seq2() {
			merged.SetMapIndex(key, value)
		}
		into.Set(merged)
	case hasKeys(over):
		for field, value := range keyedFields(over) {
			if field.Tag.Get("extend") == "replace" && !value.IsZero() {
				into.FieldByIndex(field.Index).Set(value)
			} else {
				extendValue(into.FieldByIndex(field.Index), value)
			}
		}
	default:
		into.Set(over)
	}
}

// withoutEmpties unsets the top-level keys that have an empty list or text.
func withoutEmpties(spec statefile.StateSpec) statefile.StateSpec {
	for _, value := range keyedFields(reflect.ValueOf(&spec).Elem()) {
		if isEmptyText(value) || value.Kind() == reflect.Slice && value.Len() == 0 {
			value.SetZero()
		}
	}
	return spec
}

// rebased returns a deep copy whose paths are relative to another folder.
func rebased[T any](spec T, dir string) T {
	rebase(reflect.ValueOf(&spec).Elem(), dir)
	return spec
}

func rebase(value reflect.Value, dir string) {
	if value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		if place := strictyaml.PlaceOf(value); place != nil {
			place.Dir = dir
		}
		for _, field := range keyedFields(value) {
			rebase(field, dir)
		}
	case reflect.Pointer:
		value.Set(settableCopy(value.Elem()).Addr())
		rebase(value.Elem(), dir)
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for _, item := range value.Seq2() {
			rebase(item, dir)
		}
	case reflect.Map:
		copied := reflect.MakeMap(value.Type())
		for key, item := range value.Seq2() {
			item = settableCopy(item)
			rebase(item, dir)
			copied.SetMapIndex(key, item)
		}
		value.Set(copied)
	}
}

// keyedFields yields the fields of a struct that are part of the format, and so not its Place.
func keyedFields(value reflect.Value) iter.Seq2[reflect.StructField, reflect.Value] {
	return func(yield func(reflect.StructField, reflect.Value) bool) {
		for field, item := range value.Fields() {
			if strictyaml.Key(field) != "" && !yield(field, item) {
				return
			}
		}
	}
}

func hasKeys(value reflect.Value) bool {
	if value.Kind() == reflect.Struct {
		for range keyedFields(value) {
			return true
		}
	}
	return false
}

func isEmptyText(value reflect.Value) bool {
	text, isText := reflect.TypeAssert[strictyaml.Text](value)
	return isText && text.Value == ""
}

func cloneMap(value reflect.Value) reflect.Value {
	clone := reflect.MakeMap(value.Type())
	for key, item := range value.Seq2() {
		clone.SetMapIndex(key, item)
	}
	return clone
}

func settableCopy(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}
