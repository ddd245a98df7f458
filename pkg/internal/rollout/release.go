package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// release installs or upgrades, and after a failure does what the release asks for.
func (t *turn) release(ctx context.Context, step *plan.Step) error {
	status, description := helm.PendingUpgrade, helm.UpgradeComplete
	if step.FirstInstall {
		status, description = helm.PendingInstall, helm.InstallComplete
	}
	w := t.newWriter(step)
	err := w.revision(ctx, status, description)
	// After a signal or a lost Lease nothing more is written, not even the way back.
	if err == nil || !w.recorded || ctx.Err() != nil {
		return err
	}
	switch options := step.Target.Options; {
	case options.Atomic:
		return errors.Join(err, t.undo(ctx, step))
	case options.CleanupOnFail && !step.FirstInstall:
		return errors.Join(err, w.cleanUp(ctx))
	default:
		return err
	}
}

// revision writes one revision from start to end. Whatever happens, its record is not left pending.
func (w *writer) revision(ctx context.Context, status helm.Status, description string) error {
	step, store := w.step, w.step.Planner.Store
	if step.Abandoned != nil {
		w.emit(model.EventNotice, fmt.Sprintf("revision %d was left %s by a run that is gone; marking it failed", step.Abandoned.Number, step.Abandoned.Status))
		if err := store.SetStatus(ctx, step.Abandoned, helm.Failed, "The run that was writing this revision ended early"); err != nil {
			return err
		}
	}
	if err := w.writeAll(ctx, step.CRDs, false); err != nil || ctx.Err() != nil {
		return interrupted(ctx, errors.Join(err, ctx.Err()))
	}
	if !step.Regate {
		if err := store.Create(ctx, step.Target.ID, step.Record, step.History, step.Previous, step.Marks, status); err != nil {
			return fmt.Errorf("record the revision: %w", err)
		}
	}
	w.recorded, step.Revision = true, step.Record.Number
	if err := interrupted(ctx, w.contents(ctx)); err != nil {
		return errors.Join(err, store.SetStatus(ctx, step.Record, helm.Failed, step.Mask(err.Error())))
	}
	// The older revisions are retired first, as in Helm: a run that dies here then leaves a pending
	// revision, which the next one repairs, and not two that are deployed. The next upgrade tidies
	// what this one could not.
	if err := w.retireOlder(context.WithoutCancel(ctx)); err != nil {
		w.emit(model.EventNotice, err.Error())
	}
	if err := store.SetStatus(ctx, step.Record, helm.Deployed, description); err != nil {
		return err
	}
	if err := w.trimHistory(ctx); err != nil {
		w.emit(model.EventNotice, err.Error())
	}
	return nil
}

func (w *writer) contents(ctx context.Context) error {
	step := w.step
	if err := w.runHooks(ctx, step.PreHooks); err != nil {
		return err
	}
	if err := w.writeAll(ctx, step.Manifest, len(step.PreHooks) > 0); err != nil {
		return err
	}
	if err := w.deleteAll(ctx, step.Deletes, false); err != nil {
		return err
	}
	if step.Target.Options.Wait {
		var err error
		if step.Health, err = w.gate().Wait(ctx, w.gated()); err != nil {
			// cleanupOnFail is about to take some of what was written away again.
			step.Record.MarkWritten(step.Regate || step.FirstInstall || !step.Target.Options.CleanupOnFail)
			return fmt.Errorf("health gate: %w", err)
		}
	}
	step.Record.MarkWritten(false)
	return w.runHooks(ctx, step.PostHooks)
}

func (w *writer) trimHistory(ctx context.Context) error {
	step := w.step
	older := slices.DeleteFunc(slices.Clone(step.History), func(r helm.Revision) bool { return r.Number == step.Record.Number })
	if limit := step.Target.Options.HistoryMax; limit > 0 && len(older) >= limit {
		return step.Planner.Store.Delete(ctx, older[:len(older)-limit+1])
	}
	return nil
}

// retireOlder supersedes what was deployed.
func (w *writer) retireOlder(ctx context.Context) error {
	step, store := w.step, w.step.Planner.Store
	for _, revision := range step.History {
		if revision.Status != helm.Deployed {
			continue
		}
		record := step.Previous
		if record == nil || record.Number != revision.Number {
			var err error
			if record, err = store.Read(ctx, revision); err != nil {
				return err
			}
		}
		if err := store.SetStatus(ctx, record, helm.Superseded, ""); err != nil {
			return err
		}
	}
	return nil
}

// undo is `atomic`. It returns what became of the release, as the end of the step's error.
func (t *turn) undo(ctx context.Context, failed *plan.Step) error {
	t.emit(model.EventNotice, "failed; undoing it, because atomic is set")
	step := failed.Undo(ctx)
	switch {
	case step.Error != "":
		return errors.New("atomic: cannot roll back: " + step.Error)
	case len(step.Refusals) > 0:
		return errors.New("atomic: not rolled back: " + step.Refusals[0].String())
	}
	var err error
	outcome := []error{errors.New("atomic: uninstalled")}
	if step.Action == model.ActionUninstall {
		err = t.uninstall(ctx, step)
	} else {
		err = t.newWriter(step).revision(ctx, helm.PendingRollback, step.Reason)
		outcome[0], failed.Revision = fmt.Errorf("atomic: rolled back to revision %d", step.Previous.Number), step.Revision
	}
	if err != nil {
		return fmt.Errorf("atomic: undoing it failed too: %w", err)
	}
	for _, note := range step.Notes {
		outcome = append(outcome, errors.New("atomic: "+note))
	}
	return errors.Join(outcome...)
}

// cleanUp is `cleanupOnFail`: it removes what the failed upgrade created.
func (w *writer) cleanUp(ctx context.Context) error {
	var outcome []error
	for _, o := range slices.Backward(w.step.Manifest) {
		if !w.created[o] || o.Drifted() {
			continue
		}
		if why := w.step.Spares(o); why != "" {
			outcome = append(outcome, fmt.Errorf("cleanupOnFail: %s stays: %s", o.Ref, why))
		} else if err := w.delete(ctx, o.Ref, w.latest[o]); err != nil {
			outcome = append(outcome, fmt.Errorf("cleanupOnFail: %w", err))
		} else {
			outcome = append(outcome, fmt.Errorf("cleanupOnFail: deleted %s", o.Ref))
		}
	}
	return errors.Join(outcome...)
}

func (t *turn) uninstall(ctx context.Context, step *plan.Step) error {
	w, store := t.newWriter(step), step.Planner.Store
	if err := w.runHooks(ctx, step.PreHooks); err != nil {
		return err
	}
	if step.Previous != nil {
		last, err := store.Read(ctx, step.History.Last())
		if err == nil {
			err = store.SetStatus(ctx, last, helm.Uninstalling, helm.BeingUninstalled)
		}
		if err != nil {
			return err
		}
	}
	// The release's own namespace holds its records and its Lease, so it goes last.
	var objects, home []*plan.Object
	for _, o := range step.Deletes {
		if o.Ref.Is("", "Namespace") && o.Ref.Name == step.Target.ID.Namespace {
			home = append(home, o)
		} else {
			objects = append(objects, o)
		}
	}
	if err := w.deleteAll(ctx, objects, step.Target.Options.Wait || step.Target.Options.DeleteWait); err != nil {
		return err
	}
	if err := w.runHooks(ctx, step.PostHooks); err != nil {
		return err
	}
	if err := store.Delete(ctx, step.History); err != nil {
		return err
	}
	return w.deleteAll(ctx, home, false)
}
