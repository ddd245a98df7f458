package planner

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// A field is unstable if it differs between two renders of the same chart and values, as a
// generated password or a time does.

// unstableField has an empty path for an object that only one of two renders has.
type unstableField struct {
	ref  model.Ref
	path diff.Path
}

// sameAs reports whether the render is a stored revision, but for the unstable fields that it returns.
func (r rendered) sameAs(ctx context.Context, record *helm.Record) (bool, []unstableField) {
	chart, _ := r.Chart()
	if record.ChartName != chart.Name || record.ChartVersion != chart.Version {
		return false, nil
	}
	if sameObjects(r.render.Objects, record.Objects) && sameObjects(r.render.HookObjects(), record.HookObjects()) {
		return true, nil
	}
	if !record.MadeFrom(r.render) {
		return false, nil
	}
	// The second render is made as the stored revision was, so that fields which follow
	// .Release.Revision or .Release.IsInstall count as unstable too.
	second, err := r.renderWith(ctx, r.asStored(record, nil), shiftClock)
	if err != nil {
		return false, nil
	}
	changes, sameSlots := stableChanges(record.Manifest, r.render.Manifest, second.Manifest)
	if !sameSlots || len(changes) > 0 && !r.onlyEchoes(ctx, record, changes) {
		once := r.madeOnce(ctx, record)
		return len(once) > 0, once
	}
	fields := unstableFields(r.render.Manifest, second.Manifest)
	for _, echo := range changes {
		fields = append(fields, unstableField{echo.after.Ref, echo.path})
	}
	return true, fields
}

// changedField is a field in which two versions of an object differ.
type changedField struct {
	at            slot
	before, after helm.Object
	path          diff.Path
}

// stableChanges returns the fields in which stored and second differ while first and second agree.
// It reports too whether stored and second have the same objects.
func stableChanges(stored, first, second *helm.Manifest) (changes []changedField, sameSlots bool) {
	storedObjects, firstObjects, secondObjects := bySlot(stored), bySlot(first), bySlot(second)
	if len(secondObjects) != len(storedObjects) {
		return nil, false
	}
	for at, object := range slots(second) {
		storedObject, ok := storedObjects[at]
		if !ok {
			return nil, false
		}
		var unstable []diff.Path
		if twin, ok := firstObjects[at]; ok {
			unstable = diff.PositionalChanges(twin.Body, object.Body)
		}
		for _, path := range diff.PositionalChanges(storedObject.Body, object.Body) {
			if !slices.ContainsFunc(unstable, path.Under) {
				changes = append(changes, changedField{at, storedObject, object, path})
			}
		}
	}
	return changes, true
}

// sameObjects ignores order, comments and which template made what.
func sameObjects(these, those []helm.Object) bool {
	if len(these) != len(those) {
		return false
	}
	unmatched := map[model.Ref][]map[string]any{}
	for _, object := range those {
		unmatched[object.Ref] = append(unmatched[object.Ref], object.Body)
	}
	for _, object := range these {
		i := slices.IndexFunc(unmatched[object.Ref], func(body map[string]any) bool { return reflect.DeepEqual(body, object.Body) })
		if i < 0 {
			return false
		}
		unmatched[object.Ref] = slices.Delete(unmatched[object.Ref], i, i+1)
	}
	return true
}

// slot identifies an object by where it is rendered, since its name may be random. The second
// Secret of a template is "web/templates/tls.yaml Secret 1".
type slot = string

// slots yields the objects and hooks of a manifest, in its order.
func slots(manifest *helm.Manifest) iter.Seq2[slot, helm.Object] {
	return func(yield func(slot, helm.Object) bool) {
		counts := map[string]int{}
		for _, object := range manifest.AllObjects() {
			place := object.Source + " " + object.Ref.Kind
			if !yield(place+" "+strconv.Itoa(counts[place]), object) {
				return
			}
			counts[place]++
		}
	}
}

func bySlot(manifest *helm.Manifest) map[slot]helm.Object { return maps.Collect(slots(manifest)) }

func unstableFields(first, second *helm.Manifest) (fields []unstableField) {
	firstObjects, secondObjects := bySlot(first), bySlot(second)
	for at, object := range slots(first) {
		twin, ok := secondObjects[at]
		if !ok {
			fields = append(fields, unstableField{ref: object.Ref})
			continue
		}
		for _, path := range diff.PositionalChanges(object.Body, twin.Body) {
			fields = append(fields, unstableField{object.Ref, path})
		}
	}
	for at, object := range slots(second) {
		if _, ok := firstObjects[at]; !ok {
			fields = append(fields, unstableField{ref: object.Ref})
		}
	}
	return fields
}

// maxNamed is how many fields one note lists.
const maxNamed = 6

func nameUnstable(fields []unstableField) string {
	var names []string
	for _, field := range fields {
		names = append(names, strings.TrimSpace(fmt.Sprintf("%s %s %s", field.ref.Kind, field.ref.Name, field.path)))
	}
	return model.Few(names, maxNamed)
}

// warnOfRegeneratedSecrets tells of generated passwords and certificates that an upgrade replaces.
func (r rendered) warnOfRegeneratedSecrets(ctx context.Context, objects []*Object) {
	rewritten := map[string]bool{}
	for _, o := range objects {
		if o.Ref.Is("", "Secret") && o.Live != nil && o.changes() && o.Change != plan.Delete && (o.hook == "" || o.rerunHook) {
			rewritten[o.Ref.Name] = true
		}
	}
	if len(rewritten) == 0 {
		return
	}
	second, err := r.renderWith(ctx, shiftClock)
	if err != nil {
		return
	}
	for _, field := range unstableFields(r.render.Manifest, second.Manifest) {
		inData := len(field.path) > 0 && field.path[0].Name != "metadata"
		if field.ref.Is("", "Secret") && rewritten[field.ref.Name] && inData {
			r.findings.warn("Secret %s: %s is unstable (the chart generates it anew on each render), "+
				"and this upgrade rewrites it; set it in a SOPS file to keep it", field.ref.Name, field.path)
		}
	}
}
