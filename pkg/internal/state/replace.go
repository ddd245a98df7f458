package state

import "reflect"

// override lays the fields that over sets on those of into: a list replaces, and maps
// and structs merge.
func override[T any](into *T, over T) {
	overrideValue(reflect.ValueOf(into).Elem(), reflect.ValueOf(over))
}

func overrideValue(into, over reflect.Value) {
	switch {
	case over.IsZero():
	case over.Kind() == reflect.Map:
		merged := reflect.MakeMap(over.Type())
		for key, value := range into.Seq2() {
			merged.SetMapIndex(key, value)
		}
		for key, value := range over.Seq2() {
			if earlier := merged.MapIndex(key); earlier.IsValid() {
				item := reflect.New(value.Type()).Elem()
				item.Set(earlier)
				overrideValue(item, value)
				value = item
			}
			merged.SetMapIndex(key, value)
		}
		into.Set(merged)
	case over.Kind() == reflect.Struct && over.Type() != reflect.TypeFor[text]() && !into.IsZero():
		for i := range over.NumField() {
			if into.Field(i).CanSet() {
				overrideValue(into.Field(i), over.Field(i))
			}
		}
	default:
		into.Set(over)
	}
}

// appendState adds a document to those before it in the same part, where lists add up.
func appendState(into *stateSpec, more stateSpec) {
	health := more.Health
	earlier, later := reflect.ValueOf(*into), reflect.ValueOf(&more).Elem()
	for i := range later.NumField() {
		if list := later.Field(i); list.Kind() == reflect.Slice && earlier.Field(i).Len() > 0 {
			list.Set(reflect.AppendSlice(earlier.Field(i), list))
		}
	}
	more.Health = health
	overrideState(into, more)
}

// overrideState is override, except that a template replaces its namesake whole.
func overrideState(into *stateSpec, over stateSpec) {
	templates := into.Templates
	extend(&templates, over.Templates)
	override(into, over)
	into.Templates = templates
}
