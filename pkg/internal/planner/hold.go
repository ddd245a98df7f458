package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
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
	checkout := c.checkout()
	switch {
	case hold.Unreadable || c.findings.failed():
	case !agrees && !hold.Diverged && checkout.Leads:
		c.facts.HoldChange = plan.HoldDiverges
	case !agrees || !hold.Diverged && !tookOver:
	// Otherwise an old pipeline that is run again would end the hold, and the next commit would bring the fault back.
	case !checkout.Leads || c.uncommitted():
		c.findings.note("the state describes what is running, but only the newest commit of the default branch ends a hold")
	default:
		c.facts.Held = false
		c.facts.HoldChange = plan.HoldEnds
		c.standing = nil
		c.findings.note("the state describes what is running again, so this ends the hold %s", hold)
	}
}

// describesRunning reports whether applying the state would leave every object as it is, CRDs apart. TookOver is
// set if that is so because the state has taken over a hand edit.
func (c *compared) describesRunning(ctx context.Context) (agrees, tookOver bool) {
	if c.render == nil || c.history.Last().Status != helm.Deployed {
		return c.Removes() && !c.history.Exists(), false
	}
	if c.facts.SameAsLast || c.isWhatRollbackRestored(ctx) {
		return !slices.ContainsFunc(c.standing, (*Object).Drifted), false
	}
	free := *c
	free.facts.Held = false
	free.facts.MarksDiffer = false
	forecast := upgrade("")
	if !free.mayChangeNothing(forecast) {
		return false, false
	}
	tried := newWritePlanner(free, forecast).planManifest(ctx)
	differs := func(o *Object) bool { return o.changes() || o.Drifted() }
	return !slices.ContainsFunc(tried, differs), slices.ContainsFunc(tried, func(o *Object) bool { return len(o.adopted) > 0 })
}

// isWhatRollbackRestored is for a rollback whose record has newer CRDs than the revision that it went back to.
func (c *compared) isWhatRollbackRestored(ctx context.Context) bool {
	i := slices.IndexFunc(c.history, func(r helm.Revision) bool { return c.history.Last().RollsBackTo(r.Number) })
	if i < 0 || !slices.ContainsFunc(c.previous.Objects, func(o helm.Object) bool { return o.Ref.IsCRD() }) {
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
	case isRollback && p.noWayBack == "" && !source.Resumes:
		holding.Hold = source.Hold
		holding.HoldChange = plan.HoldBegins
	}
	return holding
}
