package planner

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Object is the plan for one object.
type Object struct {
	Ref model.Ref
	// Change is empty for an object that is not written.
	Change plan.Change
	// Body is what is created, and Live what the cluster had. Either may be nil.
	Body, Live map[string]any
	// Contested is set when something else in this run may create or rewrite the object first.
	Contested bool
	// AlsoHook is set when a hook of the same name runs first. The object must then be looked at
	// again, even if it has no change now.
	AlsoHook bool
	// Unchecked is set when the server could not judge the object, for want of its new CRD.
	Unchecked bool
	// KeptOnFailure says why cleanupOnFail must not delete the object, if it must not.
	KeptOnFailure string
	// Outgoing is an object of the same name that is being deleted, and that must be gone first.
	Outgoing map[string]any
	// InPlace is set for a hook that is updated where it exists, and that is never deleted.
	InPlace bool
	// Unobserved is set for a Job of a deployed revision that has removed itself, and whose end no gate has seen.
	Unobserved bool

	origin origin
	// rendered is the object as the chart has it, and normalized as the server would spell that.
	rendered, normalized map[string]any
	// merge has the views of the object for the three-way merge, and merged is its outcome.
	merge  diff.Input
	merged map[string]any
	// result is the object after the write, as the server's dry run returned it if there was one.
	result map[string]any
	// edits are others' changes. suspectedEdits also has those that turned out to be the server's own.
	edits, suspectedEdits []diff.Edit
	deletedByHand         bool
	note                  string
	// proven is the object as it last passed a gate. It is nil for one that has never done so.
	proven map[string]any
	// adopted are the fields in which the state takes over what someone else has set.
	adopted []diff.Path
	// unheeded is set when the server would ignore part of the change.
	unheeded bool
	// yields is set for a CRD of crds/ that differs from the live one, and leaves that to another release.
	yields bool
	// runsAgain is set for a Job that is gone without having passed.
	runsAgain bool
	// leftBecause says why the way back leaves the object as it is.
	leftBecause string

	// hook is the event at which the object runs, and previousHook the hook in the last revision.
	hook         string
	previousHook map[string]any

	// These are for the guards. See guard.Object.
	owner      *guard.Owner
	duplicate  *guard.Duplicate
	immutable  []string
	rerunHook  bool
	mountedBy  string
	podsErr    error
	dependents []guard.Dependent
	dropped    []guard.DroppedField
	lossErr    error
	downgrade  string
	generated  []string
}

// origin is where a manifest has an object: its template, and its name as written there.
type origin struct {
	template string
	ref      model.Ref
}

func originOf(object helm.Object) origin { return origin{object.Source, object.Ref} }

// Drifted reports whether someone else changed or deleted the object.
func (o *Object) Drifted() bool { return o.deletedByHand || len(o.edits) > 0 }

// StaysDeleted reports whether someone deleted the object, and the plan leaves it so.
func (o *Object) StaysDeleted() bool { return o.deletedByHand && o.Change == "" }

func (o *Object) changes() bool { return o.Change != "" }

func (o *Object) isShown() bool { return o.changes() || o.Drifted() }

// overwrites reports whether writing the object undoes the edit.
func (o *Object) overwrites(edit diff.Edit) bool {
	return o.changes() && (edit.Conflict || o.merge.Overwrite || o.Change != plan.Update)
}

// Creation returns what creates the object. A strict dry run gets no nulls: it would reject those
// in fields that the server does not know, which a real write drops at no loss.
func (o *Object) Creation(mode cluster.Mode) map[string]any {
	body := diff.WithBlanks(o.Body, o.rendered)
	if mode != cluster.Real {
		return body
	}
	return diff.WithNulls(body, o.rendered)
}

// Patch returns the write that brings a live object to what was planned, or nil if it is there.
// The patch fails if the object has changed again. It can then be made anew from the newer object,
// unless that would undo an edit that the plan did not see.
//
// After hooks, such an edit may be theirs, and is then set back. Restored names those fields.
func (o *Object) Patch(live map[string]any, afterHooks bool) (patch []byte, restored []string, err error) {
	input := o.merge
	input.Live = live
	comparison, err := diff.Compare(input)
	if err != nil {
		return nil, nil, err
	}
	comparison.DropServerRewrites(nil)
	comparison.DropAdoptedEdits(nil)
	planned := o.merged
	if planned == nil {
		planned = o.Live
	}
	for _, edit := range comparison.Edits {
		seen := slices.ContainsFunc(o.suspectedEdits, func(earlier diff.Edit) bool {
			return slices.Equal(earlier.Path, edit.Path) && reflect.DeepEqual(earlier.Live, edit.Live)
		})
		switch {
		case seen:
		case edit.Added: // nobody has seen it, so it stays
			comparison.Merged = edit.Path.Set(comparison.Merged, edit.Live)
		case afterHooks && planned != nil && mayBeAHooks(edit):
			comparison.Merged = edit.Path.Set(comparison.Merged, edit.Path.Get(planned))
			restored = append(restored, edit.Path.String())
		case edit.Conflict && !input.Overwrite:
			return nil, nil, fmt.Errorf("%s was edited%s while this run was writing; look at the diff again", edit.Path, guard.By(edit))
		}
	}
	return comparison.Patch(true), restored, nil
}
