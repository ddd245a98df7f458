package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func isHook(object map[string]any) bool { return diff.Annotation(object, helm.HookAnnotation) != "" }

// previousHooks returns the hooks of the previous revision.
func (s *site) previousHooks() map[model.Key]map[string]any {
	if s.previous == nil {
		return nil
	}
	return s.normalized(s.previous.HookObjects())
}

// planHooks plans the Helm hooks that run before and after the objects are written.
func (w *writePlanner) planHooks(ctx context.Context) (pre, post []*Hook) {
	phase := w.phase
	if w.leavesObjectsToSuccessor() {
		return nil, nil
	}
	// Keelson marks an uninstall after its first hooks, and what they need may be gone by now. Helm marks it before them.
	if w.Removes() && w.abandoned != nil && w.abandoned.Description() == helm.BeingUninstalled {
		phase.Pre = ""
	}
	return w.planEvent(ctx, w.hooksFrom, phase.Pre), w.planEvent(ctx, w.hooksFrom, phase.Post, phase.Owed)
}

// leavesObjectsToSuccessor reports whether a renamed release has delete hooks, and objects that live on under the new
// name. Such a hook cleans up after an application that is gone, and this one is not.
func (w *writePlanner) leavesObjectsToSuccessor() bool {
	nothing, _ := w.Source.(Nothing)
	if !w.isRenamed() || len(w.hooksFrom.HooksFor(w.phase.Pre, w.phase.Post)) == 0 {
		return false
	}
	isSuccessors := func(d declaration) bool { return d.target.ID == nothing.Successor }
	shares := slices.ContainsFunc(w.past.order, func(key model.Key) bool {
		return slices.ContainsFunc(w.planner.selected.objects[key], isSuccessors)
	})
	if shares {
		w.findings.note("its delete hooks do not run, since %s takes over objects that they might remove", nothing.Successor.Release())
	}
	return shares
}

// planEvent plans hooks that run together. One that has several of the events runs once.
func (w *writePlanner) planEvent(ctx context.Context, manifest *helm.Manifest, events ...helm.Event) (hooks []*Hook) {
	previous := w.previousHooks()
	var objects []*Object
	hookOf := map[*Object]*Hook{}
	for _, hook := range manifest.HooksFor(events...) {
		event := events[slices.IndexFunc(events, hook.On)]
		planned := &Hook{Hook: hook, Event: event}
		for _, object := range hook.Objects {
			o := w.unownedObject(object, w.id.Namespace)
			o.Change = plan.Create
			o.hook = event.String()
			o.previousHook = previous[o.Ref.Key()]
			hookOf[o] = planned
			planned.Objects = append(planned.Objects, o)
		}
		hooks = append(hooks, planned)
		objects = append(objects, planned.Objects...)
	}
	// What runs before a hook, such as an operator, may register its kind.
	followsObjects := events[0] == w.phase.Post && !w.Removes()
	w.findings.checkEach(objects, func(o *Object) error {
		comesFirst := hookOf[o] == hooks[0] && !followsObjects
		return w.checkHook(ctx, o, hookOf[o].Hook, comesFirst)
	})
	return hooks
}

func (w *writePlanner) checkHook(ctx context.Context, o *Object, hook helm.Hook, comesFirst bool) error {
	if err := w.preflight.checkKind(o); err != nil {
		if _, servedOtherwise := w.apis.Served(o.Ref); comesFirst || servedOtherwise {
			return err
		}
		w.findings.warn("the cluster does not know the kind of the %s hook %s yet; what runs before it must register that", o.hook, o.Ref)
		return nil
	}
	if err := w.read(ctx, o); err != nil {
		return err
	}
	if o.Ref.IsCRD() {
		return w.planHookInPlace(ctx, o)
	}
	if o.Live != nil && hook.Replaces(o.Live) {
		o.owner = w.otherOwnerOfHook(o)
	}
	// A Job must be deleted to run again, and holds no data. Where no policy makes room, a kept hook fails as in Helm.
	isKept := guard.KeptByPolicy(o.Live, o.Body) != "" && !model.RunsOnce(o.Ref, o.Body) && o.Ref.Name != ""
	if isKept && o.owner == nil && (o.Live == nil || hook.DeletedBefore() || hook.DeletedAfter(true)) {
		return w.planHookInPlace(ctx, o)
	}
	// A hook is made anew each time that it runs, so one that holds data may lose it.
	o.rerunHook = o.Live != nil && hook.Replaces(o.Live)
	return w.preflight.checkHook(ctx, o)
}

// otherOwnerOfHook returns whose object has a hook's name, unless it is a hook itself or this release's.
func (w *writePlanner) otherOwnerOfHook(o *Object) *guard.Owner {
	owner, owned := w.ownerOf(o.Live)
	switch application := TrackedBy(o.Ref, o.Body, o.Live); {
	case owned && owner != w.id:
		return &guard.Owner{Release: owner.Release()}
	case owned || isHook(o.Live):
		return nil
	case application != "":
		return &guard.Owner{Application: application}
	case !isHook(o.Body) || w.past.of(o.Ref).written: // the items of a List carry no mark
		return nil
	default:
		return &guard.Owner{}
	}
}

// planHookInPlace is for a hook that must not be deleted: one that is to be kept, or a CRD, which would take its objects along.
func (w *writePlanner) planHookInPlace(ctx context.Context, o *Object) error {
	o.InPlace = true
	o.Contested = true // the same hook may run at two events
	if o.Live == nil {
		return w.preflight.checkHook(ctx, o)
	}
	if err := w.keepGenerated(ctx, o); err != nil {
		return err
	}
	o.Change = ""
	if owner, owned := w.ownerOf(o.Live); owned && owner != w.id {
		if !o.liveHasSpec() {
			w.findings.warn("%s differs from the chart's hook, and is left to the release %s, which owns it", o.Ref, owner.Release())
		}
		return nil
	}
	o.setBaseline(w.pastAsHook(o))
	return w.planUpdate(ctx, o)
}

// pastAsHook returns an object as the applied revisions have it among their hooks. A revision need not have run
// each of its hooks, so the live object may be older than all of them.
func (w *writePlanner) pastAsHook(o *Object) (p pastObject) {
	for _, record := range w.applied {
		for _, object := range record.HookObjects() {
			if former := w.unownedObject(object, w.id.Namespace); former.Ref.Key() == o.Ref.Key() {
				p.latest = former
				p.versions = append(p.versions, former.Body)
				p.blanks = append(p.blanks, diff.Blanks(former.rendered)...)
			}
		}
	}
	hookMarks := map[string]any{}
	annotations, _ := diff.Fields("metadata", "annotations").Get(o.Live).(map[string]any)
	for name, value := range annotations {
		if strings.HasPrefix(name, helm.HookAnnotation) {
			hookMarks = diff.Fields("metadata", "annotations", name).Set(hookMarks, value)
		}
	}
	p.versions = append(p.versions, hookMarks)
	return p
}
