package planner

import (
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// planCRDs plans the chart's crds/. They belong to no release and are never deleted.
func (w *writePlanner) planCRDs(ctx context.Context) (crds []*Object) {
	if w.options.CRDs == model.CRDsSkip || len(w.render.CRDs) == 0 {
		return nil
	}
	seen := w.keys(w.render.Objects) // a template's copy wins
	for _, object := range w.render.CRDs {
		o := w.unownedObject(object, w.id.Namespace)
		if !seen[o.Ref.Key()] {
			seen[o.Ref.Key()] = true
			crds = append(crds, o)
		}
	}
	w.planCRDsFirst(crds, func(o *Object) error {
		o.Live = w.provenDefinition(o)
		if o.Live != nil {
			return nil
		}
		if err := w.locate(ctx, o); err != nil {
			return err
		}
		if o.Live == nil {
			return w.planNewCRD(ctx, o)
		}
		return w.planExistingCRD(ctx, o)
	})
	return crds
}

func (w *writePlanner) planNewCRD(ctx context.Context, o *Object) error {
	if winner := w.winningCopy(o, w.planner.selected.objects[o.Ref.Key()]); winner != nil {
		w.dependOn(winner.ID)
		return nil
	}
	if w.options.CRDs == model.CRDsCreate { // if another release gets there first, its copy stays
		o.merge.Desired = map[string]any{"apiVersion": o.Ref.APIVersion, "kind": o.Ref.Kind}
	}
	o.Change = plan.Create
	return w.preflight.checkCreate(ctx, o)
}

func (w *writePlanner) planExistingCRD(ctx context.Context, o *Object) error {
	if w.options.CRDs == model.CRDsCreate {
		return nil
	}
	o.merge.Live = o.Live
	o.merge.Tolerate = diff.Injected(o.Ref, o.Live)
	comparison, err := diff.Compare(o.merge)
	if err != nil || comparison.Patch(false) == nil {
		return err
	}
	if w.winningCopy(o, w.rivals(o.Ref)) != nil {
		o.yields = true
		return nil
	}
	if owner, owned := w.ownerOf(o.Live); owned && owner != w.id && !w.planner.declares(owner) {
		o.yields = true
		if !o.liveHasSpec() {
			w.findings.warn("%s differs from the chart's crds/, and is left to the release %s, which owns it", o.Ref, owner.Release())
		}
		return nil
	}
	// Nothing records what was applied from crds/, so the field managers tell a hand edit from an
	// old version. If there is an edit, and the chart's copy is as it was, the difference is drift.
	o.merge.Applied = unknownBaseline()
	comparison, err = diff.Compare(o.merge)
	if err != nil {
		return err
	}
	if len(comparison.Edits) > 0 && w.sameInPreviousChart(o) {
		o.merge.Applied = []map[string]any{o.Body}
	}
	return w.planUpdate(ctx, o)
}

func (w *writePlanner) sameInPreviousChart(crd *Object) bool {
	return !w.chartChanged() || slices.ContainsFunc(w.previousCRDs(), func(old helm.Object) bool {
		return reflect.DeepEqual(diff.Normalize(old.Body), crd.normalized)
	})
}

func (o observed) previousCRDs() []helm.Object {
	if o.previous == nil {
		return nil
	}
	return o.planner.store.StoredCRDs(o.previous)
}

// winningCopy returns the target whose copy of a CRD wins over the one in our crds/, so that two
// releases do not undo each other. A template's copy wins, else that of the first in the state.
func (w *writePlanner) winningCopy(o *Object, declarations []declaration) *model.Target {
	declared := w.planner.options.Declared(w.id.Cluster)
	position := func(id model.ID) int {
		return slices.IndexFunc(declared, func(target *model.Target) bool { return target.ID == id })
	}
	for _, d := range declarations {
		other := d.target
		comesFirst := other.Options.CRDs == model.CRDsUpgrade && position(other.ID) < position(w.id)
		if other.ID == w.id || d.inCRDs && (!comesFirst || reflect.DeepEqual(diff.Normalize(d.Body), o.normalized)) {
			continue
		}
		if !sameCRD(d.Body, o.Body) {
			w.findings.warn("%s in the chart's crds/ differs from the one of %s, which is used; "+
				"set crds: skip on the release whose copy is not wanted", o.Ref, other.ID.Release())
		}
		canGoFirst := w.upcoming.targets.has(other.ID) && !w.upcoming.targets.waitsFor(other.ID, w.Target)
		if o.Live != nil || canGoFirst {
			return other
		}
	}
	return nil
}

// cameFromCRDs reports whether a templated CRD that has no owner came from some chart's crds/, or
// is just what the chart would write.
func (w *writePlanner) cameFromCRDs(o *Object) bool {
	return o.liveHasSpec() ||
		slices.ContainsFunc(w.previousCRDs(), func(old helm.Object) bool { return old.Ref.Key() == o.Ref.Key() }) ||
		slices.ContainsFunc(w.rivals(o.Ref), func(d declaration) bool { return d.inCRDs })
}

// liveHasSpec reports whether the live object has all that the chart puts under spec.
func (o *Object) liveHasSpec() bool {
	return diff.Satisfies(o.Live, map[string]any{"spec": o.Body["spec"]})
}

// sameCRD compares what two definitions define, and not how the charts label them.
func sameCRD(a, b map[string]any) bool {
	return reflect.DeepEqual(diff.Normalize(a)["spec"], diff.Normalize(b)["spec"])
}
