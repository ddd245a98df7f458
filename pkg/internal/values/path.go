package values

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a value. Each step is a map's key or a list's index in brackets.
type Path []string

var plainKey = regexp.MustCompile(`^[\w/-]+$`)

func (p Path) String() string {
	var out strings.Builder
	for _, step := range p {
		if _, isIndex := index(step); !isIndex {
			if out.Len() > 0 {
				out.WriteByte('.')
			}
			if !plainKey.MatchString(step) {
				step = strconv.Quote(step)
			}
		}
		out.WriteString(step)
	}
	return out.String()
}

func index(step string) (int, bool) {
	if len(step) < 3 || step[0] != '[' || step[len(step)-1] != ']' {
		return 0, false
	}
	i, err := strconv.Atoi(step[1 : len(step)-1])
	return i, err == nil && i >= 0
}

// Get returns the value at the path.
func (p Path) Get(tree any) (any, bool) {
	for _, step := range p {
		var ok bool
		switch node := tree.(type) {
		case map[string]any:
			tree, ok = node[step]
		case []any:
			i, isIndex := index(step)
			ok = isIndex && i < len(node)
			if ok {
				tree = node[i]
			}
		}
		if !ok {
			return nil, false
		}
	}
	return tree, true
}

// WholeList returns the path itself, unless it names an item that a list of the tree does not have yet. Then it returns the list's.
func (p Path) WholeList(tree any) Path {
	for i, step := range p {
		if _, exists := p[:i+1].Get(tree); !exists && IsIndex(step) {
			return p[:i]
		}
	}
	return p
}

// IsIndex reports whether a step leads into a list.
func IsIndex(step string) bool {
	_, ok := index(step)
	return ok
}

// Index returns the step to a list's item.
func Index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// Set returns a copy of a tree with the value at the path. It makes the maps on the way, and adds an item that is past a list's end.
func (p Path) Set(tree, value any) any {
	if len(p) == 0 {
		return value
	}
	if i, ok := index(p[0]); ok {
		list, _ := tree.([]any)
		if i >= len(list) {
			return append(slices.Clip(list), p[1:].Set(nil, value))
		}
		list = slices.Clone(list)
		list[i] = p[1:].Set(list[i], value)
		return list
	}
	fields, _ := tree.(map[string]any)
	out := make(map[string]any, len(fields)+1)
	maps.Copy(out, fields)
	out[p[0]] = p[1:].Set(fields[p[0]], value)
	return out
}

// Remove returns a copy of a tree without the key or the item at the path.
func (p Path) Remove(tree any) any {
	parent, last := p[:len(p)-1], p[len(p)-1]
	if _, exists := p.Get(tree); !exists {
		return tree
	}
	container, _ := parent.Get(tree)
	if fields, isMap := container.(map[string]any); isMap {
		fields = maps.Clone(fields)
		delete(fields, last)
		return parent.Set(tree, fields)
	}
	list, _ := container.([]any)
	i, _ := index(last)
	return parent.Set(tree, slices.Delete(slices.Clone(list), i, i+1))
}
