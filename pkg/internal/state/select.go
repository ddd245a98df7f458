package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/selector"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Needs says which of the selected targets' needs are selected with them.
type Needs int

// These are the values of Needs.
const (
	NoNeeds Needs = iota
	DirectNeeds
	TransitiveNeeds
	// RequiredNeeds adds no needs to the selection, and reports each need that is not selected as an error.
	RequiredNeeds
)

// Selection narrows a state. Each list matches what any of its entries matches, and an
// empty list matches everything.
type Selection struct {
	Clusters  []string
	Selectors []string
	Needs     Needs
	// NeedsInstalled makes it an error for a selected release to need one that has installed: false.
	NeedsInstalled bool
	// Only, if set, is a further condition. It does not apply to the targets that Needs adds.
	Only func(*model.Target) bool
	// Unplaced lets Clusters name a cluster that no environment has.
	Unplaced bool
}

// Selected is what a Selection picked.
type Selected struct {
	Clusters []*model.Cluster
	Targets  []*model.Target
	// Unplaced are the clusters in no environment that were named, or all of them if the run covers the whole state.
	Unplaced []*model.Cluster
	// Disabled are the targets whose condition is false. A file that a selector narrows contributes none.
	Disabled  []*model.Target
	selectors selector.List
}

// MatchesOrphan reports whether the selectors pick a release that is no longer declared. Only its
// name, namespace and chart are still known, so a selector that asks about another label never picks it.
func (s *Selected) MatchesOrphan(id model.ID, chart string) bool {
	return s.selectors.MatchesKnown(map[string]string{"name": id.Name, "namespace": id.Namespace, "chart": chart})
}

// Select applies a selection. It may pick no target: see NothingSelected.
func (s *State) Select(selection Selection) (*Selected, error) {
	clusters, unplaced, clustersErr := s.selectClusters(selection)
	selectors, selectorsErr := parseSelectors(selection.Selectors)
	if err := cmp.Or(selectorsErr, clustersErr); err != nil {
		return nil, err
	}
	out := &Selected{Clusters: clusters, Unplaced: unplaced, selectors: selectors}
	var matched []*model.Target
	for _, target := range s.Targets {
		if slices.Contains(clusters, target.Cluster) && s.matches(selectors, target) && (selection.Only == nil || selection.Only(target)) {
			matched = append(matched, target)
		}
	}
	out.Targets = s.withNeeds(matched, selection.Needs)
	for _, target := range s.disabled {
		if selection.Only == nil && slices.Contains(clusters, target.Cluster) && s.sources[target].doc.filter.TakesAll(selectors) {
			out.Disabled = append(out.Disabled, target)
		}
	}
	return out, s.checkSelectedNeeds(out.Targets, selection)
}

func (s *State) checkSelectedNeeds(selected []*model.Target, selection Selection) error {
	var problems errlist.List
	if selection.Needs == RequiredNeeds {
		problems.Add(s.requireNeeds(selected))
	}
	if selection.NeedsInstalled {
		problems.Add(s.requireInstalledNeeds(selected))
	}
	return problems.Err()
}

func (s *State) requireInstalledNeeds(selected []*model.Target) error {
	var problems errlist.List
	byID := index(s.Targets, s.Elsewhere)
	installed := slices.DeleteFunc(slices.Clone(selected), func(t *model.Target) bool { return !t.Installed })
	for _, target := range s.withNeeds(installed, TransitiveNeeds) {
		for i, need := range target.Needs {
			if written := s.sources[target].needs[i]; target.Installed && byID[need] != nil && !byID[need].Installed {
				problems.Add(written.Errorf("%s needs %s, which has installed: false; "+
					"install it, or leave out --enforce-needs-are-installed", target.ID.Name, written.Value))
			}
		}
	}
	return problems.Err()
}

func parseSelectors(texts []string) (selectors selector.List, err error) {
	for _, text := range texts {
		parsed, err := selector.Parse(text)
		if err != nil {
			return nil, &NoMatchError{Message: err.Error()}
		}
		selectors = append(selectors, parsed)
	}
	return selectors, nil
}

// matches applies -l, unless an entry of helmfiles has put its own selectors in its place.
func (s *State) matches(selectors selector.List, target *model.Target) bool {
	filter := s.sources[target].doc.filter
	if filter.Entry == nil {
		return selectors.Matches(target.Labels)
	}
	admitted := filter.Admits(selectors)
	if admitted && !selectors.Matches(target.Labels) {
		s.warnAt(filter.Entry.Position,
			"this entry's selectors replace -l, as in Helmfile, so releases that -l does not match are selected")
	}
	return admitted
}

// withNeeds returns the targets and those of their needs that were asked for, in the state's order.
func (s *State) withNeeds(targets []*model.Target, needs Needs) []*model.Target {
	byID := index(s.Targets)
	picked := map[*model.Target]bool{}
	var pick func(target *model.Target, needs Needs)
	pick = func(target *model.Target, needs Needs) {
		if target == nil || picked[target] && needs == TransitiveNeeds {
			return
		}
		picked[target] = true
		for _, need := range target.Needs {
			switch needs {
			case DirectNeeds:
				pick(byID[need], NoNeeds)
			case TransitiveNeeds:
				pick(byID[need], TransitiveNeeds)
			}
		}
	}
	for _, target := range targets {
		pick(target, needs)
	}
	return slices.DeleteFunc(slices.Clone(s.Targets), func(t *model.Target) bool { return !picked[t] })
}

func (s *State) requireNeeds(selected []*model.Target) error {
	var problems errlist.List
	chosen := index(selected)
	for _, target := range selected {
		for i, need := range target.Needs {
			if written := s.sources[target].needs[i]; chosen[need] == nil {
				problems.Add(written.Errorf("%s needs %s, which is not selected; add --include-needs, or leave out --skip-needs=false",
					target.ID.Name, written.Value))
			}
		}
	}
	return problems.Err()
}

func (s *State) selectClusters(selection Selection) (clusters, unplaced []*model.Cluster, err error) {
	if len(selection.Clusters) == 0 {
		if s.Implicit && len(s.Environments) == len(s.Pipeline.Environments) {
			unplaced = s.Unplaced
		}
		return s.Clusters, unplaced, nil
	}
	var names, picked []string
	for _, cluster := range s.Clusters {
		names = append(names, cluster.Name)
	}
	for _, entry := range selection.Clusters {
		cluster, declared := s.clusters[entry]
		switch isUnplaced := slices.Contains(s.Unplaced, cluster); {
		case isUnplaced && selection.Unplaced:
			picked = append(picked, entry)
			continue
		case isUnplaced:
			return nil, nil, &NoMatchError{Message: fmt.Sprintf("cluster %s is in no environment; add it to one, "+
				"or remove what the state has left there with `keelson destroy --cluster %[1]s`", entry)}
		case declared && !slices.Contains(names, entry):
			return nil, nil, &NoMatchError{Message: fmt.Sprintf("cluster %s is not in environment %s, which has %s",
				entry, strings.Join(s.Environments, ", "), strings.Join(names, ", "))}
		}
		candidates := names
		if selection.Unplaced && !strings.Contains(entry, "=") { // a name may be meant for one of those, but labels never are
			candidates = slices.Concat(names, s.unplacedNames())
		}
		matched, err := selector.Clusters(entry, candidates, s.labelsOf)
		if err != nil {
			return nil, nil, &NoMatchError{Message: "--cluster: " + err.Error()}
		}
		picked = append(picked, matched...)
	}
	notPicked := func(c *model.Cluster) bool { return !slices.Contains(picked, c.Name) }
	return slices.DeleteFunc(slices.Clone(s.Clusters), notPicked), slices.DeleteFunc(slices.Clone(s.Unplaced), notPicked), nil
}

func (s *State) unplacedNames() (names []string) {
	for _, cluster := range s.Unplaced {
		names = append(names, cluster.Name)
	}
	return names
}

func (s *State) labelsOf(cluster string) map[string]string { return s.clusters[cluster].Labels }

// NothingSelected explains a selection that picked no target.
func (s *State) NothingSelected(selection Selection) error {
	if len(selection.Clusters) == 1 && len(selection.Selectors) == 0 && slices.Contains(s.unplacedNames(), selection.Clusters[0]) {
		return &NoMatchError{Empty: true, Message: fmt.Sprintf("cluster %s is in no environment, and has no release of this state; "+
			"add it to an environment, or remove it from clusters", selection.Clusters[0])}
	}
	where := "environment " + strings.Join(s.Environments, ", ")
	if len(selection.Clusters) > 0 {
		where += " on " + strings.Join(selection.Clusters, ", ")
	}
	if len(selection.Selectors) == 0 {
		return &NoMatchError{Message: fmt.Sprintf("%s has no releases for %s", s.File, where), Empty: true}
	}
	var known []string
	key, _, _ := strings.Cut(selection.Selectors[0], "=")
	for _, target := range s.Targets {
		if value, ok := target.Labels[key]; ok {
			known = append(known, key+"="+value)
		}
	}
	message := fmt.Sprintf("no release in %s matches -l %s", where, strings.Join(selection.Selectors, " -l "))
	if len(known) > 0 && !slices.Contains(known, selection.Selectors[0]) {
		message += "; " + suggest.Hint(selection.Selectors[0], known)
	}
	return &NoMatchError{Message: message, Empty: true}
}
