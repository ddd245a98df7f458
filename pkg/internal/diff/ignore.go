package diff

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// jqTimeout stops an expression that loops.
const jqTimeout = 5 * time.Second

// RulesFor returns the rules that apply to an object.
func RulesFor(rules []model.IgnoreRule, ref model.Ref) []model.IgnoreRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r model.IgnoreRule) bool {
		return !model.Match(r.Group, ref.Group()) || !model.Match(r.Kind, ref.Kind) ||
			r.Name != "" && r.Name != ref.Name || r.Namespace != "" && r.Namespace != ref.Namespace
	})
}

// ignoredField is where one ignored field lies in each view of an object. A view's path is
// empty if the field cannot be told there.
type ignoredField struct{ live, applied, desired Path }

// ignoredItems are some whole items of a list that has no keys.
type ignoredItems struct {
	path Path
	// positions has theirs in the live, the applied and the desired object.
	positions [3][]int
}

// graft gives both manifests the live object's ignored items, in place of their own.
func (l ignoredItems) graft(live, applied, desired map[string]any) (_, _ map[string]any) {
	if len(l.positions[0])+len(l.positions[1]) == 0 { // new items have nothing to protect
		return applied, desired
	}
	liveItems, _ := l.path.Get(live).([]any)
	withLiveItems := func(manifest map[string]any, own []int) map[string]any {
		written, _ := l.path.Get(manifest).([]any)
		var items []any
		for i, item := range written {
			if !slices.Contains(own, i) {
				items = append(items, item)
			}
		}
		for i, item := range liveItems {
			if slices.Contains(l.positions[0], i) {
				items = slices.Insert(items, min(i, len(items)), item)
			}
		}
		if items == nil {
			return graft(l.path, manifest, nil)
		}
		return graft(l.path, manifest, items)
	}
	return withLiveItems(applied, l.positions[1]), withLiveItems(desired, l.positions[2])
}

// findIgnored finds the fields that the rules name in any view.
func findIgnored(rules []model.IgnoreRule, owners managers, applied, desired map[string]any) (*ignoreFinder, error) {
	f := &ignoreFinder{live: owners.live, applied: applied, desired: desired}
	for _, rule := range rules {
		for _, pointer := range rule.JSONPointers {
			f.addPointer(pointer)
		}
		for _, expression := range rule.JQPathExpressions {
			if err := f.addExpression(expression); err != nil {
				return nil, fmt.Errorf("ignoreDifferences: %q: %w", expression, err)
			}
		}
		for _, entry := range owners.entries() {
			if slices.Contains(rule.ManagedFieldsManagers, entry.name) {
				f.add(entry.pathsIn(f.live, true)...)
			}
		}
	}
	return f, nil
}

// ignoreFinder gathers the ignored fields of one object.
type ignoreFinder struct {
	live, applied, desired map[string]any
	fields                 []ignoredField
	lists                  []ignoredItems
}

func (f *ignoreFinder) views() []map[string]any {
	return []map[string]any{f.live, f.applied, f.desired}
}

// add takes paths that are the same in every view.
func (f *ignoreFinder) add(paths ...Path) {
	for _, path := range paths {
		covered := slices.ContainsFunc(f.fields, func(field ignoredField) bool { return path.Under(field.live) })
		if len(path) > 0 && !covered {
			f.fields = append(f.fields, ignoredField{path, path, path})
		}
	}
}

func (f *ignoreFinder) addPointer(pointer string) {
	for i, view := range f.views() {
		if !f.addItem(i, pointerSteps(pointer), false) {
			path, _ := locate(view, pointerSteps(pointer), false)
			f.add(path)
		}
	}
}

// addItem takes steps into one of the views, if they lead to a whole item of a list that has no keys.
func (f *ignoreFinder) addItem(view int, steps []any, byName bool) bool {
	path, _ := locate(f.views()[view], steps, false)
	if len(path) == 0 || !path[len(path)-1].Indexed {
		return false
	}
	list, _ := locate(f.views()[view], steps[:len(steps)-1], byName)
	i := slices.IndexFunc(f.lists, func(l ignoredItems) bool { return slices.Equal(l.path, list) })
	if i < 0 {
		i = len(f.lists)
		f.lists = append(f.lists, ignoredItems{path: list})
	}
	f.lists[i].positions[view] = append(f.lists[i].positions[view], path[len(path)-1].Index)
	return true
}

func (f *ignoreFinder) addExpression(expression string) error {
	// What is found by its position in a list may be somewhere else in another view.
	var positional [3][]Path
	for i, view := range f.views() {
		found, err := jqPaths(expression, view)
		if err != nil {
			return err
		}
		for _, steps := range found {
			if f.addItem(i, steps, true) {
				continue
			}
			if path, _ := locate(view, steps, true); slices.ContainsFunc(path, isIndexed) {
				positional[i] = append(positional[i], path)
			} else {
				f.add(path)
			}
		}
	}
	inLive, inApplied, inDesired := positional[0], positional[1], positional[2]
	for n, path := range inLive {
		f.fields = append(f.fields, ignoredField{
			live:    path,
			applied: pair(n, inLive, inApplied, f.live, f.applied),
			desired: pair(n, inLive, inDesired, f.live, f.desired),
		})
	}
	return nil
}

func isIndexed(step Segment) bool { return step.Indexed }

// pair finds, in a manifest, the n-th field that an expression selects in the live object:
// its own n-th if it has as many, else the same place if the list has kept its length.
func pair(n int, inLive, inManifest []Path, live, manifest map[string]any) Path {
	if len(inLive) == len(inManifest) {
		return inManifest[n]
	}
	path := inLive[n]
	list := path[:slices.IndexFunc(path, isIndexed)]
	liveItems, _ := list.Get(live).([]any)
	if items, _ := list.Get(manifest).([]any); len(items) == len(liveItems) {
		return path
	}
	return nil
}

func pointerSteps(pointer string) (steps []any) {
	for _, name := range strings.Split(pointer, "/")[1:] {
		steps = append(steps, strings.NewReplacer("~1", "/", "~0", "~").Replace(name))
	}
	return steps
}

func jqPaths(expression string, object map[string]any) (paths [][]any, err error) {
	query, err := gojq.Parse("path(" + expression + ")")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	input := values.Map(object, func(leaf any) any {
		if n, ok := leaf.(int64); ok {
			return big.NewInt(n) // gojq has no int64
		}
		return leaf
	})
	for results := query.RunWithContext(ctx, input); ; {
		result, more := results.Next()
		steps, ok := result.([]any)
		// As in Argo CD, an expression that does not fit this object selects nothing in it.
		if !more || !ok {
			return paths, ctx.Err()
		}
		paths = append(paths, steps)
	}
}

// locate turns names and indexes into a Path, which names the items of keyed lists so
// that it leads to the same field in the other versions of the object. With byName, it
// also names the items of any other list whose items have names.
func locate(object map[string]any, steps []any, byName bool) (path Path, ok bool) {
	s, tree := shapeOf(object), any(object)
	for _, raw := range steps {
		step := Segment{Name: fmt.Sprint(raw)}
		if list, isList := tree.([]any); isList {
			i, err := strconv.Atoi(step.Name)
			if err != nil || i < 0 || i >= len(list) {
				return nil, false
			}
			step = Segment{Indexed: true, Index: i}
			if items, isKeyed := keyed(s.by, list); isKeyed {
				step = Segment{By: s.by, Name: items.order[i]}
			} else if items, named := keyed("name", list); named && byName {
				step = Segment{By: "name", Name: items.order[i]}
			}
		}
		tree = step.get(tree)
		if tree == nil {
			return nil, false
		}
		s, path = s.child(step), path.with(step)
	}
	return path, true
}

// Injected returns the fields of an object that controllers fill in by design: a CA
// bundle, and the rules of an aggregated ClusterRole.
func Injected(ref model.Ref, live map[string]any) []Path {
	switch {
	case ref.IsCRD():
		return []Path{Fields("spec", "conversion", "webhook", "clientConfig", "caBundle")}
	case ref.Is("apiregistration.k8s.io", "APIService"):
		return []Path{Fields("spec", "caBundle")}
	case ref.Is("rbac.authorization.k8s.io", "ClusterRole") && live["aggregationRule"] != nil:
		return []Path{Fields("rules")}
	case ref.Group() == "admissionregistration.k8s.io":
		var paths []Path
		webhooks, _ := live["webhooks"].([]any)
		for _, webhook := range webhooks {
			item := Segment{By: "name", Name: Fields("name").Text(webhook)}
			paths = append(paths, slices.Concat(Fields("webhooks"), Path{item}, Fields("clientConfig", "caBundle")))
		}
		return paths
	default:
		return nil
	}
}

// IgnoreRule spells the ignoreDifferences entry that would hide the edits, ready to paste.
func IgnoreRule(ref model.Ref, edits []Edit) string {
	var pointers, expressions []string
	for _, edit := range edits {
		if pointer, ok := edit.Path.Pointer(); !ok {
			expressions = append(expressions, "'"+strings.ReplaceAll(edit.Path.jq(), "'", "''")+"'")
		} else if strings.ContainsAny(pointer, ",:#[]{} ") {
			pointers = append(pointers, strconv.Quote(pointer))
		} else {
			pointers = append(pointers, pointer)
		}
	}
	var fields []string
	if group := ref.Group(); group != "" {
		fields = append(fields, "group: "+group)
	}
	fields = append(fields, "kind: "+ref.Kind, "name: "+scalar(ref.Name))
	if len(pointers) > 0 {
		fields = append(fields, "jsonPointers: ["+strings.Join(pointers, ", ")+"]")
	}
	if len(expressions) > 0 {
		fields = append(fields, "jqPathExpressions: ["+strings.Join(expressions, ", ")+"]")
	}
	return "- {" + strings.Join(fields, ", ") + "}"
}
