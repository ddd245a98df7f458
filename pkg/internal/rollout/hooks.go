package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// runHooks runs the hooks of one event by Helm's rules: one at a time, and those that
// succeeded are removed only at the end, since a later one may use an earlier one.
func (w *writer) runHooks(ctx context.Context, hooks []*planner.Hook) error {
	var err error
	succeeded := 0
	for _, hook := range hooks {
		started := time.Now()
		err = w.runHook(ctx, hook)
		hook.Ran(started, err == nil)
		if err != nil {
			if hook.DeletedAfter(false) && ctx.Err() == nil {
				err = errors.Join(err, w.removeHook(ctx, hook))
			}
			break
		}
		succeeded++
	}
	finished := slices.Clone(hooks[:succeeded])
	if err == nil { // as in Helm, they go in reverse unless one has failed
		slices.Reverse(finished)
	}
	for _, hook := range finished {
		if hook.DeletedAfter(true) && ctx.Err() == nil {
			err = errors.Join(err, w.removeHook(ctx, hook))
		}
	}
	return err
}

// runHook takes all objects of a hook through each step before the next, since one of a List may need another.
func (w *writer) runHook(ctx context.Context, hook *planner.Hook) error {
	type step func(context.Context, *planner.Hook, *planner.Object) error
	for _, step := range []step{w.makeRoomForHook, w.startHookObject, w.awaitHookObject} {
		for _, o := range hook.Objects {
			if err := step(ctx, hook, o); err != nil {
				return fmt.Errorf("%s hook %s: %w", hook.Event, o.Ref, err)
			}
		}
	}
	return nil
}

func (w *writer) startHookObject(ctx context.Context, hook *planner.Hook, o *planner.Object) error {
	w.progress(fmt.Sprintf("running the %s hook %s", hook.Event, o.Ref))
	live, err := w.createHook(ctx, o)
	if err != nil {
		return errors.New(cluster.Describe(err))
	}
	w.latest[o] = live
	if o.Ref.IsCRD() {
		return w.awaitKinds(ctx, []*planner.Object{o})
	}
	return nil
}

func (w *writer) awaitHookObject(ctx context.Context, hook *planner.Hook, o *planner.Object) error {
	if o.Ref.IsCRD() {
		return nil
	}
	ref, live := o.Ref, w.latest[o]
	ref.Name = diff.Meta(live, "name") // it may have been generated
	hookObject := gate.Object{Ref: ref, Live: live}
	resume := w.slot.idle(ctx)
	err := w.gate().Hook(ctx, hookObject)
	resume()
	if err != nil {
		if evidence := w.gate().Evidence(ctx, ref, live); len(evidence) > 0 {
			err = fmt.Errorf("%w\n  %s", err, strings.Join(evidence, "\n  "))
		}
		return err
	}
	if w.allLogs || hook.LogsWanted(true) {
		for _, line := range w.gate().Logs(ctx, hookObject) {
			w.notice(line)
		}
	}
	return nil
}

// makeRoomForHook deletes an earlier run's copy. It looks for one even where none may be deleted, or
// after a lost answer that copy would pass for the new one.
func (w *writer) makeRoomForHook(ctx context.Context, hook *planner.Hook, o *planner.Object) error {
	if err := w.learnKind(ctx, o); err != nil {
		return err
	}
	if _, known := w.Client.APIs().Resource(o.Ref); !known || o.InPlace || o.Ref.Name == "" {
		return nil
	}
	old, err := w.Client.Get(ctx, o.Ref)
	switch {
	case err != nil:
		return errors.New(cluster.Describe(err))
	case old == nil:
		return nil
	case !hook.Replaces(old):
		return errors.New("it already exists, and its policies do not allow deleting it; delete it yourself")
	default:
		return w.deleteAndWait(ctx, o.Ref, old)
	}
}

// learnKind asks the cluster again for a kind that something which ran before may have registered.
func (w *writer) learnKind(ctx context.Context, o *planner.Object) (err error) {
	if _, known := w.Client.APIs().Resource(o.Ref); !known {
		_, err = w.Client.Refresh(ctx)
	}
	return err
}

func (w *writer) createHook(ctx context.Context, o *planner.Object) (map[string]any, error) {
	if o.InPlace {
		live, _, err := w.write(ctx, o, false)
		return live, err
	}
	return w.Client.Create(ctx, o.Ref, o.Creation(cluster.Real), cluster.Real)
}

func (w *writer) removeHook(ctx context.Context, hook *planner.Hook) error {
	for _, o := range hook.Objects {
		if live := w.latest[o]; live != nil && !o.InPlace {
			ref := o.Ref
			ref.Name = diff.Meta(live, "name")
			if err := w.deleteAndWait(ctx, ref, live); err != nil {
				return err
			}
		}
	}
	return nil
}
