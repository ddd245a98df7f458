package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// installOrUpgrade writes a revision. After a failure it does what the release's settings ask for.
func (t *turn) installOrUpgrade(ctx context.Context) error {
	release := t.release
	status, description := helm.PendingUpgrade, helm.UpgradeComplete
	switch {
	case release.RollbackTo > 0:
		status, description = helm.PendingRollback, helm.RollbackDescription(release.RollbackTo)
	case release.AsInstall:
		status, description = helm.PendingInstall, helm.InstallComplete
	}
	w := t.newWriter(release)
	w.left = release.Left()
	err := w.writeRevision(ctx, status, description)
	t.health = w.health
	t.recorded = w.recorded
	t.written = w.wroteObjects
	// After a signal or a lost Lease nothing more is written, not even the way back.
	if !w.recorded || ctx.Err() != nil {
		return err
	}
	w.trimHistory(ctx)
	if err == nil {
		return nil
	}
	if release.Back { // to undo a rollback would bring back what it was for
		slices.Sort(w.left)
		if slices.ContainsFunc(slices.Concat(release.PreHooks, release.PostHooks), (*planner.Hook).Failed) {
			w.left = append(w.left, "to finish it without the chart's hooks, run it again with --no-hooks")
		}
		return withAftermath(err, "rollback", w.left)
	}
	options := release.Target.Options
	if options.CleanupOnFail && !release.AsInstall {
		err = withAftermath(err, "cleanupOnFail", w.cleanUp(ctx))
	}
	switch {
	case options.Atomic && release.FirstInstall && release.History.Exists():
		const why = "left as it is: the release was there before this run, and has no revision to go back to"
		return withAftermath(err, "atomic", []string{why})
	case options.Atomic && release.FirstInstall && release.Target.RenamedFrom != model.ID{} && release.TakesOver():
		former := release.Target.RenamedFrom.Release()
		return withAftermath(err, "atomic", []string{"left as it is: it has objects of " + former + "; to go back, swap the two names"})
	case options.Atomic:
		return withAftermath(err, "atomic", t.undo(ctx))
	default:
		return err
	}
}

// withAftermath adds to an error what a setting then did, one thing to a line.
func withAftermath(err error, setting string, lines []string) error {
	for _, line := range lines {
		err = fmt.Errorf("%w\n%s: %s", err, setting, line)
	}
	return err
}

// writeRevision writes one revision from start to end. Whatever happens, its record is not left pending.
func (w *writer) writeRevision(ctx context.Context, status helm.Status, description string) error {
	release := w.release
	if abandoned := release.Abandoned; abandoned != nil {
		ending := helm.Failed
		if abandoned.Status == helm.Uninstalling {
			ending = helm.Uninstalled
		}
		w.notice(fmt.Sprintf("revision %d was left %s by a run that is gone; marking it %s", abandoned.Number, abandoned.Status, ending))
		if err := w.Store.SetStatus(ctx, abandoned, ending, "The run that was writing this revision ended early"); err != nil {
			return err
		}
	}
	if err := cmp.Or(w.writeAll(ctx, release.CRDs, false), ctx.Err()); err != nil {
		return interrupted(ctx, err)
	}
	if !release.Regate {
		err := w.Store.Create(ctx, release.Target.ID, release.Record, release.History, release.Previous, release.Marks, status)
		if err != nil {
			return fmt.Errorf("record the revision: %w", err)
		}
	}
	w.recorded = true
	release.Revision = release.Record.Number
	release.Stamp = release.Record.Stamp
	if err := interrupted(ctx, w.writeContents(ctx)); err != nil {
		return errors.Join(err, w.Store.SetStatus(ctx, release.Record, helm.Failed, release.Stamp.Describe(release.Mask(err.Error()))))
	}
	// The older revisions are superseded first, as in Helm. A run that dies here then leaves a pending
	// revision, which the next run repairs, and not two that are deployed.
	if err := w.supersedeOlder(context.WithoutCancel(ctx)); err != nil {
		w.notice(err.Error()) // the next upgrade tries again
	}
	return w.Store.SetStatus(ctx, release.Record, helm.Deployed, release.Stamp.Describe(description))
}

func (w *writer) writeContents(ctx context.Context) (err error) {
	release, options := w.release, w.release.Target.Options
	err = w.runHooks(ctx, release.PreHooks)
	if err == nil {
		err = w.writeAll(ctx, release.Manifest, len(release.PreHooks) > 0)
	}
	if err != nil {
		w.notePreHookChanges(ctx)
		return err
	}
	if err := w.deleteAll(ctx, release.Deletes); err != nil {
		return err
	}
	w.wroteObjects = true
	if options.Wait {
		w.health, err = w.awaitHealth(ctx)
		if err != nil {
			// The revision counts as fully written, unless cleanupOnFail is about to take some of it away.
			cleansUp := options.CleanupOnFail && !release.Back
			release.Record.MarkWritten(release.Regate || release.AsInstall || !cleansUp && len(w.left) == 0)
			return fmt.Errorf("health gate: %w", err)
		}
		removesItself := func(o *planner.Object) bool { return model.RemovesItself(o.Ref, o.Body) }
		if options.WaitForJobs && slices.ContainsFunc(release.Manifest, removesItself) {
			release.Record.MarkJobsPassed()
		}
	}
	release.Record.MarkWritten(false)
	if err := w.runPostHooks(ctx); err != nil || len(w.left) == 0 {
		return err
	}
	return errPartlyUndone // the record must not say that the cluster is at this revision
}

// trimHistory deletes the oldest revisions beyond historyMax. As in Helm, the one that was deployed until now stays.
// So does the one that a rollback has gone back to.
func (w *writer) trimHistory(ctx context.Context) {
	release := w.release
	older := slices.DeleteFunc(slices.Clone(release.History), func(r helm.Revision) bool { return r.Number == release.Record.Number })
	limit := release.Target.Options.HistoryMax
	excess := len(older) + 1 - limit
	if limit <= 0 || excess <= 0 || release.Action == plan.Install {
		return
	}
	if !release.FirstInstall {
		older = slices.DeleteFunc(older, func(r helm.Revision) bool {
			return r.Number == release.Previous.Number || r.Number == release.RollbackTo
		})
	}
	if err := w.Store.Delete(ctx, older[:min(excess, len(older))]); err != nil {
		w.notice(err.Error())
	}
}

func (w *writer) supersedeOlder(ctx context.Context) (err error) {
	for _, revision := range w.release.History {
		if revision.Status != helm.Deployed {
			continue
		}
		record := w.release.Previous
		// A revision that is repeated shares its hooks with the new one, and must not be stored with their new outcomes.
		if record == nil || record.Number != revision.Number || record.Manifest == w.release.Record.Manifest {
			record, err = w.Store.Read(ctx, revision)
			if err != nil {
				return err
			}
		}
		if err := w.Store.SetStatus(ctx, record, helm.Superseded, ""); err != nil {
			return err
		}
	}
	return nil
}

// undo carries out `atomic`, and says what became of the release.
func (t *turn) undo(ctx context.Context) []string {
	t.notice("failed; undoing it, because atomic is set")
	back := t.means.Undo(ctx, t.release)
	switch {
	case back.Error != "":
		return []string{"cannot roll back: " + back.Error}
	case len(back.Refusals) > 0:
		return []string{"not rolled back: " + back.Refusals[0].String()}
	}
	w := t.newWriter(back)
	w.left = back.Left()
	done := "uninstalled"
	var err error
	if back.Removal {
		err = w.uninstall(ctx)
	} else {
		done = fmt.Sprintf("rolled back to revision %d", back.Previous.Number)
		err = w.writeRevision(ctx, helm.PendingRollback, back.Reason)
		t.release.Revision = back.Revision
	}
	switch {
	case err != nil && !errors.Is(err, errPartlyUndone):
		done = "undoing it failed too: " + err.Error()
	case len(w.left) > 0:
		done += ", except for " + model.Count(len(w.left), "object")
	}
	slices.Sort(w.left)
	return slices.Concat([]string{done}, w.left, back.Notes)
}

var errPartlyUndone = errors.New("some objects could not be rolled back")

// goOn makes a failed write no error on the way back, which must take back all that it can.
func (w *writer) goOn(ctx context.Context, o *planner.Object, err error) error {
	if err == nil || w.release.Request.Undoes == nil || w.release.Removal || ctx.Err() != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failed[o] = true
	w.left = append(w.left, fmt.Sprintf("%s stays as it is: %v", o.Ref, err))
	return nil
}

// cleanUp carries out `cleanupOnFail`: it removes what the failed upgrade created, and says so.
func (w *writer) cleanUp(ctx context.Context) (lines []string) {
	for _, o := range slices.Backward(w.release.Manifest) {
		if !w.created[o] || o.Drifted() {
			continue
		}
		if o.KeptOnFailure != "" {
			lines = append(lines, fmt.Sprintf("%s stays: %s", o.Ref, o.KeptOnFailure))
		} else if err := w.delete(ctx, o.Ref, w.latest[o]); err != nil {
			lines = append(lines, err.Error())
		} else {
			lines = append(lines, fmt.Sprintf("deleted %s", o.Ref))
		}
	}
	return lines
}

func (w *writer) runDeleteHooks(ctx context.Context, hooks []*planner.Hook) error {
	if err := w.runHooks(ctx, hooks); err != nil {
		return fmt.Errorf("%w\nto finish the uninstall without the chart's hooks, run it again with --no-hooks", err)
	}
	return nil
}

func (w *writer) uninstall(ctx context.Context) error {
	release := w.release
	if err := w.runDeleteHooks(ctx, release.PreHooks); err != nil {
		return err
	}
	if release.Previous != nil {
		last, err := w.Store.Read(ctx, release.History.Last())
		if err != nil {
			return err
		}
		if err := w.Store.SetStatus(ctx, last, helm.Uninstalling, helm.BeingUninstalled); err != nil {
			return err
		}
	}
	// The release's own namespace holds its records and its Lease, so it goes last.
	var objects, ownNamespace []*planner.Object
	for _, o := range release.Deletes {
		if o.Ref.Is("", "Namespace") && o.Ref.Name == release.Target.ID.Namespace {
			ownNamespace = append(ownNamespace, o)
		} else {
			objects = append(objects, o)
		}
	}
	deleteObjects := w.deleteAll
	if release.Target.Options.Wait || release.Target.Options.DeleteWait {
		deleteObjects = w.deleteAllAndWait
	}
	if err := deleteObjects(ctx, objects); err != nil {
		return err
	}
	if err := w.runDeleteHooks(ctx, release.PostHooks); err != nil {
		return err
	}
	if err := w.Store.Delete(ctx, release.History); err != nil {
		return err
	}
	return w.deleteAll(ctx, ownNamespace)
}
