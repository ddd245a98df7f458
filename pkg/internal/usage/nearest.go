package usage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Nearest returns the key that an unread one was most likely meant to be, or nil.
func (c *Chart) Nearest(given map[string]any, unread values.Path) values.Path {
	return c.search(given, unread, func(values.Path) bool { return true }).nearest()
}

// search looks for one unread key's nearest.
type search struct {
	*Chart
	root     *key
	parent   values.Path
	name     string
	value    any
	eligible func(values.Path) bool
}

func (c *Chart) search(given map[string]any, unread values.Path, eligible func(values.Path) bool) search {
	value, _ := unread.Get(given)
	last := len(unread) - 1
	return search{Chart: c, root: c.keysWith(given), parent: unread[:last], name: unread[last], value: value, eligible: eligible}
}

func (s search) nearest() values.Path {
	for _, find := range []func() values.Path{s.nested, s.misspelt, s.misplaced, s.renamed} {
		if found := find(); found != nil {
			return found
		}
	}
	return nil
}

func (s search) sibling(name string) values.Path { return append(slices.Clip(s.parent), name) }

func (s search) siblings() (names []string) {
	for _, k := range s.root.find(s.parent) {
		names = slices.AppendSeq(names, maps.Keys(k.named))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == s.name || name == globalKey && !suggest.Slip(name, s.name) || !s.eligible(s.sibling(name))
	})
}

// nested finds a.b for the one key "a.b".
func (s search) nested() values.Path {
	if path := slices.Concat(s.parent, strings.Split(s.name, ".")); len(path) > len(s.parent)+1 && s.root.reads(path) {
		return path
	}
	return nil
}

func (s search) misspelt() values.Path {
	if name, found := suggest.Nearest(s.name, s.siblings()); found {
		return s.sibling(name)
	}
	return nil
}

// misplaced finds the same name at another depth, or under another parent.
func (s search) misplaced() values.Path {
	var found []values.Path
	s.root.walk(nil, func(path values.Path, k *key) {
		if strings.EqualFold(path[len(path)-1], s.name) && s.Declares(path) && s.eligible(path) && s.fits(k) {
			found = append(found, path)
		}
	})
	distance := func(path values.Path) int {
		return len(path) + len(s.parent) - 2*sharedSteps(path[:len(path)-1], s.parent)
	}
	slices.SortStableFunc(found, func(a, b values.Path) int { return cmp.Compare(distance(a), distance(b)) })
	if len(found) == 0 || len(found) > 1 && distance(found[0]) == distance(found[1]) {
		return nil
	}
	return found[0]
}

func sharedSteps(a, b values.Path) (n int) {
	for _, step := range a {
		if slices.Contains(b, step) {
			n++
		}
	}
	return n
}

// renamed finds the one sibling that has the same stem, or that takes all the keys which this one has.
func (s search) renamed() values.Path {
	const stemLength = 5
	stem := func(name string) string { return strings.ToLower(name[:min(len(name), stemLength)]) }
	_, isMap := s.value.(map[string]any)
	keys := slices.DeleteFunc(stepsInto(s.value), func(name string) bool { return name == "enabled" }) // too many maps have that one
	for _, resembles := range []func(name string, k *key) bool{
		func(name string, k *key) bool { return stem(name) == stem(s.name) && s.fits(k) },
		func(_ string, k *key) bool {
			return isMap && len(keys) > 0 && !slices.ContainsFunc(keys, func(name string) bool { return k.named[name] == nil })
		},
	} {
		found := slices.DeleteFunc(s.siblings(), func(name string) bool {
			return !slices.ContainsFunc(s.root.find(s.sibling(name)), func(k *key) bool { return resembles(name, k) })
		})
		if len(found) == 1 {
			return s.sibling(found[0])
		}
	}
	return nil
}

// fits reports whether the key would read something of the value.
func (s search) fits(k *key) bool {
	steps := stepsInto(s.value)
	return k.open() || len(steps) == 0 || slices.ContainsFunc(steps, func(step string) bool { return len(matches{k}.step(step)) > 0 })
}
