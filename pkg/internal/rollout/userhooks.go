package rollout

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// UserHooks runs the user's own programs for a target and an event, and passes their output to say.
type UserHooks func(ctx context.Context, id model.ID, event model.HookEvent, cause error, say func(string)) error

// withUserHooks surrounds a write with the user's hooks. They run outside the Lease, since one of
// them may be what creates the namespace. A rollback has none.
func (t *turn) withUserHooks(ctx context.Context, write func(context.Context) error) error {
	if !t.release.Writes() || t.release.Back {
		return write(ctx)
	}
	run := func(event model.HookEvent, cause error) error {
		return t.means.UserHooks(ctx, t.release.Target.ID, event, cause, t.notice)
	}
	uninstalls := t.release.Action == plan.Uninstall
	err := run(model.PreSync, nil)
	if err == nil && uninstalls {
		err = run(model.PreUninstall, nil)
	}
	if err == nil {
		err = write(ctx)
	}
	if t.release.SkippedForClaim {
		return err
	}
	if err == nil && uninstalls {
		err = run(model.PostUninstall, nil)
	}
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(err, run(model.PostSync, err))
}
