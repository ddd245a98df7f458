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
