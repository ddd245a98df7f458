package state

import (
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

// warnUncovered warns of each cluster that is in no environment.
func (s *State) warnUncovered(doc *document) {
	for _, name := range slices.Sorted(maps.Keys(doc.spec.Clusters)) {
		if _, covered := s.environmentsOf[name]; !covered {
			s.warnAt(doc.spec.Clusters[name].Position, "cluster %s is in no environment, so nothing is installed on it", name)
		}
	}
}

// EnvironmentsOf returns the environments of this run that cover a cluster.
func (s *State) EnvironmentsOf(cluster string) []string { return s.environmentsOf[cluster] }

// chooseEnvironments sets the environments of this run, given those that the state declares.
func (s *State) chooseEnvironments(t *tree, known []string) error {
	hasClusters := t.top.hasClusters() && len(known) > 0
	switch asked := s.options.Environment; {
	case asked == "" && len(known) > 0 && (s.options.Every || hasClusters && !slices.Contains(known, defaultEnvironment)):
		s.Environments = known
		s.Implicit = true
	case asked == "" || asked == defaultEnvironment && !hasClusters:
		s.Environments = []string{defaultEnvironment}
	// Helmfile runs a file without environments in any that is asked for, if it is given values.
	case slices.Contains(known, asked) || !t.top.dialect.ChecksEnvironment() && len(t.docs) > 0:
		s.Environments = []string{asked}
	default:
		return &NoMatchError{Message: fmt.Sprintf("%s has no environment %q; %s", s.File, asked, suggest.Hint(asked, known)), Empty: true}
	}
	return nil
}

// addEnvironment adds the targets of an environment that the run covers. If its files are broken,
// the errors that only follow from that are left out.
func (s *State) addEnvironment(ctx context.Context, t *tree, broken bool) error {
	var problems errlist.List
	if name := t.top.spec.Name; name.Value != "" {
		s.Name = name.Value
		if len(validation.IsValidLabelValue(name.Value)) > 0 {
			problems.Add(name.Errorf("name %q cannot label releases; use up to 63 letters, digits, '-', '_' and '.'", name.Value))
		}
	}
	s.docs = append(s.docs, t.docs...)
	for _, doc := range t.docs {
		problems.Add(s.addRepositories(doc))
		for _, ref := range bundleRefs(doc.spec.Health, &problems) {
			same := func(have model.BundleRef) bool { return have.Name == ref.Name && have.Dir == ref.Dir }
			if !slices.ContainsFunc(s.Bundles, same) {
				s.Bundles = append(s.Bundles, ref)
			}
		}
	}
	targets, clusters, err := s.expandTree(ctx, s.reader, t, broken)
	problems.Add(err)
	enabled, disabled := splitDisabled(targets)
	s.Targets = append(s.Targets, enabled...)
	s.disabled = append(s.disabled, disabled...)
	for _, cluster := range clusters {
		if !slices.Contains(s.Clusters, cluster) {
			s.Clusters = append(s.Clusters, cluster)
		}
		s.environmentsOf[cluster.Name] = append(s.environmentsOf[cluster.Name], t.top.environment)
	}
	for _, target := range targets {
		s.informRedactor(target)
	}
	if !broken && err == nil {
		problems.Add(s.divideIntoWaves(t.top, clusters))
	}
	return problems.Err()
}

// informRedactor tells the redactor which texts of a target are public, and which are secret.
func (s *State) informRedactor(target *model.Target) {
	src, redactor := s.sources[target], s.options.Redactor
	redactor.Public(target.Environment, target.ID.Cluster)
	redactor.Add(passwordIn(src.release.Chart))
	for key, label := range src.spec.Labels {
		if label.Value == target.Labels[key] && !src.doc.sawSecrets() {
			redactor.Public(label.Value) // a saved plan must keep its selectors
		}
	}
	// A name that a template made may hold a secret.
	if src.spec.Name.Value == target.ID.Name && src.spec.Namespace.Value == target.ID.Namespace {
		redactor.Public(target.ID.Name, target.ID.Namespace)
	}
}

// expandTree makes the targets of every file. The files' repositories must have been read.
func (s *State) expandTree(ctx context.Context, r *reader, t *tree, broken bool) ([]*model.Target, []*model.Cluster, error) {
	var targets []*model.Target
	var clusters []*model.Cluster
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

// readElsewhere reads the environments that the run does not cover, without a key.
// It returns their clusters.
func (s *State) readElsewhere(ctx context.Context, known []string) (clusters []*model.Cluster) {
	var problems errlist.List
	for _, name := range known {
		if slices.Contains(s.Environments, name) {
			continue
		}
		t, err := s.readTree(ctx, s.keyless, name)
		if err == nil {
			for _, doc := range t.docs {
				doc.repositories, _ = repositories(doc) // the targets are known even if a repository is wrong
			}
			var targets []*model.Target
			var used []*model.Cluster
			targets, used, err = s.expandTree(ctx, s.keyless, t, false)
			clusters = append(clusters, used...)
			s.Elsewhere = append(s.Elsewhere, targets...)
		}
		if err != nil {
			problems.Add(fmt.Errorf("environment %s: %w", name, err))
		}
	}
	s.Unknown = problems.Err()
	return clusters
}

// findUnplaced sets Unplaced, given the clusters of the environments that the run does not cover.
func (s *State) findUnplaced(top *document, elsewhere []*model.Cluster) {
	if s.Unknown != nil || len(s.Pipeline.Environments) == 0 {
		return
	}
	for _, name := range top.spec.ClusterNames() {
		isIt := func(c *model.Cluster) bool { return c.Name == name }
		if !slices.ContainsFunc(s.Clusters, isIt) && !slices.ContainsFunc(elsewhere, isIt) {
			s.Unplaced = append(s.Unplaced, s.sharedCluster(declaredCluster(name, top.spec.Clusters[name])))
		}
	}
}
