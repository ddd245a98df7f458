package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	patchmeta "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// shape is what Kubernetes' Go types say about a field. The zero shape knows nothing, as
// in a custom resource: maps merge by key and lists are replaced whole.
type shape struct {
	t reflect.Type
	// explicit is set where a zero value and an absent field mean different things.
	explicit bool
	// by is the merge key of a list.
	by string
	// union is set for a struct, or a list of them, that holds one of several alternatives.
	union bool
}

func kindOf(object map[string]any) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(Fields("apiVersion").Text(object), Fields("kind").Text(object))
}

// IsBuiltIn reports whether the object is of one of Kubernetes' own kinds, CRDs and APIServices aside.
func IsBuiltIn(object map[string]any) bool { return scheme.Scheme.Recognizes(kindOf(object)) }

func shapeOf(object map[string]any) shape {
	if t, ok := scheme.Scheme.AllKnownTypes()[kindOf(object)]; ok {
		return shape{t: t}
	}
	return shape{t: reflect.TypeFor[metav1.PartialObjectMetadata]()}
}

func shapeFor(t reflect.Type) shape {
	if t.Kind() == reflect.Pointer {
		return shape{t: t.Elem(), explicit: true}
	}
	return shape{t: t}
}

func (s shape) is(kind reflect.Kind) bool { return s.t != nil && s.t.Kind() == kind }

func (s shape) child(step Segment) shape {
	switch {
	case step.inList() && s.is(reflect.Slice), !step.inList() && s.is(reflect.Map):
		child := shapeFor(s.t.Elem())
		child.explicit = true
		child.union = s.union
		return child
	case !step.inList() && s.is(reflect.Struct):
		t, strategies, key, err := patchmeta.LookupPatchMetadataForStruct(s.t, step.Name)
		if err != nil {
			return shape{}
		}
		child := shapeFor(t)
		child.union = slices.Contains(strategies, "retainKeys")
		if slices.Contains(strategies, "merge") {
			child.by = cmp.Or(key, ".")
		}
		return child
	default:
		return shape{}
	}
}

// matches reports whether live has everything that want sets, as the server would store it.
func (s shape) matches(want, live any) bool {
	if live == nil && s.explicit {
		return want == nil
	}
	switch want := want.(type) {
	case nil:
		return live == nil
	case map[string]any:
		fields, ok := live.(map[string]any)
		if !ok && live != nil {
			return false
		}
		for name, field := range want {
			if field != nil && !s.child(Segment{Name: name}).matches(field, fields[name]) {
				return false
			}
		}
		return true
	case []any:
		items, ok := live.([]any)
		item := s.child(Segment{Indexed: true})
		return (ok || live == nil) && slices.EqualFunc(want, items, item.matches)
	default:
		return s.sameScalar(want, live)
	}
}

func (s shape) sameScalar(want, live any) bool {
	switch live.(type) {
	case nil:
		return reflect.ValueOf(want).IsZero()
	case map[string]any, []any:
		return false
	}
	if want == live {
		return true
	}
	if s.t != reflect.TypeFor[resource.Quantity]() {
		return false
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(want))
	b, errB := resource.ParseQuantity(fmt.Sprint(live))
	return errA == nil && errB == nil && a.Cmp(b) == 0
}

// branch is a map, or a keyed list, seen as named children.
type branch struct {
	order  []string
	values map[string]any
}

// open views each value as a branch; an absent one is empty. It fails unless all are
// maps, or all are lists that are keyed without duplicates. by is empty for maps.
func (s shape) open(values ...any) (branches []branch, by string, ok bool) {
	branches = make([]branch, len(values))
	var sawMap, sawList bool
	for i, value := range values {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			sawMap = true
			branches[i].values = value
		case []any:
			sawList = true
			branches[i], ok = keyed(s.by, value)
			if !ok {
				return nil, "", false
			}
		default:
			return nil, "", false
		}
	}
	if sawList {
		by = s.by
	}
	return branches, by, sawMap != sawList
}

func keyed(by string, list []any) (branch, bool) {
	if by == "" {
		return branch{}, false
	}
	b := branch{values: make(map[string]any, len(list))}
	for _, item := range list {
		key, ok := itemKey(by, item)
		if _, repeated := b.values[key]; !ok || repeated {
			return b, false
		}
		b.order = append(b.order, key)
		b.values[key] = item
	}
	return b, true
}

// names returns the children of all the branches, sorted.
func names(branches ...branch) []string {
	var all []string
	for _, b := range branches {
		all = slices.AppendSeq(all, maps.Keys(b.values))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// rebuild is the reverse of open. Items that order does not name are left out.
func rebuild(by string, order []string, values map[string]any) any {
	if by == "" {
		return values
	}
	list := make([]any, 0, len(values))
	for _, key := range order {
		if item := values[key]; item != nil {
			list = append(list, item)
		}
	}
	return list
}
