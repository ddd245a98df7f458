package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// maxBusy bounds the targets that are planning or writing under a Lease. With hundreds at once,
// each would crawl, and their renewals would be late. One that waits for the cluster does not count.
const maxBusy = 48

// turn is the rollout of one target.
type turn struct {
	step    *plan.Step
	options Options
	// busy has a place for each of maxBusy, and leave, once it is set, gives this turn's up.
	busy  chan struct{}
	leave func()
	// spoke is set once the target has shown progress, which an event must then end.
	spoke  bool
	ailing bool
}

func (t *turn) client() *cluster.Client { return t.step.Planner.Client }

func (t *turn) emit(kind model.EventKind, text string) {
	t.options.Emit(model.Event{Target: t.step.Target.ID, Kind: kind, Text: t.step.Mask(text)})
}

func (t *turn) progress(text string) { t.emit(model.EventProgress, text) }

// gate is where a turn waits, so it makes room for another.
func (t *turn) gate() *gate.Gate {
	if t.leave != nil {
		t.leave()
	}
	return t.step.Gate(t.progress)
}

func (t *turn) take(ctx context.Context) error {
	shown := t.step
	if !shown.Writes() && shown.Provisional {
		if err := t.replan(ctx); err != nil {
			return err
		}
	}
	if t.step.Locks() {
		t.spoke = true
		if err := t.withPrograms(ctx, t.writeUnderLease); err != nil {
			return err
		}
	}
	if err := t.checkVanished(ctx); err != nil || t.step.Writes() {
		return err
	}
	if shown.Writes() {
		t.emit(model.EventNotice, "another run has made these changes; nothing is left to do")
	}
	return t.judgeUnchanged(ctx, shown)
}

func (t *turn) writeUnderLease(ctx context.Context) (err error) {
	id := t.step.Target.ID
	select {
	case t.busy <- struct{}{}:
		t.leave = sync.OnceFunc(func() { <-t.busy })
		defer t.leave()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	t.progress("starting")
	if t.step.CreateNamespace {
		ref, namespace := t.step.Namespace()
		if _, err := t.client().Create(ctx, ref, namespace, cluster.Real); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s: %w", ref, err)
		}
	}
	held, lease, err := t.client().Lock(ctx, id.Namespace, id.Name, func(holder string) {
		t.leave()
		t.emit(model.EventNotice, "waiting for the Lease, which is held by "+holder)
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := lease.Release(ctx); err != nil {
			t.emit(model.EventNotice, fmt.Sprintf("could not release the Lease, which expires by itself: %v", err))
		}
	}()
	claim, err := t.readClaim(held)
	if err == nil {
		err = t.replan(held)
	}
	if err == nil {
		err = claim.before(held, t.step)
	}
	if err != nil {
		return interrupted(held, err)
	}
	if err := t.write(held); err != nil {
		return err
	}
	return claim.after(held, &t.step.Step)
}

func (t *turn) write(held context.Context) error {
	held = cluster.WithWarnings(held, func(text string) {
		if !slices.ContainsFunc(t.step.Warnings, func(w string) bool { return strings.HasSuffix(w, text) }) {
			t.emit(model.EventNotice, "the API server warns: "+text)
		}
	})
	switch step := t.step; step.Action {
	case model.ActionNone:
		if step.Adopt {
			return step.Planner.Store.Adopt(held, step.History.Last(), step.Marks)
		}
		return nil
	case model.ActionUninstall:
		return interrupted(held, t.uninstall(held, step))
	default:
		return t.release(held, step)
	}
}

// interrupted gives the reason why the context ended, in place of what that did to a request.
func interrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// replan plans the target again and goes on with that plan, if it does no more than was
// shown. A provisional step may do more, short of deleting.
func (t *turn) replan(ctx context.Context) error {
	shown := t.step
	now := shown.Again(ctx)
	if now.Error != "" {
		return errors.New("plan: " + now.Error)
	}
	if len(now.Refusals) > 0 {
		t.step = now
		return errors.New(now.Refusals[0].String())
	}
	// Being provisional excuses what our own run changed, not what follows from someone else's revision.
	lenient := shown.Provisional && now.History.Last().Number == shown.History.Last().Number
	extra := now.Beyond(shown)
	if len(extra) > 0 {
		t.options.Replanned(&now.Step, extra)
	}
	for _, change := range extra {
		switch {
		case change.Change == model.ChangeDelete || change.Change == model.ChangeReplace:
			return fmt.Errorf("plan: it would now %s %s, which was not shown; nothing was written, so look at the diff and apply again", change.Change, change.Ref)
		case !lenient:
			return fmt.Errorf("plan: %s has changed since the plan was shown; nothing was written, so look at the diff and apply again", change.Ref)
		}
	}
	if now.Writes() && !shown.Writes() && !lenient {
		return errors.New("plan: the release has changed since the plan was shown; nothing was written, so look at the diff and apply again")
	}
	if shown.CreateNamespace {
		now.Notes = append(now.Notes, "created the namespace "+now.Target.ID.Namespace)
	}
	t.step = now
	return nil
}

// judgeUnchanged looks once, without waiting, at a target that this run did not write.
func (t *turn) judgeUnchanged(ctx context.Context, shown *plan.Step) error {
	if !t.step.Target.Options.Wait || t.step.Input.Remove != "" {
		return nil
	}
	if t.step.Health = t.gate().Once(ctx, t.step.Judged()); t.step.Health.Passes {
		return nil
	}
	// What was healthy when the plan was made may have been broken by a change to what it needs.
	t.ailing = slices.ContainsFunc(shown.Judged(), func(o gate.Object) bool { return !t.gate().Judge(ctx, o.Ref, o.Live).Passes() })
	if !t.ailing {
		return errors.New("unchanged, but has turned unhealthy during this run:\n" + t.step.Health.Message)
	}
	return errors.New("unchanged, but not healthy:\n" + t.step.Health.Message)
}

// checkVanished keeps a release from being green while a workload that someone deleted stays
// deleted. The gate does not wait for it, since it will not come.
func (t *turn) checkVanished(ctx context.Context) error {
	for _, o := range t.step.Manifest {
		if o.Vanished() && t.step.Target.Options.Wait && !t.gate().Judge(ctx, o.Ref, nil).Passes() {
			t.ailing = true
			t.step.Health = model.Health{Status: "Missing", Message: o.Ref.String() + " was deleted by hand"}
			return fmt.Errorf("%s; remove it from the state, or bring it back with --overwrite-drift", t.step.Health.Message)
		}
	}
	return nil
}
