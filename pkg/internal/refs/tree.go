package refs

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/keelson/keelson/pkg/internal/values"
)

// Use is a text in a tree of values that holds references.
type Use struct {
	Path    values.Path
	Written string
	// isKey is set for the key of a map whose value is a map. The entries of its result replace both.
	isKey bool
}

// Fills returns the paths of the values that a result gives.
func (u Use) Fills(result any) (paths []values.Path) {
	if !u.isKey {
		return []values.Path{u.Path}
	}
	entries, _ := result.(map[string]any)
	for key := range entries {
		paths = append(paths, slices.Concat(u.Path[:len(u.Path)-1], values.Path{key}))
	}
	return paths
}

// Uses returns those of a tree, in the order of the keys.
func Uses(tree map[string]any) (uses []Use) {
	Replace(tree, func(use Use) (any, bool) {
		uses = append(uses, use)
		return nil, false
	})
	return uses
}

// ExpandAll expands the uses at once, and returns a result and an error for each.
func ExpandAll(uses []Use, lookup Lookup) ([]any, []error) {
	results, errs := make([]any, len(uses)), make([]error, len(uses))
	var wg sync.WaitGroup
	for i, use := range uses {
		expand := Expand
		if use.isKey {
			expand = expandKey
		}
		wg.Go(func() { results[i], errs[i] = expand(use.Written, lookup) })
	}
	wg.Wait()
	return results, errs
}

// Replace returns the tree with each use replaced by its result, where it has one. The tree is not changed.
func Replace(tree map[string]any, result func(Use) (any, bool)) map[string]any {
	replaced, _ := replace(nil, tree, result).(map[string]any)
	return replaced
}

func replace(path values.Path, tree any, result func(Use) (any, bool)) any {
	if !holds(tree) {
		return tree
	}
	path = slices.Clip(path)
	switch tree := tree.(type) {
	case map[string]any:
		return replaceInMap(path, tree, result)
	case []any:
		list := make([]any, len(tree))
		for i, item := range tree {
			list[i] = replace(append(path, "["+strconv.Itoa(i)+"]"), item, result)
		}
		return list
	case string:
		if value, ok := result(Use{Path: path, Written: tree}); ok {
			return value
		}
	}
	return tree
}

func replaceInMap(path values.Path, tree map[string]any, result func(Use) (any, bool)) map[string]any {
	out, fetched := make(map[string]any, len(tree)), map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		if !standsForEntries(key, tree[key]) {
			out[key] = replace(append(path, key), tree[key], result)
			continue
		}
		value, _ := result(Use{Path: append(path, key), Written: key, isKey: true})
		if entries, ok := value.(map[string]any); ok {
			maps.Copy(fetched, entries)
		} else {
			out[key] = tree[key]
		}
	}
	maps.Copy(out, fetched) // as in Helmfile, they win over the keys beside them
	return out
}

func standsForEntries(key string, value any) bool {
	_, isMap := value.(map[string]any)
	return isMap && In(key)
}

// holds spares most trees the sorting and copying.
func holds(tree any) bool {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if standsForEntries(key, value) || holds(value) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(tree, holds)
	case string:
		return In(tree)
	}
	return false
}
