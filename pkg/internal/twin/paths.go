package twin

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/values"
)

// Paths returns the way to each hidden place. A path ends above a hidden key.
func (p *Places) Paths() (paths []values.Path) {
	if p == nil {
		return nil
	}
	if p.All || p.OnlyListed || len(p.Lines) > 0 {
		return []values.Path{{}}
	}
	add := func(step string, places *Places) {
		for _, path := range places.Paths() {
			paths = append(paths, append(values.Path{step}, path...))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.Fields)) {
		add(key, p.Fields[key])
	}
	for _, i := range slices.Sorted(maps.Keys(p.Items)) {
		add(indexStep(i), p.Items[i])
	}
	return paths
}

// At returns the places that hide the values at some paths of a tree. A path that leads nowhere is passed over.
func At(tree map[string]any, paths []values.Path) (places *Places) {
	for _, path := range paths {
		if _, ok := path.Get(tree); ok {
			places = places.with(tree, path)
		}
	}
	return places
}

func (p *Places) with(tree any, path values.Path) *Places {
	if len(path) == 0 || p != nil && p.All {
		return all()
	}
	if p == nil {
		p = &Places{Fields: map[string]*Places{}, Items: map[int]*Places{}}
	}
	child, _ := path[:1].Get(tree)
	if _, isMap := tree.(map[string]any); isMap {
		p.Fields[path[0]] = p.Fields[path[0]].with(child, path[1:])
	} else {
		i := stepIndex(path[0])
		p.Items[i] = p.Items[i].with(child, path[1:])
	}
	return p
}

// Touches reports whether anything is hidden in the value that some keys lead to.
func (p *Places) Touches(keys ...string) bool {
	for _, key := range keys {
		p, _ = p.field(key)
	}
	return p != nil
}

// HiddenKeys reports, for each step of a path through a tree, whether it is a hidden key.
func (p *Places) HiddenKeys(tree any, path values.Path) []bool {
	hidden := make([]bool, len(path))
	for i, step := range path {
		if _, isList := tree.([]any); isList {
			p = p.item(stepIndex(step))
		} else {
			p, hidden[i] = p.field(step)
		}
		tree, _ = path[i : i+1].Get(tree)
	}
	return hidden
}

// Replace returns a copy of a tree in which f has replaced each value that is hidden, whole or in part.
func (p *Places) Replace(tree map[string]any, f func(path values.Path, value any) any) map[string]any {
	replaced, _ := p.replace(nil, tree, f).(map[string]any)
	return replaced
}

func (p *Places) replace(path values.Path, tree any, f func(values.Path, any) any) any {
	if p == nil {
		return tree
	}
	if p.All || p.OnlyListed || len(p.Lines) > 0 {
		return f(path, tree)
	}
	path = slices.Clip(path)
	if list, ok := tree.([]any); ok {
		list = slices.Clone(list)
		for i, places := range p.Items {
			list[i] = places.replace(append(path, indexStep(i)), list[i], f)
		}
		return list
	}
	fields, _ := tree.(map[string]any)
	fields = maps.Clone(fields)
	for key, places := range p.Fields {
		fields[key] = places.replace(append(path, key), fields[key], f)
	}
	return fields
}

func stepIndex(step string) int {
	i, _ := strconv.Atoi(strings.Trim(step, "[]")) // only the steps into a list come here
	return i
}

func indexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

// Without returns a copy of a tree that lacks each hidden value, and each list that holds one.
func (p *Places) Without(tree map[string]any) map[string]any {
	out := map[string]any{}
	for key, value := range tree {
		places, _ := p.field(key)
		fields, isMap := value.(map[string]any)
		switch {
		case places == nil:
			out[key] = value
		case isMap && !places.All:
			out[key] = places.Without(fields)
		}
	}
	return out
}
