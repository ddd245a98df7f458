package app

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/rollout"
)

// watchPause is the least time between two looks at the fleet. A look that takes longer is
// followed by as long a pause, so that watching a large fleet does not keep its servers busy.
const watchPause = 3 * time.Second

// Status plans the selection, judges what is live, and gives that to show. With watch it does
// so until the context ends. The state is read once.
func (a *App) Status(ctx context.Context, watch bool, show func(plan.Run) error) error {
	settings := *a
	settings.Selection.Unplaced = true
	opened, err := settings.openPrepared(ctx, "status")
	if err != nil {
		return err
	}
	requests := sync.OnceValues(func() ([]planner.Request, error) {
		return opened.requestsToPlan(ctx, opened.selected.Targets, PlanOptions{})
	})
	for w := *opened; ; w.clusterCaches = a.newClusterCaches() { // or the caches would grow with every look
		started := time.Now()
		run, err := w.look(ctx, requests)
		if err != nil {
			return err
		}
		if err := show(run); err != nil || !watch {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(watchPause, time.Since(started))):
		}
	}
}

// look plans, and gives each installed release its hold and its health, whether or not the state waits for it.
func (w *workspace) look(ctx context.Context, loadRequests func() ([]planner.Request, error)) (plan.Run, error) {
	connections, connectErr := w.connect(ctx, w.selected.Targets, w.searchedClusters(w.seeksOrphans(PlanOptions{})))
	requests, err := loadRequests()
	if err := errlist.Join(w.problems, connectErr, err); err != nil {
		return plan.Run{}, err
	}
	connections, share, err := w.share(ctx, connections, branch.Access{State: w.state}, PlanOptions{})
	if err != nil {
		return plan.Run{}, err
	}
	header := plan.Header{ID: newPlanID(), State: w.state.Name}
	var mu sync.Mutex
	healths := map[model.ID]model.Health{}
	holds := map[model.ID]*model.Hold{}
	judge := func(part clusterPlan) {
		installed := filter(part.releases, func(release *planner.Release) bool { return release.History.Exists() })
		var group errgroup.Group
		group.SetLimit(cmp.Or(w.Concurrency, loaders))
		for _, release := range installed {
			group.Go(func() error {
				health := part.judge(ctx, release)
				mu.Lock()
				defer mu.Unlock()
				healths[release.Target.ID] = health
				holds[release.Target.ID] = release.History.Hold()
				return nil
			})
		}
		_ = group.Wait() // no work returns an error
	}
	planned, err := w.planFleet(ctx, fleet{header: header, connections: connections, requests: requests, share: share, conclude: judge})
	if err != nil {
		return plan.Run{}, err
	}
	run := planned.Unapplied()
	for _, outcome := range run.Outcomes {
		outcome.Health = healths[outcome.Target.ID]
		outcome.Hold = holds[outcome.Target.ID] // the plan leaves out one that an apply would end
	}
	return run, context.Cause(ctx)
}

// judge reads a release again if it is about to be renamed, since its plan leaves out the objects that it hands over.
func (p clusterPlanner) judge(ctx context.Context, release *planner.Release) model.Health {
	if release.IsRenamed() {
		release = p.Look(ctx, release)
		if release.Error != "" {
			return model.Health{Status: "Unknown", Message: release.Error}
		}
	}
	return rollout.Judge(ctx, p.Client, release)
}
