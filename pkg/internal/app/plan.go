package app

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Planned is a plan, with what it takes to carry the plan out.
type Planned struct {
	*plan.Plan
	workspace *workspace
	options   PlanOptions
	// clusters has those that could be planned, by name.
	clusters map[string]clusterPlanner
	releases map[model.ID]*planner.Release
	claims   map[model.ID]*branch.ClaimCheck
	// spent are the claims that Apply removes from releases that have no step.
	spent []branch.Stored
}

// Plan plans the selection against the live clusters. An error means that the input is bad, or that
// a saved plan does not cover this one. What is wrong with a cluster or a target is in the plan.
func (a *App) Plan(ctx context.Context, options PlanOptions) (*Planned, error) {
	if options.Saved != nil {
		return a.planFromSaved(ctx, options)
	}
	w, err := a.openForPlan(ctx, options)
	if err != nil {
		return nil, err
	}
	return w.planRun(ctx, options)
}

// HasInput reports whether the plan was made from a file.
func (p *Planned) HasInput(path string) bool { return p.workspace.state.HasRead(path) }

// openForPlan keeps a write that names no environment to those that its branch may write to.
func (a *App) openForPlan(ctx context.Context, options PlanOptions) (*workspace, error) {
	if options.Rollback != nil {
		w, _, err := a.openWithoutKeys(ctx)
		return w, err
	}
	// A job that names its cluster must not pass for having applied anything once that cluster has left its environment.
	settings := *a
	settings.Selection.Unplaced = !options.Writing || options.Destroy || options.prunes()
	var load state.Options
	if options.Writing && !options.Destroy && !options.prunes() {
		load.Narrow = func(loaded *state.State) ([]string, error) { return branch.Writable(ctx, loaded, a.Branch) }
	}
	return settings.open(ctx, load)
}

func (w *workspace) planRun(ctx context.Context, options PlanOptions) (*Planned, error) {
	if w.problems != nil {
		_, connectErr := w.connect(ctx, w.selected.Targets, nil)
		return nil, w.withRequestErrors(ctx, options, connectErr)
	}
	if err := options.checkUsage(w); err != nil {
		return nil, err
	}
	access, err := w.access(ctx, options.Writing)
	if err != nil {
		return nil, err
	}
	header := w.startHeader(ctx, options)
	// A branch that is refused should have neither a cluster's credentials nor a key, so this needs none.
	if refusal := access.Refusal(); refusal != nil && options.Writing && len(w.selected.Targets) > 0 {
		if options.Rollback != nil {
			refusal.Remedy = "switch to such a branch, and run the rollback again; no flag lifts this"
		}
		return &Planned{Plan: refuseAll(header(), w.selected.Targets, *refusal), workspace: w, options: options}, nil
	}

	searched := w.searchedClusters(w.seeksOrphans(options) || branch.CoversShared(w.state))
	connections, err := w.connect(ctx, w.selected.Targets, searched)
	if err != nil {
		return nil, w.withRequestErrors(ctx, options, err)
	}
	connections, share, err := w.share(ctx, connections, access, options)
	if err != nil {
		return nil, err
	}
	requests, err := w.prepareRequests(ctx, connections, share, options)
	if err != nil {
		return nil, err
	}
	f := fleet{
		header:      header(),
		connections: connections,
		requests:    requests,
		share:       share,
		options:     options,
		notes:       slices.Concat(access.Notes(options.Writing), w.promotionNotes(options), share.Notes),
	}
	if !options.Writing {
		f.conclude = func(clusterPlan) {} // a diff needs nothing but the steps
	}
	return w.planFleet(ctx, f)
}

// withRequestErrors adds what is wrong with the charts and values to the problems that stop a run.
func (w *workspace) withRequestErrors(ctx context.Context, options PlanOptions, problems error) error {
	if options.Rollback == nil {
		_, err := w.requests(ctx, w.selected.Targets, options)
		problems = errlist.Join(problems, err)
	}
	return errlist.Join(w.problems, problems)
}

func (w *workspace) access(ctx context.Context, writing bool) (branch.Access, error) {
	if w.BranchFlag && !w.state.Pipeline.UsesBranches() {
		w.Warn("--branch has no effect, since no environment of the state sets branches")
	}
	return branch.FindAccess(ctx, w.state, w.Branch, writing)
}

func refuseAll(header plan.Header, targets []*model.Target, refusal plan.Refusal) *plan.Plan {
	refused := &plan.Plan{Header: header}
	for _, target := range targets {
		refused.Steps = append(refused.Steps, &plan.Step{Target: target, Action: plan.None, Refusals: []plan.Refusal{refusal}})
	}
	return refused
}

// seeksOrphans is true of a destroy only if it names a cluster that is in no environment, where all releases are orphans.
func (w *workspace) seeksOrphans(options PlanOptions) bool {
	retires := options.Destroy && len(w.selected.Unplaced) > 0
	return w.state.Name != "" && (options.followsState() && !options.witnessing || retires)
}

// searchedClusters returns the clusters to connect to even if they have no selected target.
func (w *workspace) searchedClusters(search bool) []*model.Cluster {
	if search {
		return slices.Concat(w.selected.Clusters, w.selected.Unplaced)
	}
	return nil
}

// prepareRequests runs the prepare hooks, and then loads the branch's share of the run.
func (w *workspace) prepareRequests(
	ctx context.Context, connections []*connection, share *branch.Share, options PlanOptions,
) ([]planner.Request, error) {
	if options.Rollback != nil {
		return w.rollbackRequests(ctx, connections, share.Targets, options)
	}
	if options.Writing {
		if err := w.checkHooksMayRun(share.Targets); err != nil {
			return nil, err
		}
	}
	if err := w.prepare(ctx, share.Targets, options.command()); err != nil {
		return nil, err
	}
	requests, problems := w.requestsToPlan(ctx, share.Targets, options)
	for _, target := range share.Withdrawn {
		request, err := w.removal(ctx, target, "the branch that added it no longer declares it")
		requests = append(requests, options.applyTo(request))
		problems = errlist.Join(problems, err)
	}
	return requests, problems
}
