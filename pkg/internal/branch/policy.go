package branch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Writer is the branch that a run is for.
type Writer struct {
	// State tells this state's claims from those of another that shares a cluster.
	State                  string
	Branch, Commit, Author string
	DefaultBranch          string
	// BaseCommit is the merge base with the default branch. The default branch has none.
	BaseCommit string
}

// IsDefault reports whether the run is for the default branch.
func (w Writer) IsDefault() bool { return w.Branch == w.DefaultBranch }

// Holds reports whether a claim is the writer's own.
func (w Writer) Holds(claim *model.Claim) bool {
	return claim != nil && claim.Branch == w.Branch && claim.State == w.State
}

// ClaimInputs are all that decides what a branch does to one target of a shared environment.
type ClaimInputs struct {
	Writer
	Target      model.ID
	Environment model.Environment
	// Own, Base and Tip are the digests of the target's inputs in the work tree, at the merge
	// base and on the default branch; each is empty where the target is not declared.
	Own, Base, Tip string
	// Unmoved reports, for the default branch, whether its inputs are still the claim's base.
	Unmoved func(*model.Claim) bool
	Steal   bool
	// Destroy is set when the target is to be uninstalled whatever its inputs are, and RollBack when it is to be rolled back.
	Destroy, RollBack bool
}

// Decision is what happens to a target and its claim.
type Decision struct {
	// Apply is set when the target is planned. Refusal then says why it may not be written.
	Apply   bool
	Refusal *plan.Refusal
	// Take is the claim to store before the first write. DropBefore and DropAfter say when the
	// one that is there is removed: a claim that guards a restore stays until that has worked.
	Take                  *model.Claim
	DropBefore, DropAfter bool
	// Steals is set when only --steal-claims lets the run override the claim that is there.
	Steals bool
	Note   string
}

// WritesClaim reports whether the decision changes the claim.
func (d Decision) WritesClaim() bool { return d.Take != nil || d.DropBefore || d.DropAfter }

// Decide applies the rules of shared environments to the claim that is there, if any.
func (c ClaimInputs) Decide(claim *model.Claim, now time.Time) Decision {
	var others *model.Claim
	if claim.Live(now) && !c.Holds(claim) {
		others = claim
	}
	claimed := guard.Claimed(c.Target, others, c.Steal)
	// With the same inputs on the default branch, the change has been merged or squashed.
	changed := c.Own != c.Base && c.Own != c.Tip
	switch {
	case (c.Destroy || c.RollBack) && claimed != nil:
		return Decision{Apply: true, Refusal: claimed}
	case c.RollBack:
		return Decision{Apply: true, DropAfter: others != nil, Steals: others != nil}
	case c.Destroy:
		return Decision{Apply: true, DropAfter: claim != nil, Steals: others != nil}
	case c.IsDefault():
		return c.decideDefault(claim, now)
	case !changed && c.Holds(claim):
		note := fmt.Sprintf("branch %s no longer changes it, so it is put back and its claim is released", c.Branch)
		return Decision{Apply: true, DropAfter: true, Note: note}
	case !changed:
		return Decision{}
	}
	if refusal := cmp.Or(guard.StaleBranch(c.Branch, c.DefaultBranch, c.Base, c.Tip), claimed); refusal != nil {
		return Decision{Apply: true, Refusal: refusal}
	}
	return Decision{Apply: true, Take: c.newClaim(now), Steals: others != nil, Note: c.describeTaking(claim, now)}
}

func (c ClaimInputs) newClaim(now time.Time) *model.Claim {
	return &model.Claim{
		Target:      c.Target,
		State:       c.State,
		Environment: c.Environment.Name,
		Branch:      c.Branch,
		Commit:      c.Commit,
		Author:      c.Author,
		Base:        c.Base,
		BaseCommit:  c.BaseCommit,
		Expires:     now.Add(c.Environment.ClaimExpiry),
	}
}

func (c ClaimInputs) describeTaking(claim *model.Claim, now time.Time) string {
	switch {
	case claim == nil:
		return "claims it for branch " + c.Branch
	case c.Holds(claim):
		return "renews the claim of branch " + c.Branch
	case claim.Live(now):
		return fmt.Sprintf("claims it for branch %s, displacing %s", c.Branch, claim.Holder())
	default:
		return fmt.Sprintf("claims it for branch %s; the claim of %s has expired", c.Branch, claim.Holder())
	}
}

func (c ClaimInputs) decideDefault(claim *model.Claim, now time.Time) Decision {
	takeBack := func(why string) Decision {
		return Decision{Apply: true, DropBefore: true, Note: fmt.Sprintf("takes it back from %s, because %s", claim.Holder(), why)}
	}
	switch {
	case claim == nil:
		return Decision{Apply: true}
	case !claim.Live(now):
		return takeBack("its claim expired at " + claim.Until())
	case c.Steal:
		decision := takeBack("of " + model.StealClaimsFlag)
		decision.Steals = true
		return decision
	case c.Unmoved(claim):
		return Decision{Note: fmt.Sprintf("left to %s, which has claimed it until %s", claim.Holder(), claim.Until())}
	default:
		return takeBack(c.DefaultBranch + " has changed it, by a merge or by another commit")
	}
}
