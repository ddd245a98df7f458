package model

import (
	"slices"
	"time"
)

// Action is what a run does to a target.
type Action string

// The actions.
const (
	ActionInstall   Action = "install"
	ActionUpgrade   Action = "upgrade"
	ActionUninstall Action = "uninstall"
	ActionNone      Action = "none"
)

// Change is what happens, or has happened, to an object.
type Change string

// The changes. ChangeDrift is an edit by someone else to an object that the run leaves alone.
const (
	ChangeCreate  Change = "create"
	ChangeUpdate  Change = "update"
	ChangeReplace Change = "replace"
	ChangeDelete  Change = "delete"
	ChangeDrift   Change = "drift"
)

// Result is how far a target got.
type Result string

// The results.
const (
	ResultPlanned Result = "planned"
	ResultDone    Result = "done"
	ResultFailed  Result = "failed"
	ResultSkipped Result = "skipped"
	ResultRefused Result = "refused"
)

// Plan is everything that a run would do, ready to be shown: its text is already masked.
type Plan struct {
	Steps []*Step
	// Orphans carry the state's name but are no longer declared. Those that the run
	// prunes are steps instead.
	Orphans []ID
	// Claims are the live ones on the run's clusters.
	Claims   []*Claim
	Notes    []string
	Warnings []string
}

// Differs reports whether anything changes, has drifted or is refused.
func (p *Plan) Differs() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action != ActionNone || s.Drifted() || len(s.Refusals) > 0 })
}

// Step is the plan for one target and, after a rollout, its outcome.
type Step struct {
	Target *Target
	Action Action
	Reason string
	// Provisional is set when the run changes something that this step rests on.
	Provisional bool
	// Adopt is set when the release's record is to be labelled, with no new revision.
	Adopt bool
	// Regate is set when the last revision is fully written and only failed its gate, so that
	// it is gated again with no new revision.
	Regate bool
	// Overridden is set when someone else's revision lies on top of ours and is left there.
	Overridden bool
	// Claim is a branch's hold on the target, and Left is set when the run leaves it to that branch.
	Claim *Claim
	Left  bool

	Chart string
	// From and To are the chart's installed and declared versions.
	From, To string
	Objects  []ObjectChange
	Refusals []Refusal
	Notes    []string
	Warnings []string

	Result Result
	// Error says why the step failed or was skipped.
	Error    string
	Health   Health
	Revision int
	// RevisionStatus is Helm's word for the newest revision, as the plan found it.
	RevisionStatus string
	Duration       time.Duration
}

// Leave makes the step one that does nothing, because a branch holds its target.
func (s *Step) Leave(claim *Claim, why string) {
	*s = Step{Target: s.Target, Action: ActionNone, Reason: why, Claim: claim, Left: true, Result: ResultSkipped, Error: why}
}

// Count returns the number of objects with the given change. Hooks are not counted.
func (s *Step) Count(change Change) int {
	n := 0
	for _, o := range s.Objects {
		if o.Change == change && o.Hook == "" {
			n++
		}
	}
	return n
}

// Drifted reports whether someone else changed the release or one of its objects.
func (s *Step) Drifted() bool {
	return s.Overridden || slices.ContainsFunc(s.Objects, func(o ObjectChange) bool { return len(o.Drift) > 0 })
}

// Unsettled reports whether the newest revision failed, or is unfinished.
func (s *Step) Unsettled() bool {
	return !slices.Contains([]string{"", "deployed", "uninstalled"}, s.RevisionStatus)
}

// Broken reports whether a judged release is unhealthy or unsettled, or could not be looked at.
func (s *Step) Broken() bool {
	unseen := s.Result == ResultFailed || s.Action == ActionNone && s.Revision == 0 && len(s.Refusals) > 0
	return unseen || s.Unsettled() || s.Health.Status != "" && !s.Health.Passes
}

// ObjectChange is one object's part of a step.
type ObjectChange struct {
	Ref    Ref
	Change Change
	// Hook lists the events of a Helm hook; it is empty for other objects.
	Hook string
	// Note qualifies the change, such as the immutable field that forces a replace.
	Note  string
	Hunks []Hunk
	// LabelsOnly is set when nothing but chart and version labels change, and Restarts
	// when some of those are in a pod template.
	LabelsOnly bool
	Restarts   bool
	Drift      []Drift
	// IgnoreRule is the ignoreDifferences entry that would hide Drift.
	IgnoreRule string
}

// Hunk is a run of changed lines with its context. Path is where the first change lies.
type Hunk struct {
	Path  string
	Lines []Line
}

// Line is one line of a diff. Op is '+', '-' or ' '.
type Line struct {
	Op   byte
	Text string
}

// Drift is a field that someone else changed or removed. An empty Path is the whole object.
type Drift struct {
	Path string
	// Lines go from the applied value to the live one.
	Lines   []Line
	Removed bool
	// Manager is the field manager that made the edit, where the server recorded it.
	Manager string
	// Overwritten is set when the run puts the field back.
	Overwritten bool
}

// Refusal is a guard's objection. Flag is the consent that lifts it, or empty when none does.
type Refusal struct {
	// Object is empty when the refusal is about the whole target.
	Object string
	Reason string
	Remedy string
	Flag   string
}

func (r Refusal) String() string {
	text := r.Reason + "; " + r.Remedy
	if r.Object != "" {
		return r.Object + ": " + text
	}
	return text
}

// Health is a target's verdict. Status is empty when it was not judged, or has no gated object.
type Health struct {
	Status  string
	Message string
	Passes  bool
	// NotGated are the custom resources that have no check, and the objects that the state exempts.
	NotGated []string
}
