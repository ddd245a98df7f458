package state

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// source is what a target was made from.
type source struct {
	doc  *document
	spec *statefile.ReleaseSpec
	site *site
	// index is the position of spec among the releases of doc.
	index    int
	settings helmfile.Settings
	// declared is the release with its fields rendered, and release is that with the top-level overrides.
	declared, release releaseData
	conditionHolds    bool
	// fetched is what the release's fields took from stores.
	fetched fetched

	// needs has each of the target's Needs as it is written, for messages.
	needs []strictyaml.Text
}

// expand makes a target of each release on each of its clusters.
func (s *State) expand(ctx context.Context, r *reader, doc *document, broken bool) ([]*model.Target, []*model.Cluster, error) {
	var problems, placementProblems errlist.List
	placement := s.newPlacement(doc, &placementProblems)
	sharedRules := ignoreRules(doc.spec.IgnoreDifferences, &problems)
	s.checkHooks(doc.spec.Hooks, false, &problems)
	var targets []*model.Target
	for i := range doc.spec.Releases {
		spec := &doc.spec.Releases[i]
		if spec.Name.Value == "" || spec.Chart.Value == "" {
			problems.Add(incompleteRelease(spec))
			continue
		}
		settings, err := helmfile.MergeSettings(doc.spec.HelmDefaults, spec.Settings, r.warner)
		problems.Add(err)
		if doc.spec.Chart.Value != "" {
			spec.Chart.Place = doc.spec.Chart.Place
		}
		options := doc.options(spec, settings, &problems)
		options.HelmVersion = r.overrides.helmVersion(settings.HelmVersion)
		s.checkHooks(spec.Hooks, true, &problems)
		options.IgnoreDifferences = slices.Concat(sharedRules, options.IgnoreDifferences)
		for _, site := range placement.sitesOf(spec, settings.KubeContext, &placementProblems) {
			src := &source{doc: doc, spec: spec, index: i, site: site, settings: settings}
			target, err := r.newTarget(ctx, src)
			problems.Add(err)
			if target != nil {
				target.Options = options
				problems.Add(r.applyConditions(ctx, src, target))
				s.sources[target] = src
				targets = append(targets, target)
			}
		}
	}
	// If the file has errors, its clusters may be missing only because of them.
	if !broken || len(placement.names) > 0 && len(placement.sites) > 0 {
		problems.Add(placementProblems.Err())
	}
	var clusters []*model.Cluster
	for _, site := range placement.sites {
		clusters = append(clusters, site.cluster)
	}
	return targets, clusters, problems.Err()
}

func incompleteRelease(spec *statefile.ReleaseSpec) error {
	switch {
	case spec.Faulty:
		return nil
	case spec.Name.Value == "":
		return spec.Errorf("this release has no name; add name:")
	default:
		return spec.Errorf("release %s has no chart; add chart: with repository/name or a folder", spec.Name.Value)
	}
}

func (r *reader) newTarget(ctx context.Context, src *source) (*model.Target, error) {
	if err := r.resolveRelease(ctx, src); err != nil {
		return nil, err
	}
	spec, release := src.spec, src.release
	id := model.ID{Cluster: src.site.cluster.Name, Namespace: release.Namespace, Name: release.Name}
	if id.Namespace == "" {
		id.Namespace = src.site.namespace()
	}
	target := &model.Target{
		ID:          id,
		Environment: src.doc.environment,
		Cluster:     src.site.cluster,
		Position:    spec.Position,
		Labels:      src.labels(release.Namespace),
		Installed:   valueOr(spec.Installed, true),
		Stage:       src.doc.stage,
	}

	var problems errlist.List
	// Other bad names matter only on a cluster, but these would not stay within an output folder.
	if id.Name == "" || strings.Contains(id.Release(), "..") {
		problems.Add(src.checkNames(id, true))
	}
	for _, need := range spec.Needs {
		rendered, err := r.releaseField(ctx, src, need)
		if err != nil {
			problems.Add(err)
			continue
		}
		target.Needs = append(target.Needs, src.doc.overrideNeed(parseNeed(rendered, id), id))
		src.needs = append(src.needs, need.WithValue(rendered))
	}
	var err error
	target.RenamedFrom, err = r.formerName(ctx, src, id)
	problems.Add(err)
	return target, problems.Err()
}

// Orphan returns a target for a release that the state no longer declares. On an unplaced cluster it has no environment.
func (s *State) Orphan(id model.ID) *model.Target {
	return &model.Target{
		ID:          id,
		Environment: cmp.Or(s.environmentsOf[id.Cluster]...),
		Cluster:     s.clusters[id.Cluster],
		Options:     model.Options{Wait: true, Timeout: defaultTimeout, Bundles: s.Bundles},
	}
}

// checkDuplicates refuses two definitions of one target. In a Helmfile state two
// environments may be alternatives for one cluster, so each is checked alone.
func (s *State) checkDuplicates(acrossEnvironments bool) error {
	type key struct {
		environment string
		id          model.ID
	}
	var problems errlist.List
	first := map[key]*model.Target{}
	for i, target := range s.All() {
		k := key{id: target.ID}
		if !acrossEnvironments {
			k.environment = target.Environment
		}
		earlier, ok := first[k]
		switch {
		case target.Disabled:
		case !ok && i < len(s.Targets):
			first[k] = target
		case !ok:
		case earlier.Environment != target.Environment:
			problems.Add(target.Position.Errorf("%s is defined twice, by environment %s (%s) and by environment %s; "+
				"give the cluster to one of them, or the releases different namespaces",
				target.ID, earlier.Environment, earlier.Position, target.Environment))
		default:
			problems.Add(target.Position.Errorf("%s/%s is defined twice for one cluster, here and at %s; "+
				"rename one, or give them different clusters",
				target.ID.Namespace, target.ID.Name, earlier.Position))
		}
	}
	return problems.Err()
}
