package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Helm's, Argo CD's and Keelson's marks of ownership.
const (
	managedByLabel       = "app.kubernetes.io/managed-by"
	releaseAnnotation    = "meta.helm.sh/release-name"
	namespaceAnnotation  = "meta.helm.sh/release-namespace"
	argoTrackingID       = "argocd.argoproj.io/tracking-id"
	argoInstanceLabel    = "argocd.argoproj.io/instance"
	createdForAnnotation = "keelson.dev/created-for"
)

func withOwner(object map[string]any, id model.ID) map[string]any {
	object = diff.Fields("metadata", "labels", managedByLabel).Set(object, "Helm")
	object = diff.Fields("metadata", "annotations", releaseAnnotation).Set(object, id.Name)
	return diff.Fields("metadata", "annotations", namespaceAnnotation).Set(object, id.Namespace)
}

// Owner returns the namespace and name of the Helm release that owns a live object.
func Owner(live map[string]any) (model.ID, bool) {
	id := model.ID{Namespace: diff.Annotation(live, namespaceAnnotation), Name: diff.Annotation(live, releaseAnnotation)}
	return id, id.Name != ""
}

func (s *scope) ownerOf(live map[string]any) (model.ID, bool) {
	id, owned := Owner(live)
	id.Cluster = s.id.Cluster
	return id, owned
}

// TrackedBy returns the Argo CD Application that tracks a live object, or "". The body is the
// object as its chart has it, if it has one.
func TrackedBy(ref model.Ref, body, live map[string]any) string {
	application, _ := argoMark(ref, body, live)
	return application
}

// argoMark also returns the field that names the Application. A mark does not count if the chart
// sets it itself, or if it was copied from another object.
func argoMark(ref model.Ref, body, live map[string]any) (string, diff.Path) {
	application, tracked, _ := strings.Cut(diff.Annotation(live, argoTrackingID), ":")
	namesObject := strings.HasPrefix(tracked, ref.Group()+"/"+ref.Kind+":") && strings.HasSuffix(tracked, "/"+ref.Name)
	if ref.Namespace != "" { // for an object that has none, Argo CD writes that of the Application's destination
		namesObject = tracked == ref.Group()+"/"+ref.Kind+":"+ref.Namespace+"/"+ref.Name
	}
	switch {
	case namesObject && diff.Annotation(body, argoTrackingID) == "":
		return application, diff.Fields("metadata", "annotations", argoTrackingID)
	case diff.Label(body, argoInstanceLabel) == "":
		return diff.Label(live, argoInstanceLabel), diff.Fields("metadata", "labels", argoInstanceLabel)
	default:
		return "", nil
	}
}

// ignoreMarks is for a CRD that two releases define. It keeps the labels and annotations of its owner.
func (o *Object) ignoreMarks() {
	o.merge.Ignore = append(o.merge.Ignore, model.IgnoreRule{JSONPointers: []string{"/metadata/labels", "/metadata/annotations"}})
}

// settleOwnership finds out whose a live object is, and what it is to be compared with.
func (w *writePlanner) settleOwnership(ctx context.Context, o *Object, past pastObject) (writable bool, err error) {
	o.setBaseline(past)
	owner, owned := w.ownerOf(o.Live)
	others := owned && owner != w.id
	application, mark := argoMark(o.Ref, o.Body, o.Live)
	_, rollsBack := w.Source.(Revision)
	switch {
	case others && o.Ref.IsCRD() && w.sharesCRD(o, owner):
		o.ignoreMarks()
	case others && rollsBack && !w.planner.selected.givesBack(owner, o.Ref.Key()): // the object stays with the release that has it now
		return false, nil
	case o.AlsoHook:
		o.merge.Applied = nil
	case application != "":
		w.takeOver(o, guard.Owner{Application: application})
		// Argo CD's mark is removed, or it would prune the object when that leaves the Application.
		o.merge.Applied = []map[string]any{mark.Set(nil, mark.Get(o.Live))}
	case others:
		err = w.takeFromRelease(ctx, o, past, owner)
	case !owned:
		w.takeUnowned(o, past)
	case past.versions == nil: // it was kept when it left the release, and is back
		err = w.recallBaseline(ctx, o, owner)
	case !past.written: // it may be older than the revisions that have it
		o.merge.Applied = append(slices.Clip(past.versions), nil)
		o.merge.NewBlanks = diff.Blanks(o.rendered)
	}
	return true, err
}

func (w *writePlanner) takeUnowned(o *Object, past pastObject) {
	createdByKeelson := o.Ref.Is("", "Namespace") && diff.Annotation(o.Live, createdForAnnotation) != ""
	switch former := w.pastAsHook(o); {
	case former.latest != nil && isHook(o.Live):
		o.setBaseline(former)
	case past.written: // someone has only removed the marks
	case createdByKeelson || o.Ref.IsCRD() && w.cameFromCRDs(o):
		o.merge.Applied = nil
	default:
		w.takeOver(o, guard.Owner{})
	}
}

func (w *writePlanner) takeFromRelease(ctx context.Context, o *Object, past pastObject, owner model.ID) error {
	if past.written && o.Ref.IsCRD() && w.isUninstalled(ctx, owner) { // the last to share a CRD inherits it
		o.merge.Applied = []map[string]any{withOwner(past.versions[0], owner)}
		return nil
	}
	if !w.planner.declares(owner) {
		w.takeOver(o, guard.Owner{Release: owner.Release()})
		return nil
	}
	for _, rival := range w.rivals(o.Ref) {
		if rival.target.ID == owner && !rival.inCRDs {
			o.duplicate = new(w.duplicateOf(o.Ref, o.origin.template, rival))
			return nil
		}
	}
	unselected, _ := w.planner.unselected() // rivals has reported the error
	if unselected.has(owner) && unselected.entries[owner].unrendered {
		w.takeOver(o, guard.Owner{Release: owner.Release(), Unrendered: true})
		return nil
	}
	o.note = "handed over by " + owner.Release()
	return w.recallBaseline(ctx, o, owner)
}

// takeOver plans to write over someone else's object. A guard refuses that without consent.
func (w *writePlanner) takeOver(o *Object, from guard.Owner) {
	o.owner = &from
	o.merge.Applied = nil
	o.merge.Overwrite = true
	if w.consent.TakeOwnership {
		reason, _ := from.Explain()
		o.note = "taken over: " + reason
	}
}

// sharesCRD reports whether the release that owns a CRD goes on defining it just as we do.
func (w *writePlanner) sharesCRD(o *Object, owner model.ID) bool {
	if !w.planner.declares(owner) {
		return o.liveHasSpec()
	}
	return slices.ContainsFunc(w.rivals(o.Ref), func(d declaration) bool {
		return d.target.ID == owner && sameCRD(d.Body, o.Body)
	})
}

func (w *writePlanner) isUninstalled(ctx context.Context, id model.ID) bool {
	history, err := w.planner.store.History(ctx, id)
	return err == nil && !history.Exists()
}

// unknownBaseline is for an object that Helm wrote, when no record says how. Whatever another field
// manager has written in it then counts as an edit.
func unknownBaseline() []map[string]any { return []map[string]any{{}} }

// recallBaseline compares an object with the last revision of its owner that had it, so that hand edits
// survive its move or its return.
func (w *writePlanner) recallBaseline(ctx context.Context, o *Object, owner model.ID) error {
	// By the target's turn, this run may have uninstalled the owner.
	if w.earlier != nil {
		for _, shown := range w.earlier.Manifest {
			if shown.Ref == o.Ref && shown.merge.Applied != nil {
				o.merge.Applied = shown.merge.Applied
				o.proven = shown.proven
				o.merge.FormerBlanks, o.merge.NewBlanks = shown.merge.FormerBlanks, shown.merge.NewBlanks
				return nil
			}
		}
	}
	history, err := w.planner.store.History(ctx, owner)
	for err == nil && len(history) > 0 {
		var records []*helm.Record
		records, _, err = w.readApplied(ctx, history)
		if err == nil && len(records) == 0 { // the last one is uninstalled
			var last *helm.Record
			last, err = w.readRecord(ctx, history.Last(), history)
			if err != nil {
				break
			}
			records = append(records, last)
		}
		if recalled := w.pastOf(records, owner).of(o.Ref); recalled.versions != nil {
			if written := w.pastOf(sinceWritten(records), owner).of(o.Ref); written.versions != nil {
				written.proven = recalled.proven
				recalled = written
			}
			o.setBaseline(recalled)
			return nil
		}
		history = history[:len(history)-max(1, len(records))]
	}
	o.merge.Applied = unknownBaseline()
	o.proven = o.Body
	return err
}

// findDuplicates returns the objects that are rendered twice, by this target or with another.
func (s *site) findDuplicates() (duplicates []guard.Duplicate) {
	if s.render == nil {
		return nil
	}
	first := map[model.Key]declaration{}
	for _, object := range s.render.Objects {
		ref := place(s.apis, s.id.Namespace, object.Ref)
		if earlier, ok := first[ref.Key()]; ok {
			duplicates = append(duplicates, s.duplicateOf(ref, object.Source, earlier))
			continue
		}
		first[ref.Key()] = declaration{Object: object, target: s.Target}
		for _, rival := range s.planner.selected.objects[ref.Key()] {
			if rival.target.ID == s.id || rival.inCRDs || ref.IsCRD() && sameCRD(rival.Body, object.Body) {
				continue
			}
			duplicates = append(duplicates, s.duplicateOf(ref, object.Source, rival))
		}
	}
	return duplicates
}

func (s *scope) duplicateOf(ref model.Ref, template string, other declaration) guard.Duplicate {
	duplicate := guard.Duplicate{Ref: ref, Source: template, OtherSource: other.Source}
	if other.target.ID != s.id {
		duplicate.OtherRelease = other.target.ID.Release()
	}
	return duplicate
}
