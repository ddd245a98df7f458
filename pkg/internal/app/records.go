package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// recorded is a target with its release's records.
type recorded struct {
	target  *model.Target
	store   *helm.Store
	history helm.History
}

// openRecords reads the records of the selection, with its orphans. It needs no chart and no key. With an error,
// it returns those that could be read.
func (a *App) openRecords(ctx context.Context) (*workspace, []recorded, error) {
	settings := *a
	settings.Selection.Unplaced = true
	w, _, err := settings.openWithoutKeys(ctx)
	if err != nil {
		return nil, nil, err
	}
	connections, _ := w.connect(ctx, w.selected.Targets, w.searchedClusters(w.state.Name != "")) // each connection has its own error
	records, err := w.readRecords(ctx, connections)
	if err == nil && len(records) == 0 && !w.selected.narrowed {
		err = w.state.NothingSelected(w.Selection)
	}
	return w, records, err
}

func (w *workspace) readRecords(ctx context.Context, connections []*connection) ([]recorded, error) {
	records, errs := inParallel(connections, func(conn *connection) ([]recorded, error) {
		targets := filter(w.selected.Targets, func(t *model.Target) bool { return t.Cluster == conn.cluster })
		switch err := conn.usable(); {
		case err != nil && len(targets) == 0:
			w.Warn(fmt.Sprintf("cluster %s was not searched for orphans: %v", conn.cluster.Name, err))
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("cluster %s: %w", conn.cluster.Name, err)
		}
		p := w.newPlanner(conn.client, PlanOptions{}, "")
		undeclared := w.undeclared(ctx, p, targets)
		found, err := mapTargets(w.App, slices.Concat(targets, undeclared), func(target *model.Target) (recorded, error) {
			history, err := p.Store.History(ctx, target.ID)
			if err != nil || len(history) == 0 && slices.Contains(undeclared, target) {
				return recorded{}, err
			}
			return recorded{target, p.Store, history}, nil
		})
		return filter(found, func(r recorded) bool { return r.target != nil }), err
	})
	return slices.Concat(records...), errlist.Join(errs...)
}

// undeclared returns a cluster's orphans and former releases that the selection covers. It covers a former one by either name.
func (w *workspace) undeclared(ctx context.Context, p clusterPlanner, targets []*model.Target) (found []*model.Target) {
	name := p.Client.Cluster.Name
	for _, target := range w.state.Targets {
		former := formerSelf(target)
		if former != nil && former.ID.Cluster == name && (slices.Contains(targets, target) || w.selected.matchesOrphan(former.ID, "")) {
			found = append(found, former)
		}
	}
	if w.state.Name == "" {
		return found
	}
	owned, _, err := p.Owned(ctx, w.namespaces(name))
	if err != nil {
		w.Warn(fmt.Sprintf("cluster %s was not searched for orphans: %v", name, err))
	}
	for _, release := range owned {
		if !w.isDeclared(ctx, release, p.Client) && w.selected.matchesOrphan(release.ID, "") {
			found = append(found, w.state.Orphan(release.ID))
		}
	}
	return found
}
