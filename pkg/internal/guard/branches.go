package guard

import (
	"fmt"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// ClosedEnvironment refuses a branch that an environment does not admit.
func ClosedEnvironment(pipeline model.Pipeline, environment, branch string) *plan.Refusal {
	if pipeline.Admits(environment, branch) {
		return nil
	}
	return &plan.Refusal{
		Reason: fmt.Sprintf("branch %s may not write to environment %s, which admits %s",
			branch, environment, strings.Join(pipeline.Writers(environment), ", ")),
		Remedy: "merge the change, and apply from there; no flag lifts this",
	}
}

// StaleBranch refuses a branch whose copy of a release is older than the default branch's. Base and
// tip are the digests of the release's inputs at the merge base and on the default branch.
func StaleBranch(branch, defaultBranch, base, tip string) *plan.Refusal {
	if base == tip {
		return nil
	}
	return &plan.Refusal{
		Reason: fmt.Sprintf("%s has changed it since branch %s left it, and applying would undo that", defaultBranch, branch),
		Remedy: fmt.Sprintf("rebase the branch on %s, or merge %[1]s into it", defaultBranch),
	}
}

// Claimed refuses to write over the live claim of another branch, if there is one.
func Claimed(id model.ID, others *model.Claim, steal bool) *plan.Refusal {
	if others == nil || steal {
		return nil
	}
	return &plan.Refusal{
		Reason: fmt.Sprintf("%s has claimed it until %s", others.Holder(), others.Until()),
		Remedy: fmt.Sprintf("wait for that branch to be merged, ask for `keelson claims release --branch %s`, or pass %s",
			model.ShellWord(others.Branch), FlagFor(model.StealClaimsFlag, id)),
		Flag: model.StealClaimsFlag,
	}
}

// PromotionBlock refuses a later target a change that a claim has kept from an earlier one.
func PromotionBlock(claim *model.Claim, later *model.Target) plan.Refusal {
	return plan.Refusal{
		Reason: fmt.Sprintf("this change has not passed in %s, where %s holds the release", claim.Environment, claim.Holder()),
		Remedy: fmt.Sprintf("wait for that branch to be merged, pass %s to try it there, or bypass the order with %s",
			FlagFor(model.StealClaimsFlag, claim.Target), Bypass(claim.Environment, later)),
		Flag: model.StealClaimsFlag,
	}
}
