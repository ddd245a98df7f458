package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/rollout"
)

// TestOptions say how to run charts' tests.
type TestOptions struct {
	Timeout time.Duration
	rollout.TestOptions
}

// Tested is how many tests a release has, and whether they all passed.
type Tested struct {
	Target model.ID
	Tests  int
	Passed bool
}

// Test runs the test hooks of the installed releases. It needs neither their charts nor a key.
func (a *App) Test(ctx context.Context, options TestOptions) ([]Tested, error) {
	planning := PlanOptions{Writing: true, Timeout: options.Timeout}
	w, err := a.openForPlan(ctx, planning)
	if err != nil {
		return nil, err
	}
	access, err := w.access(ctx, true)
	if err != nil {
		return nil, err
	}
	if w.problems == nil && len(w.state.Environments) == 0 { // the branch may write to none
		return nil, nil
	}
	if err := w.check(); err != nil {
		return nil, err
	}
	if refusal := access.Refusal(); refusal != nil {
		return nil, errorsOf(plan.Run{Outcomes: refuseAll(plan.Header{}, w.selected.Targets, *refusal).AtStart()})
	}
	connections, err := w.connect(ctx, w.selected.Targets, nil)
	if err != nil {
		return nil, err
	}
	if err := w.prepare(ctx, w.selected.Targets, "test"); err != nil {
		return nil, err
	}
	return mapTargets(a, installed(w.selected.Targets), func(target *model.Target) (Tested, error) {
		tested := Tested{Target: target.ID}
		p, connectErr := w.plannerFor(connections, target, planning)
		request, err := w.removal(ctx, target, "") // which has the bundles, and no chart
		if err := cmp.Or(connectErr, err); err != nil {
			return tested, err
		}
		tests := p.Tests(ctx, planning.applyTo(request))
		tested.Tests = len(tests.PreHooks)
		switch {
		case tests.Error != "":
			return tested, errors.New(tests.Error)
		case len(tests.Refusals) > 0:
			return tested, errors.New("refused: " + tests.Refusals[0].String())
		}
		err = rollout.Test(ctx, p.Client, tests, options.TestOptions)
		tested.Passed = err == nil
		return tested, err
	})
}
