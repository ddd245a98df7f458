package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// hookManifest is where the step's hooks come from: an uninstall runs the recorded ones.
func (b *builder) hookManifest() *helm.Manifest {
	if b.Action == model.ActionUninstall && b.Previous != nil {
		return cmp.Or(b.Abandoned, b.Previous).Manifest
	}
	return b.manifest
}

func (b *builder) planHooks(ctx context.Context) {
	previous := map[model.Key]map[string]any{}
	if b.Previous != nil {
		for _, object := range hookObjects(b.Previous.Manifest) {
			o := b.newObject(object, nil)
			previous[o.Ref.Key()] = o.written
		}
	}
	plan := func(event helm.Event) (hooks []*Hook) {
		for _, hook := range b.hookManifest().HooksFor(event) {
			planned := &Hook{Hook: hook, Event: event}
			for _, object := range hook.Objects {
				o := b.newObject(object, nil)
				o.Change, o.previous = model.ChangeCreate, previous[o.Ref.Key()]
				planned.Objects = append(planned.Objects, o)
			}
			hooks = append(hooks, planned)
		}
		return hooks
	}
	b.PreHooks, b.PostHooks = plan(b.phase.Pre), plan(b.phase.Post)
	if b.Action == model.ActionUninstall && b.History.Last().Status == helm.Uninstalling {
		b.PreHooks = nil // they have run, and what they need may be gone
	}
	each(slices.Concat(b.PreHooks, b.PostHooks), func(hook *Hook) {
		for _, o := range hook.Objects {
			b.failAt(o, b.checkHook(ctx, hook, o))
		}
	})
}

func (b *builder) checkHook(ctx context.Context, hook *Hook, o *Object) error {
	if err := b.checkKind(o); err != nil {
		return err
	}
	// A hook is made anew each time that it runs, which is no way to treat a volume.
	if loss := b.protection(o.Ref, o.Body); loss != "" && !o.Ref.IsCRD() {
		if err := b.read(ctx, o); err != nil {
			return err
		}
		if o.Live != nil && hook.Disposable() {
			b.guardDelete(o, "it is a "+hook.Event.String()+" hook, so it would be deleted and created again, and "+loss)
		}
	}
	if !b.validates() || b.definitionPending(o) {
		return nil
	}
	// Admission may depend on the hooks before it, so only its own faults count.
	if err := b.dryCreate(ctx, o); cluster.Malformed(err) || cluster.Denied(err) {
		return b.judge(o, err)
	}
	return nil
}

// isHookToo reports whether a hook with the object's name runs just before it is written.
func (b *builder) isHookToo(o *Object) bool {
	return b.Writes() && slices.ContainsFunc(b.manifest.Hooks, func(hook helm.Hook) bool {
		return hook.On(b.phase.Pre) && slices.ContainsFunc(hook.Objects, func(object helm.Object) bool { return b.place(object.Ref).Key() == o.Ref.Key() })
	})
}

// Tests plans the test hooks of a release's deployed revision, as the step's PreHooks.
func (p *Planner) Tests(ctx context.Context, input Input) *Step {
	b := p.newBuilder(input)
	b.try(func() error { return b.load(ctx) })
	b.try(func() error {
		if !b.deployed {
			return errors.New("it is not deployed; apply it first")
		}
		b.manifest, b.phase = b.Previous.Manifest, helm.Test()
		b.planHooks(ctx)
		return nil
	})
	b.show(ctx)
	return b.Step
}
