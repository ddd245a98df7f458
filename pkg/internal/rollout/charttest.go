package rollout

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// TestOptions are the settings of a chart's tests.
type TestOptions struct {
	// Logs prints what each test wrote, and Cleanup removes the tests that the chart would leave.
	Logs, Cleanup bool
	Emit          func(model.Event)
}

// Test runs the hooks that Planner.Tests has planned. The release's record is left as it is.
func Test(ctx context.Context, client *cluster.Client, tests *planner.Release, options TestOptions) error {
	if len(tests.PreHooks) == 0 {
		return nil
	}
	ctx = cluster.WithWriteTimeout(ctx, tests.Target.Options.Timeout)
	t := &turn{Cluster: Cluster{Client: client}, means: Means{Emit: options.Emit}, release: tests}
	w := t.newWriter(tests)
	w.allLogs = options.Logs
	err := w.runHooks(ctx, tests.PreHooks)
	for _, hook := range tests.PreHooks {
		if options.Cleanup && ctx.Err() == nil {
			err = errors.Join(err, w.removeHook(ctx, hook))
		}
	}
	if err != nil {
		w.emit(model.EventFailed, "a test failed")
		return errors.New(tests.Mask(interrupted(ctx, err).Error()))
	}
	w.emit(model.EventDone, model.Count(len(tests.PreHooks), "test")+" passed")
	return nil
}
