package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// maxConflicts bounds the attempts to patch an object whose controller keeps writing it.
const maxConflicts = 10

// writer makes the writes of one step.
type writer struct {
	*turn
	step     *plan.Step
	recorded bool
	// allLogs shows the logs of hooks that do not ask for it.
	allLogs bool

	mu sync.Mutex
	// latest has each written object as the server returned it.
	latest  map[*plan.Object]map[string]any
	created map[*plan.Object]bool
}

func (t *turn) newWriter(step *plan.Step) *writer {
	return &writer{turn: t, step: step, latest: map[*plan.Object]map[string]any{}, created: map[*plan.Object]bool{}}
}

// byKind runs the objects of one kind at once, and the kinds one after another, as Helm does.
func byKind(objects []*plan.Object, do func(*plan.Object) error, after func([]*plan.Object) error) error {
	for len(objects) > 0 {
		n := slices.IndexFunc(objects, func(o *plan.Object) bool { return o.Ref.Kind != objects[0].Ref.Kind })
		if n < 0 {
			n = len(objects)
		}
		errs := make([]error, n)
		var wg sync.WaitGroup
		for i, o := range objects[:n] {
			wg.Go(func() { errs[i] = do(o) })
		}
		wg.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		if err := after(objects[:n]); err != nil {
			return err
		}
		objects = objects[n:]
	}
	return nil
}

// writeAll with afterHooks looks at the unchanged objects too: a hook may have deleted one,
// counting on the upgrade to make it again.
func (w *writer) writeAll(ctx context.Context, objects []*plan.Object, afterHooks bool) error {
	changed := slices.DeleteFunc(slices.Clone(objects), func(o *plan.Object) bool { return o.Change == "" })
	if len(changed) > 0 {
		w.progress("writing " + model.Count(len(changed), "object"))
	}
	if objects = slices.DeleteFunc(slices.Clone(objects), (*plan.Object).Vanished); !afterHooks {
		objects = changed
	}
	return byKind(objects, func(o *plan.Object) error {
		live, created, err := w.write(ctx, o)
		if err != nil {
			return fmt.Errorf("%s %s: %s", cmp.Or(o.Change, "write"), o.Ref, cluster.Describe(err))
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.latest[o], w.created[o] = live, created && o.Live == nil
		return nil
	}, func(batch []*plan.Object) error { return w.awaitKinds(ctx, batch) })
}

func (w *writer) write(ctx context.Context, o *plan.Object) (live map[string]any, created bool, err error) {
	client := w.client()
	live = o.Live
	if o.Change == model.ChangeReplace {
		if err := w.deleteAndWait(ctx, o.Ref, live); err != nil {
			return nil, false, err
		}
		live = nil
	} else if o.Shared || o.Change == "" {
		if live, err = client.Get(ctx, o.Ref); err != nil || live != nil && o.Change == "" && !o.HookToo {
			return live, false, err
		}
	}
	for range maxConflicts {
		var result map[string]any
		if live == nil {
			result, err = send(ctx, o, func(mode cluster.Mode) (map[string]any, error) {
				return client.Create(ctx, o.Ref, o.Creation(mode), mode)
			})
			if !o.Shared || !apierrors.IsAlreadyExists(err) {
				return result, true, err
			}
		} else {
			var patch []byte
			if patch, err = o.Patch(live); err != nil || patch == nil {
				return live, false, err
			}
			result, err = send(ctx, o, func(mode cluster.Mode) (map[string]any, error) { return client.Patch(ctx, o.Ref, patch, mode) })
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return result, false, err
			}
		}
		var readErr error
		if live, readErr = client.Get(ctx, o.Ref); readErr != nil {
			return nil, false, readErr
		}
	}
	return nil, false, err
}

// send makes a write. An object whose CRD is new gets its strict dry run first, since the
// server would drop the fields that it has not heard of yet without a word.
func send(ctx context.Context, o *plan.Object, write func(cluster.Mode) (map[string]any, error)) (map[string]any, error) {
	if o.Unchecked {
		var err error
		_ = wait.PollUntilContextTimeout(ctx, crdLagCheck, crdLag/5, true, func(context.Context) (bool, error) { // err has the outcome
			_, err = write(cluster.StrictDryRun)
			return !cluster.Malformed(err), nil
		})
		if cluster.Malformed(err) {
			return nil, err
		}
	}
	return write(cluster.Real)
}

// gated returns the manifest's objects for the gate.
func (w *writer) gated() (objects []gate.Object) {
	for _, o := range w.step.Manifest {
		object := gate.Object{Ref: o.Ref, Live: o.Live, Written: o.Change != "", Before: o.Live}
		if live, ok := w.latest[o]; ok {
			object.Live = live
		}
		if w.step.Regate { // the write was in an earlier run, so whatever the status says is newer
			object.Written, object.Before = true, nil
		}
		if object.Live != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// delete removes the very object that was planned for, and no successor with its name.
func (w *writer) delete(ctx context.Context, ref model.Ref, live map[string]any) error {
	ref, served, err := w.client().APIs().Reachable(ref)
	if served { // or else it went with its CRD
		err = w.client().Delete(ctx, ref, diff.Meta(live, "uid"), cluster.Real)
	}
	if err != nil {
		return fmt.Errorf("delete %s: %w", ref, err)
	}
	return nil
}

func (w *writer) deleteAndWait(ctx context.Context, ref model.Ref, live map[string]any) error {
	if err := w.delete(ctx, ref, live); err != nil {
		return err
	}
	return w.awaitGone(ctx, ref, live)
}

func (w *writer) awaitGone(ctx context.Context, ref model.Ref, live map[string]any) error {
	ref, served := w.client().APIs().Served(ref)
	if !served {
		return nil
	}
	if err := w.gate().Gone(ctx, ref, diff.Meta(live, "uid")); err != nil {
		return fmt.Errorf("delete %s: %w", ref, err)
	}
	return nil
}

// deleteAll with await sees custom resources off before it goes on, while their operator is
// still there to finalise them, and waits for the rest at the end.
func (w *writer) deleteAll(ctx context.Context, objects []*plan.Object, await bool) error {
	if len(objects) > 0 {
		w.progress("deleting " + model.Count(len(objects), "object"))
	}
	nothing := func([]*plan.Object) error { return nil }
	gone := func(o *plan.Object) error { return w.awaitGone(ctx, o.Ref, o.Live) }
	err := byKind(objects, func(o *plan.Object) error {
		if err := w.delete(ctx, o.Ref, o.Live); err != nil || !await || helm.UninstallRank(o.Ref.Kind) >= 0 {
			return err
		}
		return gone(o)
	}, nothing)
	if err != nil || !await {
		return err
	}
	return byKind(objects, gone, nothing)
}
