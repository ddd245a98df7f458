package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// turn is the rollout of one target.
type turn struct {
	Cluster
	means Means
	// release is the turn's own copy of the target's newest plan.
	release *planner.Release

	busy *pool
	// slot is set while the turn works under its Lease.
	slot *slot

	health             model.Health
	unhealthyBeforeRun bool
	// See plan.Outcome for these two.
	recorded, written bool
	// emittedProgress is set once the target has shown progress, which an event must then end.
	emittedProgress bool
}

func (t *turn) emit(kind model.EventKind, text string) {
	t.means.Emit(model.Event{Subject: t.release.Target.ID.String(), Kind: kind, Text: t.release.Mask(text)})
}

func (t *turn) progress(text string) { t.emit(model.EventProgress, text) }
func (t *turn) notice(text string)   { t.emit(model.EventNotice, text) }

func (t *turn) gate() *gate.Gate { return newGate(t.Client, t.release, t.progress) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(line, ":")
}

// run returns an outcome that tells what was done, which is the plan as it was made at this turn.
func (t *turn) run(ctx context.Context) *plan.Outcome {
	started, wasToWrite := time.Now(), t.release.Writes()
	err := t.take(cluster.WithWriteTimeout(ctx, t.release.Target.Options.Timeout))

	outcome := &plan.Outcome{Step: t.release.Step, Result: plan.Done}
	event := model.Event{Subject: outcome.Target.ID.String(), Kind: model.EventFailed}
	switch {
	case outcome.SkippedForClaim:
		outcome = plan.Skip(&t.release.Step, outcome.Reason)
		outcome.ClaimedMeanwhile = wasToWrite
	case len(outcome.Refusals) > 0:
		outcome.Result = plan.Refused
	case err != nil:
		outcome.Result = plan.Failed
		outcome.Error = t.release.Mask(err.Error())
	default:
		outcome.ChartNotes = t.release.ChartNotes(ctx)
	}
	outcome.Started = started
	outcome.Duration = time.Since(started)
	// A rollback that an earlier run began is that run's failure, and must not stop the other releases of this one.
	resumesRollback := outcome.RollbackTo > 0 && outcome.HoldChange == ""
	outcome.UnhealthyBeforeRun = t.unhealthyBeforeRun || err != nil && resumesRollback
	outcome.Health = maskHealth(t.release, t.health)
	outcome.Recorded = t.recorded
	outcome.Written = t.written
	if outcome.Writes() {
		outcome.Since = time.Now()
		outcome.SoakFailed = false
	}

	if err == nil {
		event.Kind = model.EventDone
		event.Text = describe(outcome)
	} else {
		event.Text = firstLine(string(outcome.Result) + ": " + t.release.Mask(err.Error()))
	}
	if event.Text != "" || t.emittedProgress {
		t.means.Emit(event)
	}
	return outcome
}

func describe(o *plan.Outcome) string {
	took := o.Duration.Round(100 * time.Millisecond)
	switch {
	case o.SkippedForClaim:
		return o.Reason
	case o.Regate:
		return fmt.Sprintf("revision %d passed its gate in %s", o.Revision, took)
	case o.Action == plan.Install:
		return fmt.Sprintf("installed in %s", took)
	case o.RollbackTo > 0:
		return fmt.Sprintf("rolled back to revision %d, as revision %d, in %s", o.RollbackTo, o.Revision, took)
	case o.Action == plan.Upgrade:
		return fmt.Sprintf("upgraded to revision %d in %s", o.Revision, took)
	case o.Action == plan.Uninstall:
		return fmt.Sprintf("uninstalled in %s", took)
	case o.HoldChange == plan.HoldEnds:
		return "the hold has ended"
	case o.Hold != nil && o.HoldChange != "":
		return "held " + o.Hold.String()
	case o.Adopt:
		return fmt.Sprintf("adopted revision %d", o.Revision)
	default:
		return ""
	}
}

func (t *turn) take(ctx context.Context) error {
	shown := t.release
	// What this run has written so far may have given an unchanged release something to do.
	if !shown.Writes() && shown.Provisional {
		if err := t.replan(ctx); err != nil {
			return err
		}
	}
	if t.release.NeedsLease() {
		t.emittedProgress = true
		if err := t.withUserHooks(ctx, t.writeUnderLease); err != nil || t.release.SkippedForClaim {
			return err
		}
	} else if confirmation := t.release.Confirmation; confirmation != nil { // one label on an unchanged revision needs no Lease
		if err := t.Store.Confirm(ctx, t.release.History.Last(), *confirmation); err != nil {
			t.notice("could not note that this commit describes the revision: " + err.Error())
		}
	}
	if err := t.checkDeletedByHand(ctx); err != nil || t.release.Writes() {
		return err
	}
	if shown.Writes() && t.release.Held {
		t.notice("left alone, since it is now held " + t.release.Hold.String())
	} else if shown.Writes() {
		t.notice("another run has made these changes; nothing is left to do")
	}
	return t.judgeUnchanged(ctx, shown)
}

// replan goes on with a new plan of the target.
func (t *turn) replan(ctx context.Context) error {
	shown := t.release
	fresh, err := t.means.Replan(ctx, shown)
	if err != nil {
		return fmt.Errorf("plan: %w", err)
	}
	t.release = fresh
	if len(fresh.Refusals) > 0 {
		return errors.New(fresh.Refusals[0].String())
	}
	if shown.CreateNamespace {
		fresh.Notes = append(fresh.Notes, "created the namespace "+fresh.Target.ID.Namespace)
	}
	return nil
}

func (t *turn) writeUnderLease(ctx context.Context) (err error) {
	t.slot, err = t.busy.enter(ctx)
	if err != nil {
		return err
	}
	defer func() {
		t.slot.release()
		t.slot = nil
	}()
	t.progress("starting")
	if err := t.createNamespace(ctx); err != nil {
		return err
	}

	id := t.release.Target.ID
	held, lease, err := t.Client.Lock(ctx, id.Namespace, id.Name, func(holder string) {
		t.slot.release()
		t.notice("waiting for the Lease, which is held by " + holder)
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := lease.Release(ctx); err != nil {
			t.notice(fmt.Sprintf("could not release the Lease, which expires by itself: %v", err))
		}
	}()
	t.slot.resume(held)
	return t.withClaim(held, t.write)
}

func (t *turn) createNamespace(ctx context.Context) error {
	if !t.release.CreateNamespace {
		return nil
	}
	ref, namespace := t.release.Namespace()
	if _, err := t.Client.Create(ctx, ref, namespace, cluster.Real); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create %s: %w", ref, err)
	}
	return nil
}

func (t *turn) write(ctx context.Context) error {
	release := t.release
	ctx = cluster.WithWarnings(ctx, func(text string) {
		if !slices.ContainsFunc(release.Warnings, func(shown string) bool { return strings.HasSuffix(shown, text) }) {
			t.notice("the API server warns: " + text)
		}
	})
	if release.Confirmation != nil {
		if err := t.Store.Confirm(ctx, release.History.Last(), *release.Confirmation); err != nil {
			return interrupted(ctx, err)
		}
	}
	if err := t.updateHold(ctx); err != nil {
		return interrupted(ctx, err)
	}
	switch {
	case release.Action == plan.Uninstall:
		return interrupted(ctx, t.newWriter(release).uninstall(ctx))
	case release.Writes():
		return t.installOrUpgrade(ctx)
	case release.Adopt:
		return t.Store.Adopt(ctx, release.History.Last(), release.Marks)
	default:
		return nil
	}
}

// interrupted gives the reason why the context ended, in place of what that did to a request.
func interrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
