package planner

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Many charts read their own objects back with lookup, to keep a password or a volume. The render after an
// install then differs from the install's, although nothing has changed. Such a field is an echo:
//
//   - an annotation that is random while the lookups find nothing, as the checksum of a generated Secret is;
//   - a field of a spec that the revision left to the server, and that the chart now copies from the live object.

// onlyEchoes reports whether the changes from a revision to a render of its chart and values are all echoes.
// It is false for a chart that has found anything but the revision's objects, since that may have changed.
func (r rendered) onlyEchoes(ctx context.Context, record *helm.Record, changes []changedField) bool {
	keyOf := func(ref model.Ref) model.Key {
		ref.Namespace = cmp.Or(ref.Namespace, r.id.Namespace)
		return ref.Key()
	}
	found := map[model.Key]map[string]any{}
	for ref, live := range r.masking.lookups.found() {
		if !slices.ContainsFunc(record.Objects, func(own helm.Object) bool { return keyOf(own.Ref) == keyOf(ref) }) {
			return false
		}
		found[keyOf(ref)] = live
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c changedField) bool {
		live := found[keyOf(c.after.Ref)]
		isNewInSpec := c.path.Under(diff.Fields("spec")) && c.path.Get(c.before.Body) == nil
		return live != nil && isNewInSpec && reflect.DeepEqual(c.path.Get(live), c.path.Get(c.after.Body))
	})
	if len(changes) == 0 {
		return true
	}
	if len(found) == 0 || slices.ContainsFunc(changes, func(c changedField) bool { return !isAnnotation(c.path) }) {
		return false
	}
	first, second := r.renderAsFirstInstall(ctx), r.renderAsFirstInstall(ctx)
	return !slices.ContainsFunc(changes, func(c changedField) bool {
		return reflect.DeepEqual(c.path.Get(first[c.at].Body), c.path.Get(second[c.at].Body))
	})
}

func isAnnotation(path diff.Path) bool {
	n := len(path)
	return n >= 3 && path[n-3].Name == "metadata" && path[n-2].Name == "annotations"
}

// renderAsFirstInstall renders with lookups that find nothing. It returns no objects if the chart fails then.
func (r rendered) renderAsFirstInstall(ctx context.Context) map[slot]helm.Object {
	render, err := r.renderWith(ctx, func(input *helm.Input) {
		input.Install = true
		input.Lookup = func(model.Ref) (map[string]any, error) { return nil, nil }
	})
	if err != nil {
		return nil
	}
	return bySlot(render.Manifest)
}
