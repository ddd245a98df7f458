package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Result is how far a target got.
type Result string

// The results.
const (
	Planned Result = "planned"
	Done    Result = "done"
	Failed  Result = "failed"
	Skipped Result = "skipped"
	Refused Result = "refused"
)

// Outcome is what became of a step.
type Outcome struct {
	// Step is a copy of the step as it was last planned, with the revision and the claim that it
	// left behind. Its Error says why it failed or was skipped.
	Step
	Result   Result
	Health   model.Health
	Duration time.Duration
	// ChartNotes is the masked NOTES.txt of a release that has been installed for the first time.
	ChartNotes string
	// UnhealthyBeforeRun is set when the target failed only because it was unhealthy already.
	UnhealthyBeforeRun bool
	// HeldBack is set when a change was not made because an earlier environment cannot vouch for
	// it. Nothing has failed, so other releases go on.
	HeldBack bool
	// ClaimedMeanwhile is set when the step was to write, and a branch claimed its target first.
	ClaimedMeanwhile bool
}

// Broken reports whether a judged release is unhealthy or unsettled, or could not be looked at.
func (o *Outcome) Broken() bool {
	unseen := o.Result == Failed || !o.Writes() && o.Revision == 0 && len(o.Refusals) > 0
	return unseen || o.Unsettled() || o.Health.Status != "" && !o.Health.Passes
}

// Skip returns the outcome of a step that does not start.
func Skip(step *Step, why string) *Outcome {
	outcome := &Outcome{Step: *step, Result: Skipped}
	outcome.Error = why
	return outcome
}

// Run is a plan with an outcome for each of its steps, in their order. It is what reports print.
type Run struct {
	*Plan
	Outcomes []*Outcome
	// Applied is set when the outcomes are those of a rollout.
	Applied bool
}

// MapMessages returns a copy in which f has been applied to the texts that may quote a server, a template or a program.
func (r Run) MapMessages(f func(string) string) Run {
	mapAll := func(texts []string) (mapped []string) {
		for _, text := range texts {
			mapped = append(mapped, f(text))
		}
		return mapped
	}
	out := Run{Plan: new(*r.Plan), Applied: r.Applied}
	out.Warnings = mapAll(r.Warnings)
	for _, original := range r.Outcomes {
		outcome := *original
		outcome.Error = f(outcome.Error)
		outcome.Warnings = mapAll(outcome.Warnings)
		outcome.Health.Message = f(outcome.Health.Message)
		out.Outcomes = append(out.Outcomes, &outcome)
	}
	return out
}

// Unapplied returns the plan as diff shows it.
func (p *Plan) Unapplied() Run {
	run := Run{Plan: p}
	for _, step := range p.Steps {
		outcome := &Outcome{Step: *step, Result: Planned}
		if step.SkippedForClaim {
			outcome = Skip(step, step.Reason)
		} else if step.Error != "" {
			outcome.Result = Failed
		}
		run.Outcomes = append(run.Outcomes, outcome)
	}
	return run
}

// AtStart returns the outcomes that are certain before the first write. One blocked step stops its
// whole cluster. The steps that may run are Planned.
func (p *Plan) AtStart() []*Outcome {
	blockers := map[string]*Step{}
	for _, step := range slices.Backward(p.Steps) {
		if step.Blocked() {
			blockers[step.Target.ID.Cluster] = step
		}
	}
	outcomes := p.Unapplied().Outcomes
	for i, step := range p.Steps {
		switch blocker := blockers[step.Target.ID.Cluster]; {
		case outcomes[i].Result != Planned:
		case len(step.Refusals) > 0:
			outcomes[i].Result = Refused
		case blocker != nil:
			outcomes[i] = Skip(step, "nothing is written to this cluster because of "+blocker.Target.ID.Release())
		}
	}
	return outcomes
}

// WouldWrite reports whether a step that may run writes anything.
func (p *Plan) WouldWrite() bool {
	return slices.ContainsFunc(p.AtStart(), func(o *Outcome) bool { return o.Result == Planned && o.NeedsLease() })
}

// Upstream has the outcomes of all that a step waited for, by the kind of the edge.
type Upstream map[EdgeKind][]*Outcome

// Obstacle returns the outcome of a step that must not start, or nil if it may. If a claim has kept
// the step's change out of an earlier environment, refuse words that refusal.
func Obstacle(step *Step, upstream Upstream, refuse func(claim *model.Claim, environment string) Refusal) *Outcome {
	for _, check := range []struct {
		kind EdgeKind
		rule func(step *Step, earlier []*Outcome) (why string, heldBack bool)
	}{{Promotion, afterEnvironment}, {Needs, afterNeeds}, {Stage, afterStage}} {
		if why, heldBack := check.rule(step, upstream[check.kind]); why != "" {
			outcome := Skip(step, why)
			outcome.HeldBack = heldBack
			return outcome
		}
	}
	block := step.PromotionBlock
	for _, earlier := range upstream[Promotion] {
		if earlier.ClaimedMeanwhile && earlier.Claim != nil && spreads(step, earlier) {
			block = new(refuse(earlier.Claim, step.Target.Environment))
		}
	}
	if block == nil {
		return nil
	}
	outcome := &Outcome{Step: *step, Result: Refused, HeldBack: true}
	outcome.Refusals = []Refusal{*block}
	return outcome
}

func (o *Outcome) passed() bool { return o.Result == Done || o.SkippedForClaim }

// spreads reports whether the step changes the release that an earlier environment has too.
func spreads(step *Step, earlier *Outcome) bool {
	return step.Writes() && earlier.Target.ID.Name == step.Target.ID.Name
}

// afterEnvironment stops everything after a failure. Suppose instead that Loki was already
// unhealthy in staging: changes to Loki stop there, and everything else goes on.
func afterEnvironment(step *Step, earlier []*Outcome) (why string, heldBack bool) {
	for _, other := range earlier {
		ownReleaseOnly := other.UnhealthyBeforeRun || other.HeldBack
		if !other.passed() && (!ownReleaseOnly || spreads(step, other)) {
			return fmt.Sprintf("environment %s comes first, and did not end healthy", other.Target.Environment), ownReleaseOnly
		}
	}
	return "", false
}

func afterNeeds(step *Step, needs []*Outcome) (why string, heldBack bool) {
	for _, need := range needs {
		name := need.Target.ID.String()
		if need.Target.ID.Cluster == step.Target.ID.Cluster {
			name = need.Target.ID.Release()
		}
		switch {
		case need.passed():
		case need.HeldBack && step.Writes():
			return fmt.Sprintf("it needs %s, whose change is held back", name), true
		case need.HeldBack:
		case need.UnhealthyBeforeRun && step.FirstInstall:
			return fmt.Sprintf("it needs %s, which is not healthy", name), false
		case need.UnhealthyBeforeRun: // what already runs on it may be about to get its own fix
		case step.Removal:
			return fmt.Sprintf("%s needs it, and was not removed", name), false
		case need.Result == Failed:
			return fmt.Sprintf("it needs %s, which failed", name), false
		default:
			return fmt.Sprintf("it needs %s, which was %s", name, need.Result), false
		}
	}
	return "", false
}

// afterStage passes over what was unhealthy before this run: a later file need not depend on it.
func afterStage(step *Step, earlier []*Outcome) (why string, heldBack bool) {
	const first = " comes first, by the order of the state's files, and "
	for _, other := range earlier {
		switch {
		case other.passed() || other.UnhealthyBeforeRun:
		case !other.HeldBack:
			return other.Target.ID.Release() + first + "did not succeed", false
		case why == "" && step.Writes():
			why = other.Target.ID.Release() + first + "its change is held back"
		}
	}
	return why, why != ""
}
