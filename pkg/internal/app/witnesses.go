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

// jury picks the witnesses of a run: the targets that come before its changes and are not part of it. Under
// --require-promotion that is all of them, and otherwise those that were selected and that the branch leaves out.
type jury struct {
	pipeline model.Pipeline
	// all is set under --require-promotion, and narrowed if the run has selectors.
	all, narrowed bool
	inRun         map[model.ID]*plan.Step
	selected      map[model.ID]bool
	// changes has the targets that the run writes, by name, and phases has one of them for each wave and environment.
	changes map[string][]*model.Target
	phases  map[plan.Phase]*model.Target
}

func (p *Planned) newJury(share *branch.Share) jury {
	w := p.workspace
	j := jury{
		pipeline: w.pipeline(p.options),
		all:      p.options.RequirePromotion,
		narrowed: len(w.Selection.Selectors) > 0,
		inRun:    (&plan.Plan{Steps: slices.Concat(p.Steps, share.Skipped)}).StepsByID(),
		selected: map[model.ID]bool{},
		changes:  map[string][]*model.Target{},
		phases:   map[plan.Phase]*model.Target{},
	}
	for _, target := range w.selected.Targets {
		j.selected[target.ID] = true
	}
	for _, step := range filter(p.Steps, func(s *plan.Step) bool { return s.Writes() && !s.Back }) {
		target := step.Target
		j.changes[target.ID.Name] = append(j.changes[target.ID.Name], target)
		j.phases[plan.Phase{Environment: target.Environment, Wave: j.pipeline.WaveOf(target)}] = target
	}
	return j
}

func (j jury) picks(earlier *model.Target) bool {
	if j.inRun[earlier.ID] != nil || !j.all && !j.selected[earlier.ID] {
		return false
	}
	follows := func(later *model.Target) bool { return j.pipeline.Precedes(earlier, later) }
	// A soak covers the releases that do not change too.
	soaks := j.pipeline.Environment(earlier.Environment).Rollout.Soaks() && (!j.narrowed || j.selected[earlier.ID])
	if soaks {
		return slices.ContainsFunc(slices.Collect(maps.Values(j.phases)), follows)
	}
	return slices.ContainsFunc(j.changes[earlier.ID.Name], follows)
}

// environments returns those that may have witnesses, given the selected targets.
func (j jury) environments(selected []*model.Target) (names []string) {
	for _, target := range filter(selected, j.picks) {
		names = append(names, target.Environment)
	}
	for phase := range j.phases {
		if j.all {
			names = append(names, j.pipeline.Before(phase.Environment)...)
		}
		if j.all && phase.Wave > 1 {
			names = append(names, phase.Environment)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// addWitnesses plans the witnesses, which are never written.
func (p *Planned) addWitnesses(ctx context.Context, share *branch.Share) (witnesses []*plan.Step, err error) {
	w, j := p.workspace, p.newJury(share)
	for _, environment := range j.environments(w.selected.Targets) {
		read, err := w.planWitnesses(ctx, environment, j.picks, p.options)
		if err != nil {
			return nil, fmt.Errorf("environment %s comes first and cannot be checked, so nothing was written: %w", environment, err)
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
	requests, err := other.requestsToPlan(ctx, other.selected.Targets, options)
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
