package diff

import "reflect"

// PointerCanAct reports whether an ignore rule's pointer names a field that the object has or may get.
func PointerCanAct(pointer string, versions ...map[string]any) bool {
	return canAct(pointerSteps(pointer), versions)
}

// ExpressionCanAct reports the same of a jq expression.
func ExpressionCanAct(expression string, versions ...map[string]any) bool {
	for _, version := range versions {
		found, _ := jqPaths(expression, version) // the comparison reports the error
		for _, steps := range found {
			if canAct(steps, versions) {
				return true
			}
		}
	}
	return false
}

// canAct is false of the status and the server's other fields, which are never compared.
func canAct(steps []any, versions []map[string]any) bool {
	for _, version := range versions {
		if _, found := locate(WithoutServerFields(version), steps, false); found {
			return true
		}
	}
	s, path := shapeOf(versions[0]), Path{}
	for _, step := range steps {
		name, _ := step.(string)
		path = path.with(Segment{Name: name})
		s = s.child(Segment{Name: name, Indexed: s.is(reflect.Slice)})
	}
	return s.t != nil && path.Get(WithoutServerFields(path.Set(nil, true))) != nil
}
