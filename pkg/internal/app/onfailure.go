package app

import (
	"context"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// rollBack carries out `onFailure: rollback`, as a run of its own.
func (p *Planned) rollBack(ctx context.Context, undo []*plan.Outcome, why string, options ApplyOptions) []*plan.Outcome {
	w := p.workspace
	hold := w.newHold(why)
	hold.Diverged = true
	hold.Automatic = true
	requests, left := p.waysBack(undo, hold)
	f := fleet{
		header:  p.Header,
		share:   &branch.Share{},
		options: PlanOptions{Writing: true, Consent: p.options.Consent, Rollback: &RollbackOptions{}},
	}
	parts, _ := inParallel(slices.Sorted(maps.Keys(requests)), func(cluster string) (clusterPlan, error) {
		part := clusterPlan{clusterPlanner: w.newPlanner(p.clusters[cluster].Client, f.options, p.ID)}
		part.releases = part.Plan(ctx, requests[cluster])
		return part, nil
	})
	back := w.join(f, parts)
	steps := back.StepsByID()
	for _, outcome := range undo {
		step := steps[outcome.Target.ID]
		if step == nil {
			continue
		}
		step.RefuseAlone()
		if refusal := guard.TakenOver(outcome.Revision, step.Revision, back.releases[step.Target.ID].History.Hold()); refusal != nil {
			step.Block(*refusal)
		}
	}
	ordered, err := plan.Order(back.Steps, w.state.Pipeline)
	if err != nil {
		for _, step := range back.Steps {
			left = append(left, plan.Skip(step, err.Error()))
		}
		return left
	}
	back.Plan = ordered
	return append(left, back.rollOut(ctx, options)...)
}

// waysBack returns the requests by cluster, and an outcome for each change that cannot be undone.
func (p *Planned) waysBack(undo []*plan.Outcome, hold model.Hold) (requests map[string][]planner.Request, left []*plan.Outcome) {
	var targets []*model.Target
	for _, outcome := range undo {
		targets = append(targets, outcome.Target)
	}
	needs := p.workspace.state.Order(targets)
	requests = map[string][]planner.Request{}
	for _, outcome := range undo {
		id := outcome.Target.ID
		release := p.releases[id]
		if why := whyNoWayBack(release); why != "" {
			left = append(left, plan.Skip(&outcome.Step, why))
			continue
		}
		revision := 0
		if outcome.Recorded {
			revision = outcome.Deployed
		}
		request := release.WayBack(revision, hold)
		request.Needs = needs[id]
		requests[id.Cluster] = append(requests[id.Cluster], request)
	}
	return requests, left
}

func whyNoWayBack(release *planner.Release) string {
	switch {
	case release.Removal:
		return "an uninstalled release has no revision to go back to; declare it again"
	case release.FirstInstall && release.Target.RenamedFrom != model.ID{}:
		return "it may have taken the place of " + release.Target.RenamedFrom.Release() + "; to go back, rename it again"
	case release.FirstInstall && release.History.Exists():
		return "it was there before this run, and has no revision to go back to"
	default:
		return ""
	}
}
