package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// delete removes the very object that was planned for, and no successor with its name.
func (w *writer) delete(ctx context.Context, ref model.Ref, live map[string]any) error {
	ref, served, err := w.Client.APIs().Reachable(ref)
	if served { // or else it went with its CRD
		err = w.Client.Delete(ctx, ref, diff.Meta(live, "uid"), cluster.Real)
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
	ref, served := w.Client.APIs().Served(ref)
	if !served {
		return nil
	}
	defer w.slot.idle(ctx)()
	if err := w.gate().Gone(ctx, ref, diff.Meta(live, "uid")); err != nil {
		return fmt.Errorf("delete %s: %w", ref, err)
	}
	return nil
}

func (w *writer) deleteAll(ctx context.Context, objects []*planner.Object) error {
	return w.deleteEach(objects, func(o *planner.Object) error { return w.goOn(ctx, o, w.delete(ctx, o.Ref, o.Live)) })
}

// deleteAllAndWait waits for custom resources to go before it deletes the rest, since their operator
// must still be there to finalise them. It waits for the other objects at the end.
func (w *writer) deleteAllAndWait(ctx context.Context, objects []*planner.Object) error {
	err := w.deleteEach(objects, func(o *planner.Object) error {
		if helm.UninstallRank(o.Ref.Kind) < 0 {
			return w.deleteAndWait(ctx, o.Ref, o.Live)
		}
		return w.delete(ctx, o.Ref, o.Live)
	})
	if err != nil {
		return err
	}
	return kindByKind(slices.DeleteFunc(slices.Clone(objects), (*planner.Object).IsLeft), func(o *planner.Object) error {
		return w.awaitGone(ctx, o.Ref, o.Live)
	})
}

func (w *writer) deleteEach(objects []*planner.Object, remove func(*planner.Object) error) error {
	objects = slices.DeleteFunc(slices.Clone(objects), (*planner.Object).IsLeft)
	if len(objects) > 0 {
		w.progress("deleting " + model.Count(len(objects), "object"))
	}
	return kindByKind(objects, remove)
}

func kindByKind(objects []*planner.Object, do func(*planner.Object) error) error {
	for _, run := range byKind(objects) {
		if err := inParallel(run, do); err != nil {
			return err
		}
	}
	return nil
}
