package plan

import (
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// planCRDs plans the chart's crds/. They belong to no release and are never deleted.
func (b *builder) planCRDs(ctx context.Context) {
	if b.options.CRDs == model.CRDsSkip || b.undo != nil {
		return
	}
	seen := map[model.Key]bool{}
	for _, object := range b.rendered.Objects {
		seen[b.place(object.Ref).Key()] = true // a template's copy wins
	}
	for _, object := range b.rendered.CRDs {
		if o := b.newObject(object, nil); !seen[o.Ref.Key()] {
			seen[o.Ref.Key()] = true
			b.CRDs = append(b.CRDs, o)
		}
	}
	// They are planned as for an upgrade, since a difference in them is a reason for one.
	action := b.Action
	b.Action = model.ActionUpgrade
	b.planEach(b.CRDs, func(o *Object) error { return b.planCRD(ctx, o) })
	b.Action = action
}

func (b *builder) planCRD(ctx context.Context, o *Object) error {
	if err := b.checkKind(o); err != nil {
		return err
	}
	if err := b.read(ctx, o); err != nil {
		return err
	}
	o.Shared = b.isShared(o)
	if o.Live == nil {
		if keeper := b.keeperOf(o, b.Planner.run.objects[o.Ref.Key()]); keeper != nil {
			b.restsOn(keeper.ID)
			return nil
		}
		if b.options.CRDs == model.CRDsCreate {
			o.input.Desired = map[string]any{"apiVersion": o.Ref.APIVersion, "kind": o.Ref.Kind} // if another gets there first, it stays
		}
		o.Change = model.ChangeCreate
		return b.checkCreate(ctx, o)
	}
	if b.options.CRDs == model.CRDsCreate {
		return nil
	}
	o.input.Live, o.input.Tolerate = o.Live, diff.Injected(o.Ref, o.Live)
	comparison, err := diff.Compare(o.input)
	if err != nil || comparison.Patch(false) == nil {
		return err
	}
	if b.keeperOf(o, b.rivals(o.Ref.Key())) != nil {
		return nil
	}
	if owner, owned := b.ownerOf(o.Live); owned && owner != b.id && !b.declares(owner) {
		if !diff.Satisfies(o.Live, map[string]any{"spec": o.Body["spec"]}) {
			b.warn("%s differs from the chart's crds/, and is left to the release %s/%s, which owns it", o.Ref, owner.Namespace, owner.Name)
		}
		return nil
	}
	// Nothing records what was applied from crds/, so the field managers tell a hand edit
	// from an old version. With an edit, and the chart's copy as it was, the difference is drift.
	o.input.Applied = unknownBaseline()
	if comparison, err = diff.Compare(o.input); err != nil {
		return err
	}
	if len(comparison.Edits) > 0 && b.Previous != nil && (!b.chartChanged() || slices.ContainsFunc(b.Planner.Store.StoredCRDs(b.Previous), func(old helm.Object) bool {
		return reflect.DeepEqual(diff.Normalize(old.Body), o.written)
	})) {
		o.input.Applied = []map[string]any{o.Body}
	}
	return b.planUpdate(ctx, o)
}

// keeperOf returns the target whose copy of a CRD wins over the one in our crds/, so that two
// releases do not undo each other: a template's, else that of the first in the state.
func (b *builder) keeperOf(o *Object, declarations []declaration) *model.Target {
	declared := b.Planner.options.Declared(b.id.Cluster)
	for _, d := range declarations {
		earlier := d.target.Options.CRDs == model.CRDsUpgrade && slices.Index(declared, d.target) < slices.Index(declared, b.Target)
		if d.target.ID == b.id || d.inCRDs && (!earlier || reflect.DeepEqual(diff.Normalize(d.Body), o.written)) {
			continue
		}
		if !sameCRD(d.Body, o.Body) {
			b.warn("%s in the chart's crds/ differs from the one of %s/%s, which is used; set crds: skip on the release whose copy is not wanted",
				o.Ref, d.target.ID.Namespace, d.target.ID.Name)
		}
		if _, selected := b.Planner.run.changing[d.target.ID]; o.Live != nil || selected && !b.atTurn && !b.Planner.run.needsAny(d.target.ID, b.id) {
			return d.target
		}
	}
	return nil
}

// wasInCRDs reports whether a templated CRD that has no owner came from some chart's crds/,
// or is just what the chart would write.
func (b *builder) wasInCRDs(o *Object) bool {
	same := func(object helm.Object) bool { return object.Ref.Key() == o.Ref.Key() }
	return diff.Satisfies(o.Live, map[string]any{"spec": o.Body["spec"]}) ||
		b.Previous != nil && slices.ContainsFunc(b.Planner.Store.StoredCRDs(b.Previous), same) ||
		slices.ContainsFunc(b.rivals(o.Ref.Key()), func(d declaration) bool { return d.inCRDs })
}
