// Package guard holds every refusal. A guard is a pure function of what was observed: it makes no
// request, and an observation that failed is one of its inputs.
package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Release is what the planner observed of one target, and what it means to do.
type Release struct {
	Consent Consent
	Action  plan.Action
	// Undoing is set when the plan takes back a failed revision of this very run.
	Undoing bool
	// RolledBackBy is whoever has asked for the plan, if it is a rollback.
	RolledBackBy string
	Record       Record
	Objects      []Object
	// StoredObjects is how many objects the release has had so far.
	StoredObjects int
	// UnselectedErr is why it is not known what the cluster's other releases render.
	UnselectedErr error
	Duplicates    []Duplicate
	// Prune is set for an orphan that is pruned.
	Prune Prune
}

// Record is what is known of the release's newest revision.
type Record struct {
	Number int
	Status string
	// OtherState is the name of the state that owns the release, if that is not ours.
	OtherState string
	// OtherToolBusyFor is how much longer another tool may be writing the revision, or 0.
	OtherToolBusyFor time.Duration
	// WouldRestore is our own older revision, if the plan would only put that back over a revision
	// that someone else began and that did not succeed.
	WouldRestore int
	// LaterCommit is the stamp of a commit that wrote the release, and that Commit, the run's own, does not follow.
	LaterCommit *model.Stamp
	Commit      string
	// NoWayBack says why a rollback has no revision to go to.
	NoWayBack string
	Hold      *model.Hold
}

// Object is one object that the plan creates, changes or deletes.
type Object struct {
	Ref    model.Ref
	Change plan.Change
	// Body is what the chart has, Live what the cluster has, and Result what the write leaves.
	Body, Live, Result map[string]any
	// Protected is set when a health bundle protects the kind.
	Protected bool
	// RerunHook is the event of a hook that exists, and that is deleted in order to run again.
	RerunHook string
	// Immutable are the fields that force a replace.
	Immutable []string
	Edits     []diff.Edit
	// DeletedByHand is set when someone deleted the object.
	DeletedByHand bool
	// Owner is set when the object is someone else's.
	Owner *Owner
	// MountedBy is a pod that uses a claim that is to be replaced, and PodsErr why that is not known.
	MountedBy string
	PodsErr   error
	// Dependents go with the write, and so do a CRD's Dropped fields. LossErr is why that is not known.
	Dependents []Dependent
	Dropped    []DroppedField
	LossErr    error
	// Downgrade says what shows that a CRD goes back to an older edition.
	Downgrade string
	// Generated are the keys that leave a Secret, and whose values no render gives again.
	Generated []string
}

// Check runs every guard on a release, and returns the refusals sorted.
func Check(r Release) []plan.Refusal {
	refusals := checkRecord(r)
	releaseGuards := []func(Release) []plan.Refusal{
		checkDuplicates, checkMovedObjects, checkMassDeletion, checkMassPrune, checkOlderCommit, checkWayBack, checkHeld,
	}
	for _, guard := range releaseGuards {
		refusals = append(refusals, guard(r)...)
	}
	objectGuards := []func(Consent, Object) []plan.Refusal{
		checkDelete, checkReplace, checkRerunHook, checkMountedClaim, checkApplicationSet, checkEdits, checkDeletedByHand, checkOwner,
		checkDependents, checkDroppedFields, checkUnknownLoss, checkGenerated, checkReleasedVolume,
	}
	for _, o := range r.Objects {
		for _, guard := range objectGuards {
			refusals = append(refusals, guard(r.Consent, o)...)
		}
	}
	slices.SortFunc(refusals, func(a, b plan.Refusal) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(refusals)
}

// refuse names the way out that loses nothing first, and then the flag for this one target.
func (c Consent) refuse(object, reason, remedy, flag string) []plan.Refusal {
	return []plan.Refusal{{Object: object, Reason: reason, Remedy: remedy + ", or pass " + FlagFor(flag, c.Target), Flag: flag}}
}

// FlagFor spells a consent flag that covers one target.
func FlagFor(flag string, id model.ID) string { return fmt.Sprintf("%s='%s'", flag, id) }
