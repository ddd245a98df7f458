package state

import "reflect"

// extend lays over on into as Helmfile does with bases and templates: lists add up, maps merge
// by key, and whatever else over sets wins. A list with the tag `extend:"replace"` replaces,
// since a longer one would reach more than was meant. Nothing that into refers to is changed.
func extend[T any](into *T, over T) {
	extendValue(reflect.ValueOf(into).Elem(), reflect.ValueOf(over))
}

func extendValue(into, over reflect.Value) {
	switch {
	case over.IsZero():
	case over.Type() == reflect.TypeFor[text]():
		if over.Interface().(text).value != "" {
			into.Set(over)
		}
	case into.IsZero():
		into.Set(over)
	case over.Kind() == reflect.Slice:
		into.Set(reflect.AppendSlice(into.Slice3(0, into.Len(), into.Len()), over))
	case over.Kind() == reflect.Map:
		merged := reflect.MakeMap(over.Type())
		for _, source := range []reflect.Value{into, over} {
			for key, value := range source.Seq2() {
				merged.SetMapIndex(key, value)
			}
		}
		into.Set(merged)
	case over.Kind() == reflect.Struct && hasKeys(over.Type()):
		for i := range over.NumField() {
			switch field := over.Field(i); {
			case !field.CanInterface() || field.IsZero():
			case over.Type().Field(i).Tag.Get("extend") == "replace":
				into.Field(i).Set(field)
			default:
				extendValue(into.Field(i), field)
			}
		}
	default:
		into.Set(over)
	}
}

func hasKeys(t reflect.Type) bool {
	for field := range t.Fields() {
		if field.Tag.Get("key") != "" {
			return true
		}
	}
	return false
}

// withoutEmpties drops the empty lists and texts of a part, which in Helmfile leave those of
// an earlier part in place.
func withoutEmpties(spec stateSpec) stateSpec {
	for _, field := range reflect.ValueOf(&spec).Elem().Fields() {
		if !field.CanSet() {
			continue
		}
		if scalar, isText := field.Interface().(text); isText && scalar.value == "" || field.Kind() == reflect.Slice && field.Len() == 0 {
			field.SetZero()
		}
	}
	return spec
}
