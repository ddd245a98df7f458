package plan

import (
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Action is what a run does to a target.
type Action string

// The actions.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Uninstall Action = "uninstall"
	None      Action = "none"
)

// Step is the plan for one target.
type Step struct {
	Target *model.Target
	Action Action
	Reason string
	// Error says why the target could not be planned.
	Error string

	// Provisional is set when the run changes something that this step depends on.
	Provisional bool
	// PostRendered is set when a program of the user's changes the manifest.
	PostRendered bool
	// Adopt is set when the release's record is to be labelled, with no new revision.
	Adopt bool
	// Regate is set when the last revision is fully written and only failed its gate, so that it
	// is gated again with no new revision.
	Regate bool
	// Overridden is set when someone else's revision lies on top of ours and is left there.
	Overridden bool
	// FirstInstall is set while no revision has ever been deployed.
	FirstInstall    bool
	CreateNamespace bool

	Chart string
	// From and To are the chart's installed and declared versions.
	From, To string
	// Revision is the release's newest, or 0, and RevisionStatus is Helm's word for it.
	Revision       int
	RevisionStatus string

	Objects  []Object
	Refusals []Refusal
	Notes    []string
	Warnings []string

	Dependencies
	Claiming
	Fingerprint StepFingerprint
}

// Dependencies are what decides a step's place in the order.
type Dependencies struct {
	// Removal is set when the release is not to exist, whether or not it does now.
	Removal bool
	// Needs are the targets of this run that the state says it needs.
	Needs []model.ID
	// Providers are the targets of this run that bring a CRD or namespace that it uses.
	Providers []model.ID
	// ReadsCluster is set when its chart calls lookup.
	ReadsCluster bool
}

// Claiming is what branches and their claims mean for a step.
type Claiming struct {
	// Claim is a branch's hold on the target.
	Claim *model.Claim
	// SkippedForClaim is set when the run leaves the target to the branch that holds it.
	SkippedForClaim bool
	// WritesClaim is set when the step takes, renews or releases a claim.
	WritesClaim bool
	// StealsClaim is set when only --steal-claims lets the step override Claim.
	StealsClaim bool
	// PromotionBlock refuses this step when its turn comes. Other steps on its cluster go on.
	PromotionBlock *Refusal
}

// SkipForClaim returns a step that does nothing, because a branch holds its target.
func SkipForClaim(target *model.Target, claim *model.Claim, why string) *Step {
	return &Step{Target: target, Action: None, Reason: why, Claiming: Claiming{Claim: claim, SkippedForClaim: true}}
}

// Writes reports whether the step changes the release.
func (s *Step) Writes() bool { return s.Action != None }

// NeedsLease reports whether the step writes anything: the release, its labels or its claim.
func (s *Step) NeedsLease() bool { return s.Writes() || s.Adopt || s.WritesClaim }

// Blocked reports whether the step is refused or could not be planned.
func (s *Step) Blocked() bool { return s.Error != "" || len(s.Refusals) > 0 }

// Differs reports whether the target changes, has drifted or is refused.
func (s *Step) Differs() bool { return s.Writes() || s.Drifted() || len(s.Refusals) > 0 }

// Drifted reports whether someone else changed the release or one of its objects.
func (s *Step) Drifted() bool {
	return s.Overridden || slices.ContainsFunc(s.Objects, func(o Object) bool { return len(o.Drift) > 0 })
}

// Unsettled reports whether the newest revision failed, or is unfinished.
func (s *Step) Unsettled() bool {
	return !slices.Contains([]string{"", "deployed", "uninstalled"}, s.RevisionStatus)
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
