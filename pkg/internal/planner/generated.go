package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// A chart may generate a password, and the cluster then has the only copy. A value counts as generated
// unless a render with a stored revision's values gives it again, without looking at the release's objects.

// findGenerated finds such values among those that an upgrade takes out of the release's Secrets.
func (w *writePlanner) findGenerated(ctx context.Context, objects []*Object) {
	if w.render == nil {
		return
	}
	var losing []*Object
	for _, o := range objects {
		if o.Ref.Is("", "Secret") && !w.consent.MayDelete(o.Ref) {
			o.generated = w.leavingKeys(o)
		}
		if len(o.generated) > 0 {
			losing = append(losing, o)
		}
	}
	for _, record := range slices.Backward(w.applied) {
		// The record's own chart lacks its subcharts, and today's chart may lack the Secret.
		for _, storedChart := range []bool{false, true} {
			losing = slices.DeleteFunc(losing, func(o *Object) bool { return len(o.generated) == 0 })
			if len(losing) == 0 {
				return
			}
			if again, err := w.renderValuesOf(ctx, record, storedChart); err == nil {
				w.dropReproduced(losing, again)
			}
		}
	}
}

func (w *writePlanner) renderValuesOf(ctx context.Context, record *helm.Record, storedChart bool) (*helm.Rendered, error) {
	input := w.render.Input
	w.asStored(record, w.keys(record.AllObjects()))(&input)
	input.Values = record.Values
	if storedChart {
		return w.planner.options.Engine.RenderStored(ctx, record, input)
	}
	return w.planner.options.Engine.Render(ctx, input)
}

// leavingKeys returns the keys that the chart has given a value, and that a write removes from a Secret.
func (w *writePlanner) leavingKeys(o *Object) []string {
	past := w.past.of(o.Ref).latest
	if past == nil || !o.changes() {
		return nil
	}
	data, _ := past.Body["data"].(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(data)), func(key string) bool {
		path := diff.Fields("data", key)
		return data[key] == "" || path.Get(o.Live) == nil || o.Change != plan.Delete && path.Text(o.Body) != ""
	})
}

func (w *writePlanner) dropReproduced(secrets []*Object, again *helm.Rendered) {
	rendered := w.normalized(again.Objects)
	for _, o := range secrets {
		o.generated = slices.DeleteFunc(o.generated, func(key string) bool {
			path := diff.Fields("data", key)
			return path.Text(rendered[o.Ref.Key()]) == path.Text(w.past.of(o.Ref).latest.Body)
		})
	}
}

// keepGenerated makes a Secret that is updated in place keep the values that the chart generates anew with each render.
func (w *writePlanner) keepGenerated(ctx context.Context, o *Object) error {
	if w.render == nil || !o.Ref.Is("", "Secret") {
		return nil
	}
	second, err := w.renderWith(ctx, shiftClock)
	if err != nil {
		return err
	}
	for _, object := range second.HookObjects() {
		if originOf(object) != o.origin {
			continue
		}
		for _, path := range diff.Changes(o.normalized, diff.Normalize(object.Body)) {
			if pointer, _ := path.Pointer(); path[0].Name == "data" {
				o.merge.Ignore = append(o.merge.Ignore, model.IgnoreRule{JSONPointers: []string{pointer}})
			}
		}
	}
	return nil
}
