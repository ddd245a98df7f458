package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Helm's and Argo CD's marks of ownership.
const (
	managedByLabel       = "app.kubernetes.io/managed-by"
	releaseAnnotation    = "meta.helm.sh/release-name"
	namespaceAnnotation  = "meta.helm.sh/release-namespace"
	argoTrackingID       = "argocd.argoproj.io/tracking-id"
	argoInstanceLabel    = "argocd.argoproj.io/instance"
	resourcePolicy       = "helm.sh/resource-policy"
	createdForAnnotation = "keelson.dev/created-for"
)

func ownerPaths() []diff.Path {
	return []diff.Path{
		diff.Fields("metadata", "labels", managedByLabel),
		diff.Fields("metadata", "annotations", releaseAnnotation),
		diff.Fields("metadata", "annotations", namespaceAnnotation),
	}
}

func withOwner(object map[string]any, id model.ID) map[string]any {
	for i, value := range []string{"Helm", id.Name, id.Namespace} {
		object = ownerPaths()[i].Set(object, value)
	}
	return object
}

// Owner returns the namespace and name of the Helm release that owns a live object.
func Owner(live map[string]any) (model.ID, bool) {
	id := model.ID{Namespace: diff.Annotation(live, namespaceAnnotation), Name: diff.Annotation(live, releaseAnnotation)}
	return id, id.Name != ""
}

func (b *builder) ownerOf(live map[string]any) (model.ID, bool) {
	id, owned := Owner(live)
	id.Cluster = b.id.Cluster
	return id, owned
}

// Namespace is the object that CreateNamespace asks for. Its annotation lets a chart that
// renders the same namespace take it over.
func (s *Step) Namespace() (model.Ref, map[string]any) {
	name := s.Target.ID.Namespace
	return model.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}, map[string]any{
		"apiVersion": "v1", "kind": "Namespace",
		"metadata": map[string]any{
			"name":        name,
			"labels":      map[string]any{"name": name}, // as Helm sets it
			"annotations": map[string]any{createdForAnnotation: s.Target.ID.Name},
		},
	}
}

// TrackedBy returns the Argo CD Application that tracks a live object, or "". The body is the
// object as its chart has it, if it has one.
func TrackedBy(ref model.Ref, body, live map[string]any) string {
	application, _ := argoMark(ref, body, live)
	return application
}

// argoMark also returns the field that names the Application. A mark that the chart sets itself,
// or that was copied from another object, is none.
func argoMark(ref model.Ref, body, live map[string]any) (string, diff.Path) {
	if id := diff.Annotation(live, argoTrackingID); diff.Annotation(body, argoTrackingID) == "" {
		application, tracked, _ := strings.Cut(id, ":")
		if strings.HasPrefix(tracked, ref.Group()+"/"+ref.Kind+":") && strings.HasSuffix(tracked, "/"+ref.Name) {
			return application, diff.Fields("metadata", "annotations", argoTrackingID)
		}
	}
	if diff.Label(body, argoInstanceLabel) == "" {
		return diff.Label(live, argoInstanceLabel), diff.Fields("metadata", "labels", argoInstanceLabel)
	}
	return "", nil
}

// isShared reports whether something else in the run may create the object first.
func (b *builder) isShared(o *Object) bool {
	_, rendered := b.Planner.run.provider(o.Ref.Key(), b.id)
	_, isReleaseNamespace := b.Planner.run.namespaces[o.Ref.Name]
	return o.Ref.IsCRD() && rendered || o.Ref.Is("", "Namespace") && isReleaseNamespace || b.isHookToo(o)
}

// checkOwner decides whether we may write an object that exists, and what its baseline is.
func (b *builder) checkOwner(ctx context.Context, o *Object, past *stored) error {
	owner, owned := b.ownerOf(o.Live)
	if o.Ref.IsCRD() && owned && owner != b.id && (!b.Writes() || b.sharesCRD(o, owner)) {
		o.input.Ignore = append(o.input.Ignore, model.IgnoreRule{JSONPointers: []string{"/metadata/labels", "/metadata/annotations"}})
		return nil
	}
	if !b.Writes() {
		return nil
	}
	application, mark := argoMark(o.Ref, o.Body, o.Live)
	// A failed revision may have named the object without ever getting to write it.
	recorded := b.wrote(past)
	switch {
	case b.undo != nil && owned && owner != b.id:
		o.foreign = true
	case o.HookToo:
		o.input.Applied = nil
	case application != "":
		b.takeOver(o, "the Argo CD Application "+application+" owns it", "remove it from that Application")
		// Without its mark, Argo CD does not prune the object when it leaves the Application.
		o.input.Applied = []map[string]any{mark.Set(nil, mark.Get(o.Live))}
	case owner == b.id && past == nil:
		return b.recall(ctx, o, owner) // it was kept when it left the release, and is back
	case owner == b.id || !owned && recorded:
	case owned && recorded && o.Ref.IsCRD() && b.isGone(ctx, owner):
		o.input.Applied = []map[string]any{withOwner(past.versions[0], owner)} // the last to share a CRD inherits it
	case owned:
		return b.checkOtherRelease(ctx, o, owner)
	case o.Ref.Is("", "Namespace") && diff.Annotation(o.Live, createdForAnnotation) != "", o.Ref.IsCRD() && b.wasInCRDs(o):
		o.input.Applied = nil
	default:
		b.takeOver(o, "it exists, and no release owns it", "rename it or delete it")
	}
	return nil
}

// sharesCRD reports whether the release that owns a CRD goes on defining it just as we do.
func (b *builder) sharesCRD(o *Object, owner model.ID) bool {
	if b.declares(owner) {
		return slices.ContainsFunc(b.rivals(o.Ref.Key()), func(d declaration) bool { return d.target.ID == owner && sameCRD(d.Body, o.Body) })
	}
	return diff.Satisfies(o.Live, map[string]any{"spec": o.Body["spec"]})
}

func (b *builder) isGone(ctx context.Context, id model.ID) bool {
	history, err := b.Planner.Store.History(ctx, id)
	return err == nil && !history.Exists()
}

// declares reports whether the release is one of the state's, or is pruned by this run.
func (b *builder) declares(id model.ID) bool {
	_, selected := b.Planner.run.changing[id]
	return selected || slices.ContainsFunc(b.Planner.options.Declared(id.Cluster), func(t *model.Target) bool { return t.ID == id })
}

func (b *builder) checkOtherRelease(ctx context.Context, o *Object, owner model.ID) error {
	name := owner.Namespace + "/" + owner.Name
	if !b.declares(owner) {
		b.takeOver(o, "the release "+name+" owns it", "rename it, or remove it from that release")
		return nil
	}
	for _, rival := range b.rivals(o.Ref.Key()) {
		if rival.target.ID == owner && !rival.inCRDs {
			b.refuseTwice(o.Ref, o.source, rival)
			return nil
		}
	}
	if _, selected := b.Planner.run.changing[owner]; !selected {
		if others, _ := b.Planner.others(); others.unknown[owner] {
			b.takeOver(o, "the release "+name+" owns it, and may still render it", "select that release too")
			return nil
		}
	}
	o.note = "handed over by " + name
	return b.recall(ctx, o, owner)
}

// unknownBaseline is for an object that Helm wrote, when no record says how. Whatever another
// field manager has written in it then counts as an edit.
func unknownBaseline() []map[string]any { return []map[string]any{{}} }

// recall takes an object's baseline from the last revision of its owner that had it, so that
// hand edits survive its move or its return.
func (b *builder) recall(ctx context.Context, o *Object, owner model.ID) error {
	// By the step's turn, this run may have uninstalled the owner.
	if b.shown != nil {
		if i := slices.IndexFunc(b.shown.Manifest, func(was *Object) bool { return was.Ref == o.Ref && was.input.Applied != nil }); i >= 0 {
			o.input.Applied = b.shown.Manifest[i].input.Applied
			return nil
		}
	}
	history, err := b.Planner.Store.History(ctx, owner)
	for o.input.Applied = unknownBaseline(); err == nil && len(history) > 0; {
		var records []*helm.Record
		records, _, err = b.readApplied(ctx, history)
		if past, _ := b.storedObjects(records, owner); past[o.Ref.Key()] != nil {
			o.input.Applied = past[o.Ref.Key()].versions
			break
		}
		history = history[:len(history)-max(1, len(records))]
	}
	return err
}

func (b *builder) takeOver(o *Object, reason, remedy string) {
	o.input.Applied, o.input.Overwrite, o.takenOver = nil, true, true
	if b.options.TakeOwnership || b.Planner.options.Consent.TakeOwnership.Covers(b.id) {
		o.note = "taken over: " + reason
	} else {
		b.refuse(b.refusal(o, reason, remedy, takeOwnership))
	}
}

// guardDuplicates refuses an object that is rendered twice, by this target or with another.
func (b *builder) guardDuplicates() {
	if b.rendered == nil {
		return
	}
	first := map[model.Key]declaration{}
	for _, object := range b.rendered.Objects {
		ref := b.place(object.Ref)
		if earlier, ok := first[ref.Key()]; ok {
			b.refuseTwice(ref, object.Source, earlier)
			continue
		}
		first[ref.Key()] = declaration{target: b.Target, Object: object}
		for _, rival := range b.Planner.run.objects[ref.Key()] {
			if rival.target.ID != b.id && !rival.inCRDs && (!ref.IsCRD() || !sameCRD(rival.Body, object.Body)) {
				b.refuseTwice(ref, object.Source, rival)
			}
		}
	}
}

func (b *builder) refuseTwice(ref model.Ref, source string, other declaration) {
	where := other.Source
	if other.target.ID != b.id {
		where = fmt.Sprintf("the release %s/%s (%s)", other.target.ID.Namespace, other.target.ID.Name, other.Source)
	}
	b.refuse(model.Refusal{
		Object: ref.String(), Reason: fmt.Sprintf("it is rendered twice, by %s and by %s", source, where),
		Remedy: "rename or remove one of them",
	})
}
