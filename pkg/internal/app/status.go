package app

import (
	"context"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// watchPause is the least time between two looks at the fleet. A look that takes longer is
// followed by as long a pause, so that watching a large fleet does not keep its servers busy.
const watchPause = 3 * time.Second

// Status plans the selection, judges what is live, and gives that to show. With watch it does
// so until the context ends. The state is read once.
func (a *App) Status(ctx context.Context, watch bool, show func(*model.Plan) error) error {
	s, err := a.open(ctx, state.Options{})
	if err != nil {
		return err
	}
	if err := s.prepare(ctx, "status", false); err != nil {
		return err
	}
	connections := s.connect(ctx, s.seeksOrphans(PlanOptions{}))
	inputs := s.planInputs(ctx, PlanOptions{})
	for {
		started := time.Now()
		s.findClaims(ctx, connections, false)
		run, err := s.plan(ctx, connections, inputs, PlanOptions{})
		if err != nil {
			return err
		}
		if run.judge(ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := show(run.Plan); err != nil || !watch {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(watchPause, time.Since(started))):
		}
		connections = s.connect(ctx, s.seeksOrphans(PlanOptions{}))
	}
}

// judge gives each installed release its health, whether or not the state waits for it.
func (r *Run) judge(ctx context.Context) {
	targets := make([]*model.Target, len(r.steps))
	for i, step := range r.steps {
		targets[i] = step.Target
	}
	_ = r.session.forEach(targets, func(i int, _ *model.Target) error { // the verdicts are in the steps
		if step := r.steps[i]; step.History.Exists() {
			step.Health = step.Gate(nil).Once(ctx, step.Judged())
			step.Health.Message = step.Mask(step.Health.Message)
		}
		return nil
	})
}
