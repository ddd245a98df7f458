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
	// Deployed is the revision that was last deployed before the step, or 0.
	Deployed int
	// RollbackTo is the stored revision that an upgrade goes back to, or 0.
	RollbackTo int

	Objects  []Object
	Refusals []Refusal
	Notes    []string
	Warnings []string

	Dependencies
	Claiming
	Holding
	Evidence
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
	// Back is set when the step takes a change back. Such steps go in reverse, and wait for no promotion.
	Back bool
	// Successor is the release that takes this one's place, if it has been renamed.
	Successor model.ID
	// Witness is set for a target that the run only reads, so that it can vouch for later ones.
	Witness bool
	// Rollout is that of the step's environment, if it has one, and Wave counts from 1 there.
	Rollout *model.Rollout
	Wave    int
}

// Holding is what a hold means for a step.
type Holding struct {
	// Hold is in force once the step is done.
	Hold *model.Hold
	// Held is set when the step leaves the release alone because of it, and Withheld when the state asks for something else.
	Held, Withheld bool
	HoldChange     HoldChange
}

// HoldChange is what a step does to a hold.
type HoldChange string

// The changes to a hold. HoldDiverges sets its Diverged.
const (
	HoldBegins   HoldChange = "begins"
	HoldDiverges HoldChange = "diverges"
	HoldEnds     HoldChange = "ends"
)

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

// NeedsLease reports whether the step writes anything: the release, its labels, its claim or its hold.
func (s *Step) NeedsLease() bool { return s.Writes() || s.Adopt || s.WritesClaim || s.HoldChange != "" }

// RefuseAlone makes the step's refusals stop only itself, and not its whole cluster.
func (s *Step) RefuseAlone() {
	if len(s.Refusals) > 0 {
		s.Block(s.Refusals[0])
		s.Refusals = nil
	}
}

// Block refuses the step when its turn comes, and warns of that.
func (s *Step) Block(refusal Refusal) {
	s.PromotionBlock = &refusal
	s.Warnings = append(slices.Clip(s.Warnings), "apply holds it back: "+refusal.String())
}

// Blocked reports whether the step is refused or could not be planned.
func (s *Step) Blocked() bool { return s.Error != "" || len(s.Refusals) > 0 }

// Differs reports whether the target changes, has drifted, or is refused or held back.
func (s *Step) Differs() bool { return s.Writes() || s.Drifted() || s.Withheld || len(s.Refusals) > 0 }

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
