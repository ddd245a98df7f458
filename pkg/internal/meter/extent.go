package meter

import "reflect"

// extent is the size of values once they are written out. A map that occurs twice counts twice, and one
// that holds itself is too deep. Counting stops at the first limit.
type extent struct {
	limits        *Limits
	bytes, values int
	tooDeep       bool
}

func (m *Meter) newExtent() extent { return extent{limits: &m.limits} }

// full reports whether there is no need to look at what lies at that depth.
func (e *extent) full(depth int) bool {
	e.tooDeep = e.tooDeep || depth > e.limits.Depth
	return e.tooDeep || e.bytes > e.limits.Bytes || e.values > e.limits.Values
}

// add spares the types that YAML gives the cost of reflection.
func (e *extent) add(value any, depth int) {
	if e.full(depth) {
		return
	}
	switch value := value.(type) {
	case string:
		e.bytes += len(value)
	case map[string]any:
		e.values += len(value)
		for key, item := range value {
			e.bytes += len(key)
			e.add(item, depth+1)
		}
	case []any:
		e.values += len(value)
		for _, item := range value {
			e.add(item, depth+1)
		}
	case nil, bool, int, int64, float64, []byte: // a chart's files have limits of their own
	default:
		e.addParts(reflect.ValueOf(value), depth)
	}
}

func (e *extent) addValue(value reflect.Value, depth int) {
	if value.IsValid() && value.CanInterface() {
		e.add(value.Interface(), depth)
	}
}

func (e *extent) addParts(value reflect.Value, depth int) {
	switch value.Kind() {
	case reflect.String:
		e.bytes += value.Len()
	case reflect.Pointer:
		e.addValue(value.Elem(), depth+1)
	case reflect.Struct:
		for i := range value.NumField() {
			e.addValue(value.Field(i), depth+1)
		}
	case reflect.Slice, reflect.Array:
		e.values += value.Len()
		for i := 0; i < value.Len() && !e.full(depth); i++ {
			e.addValue(value.Index(i), depth+1)
		}
	case reflect.Map:
		e.values += value.Len()
		for key, item := range value.Seq2() {
			e.addValue(key, depth+1)
			e.addValue(item, depth+1)
		}
	}
}

// addOverlap counts what a merge of two maps visits: it goes down only where both have a map.
func (e *extent) addOverlap(a, b any, depth int) {
	into, from := asMap(a), asMap(b)
	if into == nil || from == nil || e.full(depth) {
		return
	}
	e.values += len(from)
	for key, item := range from {
		e.addOverlap(into[key], item, depth+1)
	}
}

// asMap also takes Helm's own type for values.
func asMap(value any) map[string]any {
	plain := reflect.TypeFor[map[string]any]()
	if v := reflect.ValueOf(value); v.Kind() == reflect.Map && v.CanConvert(plain) {
		return v.Convert(plain).Interface().(map[string]any)
	}
	return nil
}

func (m *Meter) refuseDeep(user string, size extent) {
	if size.tooDeep {
		m.refuse("%s gets a value nested deeper than the limit of %d levels; look for a map that holds itself", user, m.limits.Depth)
	}
}
