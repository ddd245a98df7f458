package planner

import (
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Checkout is the commit that a run is for, as it stands to those that have written one release.
type Checkout struct {
	// Stamp is for the revisions that the run makes.
	Stamp model.Stamp
	// Later is the stamp of a commit that wrote the release, and that this one does not follow.
	Later *model.Stamp
	// OfOtherBranch reports whether a stamp is that of another branch's experiment.
	OfOtherBranch func(*model.Stamp) bool
	// Leads is set when the commit is the newest word on the release.
	Leads bool
}

func (o observed) checkout() Checkout {
	return o.planner.options.Checkout(o.history.Stamps(o.planner.options.State))
}

func (o observed) uncommitted() bool { return o.planner.options.Uncommitted(o.id) }

// isCommitted reports whether the commit has all of the release's inputs.
func (o observed) isCommitted() bool { return !o.planner.options.FromFlags && !o.uncommitted() }

// laterCommit returns the stamp of a later commit whose work the plan would undo, or nil.
func (p planned) laterCommit() (later *model.Stamp, own string) {
	repeats := p.facts.SameAsLast && !p.facts.CRDsDiffer
	if p.decision.Action == plan.None || !p.yieldsToHold() || repeats || len(p.history) == 0 {
		return nil, ""
	}
	checkout := p.checkout()
	return checkout.Later, checkout.Stamp.Commit
}

// newStamp returns that of the revision that the plan writes. Only a run that writes needs one.
func (p planned) newStamp() *model.Stamp {
	d := p.decision
	if !p.planner.options.NeedsWriteAccess || d.Action == plan.None || d.Regate {
		return nil
	}
	stamp := p.checkout().Stamp
	stamp.Plan = p.planner.options.Keys.PlanID
	if source, rollsBack := p.Source.(Revision); rollsBack {
		restored := model.Stamp{}
		if p.stored.Stamp != nil {
			restored = *p.stored.Stamp
		}
		restored.By = stamp.By
		restored.Run = stamp.Run
		restored.Plan = stamp.Plan
		restored.RollbackTo = source.Number
		restored.Reason = "atomic"
		if source.Hold != nil {
			restored.By = source.Hold.By
			restored.Reason = source.Hold.Reason
		}
		return &restored
	}
	stamp.FromFlags = p.planner.options.FromFlags
	stamp.Uncommitted = p.yieldsToHold() && p.uncommitted()
	if stamp.Uncommitted {
		p.findings.warn("its inputs have uncommitted edits, so the next apply of a commit undoes this change; commit and push them")
	}
	return &stamp
}

// takesOverBranch reports whether another branch made the revision that the commit describes, as after a squash merge.
func (p planned) takesOverBranch() bool {
	last := p.history.Last()
	isUnchanged := p.decision.Action == plan.None && p.facts.SameAsLast && !p.facts.Held && last.Status == helm.Deployed
	if !p.yieldsToHold() || !isUnchanged || last.Confirmed != nil {
		return false
	}
	return p.planner.options.Checkout(nil).OfOtherBranch(last.Stamp) && p.isCommitted()
}

// confirmation returns the stamp for a revision that the run adopts or takes over from a branch, or whose hold it ends.
func (p planned) confirmation() *model.Stamp {
	if !p.planner.options.NeedsWriteAccess || p.planner.options.FromFlags || len(p.history) == 0 {
		return nil
	}
	if !p.decision.Adopt && p.facts.HoldChange != plan.HoldEnds && !p.takesOverBranch() {
		return nil
	}
	checkout := p.checkout()
	if !checkout.Leads || checkout.Stamp.Commit == "" {
		return nil
	}
	checkout.Stamp.Plan = p.planner.options.Keys.PlanID
	return &checkout.Stamp
}
