package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// An upgrade that deletes this many objects, and over half of its release, is more likely
// a broken values file than a wish.
const massDeletion = 5

// planDeletes finds the objects that were applied and are no longer wanted.
func (b *builder) planDeletes(ctx context.Context, past map[model.Key]*stored, order []model.Key) {
	wanted := map[model.Key]bool{}
	for _, object := range allObjects(b.manifest) {
		wanted[b.place(object.Ref).Key()] = true
	}
	var gone []*Object
	for _, key := range slices.Backward(order) {
		if !wanted[key] {
			gone = append(gone, past[key].latest)
		}
	}
	each(gone, func(o *Object) { b.failAt(o, b.planDelete(ctx, o, past[o.Ref.Key()])) })
	b.Deletes = slices.DeleteFunc(gone, func(o *Object) bool { return o.Change == "" })
	slices.SortStableFunc(b.Deletes, func(x, y *Object) int {
		return cmp.Compare(helm.UninstallRank(x.Ref.Kind), helm.UninstallRank(y.Ref.Kind))
	})

	unconsented := slices.DeleteFunc(slices.Clone(b.Deletes), func(o *Object) bool { return b.mayDelete(o.Ref) })
	if len(unconsented) > 0 && b.undo == nil {
		if _, err := b.Planner.others(); err != nil {
			b.refuse(b.refusal(nil, fmt.Sprintf("%s would be deleted, and may have moved to a release that is not selected and cannot be rendered", unconsented[0].Ref),
				"repair or select that release", allowDelete))
		}
	}
	if n := len(unconsented); b.Action == model.ActionUpgrade && b.undo == nil && n >= massDeletion && 2*n > len(order) {
		b.refuse(b.refusal(nil, fmt.Sprintf("the upgrade deletes %d of the release's %d objects", len(b.Deletes), len(order)), "check that the values are whole", allowDelete))
	}
}

func (b *builder) planDelete(ctx context.Context, o *Object, past *stored) error {
	if err := b.read(ctx, o); err != nil || o.Live == nil {
		return err
	}
	if why := b.whyKept(o, past); why != "" {
		b.note("%s stays: %s", o.Ref, why)
		return nil
	}
	if loss := b.protection(o.Ref, o.Live); loss != "" {
		b.guardDelete(o, "it would be deleted, and "+loss)
	}
	if b.Action == model.ActionUpgrade {
		if err := b.guardEditedDelete(ctx, o, past); err != nil {
			return err
		}
	}
	o.Change = model.ChangeDelete
	if b.Planner.options.Writing {
		if err := b.Planner.Client.Delete(ctx, o.Ref, "", cluster.DryRun); cluster.Denied(err) {
			return b.judge(o, err)
		}
	}
	return nil
}

// whyKept says why an object that left the manifest stays in the cluster, if it does.
func (b *builder) whyKept(o *Object, past *stored) string {
	owner, owned := b.ownerOf(o.Live)
	application := TrackedBy(o.Ref, o.Body, o.Live)
	switch {
	case owned && owner != b.id:
		return fmt.Sprintf("the release %s/%s owns it now", owner.Namespace, owner.Name)
	case !owned && !b.wrote(past):
		return "this release never wrote it"
	case application != "":
		return "the Argo CD Application " + application + " tracks it"
	case isKept(o.Live) || isKept(o.Body):
		return "it has " + resourcePolicy + ": keep"
	case slices.ContainsFunc(b.ownCRDs, func(crd helm.Object) bool { return b.place(crd.Ref).Key() == o.Ref.Key() }):
		return "it has moved to the chart's crds/"
	}
	if rivals := b.rivals(o.Ref.Key()); len(rivals) > 0 {
		return fmt.Sprintf("it is handed over to %s/%s", rivals[0].target.ID.Namespace, rivals[0].target.ID.Name)
	}
	if b.undo == nil {
		return ""
	}
	if slices.ContainsFunc(b.undo.Manifest, func(was *Object) bool { return was.Ref.Key() == o.Ref.Key() && was.Live != nil }) {
		return "it was there before this run"
	}
	return b.Spares(o)
}

// guardEditedDelete keeps an upgrade from taking a hand edit away with its object.
func (b *builder) guardEditedDelete(ctx context.Context, o *Object, past *stored) error {
	o.input.Applied = past.versions
	unchanged := b.Planner.newBuilder(b.Input) // it writes nothing, so it only looks for drift
	unchanged.apis = b.apis
	if err := unchanged.planUpdate(ctx, o); err != nil {
		return err
	}
	o.edits = slices.DeleteFunc(o.edits, func(e diff.Edit) bool { return e.Applied == nil })
	if len(o.edits) > 0 && !b.overwrite() && !b.mayDelete(o.Ref) {
		edit := o.edits[0]
		b.refuse(b.refusal(o, fmt.Sprintf("%s was edited by hand%s, and the state deletes the object", edit.Path, parenthesized(edit.Managers)), "keep the object in the state", overwriteDrift))
	}
	return nil
}
