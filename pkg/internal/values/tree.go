// Package values layers values as Helm and Helmfile do, and remembers where each came from.
package values

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Merge returns over laid on base as a repeated `helm -f` does it: maps merge, and
// anything else, a list or a null included, replaces. Neither argument is changed.
func Merge(base, over map[string]any) map[string]any {
	out := make(map[string]any, len(base)+len(over))
	maps.Copy(out, base)
	for key, value := range over {
		if overMap, ok := value.(map[string]any); ok {
			if baseMap, ok := out[key].(map[string]any); ok {
				value = Merge(baseMap, overMap)
			}
		}
		out[key] = value
	}
	return out
}

// Overlay is Helmfile's rule between layers of state values. It differs from Merge in
// that a null keeps what is beneath it, also as an item of a list.
func Overlay(base, over map[string]any) map[string]any {
	out := make(map[string]any, len(base)+len(over))
	maps.Copy(out, base)
	for key, value := range over {
		out[key] = overlay(out[key], value)
	}
	return out
}

func overlay(base, over any) any {
	switch over := over.(type) {
	case nil:
		return base
	case map[string]any:
		if base, ok := base.(map[string]any); ok {
			return Overlay(base, over)
		}
	case []any:
		if base, ok := base.([]any); ok && slices.ContainsFunc(over, func(item any) bool { return item == nil }) {
			return byIndex(base, over, overlay)
		}
	}
	return over
}

// byIndex merges two lists item by item. As in Helmfile, a list that is an item replaces.
func byIndex(base, over []any, merge func(base, over any) any) []any {
	out := make([]any, max(len(base), len(over)))
	copy(out, base)
	for i, item := range over {
		if _, isList := item.([]any); !isList {
			item = merge(out[i], item)
		}
		out[i] = item
	}
	return out
}

// Map returns a deep copy of tree in which f has replaced each scalar.
func Map(tree map[string]any, f func(leaf any) any) map[string]any {
	out := make(map[string]any, len(tree))
	for key, value := range tree {
		out[key] = mapValue(value, f)
	}
	return out
}

func mapValue(value any, f func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		return Map(value, f)
	case map[any]any: // YAML allows keys such as 80
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[fmt.Sprint(key)] = mapValue(item, f)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapValue(item, f)
		}
		return out
	default:
		return f(value)
	}
}

// MapAt is Map for any value, and tells f where each scalar is.
func MapAt(value any, f func(path Path, leaf any) any) any { return mapAt(nil, value, f) }

func mapAt(path Path, value any, f func(Path, any) any) any {
	path = slices.Clip(path)
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[key] = mapAt(append(path, key), item, f)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapAt(append(path, Index(i)), item, f)
		}
		return out
	default:
		return f(path, value)
	}
}

func deepCopy(tree map[string]any) map[string]any {
	return Map(tree, func(leaf any) any { return leaf })
}

// Walk visits each scalar, empty map and empty list, in the order of the keys.
func Walk(tree any, visit func(path Path, leaf any)) { walk(nil, tree, visit) }

func walk(path Path, value any, visit func(Path, any)) {
	path = slices.Clip(path)
	if tree, ok := value.(map[string]any); ok && (len(tree) > 0 || len(path) == 0) {
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			walk(append(path, key), tree[key], visit)
		}
	} else if list, ok := value.([]any); ok && len(list) > 0 {
		for i, item := range list {
			walk(append(path, Index(i)), item, visit)
		}
	} else {
		visit(path, value)
	}
}

// Text spells a string or a number. Other values have no text.
func Text(leaf any) (string, bool) {
	switch leaf := leaf.(type) {
	case string:
		return leaf, true
	case float64:
		return strconv.FormatFloat(leaf, 'f', -1, 64), true
	case int, int64, uint64:
		return fmt.Sprint(leaf), true
	default:
		return "", false
	}
}
