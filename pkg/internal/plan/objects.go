package plan

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// place gives an object the namespace that it will have.
func (b *builder) place(ref model.Ref) model.Ref { return placeIn(b.apis, b.id.Namespace, ref) }

func placeIn(apis *cluster.APIs, namespace string, ref model.Ref) model.Ref {
	resource, known := apis.Resource(ref)
	if served, ok := apis.Served(ref); ok && !known {
		resource, known = apis.Resource(served)
	}
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	if known && !resource.Namespaced {
		ref.Namespace = ""
	}
	return ref
}

// newObject places a manifest's object. With an owner, it gets Helm's marks of ownership.
func (b *builder) newObject(object helm.Object, owner *model.ID) *Object {
	id := b.id
	if owner != nil {
		id = *owner
	}
	o := &Object{Ref: placeIn(b.apis, id.Namespace, object.Ref), source: object.Source, rendered: object.Body, written: diff.Normalize(object.Body)}
	var namespace any
	if o.Ref.Namespace != "" {
		namespace = o.Ref.Namespace
	}
	o.Body = diff.Fields("metadata", "namespace").Set(o.written, namespace)
	if owner != nil {
		o.Body = withOwner(o.Body, id)
	}
	o.input = diff.Input{Desired: o.Body, Ignore: diff.RulesFor(slices.Concat(b.options.IgnoreDifferences, b.Input.Ignore), o.Ref), Overwrite: b.overwrite()}
	return o
}

// serve moves a recorded object to an API version that is served, if its own is gone.
func (b *builder) serve(o *Object) {
	if served, _ := b.apis.Served(o.Ref); served != o.Ref {
		o.Ref, o.Body = served, diff.Fields("apiVersion").Set(o.Body, served.APIVersion)
		o.input.Desired = o.Body
	}
}

// stored is an object's past: its version in each applied revision, nil where it had none.
type stored struct {
	latest   *Object
	versions []map[string]any
}

func (b *builder) storedObjects(records []*helm.Record, owner model.ID) (map[model.Key]*stored, []model.Key) {
	byKey := map[model.Key]*stored{}
	var order []model.Key
	for i, record := range records {
		for _, object := range record.Objects {
			o := b.newObject(object, &owner)
			b.serve(o)
			key := o.Ref.Key()
			if byKey[key] == nil {
				byKey[key] = &stored{versions: make([]map[string]any, len(records))}
				order = append(order, key)
			}
			byKey[key].latest, byKey[key].versions[i] = o, o.Body
		}
	}
	return byKey, order
}

// settled reports whether the object was certainly written as it is stored. Only then does
// its absence mean that someone deleted it.
func (b *builder) settled(past *stored) bool {
	return past != nil && (b.applied[0].Status == helm.Deployed || b.applied[0].Written) &&
		!slices.ContainsFunc(past.versions, func(v map[string]any) bool { return !reflect.DeepEqual(v, past.versions[0]) })
}

// wrote reports whether some revision certainly wrote the object.
func (b *builder) wrote(past *stored) bool {
	return past != nil && (b.deployed || b.applied[0].Written) && past.versions[0] != nil
}

func (b *builder) planObjects(ctx context.Context) error {
	if b.Action == model.ActionNone && b.Input.Remove != "" {
		return nil
	}
	if b.renderErr != nil {
		if !b.lookedUp || !b.needsChange() {
			return fmt.Errorf("render: %w", b.renderErr)
		}
		b.warn("cannot be rendered until its needs are in place, and is planned when its turn comes: %v", b.renderErr)
		return b.checkNamespace(ctx)
	}
	ctx = cluster.WithWarnings(ctx, func(text string) { b.warn("the API server warns: %s", text) })
	if err := b.checkNamespace(ctx); err != nil {
		return err
	}
	if !b.Overridden && b.rendered != nil {
		b.planCRDs(ctx)
		if !b.Writes() && slices.ContainsFunc(b.CRDs, func(o *Object) bool { return o.Change != "" }) {
			b.write(model.ActionUpgrade, "the chart's crds/ differ from the cluster's")
		}
	}
	past, order := b.storedObjects(b.applied, b.id)
	b.planManifest(ctx, past)
	if !b.Writes() && b.overwrite() && slices.ContainsFunc(b.Manifest, (*Object).Drifted) {
		b.write(model.ActionUpgrade, "overwriting drift")
		b.planManifest(ctx, past)
	}
	b.guardDuplicates()
	if b.Regate {
		b.regate(ctx)
		return nil
	}
	if !b.Writes() {
		return nil
	}
	b.planHooks(ctx)
	b.planDeletes(ctx, past, order)
	b.warnUnstableSecrets(ctx)
	if b.rendered != nil {
		for _, warning := range LargeNumbers(b.rendered) {
			b.warn("%s", warning)
		}
	}
	return b.prepareRecord()
}

// Drifted reports whether someone else changed or deleted the object.
func (o *Object) Drifted() bool { return o.vanished || len(o.edits) > 0 }

func (b *builder) planManifest(ctx context.Context, past map[model.Key]*stored) {
	b.Manifest = make([]*Object, len(b.manifest.Objects))
	for i, object := range b.manifest.Objects {
		o := b.newObject(object, &b.id)
		if b.Manifest[i] = o; !b.Writes() {
			b.serve(o)
		}
	}
	b.planEach(b.Manifest, func(o *Object) error { return b.planObject(ctx, o, past) })
}

// planEach takes CRDs first: whether an instance can be checked depends on whether its CRD changes.
func (b *builder) planEach(objects []*Object, plan func(*Object) error) {
	for _, crds := range []bool{true, false} {
		each(objects, func(o *Object) {
			if o.Ref.IsCRD() == crds {
				b.failAt(o, plan(o))
			}
		})
	}
}

func (b *builder) failAt(o *Object, err error) {
	if err != nil {
		b.fail(fmt.Errorf("%s (%s): %w", o.Ref, o.source, err))
	}
}

// read fetches the live object, at whichever version of its kind is served.
func (b *builder) read(ctx context.Context, o *Object) error {
	ref, served, err := b.apis.Reachable(o.Ref)
	if served && o.Ref.Name != "" {
		o.Live, err = b.get(ctx, ref)
	}
	return err
}

func (b *builder) planObject(ctx context.Context, o *Object, pasts map[model.Key]*stored) error {
	if o.Ref.Name == "" {
		return fmt.Errorf("only a hook can use generateName; give it a name")
	}
	if b.Writes() {
		if err := b.checkKind(o); err != nil {
			return err
		}
	}
	if err := b.read(ctx, o); err != nil {
		return err
	}
	past := pasts[o.Ref.Key()]
	o.Shared, o.HookToo = b.isShared(o), b.isHookToo(o)
	if o.Live == nil {
		return b.planAbsent(ctx, o, past)
	}
	if past != nil {
		o.input.Applied = past.versions
	}
	if err := b.checkOwner(ctx, o, past); err != nil || o.foreign {
		return err
	}
	if err := b.planUpdate(ctx, o); err != nil {
		return err
	}
	if b.Writes() && diff.Meta(o.Live, "deletionTimestamp") != "" {
		b.warn("%s is being deleted, and is not made again by this run; once it is gone, apply with --overwrite-drift", o.Ref)
	}
	if o.Change == model.ChangeReplace && o.Ref.Is("", "PersistentVolumeClaim") {
		b.guardMounted(ctx, o)
	}
	return nil
}

// checkKind accepts a kind that is served, or that this run may yet bring.
func (b *builder) checkKind(o *Object) error {
	resource, known := b.apis.Resource(o.Ref)
	switch definer, defined := b.Planner.run.definer(o.Ref, b.id); {
	case known && !resource.Planned:
		return nil
	case known && defined && (!b.atTurn || definer == b.id):
		b.restsOn(definer)
		return nil
	case b.needsChange() || !b.validates():
		b.restsOn(b.id)
		return nil
	}
	if served, ok := b.apis.Served(o.Ref); ok {
		return fmt.Errorf("the cluster does not serve %s in %s; use a version of the chart that renders %s", o.Ref.Kind, o.Ref.APIVersion, served.APIVersion)
	}
	return fmt.Errorf("the cluster does not know the kind %s in %s; list the release that installs its CRD under needs, and select it too", o.Ref.Kind, o.Ref.APIVersion)
}

func (b *builder) planAbsent(ctx context.Context, o *Object, past *stored) error {
	if b.settled(past) && !gate.RemovesItself(o.Ref, o.Body) && !o.HookToo {
		o.vanished = true
		switch changed := !reflect.DeepEqual(past.versions[0], o.Body); {
		case !b.Writes() || !changed && !b.overwrite():
			return nil
		case !b.overwrite():
			b.refuse(b.refusal(o, "someone deleted it, and the state changes it", "remove it from the state too", overwriteDrift))
		}
	}
	if !b.Writes() {
		return nil
	}
	o.Change = model.ChangeCreate
	return b.checkCreate(ctx, o)
}

// planUpdate compares the three views of an object that exists.
func (b *builder) planUpdate(ctx context.Context, o *Object) error {
	o.input.Live, o.input.Tolerate = o.Live, diff.Injected(o.Ref, o.Live)
	comparison, err := diff.Compare(o.input)
	if err != nil {
		return err
	}
	replicas := diff.Fields("spec", "replicas")
	if !reflect.DeepEqual(replicas.Get(o.Live), replicas.Get(o.Body)) && (b.Writes() || len(comparison.Edits) > 0) {
		switch scaled, stays := b.autoscaler(ctx, o); {
		case stays || scaled && replicas.Get(o.Body) == nil:
			o.input.Tolerate = append(o.input.Tolerate, replicas)
		case scaled: // the count is the state's again, whatever the autoscaler left
			o.input.Applied = slices.Clone(o.input.Applied)
			for i, version := range o.input.Applied {
				o.input.Applied[i] = replicas.Set(version, replicas.Get(o.Live))
			}
		}
		if comparison, err = diff.Compare(o.input); err != nil {
			return err
		}
	}
	o.suspected = slices.Clone(comparison.Edits)
	if restore := comparison.RestorePatch(); restore != nil {
		// If the edit cannot be undone, it is an edit all the more.
		restored, _ := b.dryPatch(ctx, o, restore, cluster.DryRun)
		comparison.DropServerRewrites(restored)
	}
	if patch := comparison.Patch(false); patch == nil || !b.Writes() {
		comparison.DropAdoptedEdits(o.Live)
	} else if err := b.checkUpdate(ctx, o, comparison, patch); err != nil {
		return err
	}
	if !o.takenOver {
		o.edits = comparison.Edits
	}
	b.guardUpdate(o)
	return nil
}

// autoscaler reports whether a HorizontalPodAutoscaler scales the object, and whether it
// still will after this step.
func (b *builder) autoscaler(ctx context.Context, o *Object) (scaled, stays bool) {
	ref := model.Ref{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Namespace: o.Ref.Namespace}
	list, err := b.Planner.Client.List(ctx, ref, metav1.ListOptions{})
	if err != nil {
		// Without the right to list them, the controller's own mark on the field has to do.
		scaled = slices.Contains(diff.Managers(o.Live, diff.Fields("spec", "replicas")), "kube-controller-manager")
		return scaled, scaled
	}
	for _, item := range list.Items {
		ref.Name = item.GetName()
		target := diff.Fields("spec", "scaleTargetRef").Get(item.Object)
		if diff.Fields("kind").Text(target) == o.Ref.Kind && diff.Fields("name").Text(target) == o.Ref.Name {
			owner, _ := b.ownerOf(item.Object)
			scaled = true
			stays = stays || owner != b.id || !b.Writes() || slices.ContainsFunc(b.Manifest, func(o *Object) bool { return o.Ref.Key() == ref.Key() })
		}
	}
	return scaled, stays
}
