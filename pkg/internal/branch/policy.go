package branch

import (
	"fmt"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

const stealFlag = "--steal-claims"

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

// Case is all that decides what a branch does to one target of a shared environment.
type Case struct {
	Writer
	Target      model.ID
	Environment model.Environment
	// Own, Base and Tip are the digests of the target's inputs in the work tree, at the merge
	// base and on the default branch; each is empty where the target is not declared.
	Own, Base, Tip string
	// Unmoved reports, for the default branch, whether its inputs are still the claim's base.
	Unmoved func(*model.Claim) bool
	Steal   bool
	// Destroy is set when the target is to be uninstalled whatever its inputs are.
	Destroy bool
}

// Decision is what happens to a target and its claim.
type Decision struct {
	// Apply is set when the target is planned. Refusal then says why it may not be written.
	Apply   bool
	Refusal *model.Refusal
	// Take is the claim to store before the first write. DropBefore and DropAfter say when the
	// one that is there is removed: a claim that guards a restore stays until that has worked.
	Take                  *model.Claim
	DropBefore, DropAfter bool
	Note                  string
}

// WritesClaim reports whether the decision changes the claim.
func (d Decision) WritesClaim() bool { return d.Take != nil || d.DropBefore || d.DropAfter }

// Decide applies the rules of shared environments to the claim that is there, if any.
func (c Case) Decide(claim *model.Claim, now time.Time) Decision {
	switch {
	case c.Destroy && claim.Live(now) && !c.Holds(claim) && !c.Steal:
		return c.refuseClaimed(claim)
	case c.Destroy:
		return Decision{Apply: true, DropAfter: claim != nil}
	case c.IsDefault():
		return c.decideDefault(claim, now)
	}
	// With the same inputs on the default branch, the change has been merged or squashed.
	switch changed := c.Own != c.Base && c.Own != c.Tip; {
	case !changed && c.Holds(claim):
		return Decision{Apply: true, DropAfter: true, Note: fmt.Sprintf("branch %s no longer changes it, so it is put back and its claim is released", c.Branch)}
	case !changed:
		return Decision{}
	case c.Tip != c.Base:
		return Decision{Apply: true, Refusal: &model.Refusal{
			Reason: fmt.Sprintf("%s has changed it since branch %s left it, and applying would undo that", c.DefaultBranch, c.Branch),
			Remedy: fmt.Sprintf("rebase the branch on %s, or merge %[1]s into it", c.DefaultBranch),
		}}
	case claim.Live(now) && !c.Holds(claim) && !c.Steal:
		return c.refuseClaimed(claim)
	}
	decision := Decision{Apply: true, Note: "claims it for branch " + c.Branch, Take: &model.Claim{
		Target: c.Target, State: c.State, Environment: c.Environment.Name, Branch: c.Branch, Commit: c.Commit, Author: c.Author,
		Base: c.Base, BaseCommit: c.BaseCommit, Expires: now.Add(c.Environment.ClaimExpiry),
	}}
	switch {
	case c.Holds(claim):
		decision.Note = "renews the claim of branch " + c.Branch
	case claim.Live(now):
		decision.Note += ", displacing " + claim.Holder()
	case claim != nil:
		decision.Note += fmt.Sprintf("; the claim of %s has expired", claim.Holder())
	}
	return decision
}

func (c Case) decideDefault(claim *model.Claim, now time.Time) Decision {
	why := ""
	switch {
	case claim == nil:
		return Decision{Apply: true}
	case !claim.Live(now):
		why = "its claim expired at " + claim.Until()
	case c.Steal:
		why = "of " + stealFlag
	case c.Unmoved(claim):
		return Decision{Note: fmt.Sprintf("left to %s, which has claimed it until %s", claim.Holder(), claim.Until())}
	default:
		why = c.DefaultBranch + " has changed it"
	}
	return Decision{Apply: true, DropBefore: true, Note: fmt.Sprintf("takes it back from %s, because %s", claim.Holder(), why)}
}

func (c Case) refuseClaimed(claim *model.Claim) Decision {
	return Decision{Apply: true, Refusal: &model.Refusal{
		Reason: fmt.Sprintf("%s has claimed it until %s", claim.Holder(), claim.Until()),
		Remedy: fmt.Sprintf("wait for that branch to be merged, ask for `keelson claims release --branch %s`, or pass %s='%s'", model.ShellWord(claim.Branch), stealFlag, c.Target),
		Flag:   stealFlag,
	}}
}

// Untried refuses a later environment a change that a claim has kept out of an earlier one.
func Untried(claim *model.Claim, later string) *model.Refusal {
	return &model.Refusal{
		Reason: fmt.Sprintf("this change has not passed in %s, where %s holds the release", claim.Environment, claim.Holder()),
		Remedy: fmt.Sprintf("wait for that branch to be merged, pass %s='%s' to try it there, or bypass the order with --env %s", stealFlag, claim.Target, later),
		Flag:   stealFlag,
	}
}

// Stake is a target's case, with the claim that the plan found and what it showed.
type Stake struct {
	Case
	Claim *model.Claim
	Shown Decision
}
