package rollout

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Programs runs the user's own hooks for a target, and passes their output to say.
type Programs func(ctx context.Context, target *model.Target, moment model.HookEvent, cause error, say func(string)) error

// withPrograms surrounds a write with the user's hooks. They run outside the Lease: one may
// well be what creates the namespace.
func (t *turn) withPrograms(ctx context.Context, write func(context.Context) error) error {
	run := func(moment model.HookEvent, cause error) error {
		return t.options.Programs(ctx, t.step.Target, moment, cause, func(line string) { t.emit(model.EventNotice, line) })
	}
	if !t.step.Writes() {
		return write(ctx)
	}
	uninstalls := t.step.Action == model.ActionUninstall
	err := run(model.PreSync, nil)
	if err == nil && uninstalls {
		err = run(model.PreUninstall, nil)
	}
	if err == nil {
		err = write(ctx)
	}
	if err == nil && uninstalls {
		err = run(model.PostUninstall, nil)
	}
	if ctx.Err() != nil || errors.Is(err, errLeft) {
		return err
	}
	return errors.Join(err, run(model.PostSync, err))
}
