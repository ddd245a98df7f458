package state

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

func noMatch(format string, args ...any) error {
	return &NoMatchError{Message: fmt.Sprintf(format, args...)}
}

// selector is Helmfile's: every term must hold.
type selector []term

type term struct {
	key, value string
	negated    bool
}

var termPattern = regexp.MustCompile(`^\s*([\w./+-]+)\s*(!?=)\s*([\w./+-]+)\s*$`)

func parseSelector(text string) (selector, error) {
	var s selector
	for part := range strings.SplitSeq(text, ",") {
		m := termPattern.FindStringSubmatch(part)
		if m == nil {
			return nil, noMatch("%q is not a selector; write key=value or key!=value, with commas between terms", text)
		}
		s = append(s, term{key: m[1], negated: m[2] == "!=", value: m[3]})
	}
	return s, nil
}

func (s selector) matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(t term) bool { return (labels[t.key] == t.value) == t.negated })
}

// Needs says which of the selected targets' needs are selected with them.
type Needs int

// The choices of Needs.
const (
	NoNeeds Needs = iota
	DirectNeeds
	TransitiveNeeds
	// RequiredNeeds selects none, and makes it an error that one is left out.
	RequiredNeeds
)

// Selection narrows a state. Each list matches what any of its entries matches, and an
// empty list matches everything.
type Selection struct {
	Clusters  []string
	Selectors []string
	Needs     Needs
	// Only, if set, is a further condition, which does not hold for needs.
	Only func(*model.Target) bool
}

// Selected is what a Selection picked.
type Selected struct {
	Clusters []*model.Cluster
	Targets  []*model.Target
	// Disabled are those whose condition is false, where no selector applies.
	Disabled  []*model.Target
	selectors []selector
}

func matchesAny(selectors []selector, labels map[string]string) bool {
	return len(selectors) == 0 || slices.ContainsFunc(selectors, func(s selector) bool { return s.matches(labels) })
}

// picks applies -l, unless an entry of helmfiles has put its own selectors in its place.
func (s *State) picks(selectors []selector, target *model.Target) bool {
	picking, matches := s.sources[target].doc.picking, matchesAny(selectors, target.Labels)
	if picking.isPlain() {
		return matches
	}
	admitted := picking.admits(selectors)
	if admitted && !matches {
		s.options.Warn(picking.by.Errorf("this entry's selectors replace -l, as in Helmfile, so releases that -l does not match are selected").Error())
	}
	return admitted
}

// MatchesOrphan reports whether the selectors pick a release that is no longer declared. Its
// own labels went with its declaration, so a selector that asks about them never picks it.
func (s *Selected) MatchesOrphan(id model.ID, chart string) bool {
	labels := map[string]string{"name": id.Name, "namespace": id.Namespace, "chart": chart}
	return len(s.selectors) == 0 || slices.ContainsFunc(s.selectors, func(s selector) bool {
		return s.matches(labels) && !slices.ContainsFunc(s, func(t term) bool { return labels[t.key] == "" })
	})
}

// Select applies a selection. It may pick no target: see NothingSelected.
func (s *State) Select(selection Selection) (*Selected, error) {
	out := &Selected{}
	for _, text := range selection.Selectors {
		parsed, err := parseSelector(text)
		if err != nil {
			return nil, err
		}
		out.selectors = append(out.selectors, parsed)
	}
	var err error
	if out.Clusters, err = s.selectClusters(selection.Clusters); err != nil {
		return nil, err
	}
	picked := map[*model.Target]bool{}
	byID := index(s.Targets)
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
	for _, target := range s.Targets {
		if slices.Contains(out.Clusters, target.Cluster) && s.picks(out.selectors, target) && (selection.Only == nil || selection.Only(target)) {
			pick(target, selection.Needs)
		}
	}
	out.Targets = slices.DeleteFunc(slices.Clone(s.Targets), func(t *model.Target) bool { return !picked[t] })
	for _, target := range s.disabled {
		picking := s.sources[target].doc.picking
		unselective := len(picking.selectors) == 0 && (len(out.selectors) == 0 || !picking.isPlain() && picking.admits(out.selectors))
		if unselective && selection.Only == nil && slices.Contains(out.Clusters, target.Cluster) {
			out.Disabled = append(out.Disabled, target)
		}
	}
	if selection.Needs == RequiredNeeds {
		return out, s.requireNeeds(out.Targets)
	}
	return out, nil
}

func (s *State) requireNeeds(selected []*model.Target) error {
	var problems errlist.List
	chosen := index(selected)
	for _, target := range selected {
		for i, need := range target.Needs {
			if written := s.sources[target].needs[i]; chosen[need] == nil {
				problems.Add(written.Errorf("%s needs %s, which is not selected; add --include-needs, or leave out --skip-needs=false", target.ID.Name, written.value))
			}
		}
	}
	return problems.Err()
}

func (s *State) selectClusters(entries []string) ([]*model.Cluster, error) {
	if len(entries) == 0 {
		return s.Clusters, nil
	}
	var names, picked []string
	for _, cluster := range s.Clusters {
		names = append(names, cluster.Name)
	}
	for _, entry := range entries {
		if _, declared := s.clusters[entry]; declared && !slices.Contains(names, entry) {
			return nil, noMatch("cluster %s is not in environment %s, which has %s", entry, strings.Join(s.Environments, ", "), strings.Join(names, ", "))
		}
		matched, err := pickClusters(entry, names, func(name string) map[string]string { return s.clusters[name].Labels })
		if err != nil {
			return nil, fmt.Errorf("--cluster: %w", err)
		}
		picked = append(picked, matched...)
	}
	return slices.DeleteFunc(slices.Clone(s.Clusters), func(c *model.Cluster) bool { return !slices.Contains(picked, c.Name) }), nil
}

// NothingSelected explains a selection that picked no target.
func (s *State) NothingSelected(selection Selection) error {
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
