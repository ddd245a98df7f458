package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Holds lists those of the selection. Like Hold and Unhold, it returns what it could do together with any error.
func (a *App) Holds(ctx context.Context) (holds []model.Held, err error) {
	_, records, err := a.openRecords(ctx)
	for _, r := range records {
		if hold := r.history.Hold(); hold != nil {
			holds = append(holds, model.Held{Target: r.target, Hold: hold})
		}
	}
	return holds, err
}

// Hold places a hold on each selected release. One that has a hold already gets the new reason.
func (a *App) Hold(ctx context.Context, reason string) ([]model.Held, error) {
	if err := a.requireSelection("hold"); err != nil {
		return nil, err
	}
	w, records, problems := a.openRecords(ctx)
	if w == nil {
		return nil, problems
	}
	placed := w.newHold(reason)
	placed.Manual = true
	renamed := awaitingRename(records)
	records = filter(records, func(r recorded) bool { return r.target.Installed && renamed[r.target.ID] == nil || r.history.Exists() })
	return changeHolds(a, records, problems, func(r recorded) (hold *model.Hold, err error) {
		if earlier := r.history.Hold(); earlier != nil {
			a.Warn(fmt.Sprintf("%s: this replaces the hold %s", r.target.ID, earlier))
		}
		err = r.store.UpdateHold(ctx, r.target.ID, func(history helm.History) *model.Hold {
			hold = renewHold(placed, history)
			return hold
		})
		if errors.Is(err, helm.ErrNotInstalled) {
			err = errors.New("it is not installed, so it has no record that could carry a hold; to keep it out, set installed: false")
		}
		return hold, err
	})
}

func (w *workspace) newHold(reason string) model.Hold {
	head := w.head().Stamp
	hold := model.Hold{Reason: reason, By: head.By, Since: time.Now()}
	hold.SeenAt(head)
	return hold
}

// renewHold keeps what an earlier hold knows of a rollback. Without one, a revision that someone else has
// made over Keelson's shows that the state differs from what is running.
func renewHold(hold model.Hold, history helm.History) *model.Hold {
	hold.Diverged = !history.Last().Ours && slices.ContainsFunc(history, func(r helm.Revision) bool { return r.Ours })
	if earlier := history.Hold(); earlier != nil {
		// A rollback that took nothing back has only assumed that the state differs.
		hold.Diverged = hold.Diverged || earlier.Diverged && (earlier.Manual || earlier.RollbackTo > 0)
		hold.RollbackFrom = earlier.RollbackFrom
		hold.RollbackTo = earlier.RollbackTo
		hold.Automatic = earlier.Automatic
	}
	return &hold
}

// Unhold lifts the holds of the selection, in the environments that the branch may write to.
func (a *App) Unhold(ctx context.Context) ([]model.Held, error) {
	if err := a.requireSelection("unhold"); err != nil {
		return nil, err
	}
	w, records, problems := a.openRecords(ctx)
	if w == nil {
		return nil, problems
	}
	access, err := w.access(ctx, true)
	if err != nil {
		return nil, err
	}
	records = filter(records, func(r recorded) bool { return r.history.Hold() != nil })
	return changeHolds(a, records, problems, func(r recorded) (*model.Hold, error) {
		if refusal := guard.ClosedEnvironment(w.state.Pipeline, r.target.Environment, access.Branch); refusal != nil {
			return nil, errors.New("refused: " + refusal.Reason + "; run unhold from there")
		}
		return r.history.Hold(), r.store.UpdateHold(ctx, r.target.ID, func(helm.History) *model.Hold { return nil })
	})
}

func changeHolds(a *App, records []recorded, problems error, change func(recorded) (*model.Hold, error)) ([]model.Held, error) {
	changed, err := mapRecords(a, records, func(r recorded) (model.Held, error) {
		hold, err := change(r)
		if err != nil {
			return model.Held{}, err
		}
		return model.Held{Target: r.target, Hold: hold}, nil
	})
	return filter(changed, func(h model.Held) bool { return h.Hold != nil }), errlist.Join(problems, err)
}

func (a *App) requireSelection(command string) error {
	if a.Environment == "" && len(a.Selection.Clusters)+len(a.Selection.Selectors) == 0 {
		return usageErrorf("%s never covers the whole fleet by default; select with -l, --env or --cluster", command)
	}
	return nil
}
