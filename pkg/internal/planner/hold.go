package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// yieldsToHold reports whether the request comes from the state, so that a hold keeps it from the release.
func (r Request) yieldsToHold() bool {
	nothing, removes := r.Source.(Nothing)
	_, fromChart := r.Chart()
	return fromChart || removes && !nothing.Destroy && r.Undoes == nil
}

// reviewHold compares the state with what a held release is running, and ends the hold if they agree again.
func (c *compared) reviewHold(ctx context.Context) {
	hold := c.history.Hold()
	if c.stored != nil {
		c.standing = c.findDrift(ctx, c.forecast())
	}
	agrees, tookOver := c.describesRunning(ctx)
	c.facts.Withheld = !agrees
	switch {
	case hold.Unreadable || c.findings.failed():
	case !agrees && !hold.Diverged && c.leads(hold) && c.isCommitted():
		c.facts.HoldChange = plan.HoldDiverges
	case !agrees || !hold.Diverged && !tookOver:
	// Otherwise an old pipeline that is run again would end the hold, and the next commit would bring the fault back.
	case !c.leads(hold):
		c.findings.note("the state describes what is running, but only the newest commit of the default branch ends a hold")
	case c.planner.options.FromFlags:
		c.findings.note("values from the command line never end a hold; put them into the state, or run %s", guard.Unhold(c.id))
	case c.uncommitted():
		c.findings.note("the state describes what is running, but its edits must be committed to end the hold")
	default:
		c.facts.Held = false
		c.facts.HoldChange = plan.HoldEnds
		c.standing = nil
		c.findings.note("the state describes what is running again, so applying it ends the hold %s", hold)
	}
}

// leads reports whether the run's commit is the newest that the release and its hold know of.
func (o observed) leads(hold *model.Hold) bool {
	return o.checkout().Leads && o.planner.options.Checkout([]*model.Stamp{&hold.Seen}).Later == nil
}

// describesRunning reports whether applying the state would leave every object as it is, apart from what a rollback has left. TookOver
// is set if that is so because the state has taken over a hand edit.
func (c *compared) describesRunning(ctx context.Context) (agrees, tookOver bool) {
	if c.render == nil || c.history.Last().Status != helm.Deployed {
		return c.Removes() && !c.history.Exists(), false
	}
	if c.facts.SameAsLast || c.isWhatRollbackRestored(ctx) {
		return !c.consent.OverwriteDrift || !slices.ContainsFunc(c.standing, (*Object).Drifted), false
	}
	// What is wrong with a change that is held back is no error of this run, so the trial has findings of its own.
	trial := *c
	trial.site = new(*c.site)
	trial.scope = new(*c.scope)
	trial.findings = &findings{}
	trial.facts.MarksDiffer = false
	forecast := decision{Action: plan.Upgrade}
	if !trial.mayChangeNothing(forecast) {
		return false, false
	}
	tried := newWritePlanner(trial, forecast).planManifest(ctx)
	agrees = !trial.findings.failed() && !slices.ContainsFunc(tried, (*Object).changes)
	return agrees, slices.ContainsFunc(tried, func(o *Object) bool { return len(o.adopted) > 0 })
}

// isWhatRollbackRestored is for a rollback whose record has newer CRDs or claims than the revision that it went back to.
func (c *compared) isWhatRollbackRestored(ctx context.Context) bool {
	i := slices.IndexFunc(c.history, func(r helm.Revision) bool { return c.history.Last().RollsBackTo(r.Number) })
	if i < 0 || !slices.ContainsFunc(c.previous.Objects, neverGoesBack) {
		return false
	}
	restored, err := c.readRecord(ctx, c.history[i], c.history)
	if err != nil {
		c.findings.fail(err)
		return false
	}
	same, _ := c.sameAs(ctx, restored)
	return same
}

// holding says what the plan does about a hold.
func (p planned) holding() plan.Holding {
	holding := plan.Holding{Hold: p.history.Hold(), Held: p.facts.Held, Withheld: p.facts.Withheld, HoldChange: p.facts.HoldChange}
	switch source, isRollback := p.rollback(); {
	case holding.HoldChange == plan.HoldEnds:
		holding.Hold = nil
	case holding.HoldChange == plan.HoldDiverges:
		holding.Hold = new(*holding.Hold)
		holding.Hold.Diverged = true
		holding.Hold.SeenAt(p.checkout().Stamp)
	case isRollback && p.noWayBack == "" && !source.Resumes:
		holding.Hold = source.Hold
		holding.HoldChange = plan.HoldBegins
	}
	return holding
}
