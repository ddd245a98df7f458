package branch

import (
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Annotate adds to a step its target's claim, and what the run does about that. The check is nil
// outside shared environments. Annotate returns the check that the rollout must repeat, if any.
func (s *Share) Annotate(step *plan.Step, check *ClaimCheck) *ClaimCheck {
	if claim := s.claimOn(step.Target.ID); claim.Live(time.Now()) {
		step.Claim = claim
	}
	switch {
	case check == nil:
		return nil
	case check.Shown.Refusal != nil:
		step.Refusals = slices.Insert(step.Refusals, 0, *check.Shown.Refusal)
	case !step.Writes() && step.Revision == 0 && check.Claim == nil:
		return nil // there is nothing to claim, and perhaps no namespace to store a claim in
	case check.Shown.Note != "":
		step.Notes = append(step.Notes, check.Shown.Note)
	}
	step.WritesClaim = check.Shown.WritesClaim()
	step.StealsClaim = check.Shown.Steals && step.Claim != nil
	return check
}

// BlockPromotions keeps a claim from opening the way to later environments or waves. Suppose that a change to
// Loki failed in test, and a branch then claimed Loki there in order to fix it. The default branch
// skips Loki in test, so it sees no failure, and yet the change must not go on to production.
func (s *Share) BlockPromotions(steps []*plan.Step, hasPassed func(*model.Target) bool) {
	for _, skipped := range s.Skipped {
		claimed := skipped.Target
		later := slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool {
			follows := s.run.State.Pipeline.Precedes(claimed, step.Target)
			return !follows || !step.Spreads(skipped) || step.Removal || step.PromotionBlock != nil
		})
		if !claimed.Installed || len(later) == 0 || hasPassed(claimed) {
			continue
		}
		for _, step := range later {
			step.Block(guard.PromotionBlock(skipped.Claim, step.Target))
		}
	}
}

// LiveClaims returns the claims that have not expired, and that concern this state or its targets.
func (s *Share) LiveClaims() (claims []*model.Claim) {
	for _, stored := range s.run.Claims {
		claim := stored.Claim
		if claim.Live(time.Now()) && (s.declares(claim.Target) || claim.State == s.run.History.StateIdentity()) {
			claims = append(claims, claim)
		}
	}
	return claims
}
