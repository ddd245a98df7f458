package usage

import (
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/values"
)

// key is a place in the values that a template reaches. Reaching a place creates its key.
type key struct {
	named map[string]*key
	// each stands for the items of a list, and for the keys of a map that are not named in the template.
	each *key
	// whole is set when everything beneath the key may be read.
	whole bool
	// tested is set when it matters whether the value is empty.
	tested bool
	// chart is set for the values of a chart or of a subchart.
	chart bool
	// actual is the value there, if the question has final values.
	actual constant
	// made counts the keys of a run.
	made *int
}

func (k *key) child(name string) *key {
	if k.named[name] == nil {
		if k.named == nil {
			k.named = map[string]*key{}
		}
		fields, _ := k.actual.value.(map[string]any)
		k.named[name] = k.newKey()
		k.named[name].actual = constant{known: k.actual.known, value: fields[name]}
	}
	return k.named[name]
}

func (k *key) anyChild() *key {
	if k.each == nil {
		k.each = k.newKey()
	}
	return k.each
}

func (k *key) newKey() *key {
	*k.made++
	return &key{made: k.made}
}

// open reports whether nothing can be said against anything beneath the key. That also holds for a key
// that is only passed around, but not for the values of a chart that reads none.
func (k *key) open() bool { return k.whole || len(k.named) == 0 && k.each == nil && !k.chart }

// matches are the keys that stand for one place: its own, and those of the loops that pass it.
type matches []*key

func (m matches) open() bool {
	isWhole, isClosed := func(k *key) bool { return k.whole }, func(k *key) bool { return !k.open() }
	return slices.ContainsFunc(m, isWhole) || len(m) > 0 && !slices.ContainsFunc(m, isClosed)
}

func (m matches) step(name string) (next matches) {
	for _, k := range m {
		if child := k.named[name]; child != nil {
			next = append(next, child)
		}
		if k.each != nil {
			next = append(next, k.each)
		}
	}
	return next
}

func (k *key) find(path values.Path) matches {
	at := matches{k}
	for _, step := range path {
		at = at.step(step)
	}
	return at
}

func (k *key) reads(path values.Path) bool {
	at := matches{k}
	for _, step := range path {
		if at.open() {
			return true
		}
		at = at.step(step)
	}
	return len(at) > 0
}

func (k *key) unread(given, defaults map[string]any) []values.Path {
	return matches{k}.unread(nil, given, defaults)
}

func (m matches) unread(path values.Path, given, defaults any) (found []values.Path) {
	if m.open() {
		return nil
	}
	isChart := slices.ContainsFunc(m, func(k *key) bool { return k.chart })
	anyRead := false
	for _, step := range stepsInto(given) {
		below := append(slices.Clip(path), step)
		next := m.step(step)
		switch {
		case isChart && step == globalKey:
		case len(next) > 0:
			anyRead = true
			found = append(found, next.unread(below, at(given, step), at(defaults, step))...)
		default:
			found = append(found, below)
		}
	}
	// `if .Values.metrics` is switched on by any key, if nothing else is in that map.
	if !isChart && !anyRead && len(stepsInto(defaults)) == 0 && slices.ContainsFunc(m, func(k *key) bool { return k.tested }) {
		return nil
	}
	return found
}

// list returns the keys beneath this one at which a template stops.
func (k *key) list(path values.Path, final any) (keys []Key) {
	if len(path) > 0 && k.open() {
		keys = append(keys, Key{Path: path, Whole: k.whole})
	}
	for _, name := range slices.Sorted(maps.Keys(k.named)) {
		// A subchart's globals are the top chart's, and are listed there.
		if name != globalKey || !k.chart || len(path) == 0 {
			keys = append(keys, k.named[name].list(append(slices.Clip(path), name), at(final, name))...)
		}
	}
	if k.each == nil {
		return keys
	}
	if len(path) > 0 && !k.whole {
		keys = append(keys, Key{Path: path, Whole: true}) // it can take further keys or items
	}
	for _, step := range stepsInto(final) {
		keys = append(keys, k.each.list(append(slices.Clip(path), step), at(final, step))...)
	}
	return keys
}

// stepsInto returns a map's keys in order, or a list's indexes.
func stepsInto(tree any) (steps []string) {
	switch tree := tree.(type) {
	case map[string]any:
		return slices.Sorted(maps.Keys(tree))
	case []any:
		for i := range tree {
			steps = append(steps, values.Index(i))
		}
	}
	return steps
}

func at(tree any, step string) any {
	value, _ := values.Path{step}.Get(tree)
	return value
}

// walk visits the keys that are named beneath this one, in order.
func (k *key) walk(path values.Path, visit func(values.Path, *key)) {
	for _, name := range slices.Sorted(maps.Keys(k.named)) {
		if name != globalKey || !k.chart || len(path) == 0 {
			below := append(slices.Clip(path), name)
			visit(below, k.named[name])
			k.named[name].walk(below, visit)
		}
	}
}
