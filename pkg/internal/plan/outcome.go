package plan

import (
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
	// Undone is for a step that succeeded, and that onFailure has taken back.
	Undone Result = "undone"
)

// Outcome is what became of a step.
type Outcome struct {
	// Step is a copy of the step as it was last planned, with the revision and the claim that it
	// left behind. Its Error says why it failed or was skipped.
	Step
	Result Result
	Health model.Health
	// Started is when the step's turn came. It is zero for a step that did not start.
	Started  time.Time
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
	// Recorded is set when the step got as far as a revision, and Written when all its objects are in the cluster.
	Recorded, Written bool
	// SoakFailedNow is set when this run has seen the target's soak fail.
	SoakFailedNow bool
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
