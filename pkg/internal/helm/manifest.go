package helm

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Object is one object of a manifest. Body is shared between targets: never change it.
type Object struct {
	// Ref has the namespace as written, which is often none.
	Ref model.Ref
	// Source is the template that made it.
	Source string
	Body   map[string]any
	// listed is set for an item of a List.
	listed bool
}

// Manifest is what one revision of a release consists of.
type Manifest struct {
	Text    string
	Objects []Object
	Hooks   []Hook
}

// withOwnHooks returns a copy for one target, since the hooks' outcomes are noted in them.
func (m *Manifest) withOwnHooks() *Manifest {
	manifest := *m
	manifest.Hooks = slices.Clone(m.Hooks)
	for i, hook := range manifest.Hooks {
		manifest.Hooks[i].hook = new(*hook.hook)
	}
	return &manifest
}

// HookObjects returns the objects of all hooks.
func (m *Manifest) HookObjects() (objects []Object) {
	for _, hook := range m.Hooks {
		objects = append(objects, hook.Objects...)
	}
	return objects
}

// AllObjects returns the manifest's objects, and then those of its hooks.
func (m *Manifest) AllObjects() []Object { return slices.Concat(m.Objects, m.HookObjects()) }

// Hook is a Helm hook.
type Hook struct {
	Objects []Object
	hook    *release.Hook
}

// Event is a moment at which hooks run.
type Event = release.HookEvent

// Phase is a pair of events: before and after the objects are written.
type Phase struct {
	Pre, Post Event
	// Owed is an event whose hooks an earlier revision did not finish. They run together with those of Post.
	Owed Event
}

// Install returns the events around an install.
func Install() Phase { return Phase{Pre: release.HookPreInstall, Post: release.HookPostInstall} }

// Upgrade returns the events around an upgrade.
func Upgrade() Phase { return Phase{Pre: release.HookPreUpgrade, Post: release.HookPostUpgrade} }

// Rollback returns the events around a rollback.
func Rollback() Phase { return Phase{Pre: release.HookPreRollback, Post: release.HookPostRollback} }

// Uninstall returns the events around an uninstall.
func Uninstall() Phase { return Phase{Pre: release.HookPreDelete, Post: release.HookPostDelete} }

// Test returns the event of a chart's tests.
func Test() Phase { return Phase{Pre: release.HookTest} }

// HooksFor returns the hooks of any of the events, in the order in which Helm runs them.
func (m *Manifest) HooksFor(events ...Event) []Hook {
	hooks := slices.DeleteFunc(slices.Clone(m.Hooks), func(h Hook) bool { return !slices.ContainsFunc(events, h.On) })
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.hook.Weight, b.hook.Weight), cmp.Compare(a.hook.Name, b.hook.Name))
	})
	return hooks
}

// On reports whether the hook runs at the event.
func (h Hook) On(event Event) bool { return slices.Contains(h.hook.Events, event) }

// HasRun reports whether the record says that the hook was started.
func (h Hook) HasRun() bool { return h.hook.LastRun.Phase != "" }

// Failed reports whether the hook was started, and was not seen to succeed.
func (h Hook) Failed() bool { return h.HasRun() && h.hook.LastRun.Phase != release.HookPhaseSucceeded }

// Events spells the hook's events.
func (h Hook) Events() string {
	names := make([]string, len(h.hook.Events))
	for i, event := range h.hook.Events {
		names[i] = event.String()
	}
	return strings.Join(names, ",")
}

// DeletedBefore reports whether an earlier copy is removed before the hook runs.
func (h Hook) DeletedBefore() bool {
	return len(h.hook.DeletePolicies) == 0 || slices.Contains(h.hook.DeletePolicies, release.HookBeforeHookCreation)
}

// DeletedAfter reports whether the hook is removed after this outcome.
func (h Hook) DeletedAfter(succeeded bool) bool {
	if succeeded {
		return slices.Contains(h.hook.DeletePolicies, release.HookSucceeded)
	}
	return slices.Contains(h.hook.DeletePolicies, release.HookFailed)
}

// HookAnnotation makes an object a hook.
const HookAnnotation = release.HookAnnotation

// Replaces reports whether the hook deletes the live object that has its name. Without
// before-hook-creation Helm stops there, even at a copy that it meant to delete after an earlier run
// that failed or was killed. Keelson deletes such a copy, unless it is to be kept.
func (h Hook) Replaces(live map[string]any) bool {
	object := &unstructured.Unstructured{Object: live}
	leftOver := object.GetAnnotations()[HookAnnotation] != "" && !HasResourcePolicy(live)
	return h.DeletedBefore() || leftOver && (h.DeletedAfter(true) || h.DeletedAfter(false))
}

// HasResourcePolicy reports whether an object names any policy. Helm's uninstall leaves such an object, whatever the policy is.
func HasResourcePolicy(object map[string]any) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(object, "metadata", "annotations", model.ResourcePolicyAnnotation)
	return found
}

// LogsWanted reports whether the chart asks for the hook's logs after this outcome.
func (h Hook) LogsWanted(succeeded bool) bool {
	if succeeded {
		return slices.Contains(h.hook.OutputLogPolicies, release.HookOutputOnSucceeded)
	}
	return slices.Contains(h.hook.OutputLogPolicies, release.HookOutputOnFailed)
}

// UninstallRank orders kinds for deletion. Kinds that Helm does not know come first here,
// unlike in Helm: a custom resource must go while its operator is there to finalise it.
func UninstallRank(kind string) int { return slices.Index(releaseutil.UninstallOrder, kind) }
