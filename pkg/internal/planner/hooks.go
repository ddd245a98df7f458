package planner

import (
	"cmp"
	"context"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// planHooks plans the Helm hooks that run before and after the objects are written.
func (w *writePlanner) planHooks(ctx context.Context, d decision) (pre, post []*Hook) {
	manifest, phase := w.manifest, w.phase
	if d.Action == plan.Uninstall && w.previous != nil {
		manifest = cmp.Or(w.abandoned, w.previous).Manifest
		if w.history.Last().Status == helm.Uninstalling {
			phase.Pre = "" // they have run, and what they need may be gone
		}
	}
	return w.planEvent(ctx, manifest, phase.Pre), w.planEvent(ctx, manifest, phase.Post)
}

func (w *writePlanner) planEvent(ctx context.Context, manifest *helm.Manifest, event helm.Event) (hooks []*Hook) {
	previous := map[model.Key]map[string]any{}
	if w.previous != nil {
		for _, object := range w.previous.HookObjects() {
			previous[place(w.apis, w.id.Namespace, object.Ref).Key()] = object.Body
		}
	}
	var objects []*Object
	disposable := map[*Object]bool{}
	for _, hook := range manifest.HooksFor(event) {
		planned := &Hook{Hook: hook, Event: event}
		for _, object := range hook.Objects {
			o := w.unownedObject(object, w.id.Namespace)
			o.Change = plan.Create
			o.hook = event.String()
			if body := previous[o.Ref.Key()]; body != nil {
				o.previousHook = diff.Normalize(body)
			}
			disposable[o] = hook.Disposable()
			planned.Objects = append(planned.Objects, o)
		}
		hooks = append(hooks, planned)
		objects = append(objects, planned.Objects...)
	}
	w.findings.checkEach(objects, func(o *Object) error { return w.checkHook(ctx, o, disposable[o]) })
	return hooks
}

func (w *writePlanner) checkHook(ctx context.Context, o *Object, disposable bool) error {
	if err := w.preflight.checkKind(o); err != nil {
		return err
	}
	// A hook is made anew each time that it runs, so one that holds data may lose it.
	if guard.Loss(o.Ref, o.Body, w.protects(o.Ref)) != "" && !o.Ref.IsCRD() {
		if err := w.read(ctx, o); err != nil {
			return err
		}
		o.rerunHook = o.Live != nil && disposable
	}
	return w.preflight.checkHook(ctx, o)
}
