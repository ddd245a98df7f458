package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// selection is the part of a state that a run covers.
type selection struct {
	Clusters          []*model.Cluster
	Targets, Disabled []*model.Target
	// Unplaced are the clusters in no environment that are searched for orphans.
	Unplaced []*model.Cluster
	// matchesOrphan reports whether it covers a release that the state does not declare.
	matchesOrphan func(id model.ID, chart string) bool
	// narrowed is set when a selection that matched was cut down to what has changed, so that an
	// empty one is no mistake.
	narrowed bool
	notes    []string
}

func newSelection(selected *state.Selected) selection {
	return selection{
		Clusters:      selected.Clusters,
		Targets:       selected.Targets,
		Unplaced:      selected.Unplaced,
		Disabled:      selected.Disabled,
		matchesOrphan: selected.MatchesOrphan,
	}
}

// within returns the part of a selection that another one covers too.
func (s selection) within(outer selection) selection {
	both := s
	both.Clusters = filter(s.Clusters, func(c *model.Cluster) bool { return slices.Contains(outer.Clusters, c) })
	both.Unplaced = filter(s.Unplaced, func(c *model.Cluster) bool { return slices.Contains(outer.Unplaced, c) })
	both.Targets = filter(s.Targets, func(t *model.Target) bool { return slices.Contains(outer.Targets, t) })
	both.matchesOrphan = func(id model.ID, chart string) bool {
		return s.matchesOrphan(id, chart) && outer.matchesOrphan(id, chart)
	}
	both.narrowed = s.narrowed || outer.narrowed
	return both
}

// installed leaves out the targets that have `installed: false`.
func installed(targets []*model.Target) []*model.Target {
	return filter(targets, func(target *model.Target) bool { return target.Installed })
}

// filter returns a new list of the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// selectChanged narrows the selection to the targets whose inputs differ from those at ChangedSince.
func (w *workspace) selectChanged(ctx context.Context) (selection, error) {
	hasChanged, err := w.history(ctx).ChangedSince(ctx, w.ChangedSince)
	if err != nil {
		return selection{}, err
	}
	query := w.Selection
	query.Only = func(target *model.Target) bool { return hasChanged(target.ID) }
	selected, err := w.state.Select(query)
	if err != nil {
		return selection{}, err
	}
	changed := newSelection(selected)
	if before := len(w.selected.Targets); before > 0 {
		note := fmt.Sprintf("--changed-since %s selects %d of %s", w.ChangedSince, len(changed.Targets), model.Count(before, "release"))
		changed.notes = []string{note}
		changed.narrowed = true
	}
	return changed, nil
}
