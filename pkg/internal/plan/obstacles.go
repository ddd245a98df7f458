package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Upstream has the outcomes of all that a step waited for, by the kind of the edge.
type Upstream map[EdgeKind][]*Outcome

// Beside is no kind of edge. An Upstream has under it the failures so far that count against the step without
// coming before it, for as long as the step's cluster has not started.
const Beside EdgeKind = "beside"

// Objection returns the refusal of a step whose change an earlier target does not vouch for, or nil.
type Objection func(step *Step, earlier *Outcome) *Refusal

// Obstacle returns the outcome of a step that must not start, or nil if it may.
func Obstacle(step *Step, upstream Upstream, object Objection) *Outcome {
	ahead := slices.Concat(upstream[Wave], upstream[Queue])
	for _, check := range []struct {
		earlier []*Outcome
		rule    func(step *Step, earlier []*Outcome) (why string, heldBack bool)
	}{
		{upstream[Promotion], afterEnvironment},
		{slices.Concat(ahead, upstream[Beside]), withinBudget},
		{upstream[Needs], afterNeeds},
		{upstream[Stage], afterStage},
		{upstream[Rename], afterSuccessor},
	} {
		if why, heldBack := check.rule(step, check.earlier); why != "" {
			outcome := Skip(step, why)
			outcome.HeldBack = heldBack
			return outcome
		}
	}
	if step.PromotionBlock != nil {
		return refuseAlone(step, *step.PromotionBlock)
	}
	for _, earlier := range slices.Concat(upstream[Promotion], ahead) {
		if !step.Spreads(&earlier.Step) {
			continue
		}
		if refusal := object(step, earlier); refusal != nil {
			return refuseAlone(step, *refusal)
		}
	}
	return nil
}

func refuseAlone(step *Step, refusal Refusal) *Outcome {
	outcome := &Outcome{Step: *step, Result: Refused, HeldBack: true}
	outcome.Refusals = []Refusal{refusal}
	return outcome
}

// Passed reports whether nothing about the outcome stops a later step.
func (o *Outcome) Passed() bool { return o.Result == Done || o.SkippedForClaim }

// FailsCluster reports whether the outcome counts against maxFailures whatever the later step is.
func (o *Outcome) FailsCluster() bool {
	return (o.Result == Failed || o.Result == Refused) && !o.UnhealthyBeforeRun && !o.HeldBack
}

// concerns reports whether what was wrong with an earlier target before this run stands in the step's way. It does if
// the two are the same release. It also does if the other is unhealthy where all must stay healthy for a soak, or where
// the step's release has failed one and may be the cause. A hold says that someone knows, and lets other releases pass.
func concerns(step *Step, other *Outcome, earlier []*Outcome) bool {
	if step.Spreads(&other.Step) {
		return true
	}
	if !other.UnhealthyBeforeRun || other.Hold != nil || !step.Writes() {
		return false
	}
	return other.Rollout.Soaks() || slices.ContainsFunc(earlier, func(o *Outcome) bool {
		return o.SoakFailed && step.Spreads(&o.Step) && o.Target.ID.Cluster == other.Target.ID.Cluster
	})
}

// afterEnvironment stops everything after a failure. Suppose instead that Loki was already
// unhealthy in staging: changes to Loki stop there, and everything else goes on.
func afterEnvironment(step *Step, earlier []*Outcome) (why string, heldBack bool) {
	for _, other := range earlier {
		ownReleaseOnly := other.UnhealthyBeforeRun || other.HeldBack
		if other.Passed() || ownReleaseOnly && !concerns(step, other, earlier) {
			continue
		}
		why = fmt.Sprintf("environment %s comes first, and did not end healthy", other.Target.Environment)
		wasTried := func(o *Outcome) bool { return o.Target.Environment == other.Target.Environment && o.Result != Skipped }
		if !slices.ContainsFunc(earlier, wasTried) {
			why = fmt.Sprintf("environment %s comes first, and was skipped", other.Target.Environment)
		}
		return why + other.asWitness(), ownReleaseOnly
	}
	return "", false
}

// asWitness says what is wrong with a witness, which has no line of its own in a report.
func (o *Outcome) asWitness() string {
	if !o.Witness {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", o.Target.ID, strings.Join(strings.Fields(o.Error), " "))
}

// withinBudget applies maxFailures. A cluster has failed if this run has failed there, or if the step's own release is not healthy there.
func withinBudget(step *Step, earlier []*Outcome) (why string, heldBack bool) {
	if len(earlier) == 0 {
		return "", false
	}
	failed := failedClusters(earlier, (*Outcome).FailsCluster)
	if len(failed) <= step.Rollout.MaxFailures {
		heldBack = true
		failed = failedClusters(earlier, func(o *Outcome) bool {
			return o.FailsCluster() || !o.Passed() && !o.HeldBack && concerns(step, o, earlier)
		})
	}
	if len(failed) > step.Rollout.MaxFailures {
		return fmt.Sprintf("the rollout has stopped: it failed on %s%s, and maxFailures is %d",
			nameClusters(failed), failed[0].asWitness(), step.Rollout.MaxFailures), heldBack
	}
	for _, other := range earlier {
		if other.HeldBack && step.Spreads(&other.Step) {
			return fmt.Sprintf("cluster %s comes first, and the change is held back there", other.Target.ID.Cluster), true
		}
	}
	return "", false
}

// failedClusters returns the first outcome of each cluster that fails the test.
func failedClusters(outcomes []*Outcome, fails func(*Outcome) bool) (first []*Outcome) {
	seen := map[string]bool{}
	for _, o := range outcomes {
		if cluster := o.Target.ID.Cluster; !seen[cluster] && fails(o) {
			seen[cluster] = true
			first = append(first, o)
		}
	}
	return first
}

func nameClusters(outcomes []*Outcome) string {
	var names []string
	for _, o := range outcomes {
		names = append(names, o.Target.ID.Cluster)
	}
	return model.Few(names, maxNamed)
}

func (o *Outcome) nameFrom(step *Step) string {
	if o.Target.ID.Cluster == step.Target.ID.Cluster {
		return o.Target.ID.Release()
	}
	return o.Target.ID.String()
}

func afterNeeds(step *Step, needs []*Outcome) (why string, heldBack bool) {
	for _, need := range needs {
		switch name := need.nameFrom(step); {
		case need.Passed():
		case step.Back && (need.Written || !need.Writes()): // it may be healthy only once this step is back too
		case step.Back:
			return fmt.Sprintf("%s needs it, and was not rolled back", name), false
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
		case other.Passed() || other.UnhealthyBeforeRun || step.Back && other.Written:
		case !other.HeldBack:
			return other.Target.ID.Release() + first + "did not succeed", false
		case why == "" && step.Writes():
			why = other.Target.ID.Release() + first + "its change is held back"
		}
	}
	return why, why != ""
}

// afterSuccessor keeps a renamed release until the new one, and each release that uses that, runs what the state describes.
func afterSuccessor(step *Step, earlier []*Outcome) (why string, heldBack bool) {
	for _, other := range earlier {
		switch name := other.nameFrom(step); {
		case other.Result != Done:
			return fmt.Sprintf("it stays until %s is healthy", name), other.HeldBack || other.UnhealthyBeforeRun
		case other.Withheld || other.Overridden:
			return fmt.Sprintf("it stays until %s runs what the state describes", name), true
		}
	}
	return "", false
}
