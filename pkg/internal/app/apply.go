package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/rollout"
	"github.com/keelson/keelson/pkg/internal/state"
)

// ApplyOptions say where a rollout's progress goes. Its functions are called from many goroutines.
type ApplyOptions struct {
	Emit func(model.Event)
	// Replanned is given the writes that a step's first plan did not show.
	Replanned func(step *plan.Step, extra []plan.Object)
	// Confirm, if set, is asked before each later environment.
	Confirm func(ctx context.Context, environment string, clusters []string) error
}

// Apply rolls the plan out.
func (p *Planned) Apply(ctx context.Context, options ApplyOptions) plan.Run {
	run := plan.Run{Plan: p.Plan, Applied: true}
	if outcomes, ok := p.preApply(ctx); !ok {
		run.Outcomes = outcomes
		return run
	}
	run.Outcomes = p.rollOut(ctx, options)
	for _, stored := range p.spent {
		if err := stored.Delete(ctx); err != nil {
			options.Emit(model.Event{Subject: stored.Claim.Target.String(), Kind: model.EventNotice, Text: err.Error()})
		}
	}
	p.leaveProofs(ctx, run.Outcomes)
	return run
}

func (p *Planned) rollOut(ctx context.Context, options ApplyOptions) []*plan.Outcome {
	means := rollout.Means{
		Clusters: map[string]rollout.Cluster{},
		Releases: p.releases,
		Claims:   p.claims,
		Replan: func(ctx context.Context, shown *planner.Release) (*planner.Release, error) {
			return p.replan(ctx, shown, options)
		},
		Undo: func(ctx context.Context, failed *planner.Release) *planner.Release {
			return p.clusters[failed.Target.ID.Cluster].Undo(ctx, failed)
		},
		Look: func(ctx context.Context, earlier *planner.Release) *planner.Release {
			return p.clusters[earlier.Target.ID.Cluster].Look(ctx, earlier)
		},
		RollBack: func(ctx context.Context, undo []*plan.Outcome, why string) []*plan.Outcome {
			return p.rollBack(ctx, undo, why, options)
		},
		Precedes:    p.workspace.state.Pipeline.Precedes,
		Confirm:     options.Confirm,
		UserHooks:   p.userHooks,
		Emit:        options.Emit,
		Concurrency: p.workspace.Concurrency,
	}
	for name, connected := range p.clusters {
		means.Clusters[name] = connected.Cluster
	}
	return rollout.Run(ctx, p.Plan, means)
}

// replan accepts a new plan of a release if it is covered by what this run showed, and by the saved
// plan if there is one. A plan with a refusal is returned as it is, since it writes nothing.
func (p *Planned) replan(ctx context.Context, shown *planner.Release, options ApplyOptions) (*planner.Release, error) {
	id := shown.Target.ID
	fresh := p.clusters[id.Cluster].Replan(ctx, shown)
	switch {
	case fresh.Error != "":
		return nil, errors.New(fresh.Error)
	case len(fresh.Refusals) > 0:
		return fresh, nil
	}
	if extra := plan.UnapprovedChanges(&shown.Step, &fresh.Step); len(extra) > 0 {
		options.Replanned(&fresh.Step, extra)
	}
	differences := plan.CoversStep(&shown.Step, &fresh.Step)
	if saved := p.options.Saved; saved != nil {
		differences = append(differences, plan.CoversSavedStep(saved.steps[id], &fresh.Step)...)
	}
	if len(differences) > 0 {
		return nil, fmt.Errorf("%s; nothing was written, so look at the diff and apply again", differences[0].Text)
	}
	return fresh, nil
}

// Failures returns the errors of the targets that failed or were refused, or nil.
func (a *App) Failures(run plan.Run) error {
	err := errorsOf(run)
	if hints := rollbackHints(run, a.File); err != nil && len(hints) > 0 {
		return fmt.Errorf("%w\n%s", err, strings.Join(hints, "\n"))
	}
	return err
}

// Unfinished returns why changes were not made, or nil. It is for a run in which no target of its own has failed.
func Unfinished(run plan.Run) error {
	var targets []*model.Target
	var errs []error
	for _, outcome := range run.Outcomes {
		if outcome.Result == plan.Skipped && outcome.Writes() || outcome.Result == plan.Undone {
			targets = append(targets, outcome.Target)
			errs = append(errs, errors.New(outcome.Error))
		}
	}
	return attribute(targets, errs)
}

func errorsOf(run plan.Run) error {
	targets := make([]*model.Target, len(run.Outcomes))
	errs := make([]error, len(run.Outcomes))
	for i, outcome := range run.Outcomes {
		targets[i] = outcome.Target
		switch outcome.Result {
		case plan.Failed:
			errs[i] = errors.New(outcome.Error)
		case plan.Refused:
			for _, refusal := range outcome.Refusals {
				errs[i] = errlist.Join(errs[i], fmt.Errorf("refused: %s", refusal))
			}
		}
	}
	return attribute(targets, errs)
}

// preApply runs the hooks that come before the first write of an apply that has one. If a hook fails,
// nothing is written, and it returns the run's outcomes.
func (p *Planned) preApply(ctx context.Context) (outcomes []*plan.Outcome, ok bool) {
	outcomes = p.AtStart()
	planned := filter(outcomes, func(o *plan.Outcome) bool { return o.Result == plan.Planned })
	if p.options.command() != "apply" || !slices.ContainsFunc(planned, (*plan.Outcome).Writes) {
		return nil, true
	}
	for _, outcome := range planned {
		id := outcome.Target.ID
		err := p.runHooksOf(ctx, id, state.HookContext{Event: model.PreApply, Command: "apply"}, p.workspace.sayFor(id))
		if err == nil {
			continue
		}
		for _, other := range planned {
			*other = *plan.Skip(&other.Step, "a preapply hook failed")
		}
		outcome.Result = plan.Failed
		outcome.Error = err.Error()
		return outcomes, false
	}
	return nil, true
}

// userHooks tells a hook the command that Helmfile would: sync for a write, and delete under destroy.
func (p *Planned) userHooks(ctx context.Context, id model.ID, event model.HookEvent, cause error, say func(string)) error {
	on := state.HookContext{Event: event, Command: "sync", Err: cause}
	if p.options.Destroy {
		on.Command = "delete"
	}
	if p.options.Destroy && (event == model.PreSync || event == model.PostSync) {
		return nil
	}
	return p.runHooksOf(ctx, id, on, say)
}

func (p *Planned) runHooksOf(ctx context.Context, id model.ID, on state.HookContext, say func(string)) error {
	for _, target := range p.workspace.selected.Targets {
		if target.ID == id {
			return p.workspace.runTargetHooks(ctx, target, on, say)
		}
	}
	return nil // an orphan has no hooks
}
