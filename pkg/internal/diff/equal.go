package diff

import (
	"reflect"
	"slices"
)

// sameTree is reflect.DeepEqual for decoded JSON, without its cost: the schemas in CRDs have
// hundreds of thousands of values, and most trees that are compared share their parts.
func sameTree(a, b any) bool {
	switch a := a.(type) {
	case string, bool, int64, float64, nil:
		return a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) || (a == nil) != (b == nil) {
			return false
		}
		if reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() {
			return true
		}
		for name, value := range a {
			if other, found := b[name]; !found || !sameTree(value, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && (a == nil) == (b == nil) && slices.EqualFunc(a, b, sameTree)
	default:
		return reflect.DeepEqual(a, b)
	}
}
