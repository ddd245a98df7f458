package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// Judge looks once, without waiting, at the objects that a release had when it was planned.
func Judge(ctx context.Context, client *cluster.Client, release *planner.Release) model.Health {
	return maskHealth(release, newGate(client, release, nil).Once(ctx, standing(release)))
}

func newGate(client *cluster.Client, release *planner.Release, progress func(string)) *gate.Gate {
	return &gate.Gate{Client: client, Checker: release.Request.Health, Options: release.Target.Options, Progress: progress}
}

func maskHealth(release *planner.Release, health model.Health) model.Health {
	health.Message = release.Mask(health.Message)
	return health
}

func standing(release *planner.Release) (objects []gate.Object) {
	for _, o := range release.Standing() {
		objects = append(objects, gate.Object{Ref: o.Ref, Live: o.Live, Wanted: o.Body, Unobserved: o.Unobserved})
	}
	return objects
}

// judgeUnchanged judges a target that this run did not write.
func (t *turn) judgeUnchanged(ctx context.Context, shown *planner.Release) error {
	if !t.release.Target.Options.Wait || t.release.Removal {
		return nil
	}
	t.health = t.gate().Once(ctx, standing(t.release))
	if t.health.Passes {
		return nil
	}
	// What was healthy when the plan was made may have been broken by a change to what it needs.
	t.unhealthyBeforeRun = slices.ContainsFunc(standing(shown), func(o gate.Object) bool {
		return !t.gate().Judge(ctx, o).Passes()
	})
	if !t.unhealthyBeforeRun {
		return errors.New("unchanged, but has turned unhealthy during this run:\n" + t.health.Message)
	}
	return errors.New("unchanged, but not healthy:\n" + t.health.Message)
}

// checkDeletedByHand keeps a release from being green while a workload that someone deleted stays
// deleted. The gate does not wait for that workload, since it will not come.
func (t *turn) checkDeletedByHand(ctx context.Context) error {
	if !t.release.Target.Options.Wait {
		return nil
	}
	for _, o := range t.release.Manifest {
		if o.StaysDeleted() && !t.gate().Judge(ctx, gate.Object{Ref: o.Ref}).Passes() {
			t.unhealthyBeforeRun = true
			t.health = model.Health{Status: "Missing", Message: o.Ref.String() + " was deleted by hand"}
			return fmt.Errorf("%s; remove it from the state, or bring it back with --overwrite-drift", t.health.Message)
		}
	}
	return nil
}

// awaitHealth waits until the objects of the manifest pass.
func (w *writer) awaitHealth(ctx context.Context) (model.Health, error) {
	var objects []gate.Object
	for _, o := range w.release.Manifest {
		object := gate.Object{Ref: o.Ref, Live: o.Live, Written: o.Change != "", Before: o.Live, Wanted: o.Body}
		if live, ok := w.latest[o]; ok {
			object.Live = live
		}
		written := object.Live
		object.Undone = func(live map[string]any) string { return o.Undone(written, live) }
		if w.release.Regate { // the write was in an earlier run, so whatever the status says is newer
			object.Written = true
			object.Before = nil
		}
		if object.Live != nil && !o.IsLeft() && !w.failed[o] {
			objects = append(objects, object)
		}
	}
	defer w.slot.idle(ctx)()
	return w.gate().Wait(ctx, objects)
}
