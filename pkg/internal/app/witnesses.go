package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// addWitnesses carries out --require-promotion. It plans, and never writes, the targets that come before
// the run's changes and are not part of the run. Others are the run's steps that have no place in the order.
func (p *Planned) addWitnesses(ctx context.Context, others []*plan.Step) (witnesses []*plan.Step, err error) {
	w := p.workspace
	pipeline := w.state.Pipeline
	inRun := (&plan.Plan{Steps: slices.Concat(p.Steps, others)}).StepsByID()
	changes := map[string][]*model.Target{}
	environments := map[string]bool{}
	for _, step := range filter(p.Steps, func(s *plan.Step) bool { return s.Writes() && !s.Back }) {
		target := step.Target
		changes[target.ID.Name] = append(changes[target.ID.Name], target)
		for _, earlier := range pipeline.Before(target.Environment) {
			environments[earlier] = true
		}
		if pipeline.Environment(target.Environment).Rollout.WaveOf(target.ID.Cluster) > 1 {
			environments[target.Environment] = true
		}
	}
	vouches := func(earlier *model.Target) bool {
		follows := func(later *model.Target) bool { return pipeline.Precedes(earlier, later) }
		return inRun[earlier.ID] == nil && slices.ContainsFunc(changes[earlier.ID.Name], follows)
	}
	for _, environment := range slices.Sorted(maps.Keys(environments)) {
		read, err := w.planWitnesses(ctx, environment, vouches, p.options)
		if err != nil {
			return nil, fmt.Errorf("--require-promotion cannot check environment %s, so nothing was written: %w", environment, err)
		}
		witnesses = append(witnesses, p.takeWitnesses(ctx, read)...)
	}
	return witnesses, nil
}

// planWitnesses plans as status does, whatever the branch.
func (w *workspace) planWitnesses(
	ctx context.Context, environment string, vouches func(*model.Target) bool, options PlanOptions,
) (*Planned, error) {
	settings := *w.App
	settings.Environment = environment
	settings.Selection = state.Selection{Only: vouches}
	settings.ChangedSince = ""
	other, err := settings.openSound(ctx, state.Options{})
	if err != nil || len(other.selected.Targets) == 0 {
		return &Planned{Plan: &plan.Plan{}}, err
	}
	if err := other.prepare(ctx, other.selected.Targets, "diff"); err != nil {
		return nil, err
	}
	options = PlanOptions{Timeout: options.Timeout, SkipCRDs: options.SkipCRDs, SkipSchema: options.SkipSchema, witnessing: true}
	connections, connectErr := other.connect(ctx, other.selected.Targets, nil)
	requests, err := other.requests(ctx, other.selected.Targets, options)
	if err := errlist.Join(connectErr, err); err != nil {
		return nil, err
	}
	connections, share, err := other.share(ctx, connections, branch.Access{State: other.state}, options)
	if err != nil {
		return nil, err
	}
	header := plan.Header{ID: newPlanID()}
	return other.planFleet(ctx, fleet{header: header, connections: connections, requests: requests, share: share, options: options})
}

// takeWitnesses returns the steps of another plan as witnesses, and keeps what it takes to read them again.
func (p *Planned) takeWitnesses(ctx context.Context, read *Planned) (witnesses []*plan.Step) {
	for _, step := range read.Steps {
		id := step.Target.ID
		release, cluster := read.releases[id], read.clusters[id.Cluster]
		// As in a run that covers both environments, a branch's claim does not stop what has passed there before.
		if step.Writes() && step.Claim != nil && cluster.HasPassed(ctx, release.Request) {
			continue
		}
		p.releases[id] = release
		if _, known := p.clusters[id.Cluster]; !known && cluster.Planner != nil {
			p.clusters[id.Cluster] = cluster
		}
		witnesses = append(witnesses, plan.AsWitness(step))
	}
	return witnesses
}
