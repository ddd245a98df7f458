// Package plan works out what a run would do to each target, against the live cluster,
// and checks the guards. It makes no write: its only requests besides reads are dry runs.
package plan

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Input is a target with all that its plan is made from.
type Input struct {
	Target *model.Target
	// Remove says why the release is to be uninstalled. Chart and Values are then not needed.
	Remove string
	Chart  *charts.Chart
	Values map[string]any
	Shape  model.Shape
	// Hooked is set when a program of the user's runs before the release is written.
	Hooked bool
	// Secrets are the secret texts among the values.
	Secrets []string
	// Health has the target's bundles, and Ignore their rules.
	Health *health.Checker
	Ignore []model.IgnoreRule
	// Needs are the targets of this run that it needs.
	Needs []model.ID
	// Stake is set in a shared environment.
	Stake *branch.Stake
}

// Step is a target's plan: what is shown, and what the rollout does.
type Step struct {
	model.Step
	Input   Input
	Planner *Planner

	// After must succeed before this step starts, and Behind must only have ended.
	// Follows are the steps of earlier environments.
	After, Behind, Follows []model.ID
	// Prior is the stage that must succeed first, if any.
	Prior *Stage
	// Untried refuses this step when its turn comes. Unlike a guard, it does not stop its cluster.
	Untried *model.Refusal

	History helm.History
	// Previous is the last deployed revision, else the last; nil if there is none.
	Previous *helm.Record
	// Abandoned is the last revision, if a run left it unfinished.
	Abandoned *helm.Record
	// Record is the revision to store, for an install or an upgrade.
	Record *helm.Record
	Marks  helm.Marks
	// FirstInstall is set while no revision has ever been deployed.
	FirstInstall    bool
	CreateNamespace bool

	// CRDs come from crds/ and are written first. Objects are the whole manifest, unchanged
	// ones too. Deletes are in the order of their removal.
	CRDs, Manifest, Deletes []*Object
	PreHooks, PostHooks     []*Hook

	rendered *helm.Rendered
	// renderedFor is the list of APIs that the render saw, and lookedUp whether it read the cluster.
	renderedFor []string
	lookedUp    bool
	secrets     *redact.Redactor
	// byKey is made when a later plan of the target first asks what this one covers.
	byKey map[model.Key][]*Object
}

// Writes reports whether the step changes the release.
func (s *Step) Writes() bool { return s.Action != model.ActionNone }

// Locks reports whether the step writes anything: the release, its labels or its claim.
func (s *Step) Locks() bool {
	return s.Writes() || s.Adopt || s.Input.Stake != nil && s.Input.Stake.Shown.WritesClaim()
}

// Blocked reports whether the step cannot go ahead.
func (s *Step) Blocked() bool { return s.Error != "" || len(s.Refusals) > 0 }

// Gate returns the judge of the step's objects.
func (s *Step) Gate(progress func(string)) *gate.Gate {
	return &gate.Gate{Client: s.Planner.Client, Checker: s.Input.Health, Options: s.Target.Options, Progress: progress}
}

// Judged returns the objects by which the release's health is judged as it stands.
func (s *Step) Judged() (objects []gate.Object) {
	for _, o := range slices.Concat(s.Manifest, s.Deletes) {
		if o.Live != nil || o.vanished {
			objects = append(objects, gate.Object{Ref: o.Ref, Live: o.Live})
		}
	}
	return objects
}

// Mask hides the step's secrets, and whatever its Secrets hold, in a message about it.
func (s *Step) Mask(text string) string {
	held := redact.New()
	held.Public(s.Target.ID.Cluster, s.Target.ID.Namespace, s.Target.ID.Name)
	for _, o := range s.all() {
		held.Public(o.Ref.Name)
		held.Add(slices.Concat(diff.SecretValues(o.Body), diff.SecretValues(o.Live))...)
	}
	return held.Text(s.secrets.Field(text))
}

func (s *Step) all() []*Object {
	all := slices.Concat(s.CRDs, s.Manifest, s.Deletes)
	for _, hook := range slices.Concat(s.PreHooks, s.PostHooks) {
		all = append(all, hook.Objects...)
	}
	return all
}

// Hook is a Helm hook with its objects placed.
type Hook struct {
	helm.Hook
	Event   helm.Event
	Objects []*Object
}

// Object is the plan for one object.
type Object struct {
	Ref model.Ref
	// Change is empty for an object that is not written.
	Change model.Change
	// Body is what is created, and Live what the cluster had; either may be nil.
	Body, Live map[string]any
	// Shared is set when something else in this run may create or rewrite the object first.
	Shared bool
	// HookToo is set when a hook of the same name runs first, so that the object must be
	// looked at again even if it has no change now.
	HookToo bool
	// Unchecked is set when the server could not judge the object, for want of its new CRD.
	Unchecked bool

	source string
	// rendered is the object as the chart has it, written that normalised, and previous as the last revision had it.
	rendered, written, previous map[string]any
	input                       diff.Input
	// result is the object after the write; edits are others' changes to it, and suspected
	// also has those that turned out to be the server's own.
	result           map[string]any
	edits, suspected []diff.Edit
	// vanished is set when someone else deleted the object.
	vanished bool
	// takenOver is set when the object was someone else's, so that its fields are not edits.
	takenOver bool
	// foreign is set when a rollback leaves the object to the release that has it now.
	foreign bool
	note    string
}

// Vanished reports whether someone deleted the object, and the step leaves it so.
func (o *Object) Vanished() bool { return o.vanished && o.Change == "" }

// Creation returns what creates the object. A strict dry run gets no nulls: it would reject those
// in fields that the server does not know, which a real write drops at no loss.
func (o *Object) Creation(mode cluster.Mode) map[string]any {
	if mode != cluster.Real {
		return o.Body
	}
	return diff.WithNulls(o.Body, o.rendered)
}

// Patch returns the write that brings a live object to what was planned, or nil if it is
// there. The patch fails if the object has changed again; it can then be made anew from the
// newer object, unless that would undo an edit that the plan did not see.
func (o *Object) Patch(live map[string]any) ([]byte, error) {
	input := o.input
	input.Live = live
	comparison, err := diff.Compare(input)
	if err != nil {
		return nil, err
	}
	comparison.DropServerRewrites(nil)
	comparison.DropAdoptedEdits(nil)
	for _, edit := range comparison.Edits {
		seen := slices.ContainsFunc(o.suspected, func(e diff.Edit) bool {
			return slices.Equal(e.Path, edit.Path) && reflect.DeepEqual(e.Live, edit.Live)
		})
		if edit.Conflict && !seen && !input.Overwrite {
			return nil, fmt.Errorf("%s was edited%s while this run was writing; look at the diff again", edit.Path, parenthesized(edit.Managers))
		}
	}
	return comparison.Patch(true), nil
}
