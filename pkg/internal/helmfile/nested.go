package helmfile

import (
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/selector"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// Nest gives a file in dir what it takes from the parent that lists it under helmfiles: the health
// and ignore rules, and the keys that the entry names under inherits.
func Nest(own, parent *statefile.StateSpec, entry statefile.HelmfileSpec, dir string) error {
	if own.Health == nil {
		own.Health = parent.Health
	}
	own.IgnoreDifferences = slices.Concat(parent.IgnoreDifferences, own.IgnoreDifferences)
	own.IgnoreHealth = slices.Concat(parent.IgnoreHealth, own.IgnoreHealth)

	var problems errlist.List
	var inherited statefile.StateSpec
	for _, key := range entry.Inherits {
		switch key.Value {
		case "repositories":
			inherited.Repositories = parent.Repositories
		case "helmDefaults":
			defaults := rebased(parent.HelmDefaults, dir)
			override(&defaults, own.HelmDefaults)
			own.HelmDefaults = defaults
		case "commonLabels":
			inherited.CommonLabels = parent.CommonLabels
		case "apiVersions":
			inherited.APIVersions = parent.APIVersions
		case "kubeVersion":
			inherited.KubeVersion = parent.KubeVersion
		case "templates":
			inherited.Templates = rebased(parent.Templates, dir)
		case "environments": // see InheritsEnvironments
		default:
			problems.Add(key.Errorf("inherits cannot name %q; choose from "+
				"repositories, helmDefaults, commonLabels, apiVersions, kubeVersion, templates, environments", key.Value))
		}
	}
	if len(entry.Inherits) > 0 {
		ExtendState(&inherited, *own)
		*own = inherited
	}
	return problems.Err()
}

// InheritsEnvironments reports whether a nested file starts with its parent's state values. Unlike the
// other inherited keys, they are needed before the file is rendered.
func InheritsEnvironments(entry statefile.HelmfileSpec) bool {
	return slices.ContainsFunc(entry.Inherits, func(key strictyaml.Text) bool { return key.Value == "environments" })
}

// RefuseTopKeys refuses the keys of a nested file that apply to the whole state, unless they come
// from a base that the top file has too.
func RefuseTopKeys(own, top *statefile.StateSpec) error {
	var problems errlist.List
	refuse := func(key string, at, atTop strictyaml.Place) {
		if at.Line > 0 && at.Position != atTop.Position {
			problems.Add(at.Errorf("%s holds for the whole state; move it to a keelson.yaml that lists this file under helmfiles", key))
		}
	}
	// A name is refused even from a shared base. If the file were run by itself with the state's name,
	// it would take the releases of the other files for orphans.
	refuse("name", own.Name.Place, strictyaml.Place{})
	refuse("defaultBranch", own.DefaultBranch.Place, top.DefaultBranch.Place)
	for _, name := range slices.Sorted(maps.Keys(own.Clusters)) {
		refuse("a cluster", own.Clusters[name].Place, top.Clusters[name].Place)
	}
	for _, name := range own.EnvironmentNames() {
		env, atTop := own.Environments[name], top.Environments[name]
		refuse("an environment's clusters", firstPlace(env.Clusters), firstPlace(atTop.Clusters))
		refuse("branches", firstPlace(env.Branches), firstPlace(atTop.Branches))
		refuse("after", firstPlace(env.After), firstPlace(atTop.After))
		refuse("claimExpiry", env.ClaimExpiry.Place, atTop.ClaimExpiry.Place)
		if env.MaxParallelClusters > 0 {
			refuse("maxParallelClusters", env.Place, atTop.Place)
		}
	}
	return problems.Err()
}

func firstPlace(list []strictyaml.Text) strictyaml.Place {
	if len(list) == 0 {
		return strictyaml.Place{}
	}
	return list[0].Place
}

// Filter is the effect on a file of the selectors in the entries of helmfiles that lead to it.
// The zero value leaves the choice of releases to -l.
type Filter struct {
	// Entry is the entry whose Selectors replace -l, or nil.
	Entry     *strictyaml.Place
	Selectors selector.List
	// chain has the selectors of every entry on the way to the file.
	chain []selector.List
}

// Nested returns the filter for the files of an entry. With explicit, an entry gets its parent's
// selectors only if it has selectorsInherited.
func (f Filter) Nested(entry statefile.HelmfileSpec, explicit bool) (Filter, error) {
	if entry.SelectorsInherited && len(entry.Selectors) > 0 {
		return f, entry.Errorf("selectors and selectorsInherited exclude each other; remove one")
	}
	if entry.SelectorsInherited || entry.Selectors == nil && !explicit {
		return f, nil
	}
	inner := Filter{Entry: &entry.Place}
	for _, written := range entry.Selectors {
		parsed, err := selector.Parse(written.Value)
		if err != nil {
			return f, written.Errorf("%w", err)
		}
		inner.Selectors = append(inner.Selectors, parsed)
	}
	inner.chain = append(slices.Clip(f.chain), inner.Selectors)
	return inner, nil
}

// Admits reports whether the file is in a run with these -l selectors. It is left out if they
// contradict the selectors of any entry on the way to it.
func (f Filter) Admits(asked selector.List) bool {
	return !slices.ContainsFunc(f.chain, asked.Contradicts)
}

// TakesAll reports whether the file is in the run, and no selector narrows its releases.
func (f Filter) TakesAll(asked selector.List) bool {
	if len(f.Selectors) > 0 {
		return false
	}
	return len(asked) == 0 || f.Entry != nil && f.Admits(asked)
}
