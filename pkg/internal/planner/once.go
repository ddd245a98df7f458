package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A chart may make an object only once: at the install, or while a lookup does not find it, or while its API is
// not served. The next render then lacks the object, although nothing has changed.

func (r rendered) keyOf(ref model.Ref) model.Key {
	return place(r.planner.client.APIs(), r.id.Namespace, ref).Key()
}

// asStored changes a render's input to what a revision's was, in a cluster that lacks some of that revision's objects.
func (r rendered) asStored(record *helm.Record, absent map[model.Key]bool) func(*helm.Input) {
	return func(input *helm.Input) {
		input.Revision, input.Install = record.RenderedAs()
		if len(absent) == 0 {
			return
		}
		lookup := input.Lookup
		input.Lookup = func(ref model.Ref) (map[string]any, error) {
			found, err := lookup(ref)
			if items, isList := found["items"].([]any); isList && ref.Name == "" {
				found["items"] = slices.DeleteFunc(items, func(item any) bool {
					object, _ := item.(map[string]any)
					ref.Namespace, ref.Name = diff.Meta(object, "namespace"), diff.Meta(object, "name")
					return absent[r.keyOf(ref)]
				})
			} else if absent[r.keyOf(ref)] {
				return nil, nil
			}
			return found, err
		}
		for _, object := range record.AllObjects() {
			if absent[r.keyOf(object.Ref)] {
				input.Capabilities.APIVersions = withoutAPIsOf(object, input.Capabilities.APIVersions)
			}
		}
	}
}

// withoutAPIsOf removes the API versions that a CRD or an APIService brings, with their kinds.
func withoutAPIsOf(object helm.Object, names []string) []string {
	var versions []string
	switch {
	case object.Ref.IsCRD():
		for kind := range cluster.KindsOf(object.Body) {
			versions = append(versions, kind.GroupVersion().String())
		}
	case object.Ref.Is("apiregistration.k8s.io", "APIService"):
		versions = []string{diff.Fields("spec", "group").Text(object.Body) + "/" + diff.Fields("spec", "version").Text(object.Body)}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(versions, func(version string) bool { return strings.HasPrefix(name+"/", version+"/") })
	})
}

// madeOnce returns the objects of a revision that the render lacks, if the same chart and values give that
// revision again in a cluster that is as it was then.
func (r rendered) madeOnce(ctx context.Context, record *helm.Record) (objects []unstableField) {
	missing, all := map[model.Key]bool{}, map[model.Key]bool{}
	for _, object := range record.AllObjects() {
		missing[r.keyOf(object.Ref)], all[r.keyOf(object.Ref)] = true, true
	}
	for _, object := range r.render.AllObjects() {
		delete(missing, r.keyOf(object.Ref))
	}
	for _, object := range record.AllObjects() {
		if missing[r.keyOf(object.Ref)] {
			objects = append(objects, unstableField{ref: object.Ref})
		}
	}
	if len(objects) == 0 {
		return nil
	}
	// The chart may ask for the object itself, or for another that came with it.
	for _, absent := range []map[model.Key]bool{missing, all} {
		first, err := r.renderWith(ctx, r.asStored(record, absent))
		if err != nil {
			continue
		}
		second, err := r.renderWith(ctx, r.asStored(record, absent), shiftClock)
		if err != nil {
			continue
		}
		if changes, sameSlots := stableChanges(record.Manifest, first.Manifest, second.Manifest); sameSlots && len(changes) == 0 {
			return objects
		}
	}
	return nil
}
