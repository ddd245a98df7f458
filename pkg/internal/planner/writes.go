package planner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// planned is a request with its action, and with every write that follows from that.
type planned struct {
	compared
	decision decision
	contents Contents
	// record is the revision to store.
	record *helm.Record
	// unselectedErr is for the guards. See guard.Release.
	unselectedErr error
}

func planWrites(ctx context.Context, c compared, d decision) planned {
	p := planned{compared: c, decision: d, contents: Contents{CRDs: c.crds, Manifest: c.standing}}
	if d.Action == plan.None || c.past.byKey == nil {
		return p
	}
	w := newWritePlanner(c, d)
	w.preflight.expectDefinitions(c.crds)
	var written []*Object
	if d.writesObjects() {
		p.contents.Manifest = c.tried
		if c.tried == nil {
			p.contents.Manifest = w.planManifest(ctx)
		}
		p.contents.Deletes = w.planDeletes(ctx)
		written = slices.Concat(p.contents.Manifest, p.contents.Deletes)
		w.findGenerated(ctx, written)
	}
	p.contents.PreHooks, p.contents.PostHooks = w.planHooks(ctx)
	if c.Undoes == nil { // a way back cannot leave out a hook
		written = append(written, slices.DeleteFunc(p.contents.all(), func(o *Object) bool { return !o.rerunHook })...)
	}
	w.findDependents(ctx, written)

	if c.Undoes == nil && slices.ContainsFunc(p.contents.Deletes, func(o *Object) bool { return !c.consent.MayDelete(o.Ref) }) {
		_, p.unselectedErr = c.planner.unselected()
	}
	if c.render != nil && d.writesObjects() {
		for _, warning := range LargeNumbers(c.render) {
			c.findings.warn("%s", warning)
		}
		if !d.KeepsStored {
			c.warnOfRegeneratedSecrets(ctx, p.contents.all())
		}
	}
	var err error
	p.record, err = c.newRecord(d)
	c.findings.fail(err)
	return p
}

// newRecord builds the revision to store, which also checks its size.
func (c compared) newRecord(d decision) (*helm.Record, error) {
	switch {
	case d.Action == plan.Uninstall:
		return nil, nil
	case d.Regate:
		return c.stored, nil
	case c.previous != nil && c.previous.ServerSide:
		c.findings.note("Helm 4 applied this release server-side; it returns to client-side apply")
	}
	if d.KeepsStored {
		return c.stored.Repeat(), nil
	}
	return helm.NewRecord(c.render)
}

// writePlanner plans the writes that make the cluster hold a manifest.
type writePlanner struct {
	*site
	past      past
	preflight *preflight

	// manifest has the objects, and hooksFrom the hooks. They differ only for an uninstall.
	manifest, hooksFrom *helm.Manifest
	phase               helm.Phase
	// preHooks has the keys of the hooks that run before the manifest is written.
	preHooks map[model.Key]bool
	// leaving has the keys of the objects that were applied and are no longer wanted.
	leaving map[model.Key]bool
}

func newWritePlanner(c compared, d decision) *writePlanner {
	w := &writePlanner{site: c.site, past: c.past, manifest: c.manifest(d), phase: c.phase(d)}
	wanted := w.keys(w.manifest.AllObjects())
	w.preflight = &preflight{site: c.site, wanted: wanted, createsNamespace: c.createNamespace, pendingKinds: map[schema.GroupKind]bool{}}

	w.preHooks = map[model.Key]bool{}
	w.hooksFrom = w.manifest
	if d.Action == plan.Uninstall && w.previous != nil {
		w.hooksFrom = w.applied[len(w.applied)-1].Manifest // the newest, even if it failed, as in Helm
	}
	for _, hook := range w.hooksFrom.HooksFor(w.phase.Pre) {
		maps.Copy(w.preHooks, w.keys(hook.Objects))
	}
	// An object that has become a hook leaves too, unless that hook has taken its place by then.
	staying := w.keys(w.manifest.Objects)
	w.leaving = map[model.Key]bool{}
	for _, key := range c.past.order {
		isCRDHook := wanted[key] && c.past.byKey[key].latest.Ref.IsCRD()
		w.leaving[key] = !staying[key] && !isCRDHook && !w.preHooks[key]
	}
	return w
}

func (w *writePlanner) planManifest(ctx context.Context) (objects []*Object) {
	for _, object := range w.manifest.Objects {
		o := w.ownedObject(object, w.id)
		o.KeptOnFailure = guard.KeptAfterFailure(w.consent, o.Ref, o.Body, w.protects(o.Ref))
		objects = append(objects, o)
	}
	w.planCRDsFirst(objects, w.orLeave(func(o *Object) error { return w.planObject(ctx, o) }))
	why := w.keepSecretsWithData(slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return o.Live != nil }))
	for _, o := range objects {
		if o.Ref.Is("", "Secret") && !w.consent.MayDelete(o.Ref) {
			o.KeptOnFailure = cmp.Or(o.KeptOnFailure, why)
		}
	}
	return objects
}

// planCRDsFirst is for objects that may be instances of each other. Whether an instance can be
// checked depends on whether its CRD changes.
func (w *writePlanner) planCRDsFirst(objects []*Object, planObject func(*Object) error) {
	var crds, others []*Object
	for _, o := range objects {
		if o.Ref.IsCRD() {
			crds = append(crds, o)
		} else {
			others = append(others, o)
		}
	}
	w.findings.checkEach(crds, planObject)
	w.preflight.expectDefinitions(crds)
	w.findings.checkEach(others, planObject)
}

// read makes no request for an object whose namespace has just been found missing.
func (w *writePlanner) read(ctx context.Context, o *Object) error {
	if w.preflight.createsNamespace && o.Ref.Namespace == w.id.Namespace {
		_, _, err := w.apis.Reachable(o.Ref)
		return err
	}
	return w.site.read(ctx, o)
}

// locate checks an object's kind, reads it, and notes who else in the run may write it first.
func (w *writePlanner) locate(ctx context.Context, o *Object) error {
	if err := w.preflight.checkKind(o); err != nil {
		return err
	}
	_, renderedElsewhere := w.planner.selected.provider(o.Ref.Key(), w.id)
	_, createdForRelease := w.planner.selected.namespaces[o.Ref.Name]
	o.AlsoHook = w.preHooks[o.Ref.Key()]
	o.Contested = o.AlsoHook || o.Ref.IsCRD() && renderedElsewhere || o.Ref.Is("", "Namespace") && createdForRelease
	return w.read(ctx, o)
}

func (w *writePlanner) planObject(ctx context.Context, o *Object) error {
	if o.Ref.Name == "" {
		return errors.New("only a hook can use generateName; give it a name")
	}
	if err := w.locate(ctx, o); err != nil {
		return err
	}
	if _, isRollback := w.rollback(); isRollback && o.Ref.IsCRD() && o.Live != nil {
		return nil
	}
	past := w.past.of(o.Ref)
	// One that an earlier revision has deleted is made again. One that someone else has deleted stays so.
	if diff.Meta(o.Live, "deletionTimestamp") != "" && (!past.settled || w.consent.OverwriteDrift) {
		o.Outgoing, o.Live = o.Live, nil
		o.note = "it is still being deleted, and is made again once it is gone"
	}
	if o.Live == nil {
		o.proven = past.proven
		return w.planAbsent(ctx, o, past)
	}
	writable, err := w.settleOwnership(ctx, o, past)
	if err != nil || !writable {
		return err
	}
	w.leaveOthersValues(o, past)
	if err := w.planUpdate(ctx, o); err != nil {
		return err
	}
	if diff.Meta(o.Live, "deletionTimestamp") != "" {
		w.findings.warn("%s is being deleted, and is not made again by this run; once it is gone, apply with --overwrite-drift", o.Ref)
	}
	if o.Change == plan.Replace && o.Ref.Is("", "PersistentVolumeClaim") {
		o.mountedBy, o.podsErr = w.podUsing(ctx, o.Ref)
	}
	return nil
}

// planAbsent leaves an object deleted if someone deleted it, unless the state has changed it since.
func (w *writePlanner) planAbsent(ctx context.Context, o *Object, past pastObject) error {
	o.deletedByHand = past.settled && !model.RemovesItself(o.Ref, o.Body) && !o.AlsoHook && !w.madeByHooks(o.Ref, diff.Edit{})
	if o.deletedByHand && !w.consent.OverwriteDrift && reflect.DeepEqual(past.versions[0], o.Body) {
		return nil
	}
	o.Change = plan.Create
	return w.preflight.checkCreate(ctx, o)
}

func (w *writePlanner) planUpdate(ctx context.Context, o *Object) error {
	comparison, err := w.compareLive(ctx, o, w.leaving)
	if err != nil {
		return err
	}
	if comparison.Patch(false) == nil {
		comparison.DropAdoptedEdits(o.Live)
	} else if err := w.preflight.checkUpdate(ctx, o, comparison); err != nil {
		return err
	}
	if o.Ref.IsCRD() && o.Change == plan.Update {
		o.lossErr = w.findDroppedData(ctx, o)
	}
	o.adopted = comparison.Adopted
	if o.owner == nil { // the fields of an object that is taken over are no edits to ours
		o.edits = comparison.Edits
	}
	return nil
}

// podUsing returns the name of a pod that mounts a claim, or "".
func (w *writePlanner) podUsing(ctx context.Context, claim model.Ref) (string, error) {
	pods, err := w.planner.client.Core.Pods(claim.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name {
				return pod.Name, nil
			}
		}
	}
	return "", nil
}
