package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Unvouched refuses a step whose change an earlier target is not running. Whether that target has failed or is
// unhealthy is for plan.Obstacle, since maxFailures may allow it.
func Unvouched(step *plan.Step, earlier *plan.Outcome) *plan.Refusal {
	id := earlier.Target.ID
	refuse := func(why, remedy string) *plan.Refusal {
		bypass := Bypass(earlier.Target.Environment, step.Target)
		if earlier.Witness {
			bypass += ", without --require-promotion"
		}
		return &plan.Refusal{
			Reason: fmt.Sprintf("%s comes first, and does not vouch for this change: %s", id, why),
			Remedy: fmt.Sprintf("%s, or bypass the order with %s", remedy, bypass),
		}
	}
	overwrite := "fix or revert the change, try it there again with " + FlagFor(model.OverwriteDriftFlag, id)
	edit := slices.IndexFunc(earlier.Edits, func(edit plan.Edit) bool { return edit.Touches(step) })
	switch {
	case earlier.ClaimedMeanwhile && earlier.Claim != nil:
		return new(PromotionBlock(earlier.Claim, step.Target))
	case earlier.Hold != nil:
		return refuse("it is held "+earlier.Hold.String(), "revert the change, lift that hold with "+Unhold(id))
	case earlier.Overridden:
		return refuse("it was "+earlier.Reason, overwrite)
	case !earlier.Passed():
		return nil
	case earlier.Doubt != "":
		return refuse(earlier.Doubt, "apply this change there first")
	case edit >= 0:
		return refuse(earlier.Edits[edit].Text, cmp.Or(earlier.Edits[edit].Remedy, overwrite))
	default:
		return nil
	}
}

// Bypass spells the selection that reaches a target without what comes before it in the given environment.
func Bypass(earlier string, later *model.Target) string {
	if earlier == later.Environment {
		return model.ShellCommand("--env", later.Environment, "--cluster", later.ID.Cluster)
	}
	return model.ShellCommand("--env", later.Environment)
}

// BlockUnvouched holds back each step for which the plan already has such a refusal, so that a diff shows it.
func BlockUnvouched(p *plan.Plan, pipeline model.Pipeline) {
	doubtful := slices.DeleteFunc(slices.Concat(p.Steps, p.Witnesses), func(s *plan.Step) bool {
		return s.Hold == nil && !s.Overridden && s.Doubt == "" && len(s.Edits) == 0
	})
	for _, step := range p.Steps {
		for _, earlier := range doubtful {
			if step.PromotionBlock != nil || !step.Spreads(earlier) || !pipeline.Precedes(earlier.Target, step.Target) {
				continue
			}
			if refusal := Unvouched(step, &plan.Outcome{Step: *earlier, Result: plan.Done}); refusal != nil {
				step.Block(*refusal)
			}
		}
	}
}

// FormerIsHeld refuses to take over from a renamed release that is held.
func FormerIsHeld(former *plan.Step) *plan.Refusal {
	if former.Hold == nil {
		return nil
	}
	return &plan.Refusal{
		Reason: fmt.Sprintf("it is renamed from %s, which is held %s", former.Target.ID.Release(), former.Hold),
		Remedy: "lift that hold with " + Unhold(former.Target.ID),
	}
}
