package rollout

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// TestOptions are the settings of a chart's tests.
type TestOptions struct {
	// Logs prints what each test wrote, and Cleanup removes the tests that the chart would leave.
	Logs, Cleanup bool
	Emit          func(model.Event)
}

// Test runs a step's test hooks. The release's record is left as it is.
func Test(ctx context.Context, step *plan.Step, options TestOptions) error {
	if len(step.PreHooks) == 0 {
		return nil
	}
	w := (&turn{step: step, options: Options{Emit: options.Emit}}).newWriter(step)
	w.allLogs = options.Logs
	err := w.runHooks(ctx, step.PreHooks)
	for _, hook := range step.PreHooks {
		if options.Cleanup && ctx.Err() == nil {
			err = errors.Join(err, w.removeHook(ctx, hook))
		}
	}
	if err != nil {
		w.emit(model.EventFailed, "a test failed")
		return errors.New(step.Mask(interrupted(ctx, err).Error()))
	}
	w.emit(model.EventDone, model.Count(len(step.PreHooks), "test")+" passed")
	return nil
}
