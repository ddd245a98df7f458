package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Evidence is what decides whether a target vouches for a change to a later one.
type Evidence struct {
	// Stamp is that of the newest revision, and Since is when that revision reached its status.
	Stamp *model.Stamp
	Since time.Time
	// SoakFailed is set when a soak has seen that revision fail, and none has passed since.
	SoakFailed bool
	// Doubt says why the target is not running what the state describes, where no other field does.
	Doubt string
	// Footprint has every object of a release that the step writes, and Edits the hand edits that stay.
	Footprint []Footprint
	Edits     []Edit
}

// Footprint is what a step writes in one object.
type Footprint struct {
	Kind, Name string
	// Created is set for an object that is written whole. Otherwise Paths has the fields that change, if any do.
	Created bool
	Paths   []diff.Path
}

// Edit is a hand edit, or anything else that keeps an object from showing that its fields work. One with no Path
// concerns the whole object, as a deletion does.
type Edit struct {
	Kind, Name string
	Path       diff.Path
	// Added is set for a field that the state does not have.
	Added bool
	// Text words the edit for a refusal. Remedy is empty if --overwrite-drift is one.
	Text, Remedy string
}

// Touches reports whether the edit is to a field that a step in another cluster writes. Names may differ between
// clusters, so if that step has no object of the edited one's name, any of its kind may be the counterpart.
func (e Edit) Touches(step *Step) bool {
	sameName := func(f Footprint) bool { return f.Kind == e.Kind && f.Name == e.Name }
	hasNamesake := slices.ContainsFunc(step.Footprint, sameName)
	return slices.ContainsFunc(step.Footprint, func(f Footprint) bool {
		switch {
		case f.Kind != e.Kind || hasNamesake && !sameName(f):
			return false
		case f.Created:
			return !e.Added
		default:
			return slices.ContainsFunc(f.Paths, e.Path.Overlaps)
		}
	})
}

// Spreads reports whether the step brings a change to a release that an earlier cluster has too.
func (s *Step) Spreads(earlier *Step) bool {
	return s.Writes() && !s.Back && earlier.Target.ID.Name == s.Target.ID.Name
}

// SoakLeft returns how much longer the target must stay healthy. After a soak that failed, the whole of it is left.
func (s *Step) SoakLeft(now time.Time) time.Duration {
	switch {
	case s.Rollout == nil || s.Since.IsZero():
		return 0
	case s.SoakFailed:
		return s.Rollout.Soak
	default:
		return max(0, s.Rollout.Soak-max(0, now.Sub(s.Since)))
	}
}

// AsWitness turns the plan of a target that the run only reads into a step that writes nothing.
func AsWitness(planned *Step) *Step {
	witness := &Step{
		Target:         planned.Target,
		Action:         None,
		Error:          planned.Error,
		Overridden:     planned.Overridden,
		Reason:         planned.Reason,
		Revision:       planned.Revision,
		RevisionStatus: planned.RevisionStatus,
		Dependencies:   Dependencies{Witness: true, Removal: planned.Removal},
		Holding:        Holding{Hold: planned.Hold},
		Evidence:       planned.Evidence,
	}
	switch {
	case planned.Writes():
		witness.Doubt = "it does not run this change yet"
	case len(planned.Refusals) > 0 && witness.Error == "":
		witness.Error = planned.Refusals[0].Reason
	}
	return witness
}

// FailedWitness returns the outcome of a witness whose last try has failed, which counts against maxFailures.
func FailedWitness(witness *Step) *Outcome {
	outcome := &Outcome{Step: *witness, Result: Failed, UnhealthyBeforeRun: true}
	outcome.Error = fmt.Sprintf("revision %d is %s", witness.Revision, witness.RevisionStatus)
	return outcome
}
