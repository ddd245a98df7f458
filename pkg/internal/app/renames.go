package app

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// formerSelf returns the release that a target is renamed from, with the target's settings, or nil.
func formerSelf(target *model.Target) *model.Target {
	if target.RenamedFrom == (model.ID{}) {
		return nil
	}
	return &model.Target{
		ID:          target.RenamedFrom,
		Environment: target.Environment,
		Cluster:     target.Cluster,
		Position:    target.Position,
		Options:     target.Options,
	}
}

// withRenames adds the removal of each former release that is still installed, and notes its claim's check.
func withRenames(
	ctx context.Context, p clusterPlanner, requests []planner.Request, share *branch.Share, claims map[model.ID]*branch.ClaimCheck,
) (all []planner.Request) {
	for _, request := range requests {
		former := formerSelf(request.Target)
		if former == nil {
			all = append(all, request)
			continue
		}
		// If the records cannot be read, the plan of the removal says so.
		installed, err := p.IsInstalled(ctx, former.ID)
		check := share.Undeclared(ctx, former.ID).Check
		if !installed && err == nil || check != nil && !check.Shown.Apply {
			all = append(all, request)
			continue
		}
		claims[former.ID] = check
		request.Target = new(*request.Target)
		request.Target.Options.Wait = true // the former release goes only once this one has been seen to be healthy
		id := request.Target.ID
		all = append(all, request, planner.Request{
			Target:  former,
			Source:  planner.Nothing{Reason: "renamed to " + id.Release() + ", and removed once that is healthy", Successor: id},
			Health:  request.Health,
			Ignore:  request.Ignore,
			NoHooks: request.NoHooks,
		})
	}
	return all
}

// awaitingRename returns the releases that are not installed yet, each with the former self that still runs in its place.
func awaitingRename(records []recorded) map[model.ID]*model.Target {
	exists := map[model.ID]bool{}
	for _, r := range records {
		exists[r.target.ID] = r.history.Exists()
	}
	awaiting := map[model.ID]*model.Target{}
	for _, r := range records {
		if !exists[r.target.ID] && exists[r.target.RenamedFrom] {
			awaiting[r.target.ID] = formerSelf(r.target)
		}
	}
	return awaiting
}

// blockHeldRenames keeps a new release from taking the objects of a former one that is held. Neither is written then, so the
// objects that both have must not stop the rest of their cluster.
func blockHeldRenames(p *plan.Plan) {
	steps := p.StepsByID()
	for _, former := range p.Steps {
		if successor := steps[former.Successor]; successor != nil && successor.Writes() {
			if refusal := guard.FormerIsHeld(former); refusal != nil {
				successor.Block(*refusal)
				successor.Refusals = nil
			}
		}
	}
}
