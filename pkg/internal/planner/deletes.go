package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// planDeletes finds the objects that were applied and are no longer wanted.
func (w *writePlanner) planDeletes(ctx context.Context) (deletes []*Object) {
	for _, key := range slices.Backward(w.past.order) {
		if w.leaving[key] {
			deletes = append(deletes, w.past.byKey[key].latest)
		}
	}
	w.findings.checkEach(deletes, w.orLeave(func(o *Object) error { return w.planDelete(ctx, o) }))
	w.keepHolders(deletes)
	why := w.keepSecretsWithData(w.mayUseSecrets(deletes))
	for _, o := range deletes {
		if why != "" && o.changes() && o.Ref.Is("", "Secret") && !w.consent.MayDelete(o.Ref) {
			o.Change = ""
			w.findings.note("%s stays: %s", o.Ref, why)
		}
	}
	deletes = slices.DeleteFunc(deletes, func(o *Object) bool { return !o.changes() && !o.IsLeft() })
	slices.SortStableFunc(deletes, func(a, b *Object) int {
		return cmp.Compare(helm.UninstallRank(a.Ref.Kind), helm.UninstallRank(b.Ref.Kind))
	})
	return deletes
}

// mayUseSecrets returns the objects whose data may depend on a Secret that is deleted. An upgrade has none, since it can tell
// which values are generated, and an uninstall is meant to delete them.
func (w *writePlanner) mayUseSecrets(deletes []*Object) (objects []*Object) {
	switch _, isRollback := w.rollback(); {
	case w.Undoes != nil:
		return slices.DeleteFunc(slices.Clone(deletes), func(o *Object) bool { return o.Live == nil })
	case isRollback || w.isRenamed():
		for _, key := range w.past.order {
			objects = append(objects, w.past.byKey[key].latest)
		}
	}
	return objects
}

// isRenamed reports whether the request removes a release that goes on under another name.
func (r Request) isRenamed() bool {
	nothing, _ := r.Source.(Nothing)
	return nothing.Successor != model.ID{}
}

// findResident returns another release of the state that is installed in a namespace, and that this run does not remove.
func (w *writePlanner) findResident(ctx context.Context, namespace string) (*model.Target, error) {
	for _, target := range w.planner.options.Declared(w.id.Cluster) {
		entry := w.planner.selected.entries[target.ID]
		if target.ID == w.id || target.ID.Namespace != namespace || entry != nil && entry.removes {
			continue
		}
		history, err := w.planner.store.History(ctx, target.ID)
		if err != nil || history.Exists() {
			return target, err
		}
	}
	return nil, nil
}

// keepHolders leaves the namespace and the CRD of an object that is to be kept, since it would go with either.
func (w *writePlanner) keepHolders(leaving []*Object) {
	for _, kept := range leaving {
		if kept.Live == nil || guard.KeptByPolicy(kept.Live, kept.Body) == "" {
			continue
		}
		for _, holder := range leaving {
			defines := holder.Ref.IsCRD() && diff.Fields("spec", "group").Text(holder.Live) == kept.Ref.Group() &&
				diff.Fields("spec", "names", "kind").Text(holder.Live) == kept.Ref.Kind
			if holder.changes() && (defines || holder.Ref == namespaceRef(kept.Ref.Namespace)) {
				holder.Change = ""
				w.findings.note("%s stays: %s would go with it, and is to be kept", holder.Ref, kept.Ref)
			}
		}
	}
}

func (w *writePlanner) planDelete(ctx context.Context, o *Object) error {
	if err := w.read(ctx, o); err != nil || o.Live == nil {
		return err
	}
	if w.Undoes != nil && diff.Meta(o.Live, "deletionTimestamp") != "" { // cleanupOnFail has deleted it
		return nil
	}
	past := w.past.of(o.Ref)
	if why := w.whyKept(o, past); why != "" {
		w.findings.note("%s stays: %s", o.Ref, why)
		return nil
	}
	if o.Ref.Is("", "Namespace") {
		resident, err := w.findResident(ctx, o.Ref.Name)
		if err != nil {
			return err
		}
		if resident != nil {
			w.findings.note("%s stays: the release %s would go with it", o.Ref, resident.ID.Release())
			return nil
		}
	}
	// An upgrade or a rename must not take a hand edit away with its object. An uninstall is meant to.
	if !w.Removes() || w.isRenamed() {
		o.merge.Applied = past.versions
		if err := w.findEdits(ctx, o); err != nil {
			return err
		}
		// A label or a count that someone has added means nothing without the object.
		o.edits = slices.DeleteFunc(o.edits, func(edit diff.Edit) bool {
			return edit.Applied == nil && (!edit.Added || edit.Path[0].Name == "metadata" || slices.Equal(edit.Path, replicas()))
		})
	}
	o.Change = plan.Delete
	return w.preflight.checkDelete(ctx, o)
}

// whyKept says why an object that left the manifest stays in the cluster, if it does.
func (w *writePlanner) whyKept(o *Object, past pastObject) string {
	owner, owned := w.ownerOf(o.Live)
	application := TrackedBy(o.Ref, o.Body, o.Live)
	policy := guard.KeptByPolicy(o.Live, o.Body)
	if isHook(o.Live) { // a hook has taken the place of what the manifest describes
		policy = guard.KeptByPolicy(o.Live)
	}
	_, isRollback := w.rollback()
	switch {
	case owned && owner != w.id:
		return "the release " + owner.Release() + " owns it now"
	case !owned && w.Removes() && isHook(o.Live):
		return "a hook has taken its place"
	case !owned && !past.written:
		return "this release never wrote it"
	case application != "":
		return "the Argo CD Application " + application + " tracks it"
	case policy != "":
		return policy
	case w.Removes() && helm.HasResourcePolicy(o.rendered):
		return "it has a helm.sh/resource-policy, and Helm's uninstall keeps such an object whatever the policy says"
	case isRollback && o.Ref.IsCRD():
		return "a rollback never takes a CRD back"
	case w.keys(w.chartCRDs)[o.Ref.Key()]:
		return "it has moved to the chart's crds/"
	}
	rivals := w.rivals(o.Ref)
	switch {
	case len(rivals) > 0:
		return "it is handed over to " + rivals[0].target.ID.Release()
	case w.Undoes == nil:
		return ""
	case w.Undoes[o.Ref.Key()]:
		return "it was there before this run"
	default:
		return guard.KeptAfterFailure(w.consent, o.Ref, o.Body, w.protects(o.Ref))
	}
}
