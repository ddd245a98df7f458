package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

const defaultEnvironment = "default"

// warnUncovered points out a cluster that no release can ever go to.
func (s *State) warnUncovered(doc *document) {
	for _, name := range slices.Sorted(maps.Keys(doc.spec.Clusters)) {
		if _, covered := s.environmentsOf[name]; !covered {
			s.options.Warn(fmt.Sprintf("%s: cluster %s is in no environment, so nothing is installed on it", doc.spec.Clusters[name].Position, name))
		}
	}
}

// EnvironmentsOf returns the environments of this run that cover a cluster.
func (s *State) EnvironmentsOf(cluster string) []string { return s.environmentsOf[cluster] }

// environmentNames are in the order of their declaration.
func environmentNames(doc *document) []string {
	return inOrder(doc.spec.Environments, func(e environmentSpec) place { return e.place })
}

func inOrder[T any](specs map[string]T, at func(T) place) []string {
	names := slices.Sorted(maps.Keys(specs))
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(at(specs[a]).Line-at(specs[b]).Line, at(specs[a]).column-at(specs[b]).column)
	})
	return names
}

func (s *State) chooseEnvironments(t *tree, known []string) error {
	hasClusters := len(t.top.spec.Clusters) > 0 && len(known) > 0
	switch asked := s.options.Environment; {
	case asked == "" && len(known) > 0 && (s.options.Every || hasClusters && !slices.Contains(known, defaultEnvironment)):
		s.Environments, s.Implicit = known, true
	case asked == "" || asked == defaultEnvironment && !hasClusters:
		s.Environments = []string{defaultEnvironment}
	// Helmfile runs a file without environments in any that is asked for, if it is given values.
	case slices.Contains(known, asked) || !t.top.native && len(t.docs) > 0:
		s.Environments = []string{asked}
	default:
		return &NoMatchError{Message: fmt.Sprintf("%s has no environment %q; %s", s.File, asked, suggest.Hint(asked, known)), Empty: true}
	}
	return nil
}

// addEnvironment adds an environment that the run covers. Where its files are broken,
// what is missing from them is not reported a second time.
func (s *State) addEnvironment(ctx context.Context, t *tree, broken bool) error {
	var problems errlist.List
	if name := t.top.spec.Name; name.value != "" {
		s.Name = name.value
		if len(validation.IsValidLabelValue(name.value)) > 0 {
			problems.Add(name.Errorf("name %q cannot label releases; use up to 63 letters, digits, '-', '_' and '.'", name.value))
		}
	}
	s.docs = append(s.docs, t.docs...)
	for _, doc := range t.docs {
		problems.Add(s.addRepositories(doc))
		for _, ref := range bundleRefs(doc.spec.Health, &problems) {
			if !slices.ContainsFunc(s.Bundles, func(have model.BundleRef) bool { return have.Name == ref.Name && have.Dir == ref.Dir }) {
				s.Bundles = append(s.Bundles, ref)
			}
		}
	}
	targets, clusters, err := s.expandTree(ctx, s.reader, t, broken)
	problems.Add(err)
	s.Targets, s.disabled = append(s.Targets, enabled(targets, true)...), append(s.disabled, enabled(targets, false)...)
	for _, cluster := range clusters {
		if !slices.Contains(s.Clusters, cluster) {
			s.Clusters = append(s.Clusters, cluster)
		}
		s.environmentsOf[cluster.Name] = append(s.environmentsOf[cluster.Name], t.top.environment)
	}
	for _, t := range targets {
		s.options.Redactor.Public(t.Environment, t.ID.Cluster)
		s.options.Redactor.Add(passwordIn(s.sources[t].release.Chart))
		if spec := s.sources[t].spec; spec.Name.value == t.ID.Name && spec.Namespace.value == t.ID.Namespace {
			s.options.Redactor.Public(t.ID.Name, t.ID.Namespace)
		}
	}
	return problems.Err()
}

// expandTree makes the targets of every file, whose repositories have been read.
func (s *State) expandTree(ctx context.Context, r *reader, t *tree, broken bool) (targets []*model.Target, clusters []*model.Cluster, err error) {
	var problems errlist.List
	t.shareRepositories()
	for _, doc := range t.docs {
		own, used, err := s.expand(ctx, r, doc, broken)
		problems.Add(err)
		targets = append(targets, own...)
		for _, cluster := range used {
			if !slices.Contains(clusters, cluster) {
				clusters = append(clusters, cluster)
			}
		}
	}
	s.addGaps(t, clusters)
	return targets, clusters, problems.Err()
}

func (s *State) readElsewhere(ctx context.Context, known []string) {
	var problems errlist.List
	for _, name := range known {
		if slices.Contains(s.Environments, name) {
			continue
		}
		t, err := s.readTree(ctx, s.keyless, name)
		if err == nil {
			for _, doc := range t.docs {
				doc.repositories, _ = repositories(doc) // a broken repository hides no target
			}
			var targets []*model.Target
			targets, _, err = s.expandTree(ctx, s.keyless, t, false)
			s.Elsewhere = append(s.Elsewhere, targets...)
		}
		if err != nil {
			problems.Add(fmt.Errorf("environment %s: %w", name, err))
		}
	}
	s.Unknown = problems.Err()
}
