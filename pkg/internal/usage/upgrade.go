package usage

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/values"
)

// Change is a default that two versions of a chart differ in. A side is nil where there is none.
type Change struct {
	Path          values.Path
	Before, After any
}

// Upgrade is a change of a release's chart from one version to another.
type Upgrade struct {
	// from has the subcharts of to, since a revision does not record its own.
	from, to *Chart
	// before and after are the defaults, with those of the subcharts that are switched on.
	before, after map[string]any
	// subcharts are the keys of the old version's.
	subcharts []string
	given     map[string]any
}

// UpgradeFrom compares the chart with one that a revision has recorded. Settled are this chart's defaults as a revision would record them.
func (c *Chart) UpgradeFrom(recorded *chart.Chart, settled, given map[string]any) Upgrade {
	u := Upgrade{to: c, before: recorded.Values, after: settled, given: given}
	for _, dependency := range recorded.Metadata.Dependencies {
		u.subcharts = append(u.subcharts, cmp.Or(dependency.Alias, dependency.Name))
	}
	completed := *recorded
	completed.SetDependencies()
	for _, sub := range c.loaded.Dependencies() {
		completed.AddDependency(new(*sub)) // a copy, since it is given a parent
	}
	u.from = Of(&completed)
	return u
}

// wasRead reports whether the old version read a value. Of its subcharts only the defaults are known, so these must do.
func (u Upgrade) wasRead(path values.Path) bool {
	if !slices.Contains(u.subcharts, path[0]) {
		return u.from.Reads(u.given, path)
	}
	for length := len(path); length > 1; length-- {
		if value, declared := path[:length].Get(u.before); declared {
			return length == len(path) || isEmpty(value)
		}
	}
	return len(path) == 1
}

// Dropped reports whether the old version read a value that the new one does not.
func (u Upgrade) Dropped(unread values.Path) bool {
	isStillDeclared := slices.Contains(u.subcharts, unread[0]) && u.to.Declares(unread)
	return u.wasRead(unread) && !isStillDeclared
}

// Successor returns the new key that has most likely taken the place of a dropped one, or nil.
func (u Upgrade) Successor(dropped values.Path) values.Path {
	s := u.to.search(u.given, dropped, func(path values.Path) bool { return !u.wasRead(path) })
	if found := s.nearest(); found != nil {
		return found
	}
	// A key that came where this one went, with the same default, is the same key by another name.
	was, _ := dropped.Get(u.before)
	alike := slices.DeleteFunc(s.siblings(), func(name string) bool {
		is, _ := s.sibling(name).Get(u.after)
		return isEmpty(is) || is == true || !reflect.DeepEqual(is, was)
	})
	if len(alike) == 1 {
		return s.sibling(alike[0])
	}
	return nil
}

// ChangedDefaults returns the defaults that change and that the release relies on: it does not set them, the old version
// read them, and the new one reads them along the branches that its final values take.
// A list counts as one value, and all empty values count as the same.
func (u Upgrade) ChangedDefaults(final map[string]any) []Change {
	changes := changedBeneath(nil, u.before, u.after, u.given)
	if len(changes) == 0 {
		return nil
	}
	inEffect := u.to.parsed().follow(question{texts: templatesIn(final), final: final})
	return slices.DeleteFunc(changes, func(change Change) bool { return !inEffect.reads(change.Path) || !u.wasRead(change.Path) })
}

func changedBeneath(path values.Path, before, after, given map[string]any) (changes []Change) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		below := append(slices.Clip(path), name)
		ours, isSet := given[name]
		oursMap, oursIsMap := ours.(map[string]any)
		was, wasMap := asMap(before[name])
		is, isMap := asMap(after[name])
		switch {
		case isSet && !oursIsMap:
		case len(path) > 0 && name == globalKey: // Helm copies the globals into each subchart
		case wasMap && isMap:
			changes = append(changes, changedBeneath(below, was, is, oursMap)...)
		case isEmpty(before[name]) && isEmpty(after[name]):
		case !reflect.DeepEqual(before[name], after[name]):
			changes = append(changes, Change{below, before[name], after[name]})
		}
	}
	return changes
}

// asMap takes no value as a map with no keys.
func asMap(value any) (map[string]any, bool) {
	fields, isMap := value.(map[string]any)
	return fields, isMap || value == nil
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == "" || value == false
	}
}
