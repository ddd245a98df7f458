package state

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
)

// nest gives a file what it takes from those above it.
func (doc *document) nest(entry helmfileSpec) error {
	var problems errlist.List
	problems.Add(doc.refuseTopKeys())
	if doc.parent == nil {
		return problems.Err()
	}
	own, parent, dir := &doc.spec, doc.parent.spec, filepath.Dir(doc.path)
	if own.Health == nil {
		own.Health = parent.Health
	}
	own.IgnoreDifferences = slices.Concat(parent.IgnoreDifferences, own.IgnoreDifferences)
	own.IgnoreHealth = slices.Concat(parent.IgnoreHealth, own.IgnoreHealth)

	var inherited stateSpec
	for _, key := range entry.Inherits {
		switch key.value {
		case "repositories":
			inherited.Repositories = parent.Repositories
		case "helmDefaults":
			defaults := moved(parent.HelmDefaults, dir)
			override(&defaults, own.HelmDefaults)
			own.HelmDefaults = defaults
		case "commonLabels":
			inherited.CommonLabels = parent.CommonLabels
		case "apiVersions":
			inherited.APIVersions = parent.APIVersions
		case "kubeVersion":
			inherited.KubeVersion = parent.KubeVersion
		case "templates":
			inherited.Templates = moved(parent.Templates, dir)
		case "environments": // the values were there before the file was read
		default:
			problems.Add(key.Errorf("inherits cannot name %q; choose from repositories, helmDefaults, commonLabels, apiVersions, kubeVersion, templates, environments", key.value))
		}
	}
	if len(entry.Inherits) > 0 {
		extendState(&inherited, *own)
		*own = inherited
	}
	return problems.Err()
}

// refuseTopKeys refuses what holds for the whole state, unless it comes from a base that the top file has too.
func (doc *document) refuseTopKeys() error {
	var problems errlist.List
	own, top := doc.spec, doc.top.spec
	refuse := func(key string, at, atTop place) {
		if at.Line > 0 && at.Position != atTop.Position {
			problems.Add(at.Errorf("%s holds for the whole state; move it to a keelson.yaml that lists this file under helmfiles", key))
		}
	}
	first := func(list []text) place { return append(slices.Clip(list), text{})[0].place }
	// Run by itself, a file with the state's name would take the releases of the others for orphans.
	refuse("name", own.Name.place, place{})
	refuse("defaultBranch", own.DefaultBranch.place, top.DefaultBranch.place)
	for _, name := range slices.Sorted(maps.Keys(own.Clusters)) {
		refuse("a cluster", own.Clusters[name].place, top.Clusters[name].place)
	}
	for _, name := range environmentNames(doc) {
		env, atTop := own.Environments[name], top.Environments[name]
		refuse("an environment's clusters", first(env.Clusters), first(atTop.Clusters))
		refuse("branches", first(env.Branches), first(atTop.Branches))
		refuse("after", first(env.After), first(atTop.After))
		refuse("claimExpiry", env.ClaimExpiry.place, atTop.ClaimExpiry.place)
		if env.MaxParallelClusters > 0 {
			refuse("maxParallelClusters", env.place, atTop.place)
		}
	}
	return problems.Err()
}

// picking is what the entries of helmfiles that lead to a file make of -l.
type picking struct {
	// by is the entry whose selectors stand in place of -l, if one does.
	by        *place
	selectors []selector
	// gates are the selectors of each entry on the way. One that contradicts -l shuts the file out.
	gates [][]selector
}

func (p picking) isPlain() bool { return p.by == nil }

func (p picking) within(entry helmfileSpec, explicit bool) (picking, error) {
	if entry.SelectorsInherited && len(entry.Selectors) > 0 {
		return p, entry.Errorf("selectors and selectorsInherited exclude each other; remove one")
	}
	if entry.SelectorsInherited || entry.Selectors == nil && !explicit {
		return p, nil
	}
	inner := picking{by: &entry.place, gates: p.gates}
	for _, written := range entry.Selectors {
		parsed, err := parseSelector(written.value)
		if err != nil {
			return p, written.Errorf("%s", err.Error()) // a fault of the state, not of the command line
		}
		inner.selectors = append(inner.selectors, parsed)
	}
	if len(inner.selectors) > 0 {
		inner.gates = append(slices.Clip(p.gates), inner.selectors)
	}
	return inner, nil
}

// admits reports whether the command line's selectors leave the file in the run.
func (p picking) admits(asked []selector) bool {
	return len(asked) == 0 || !slices.ContainsFunc(p.gates, func(gate []selector) bool {
		return !slices.ContainsFunc(gate, func(own selector) bool { return slices.ContainsFunc(asked, own.agreesWith) })
	})
}

// agreesWith is false where two selectors demand different values of one label.
func (s selector) agreesWith(other selector) bool {
	return !slices.ContainsFunc(s, func(a term) bool {
		return slices.ContainsFunc(other, func(b term) bool { return !a.negated && !b.negated && a.key == b.key && a.value != b.value })
	})
}
