package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/rollout"
	"github.com/keelson/keelson/pkg/internal/state"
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
	s, err := a.open(ctx, state.Options{Narrow: a.writable(ctx)})
	if err == nil {
		err = s.learnBranch(ctx, planning)
	}
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, err
	}
	if refused := s.refuseBranch(); refused != nil {
		refused.Hold()
		return nil, refused.Err()
	}
	connections := s.connect(ctx, false)
	if err := cmp.Or(s.problems.Err(), s.prepare(ctx, "test", false)); err != nil {
		return nil, err
	}
	targets := slices.DeleteFunc(slices.Clone(s.selected.Targets), func(t *model.Target) bool { return !t.Installed })
	tested := make([]Tested, len(targets))
	return tested, s.forEach(targets, func(i int, target *model.Target) error {
		tested[i].Target = target.ID
		planning.override(target)
		conn, err := connected(connections, target)
		if err != nil {
			return err
		}
		input, err := s.removal(ctx, target, "")
		if err != nil {
			return err
		}
		step := s.planner(conn, planning).Tests(ctx, input)
		switch tested[i].Tests = len(step.PreHooks); {
		case step.Error != "":
			return errors.New(step.Error)
		case len(step.Refusals) > 0:
			return errors.New("refused: " + step.Refusals[0].String())
		}
		err = rollout.Test(ctx, step, options.TestOptions)
		tested[i].Passed = err == nil
		return err
	})
}
