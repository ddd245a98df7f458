package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// checkpoint stands before the first write of a wave or an environment. It lets the earlier ones soak, asks the user, and
// reads the earlier targets again. What it finds goes on the board, where plan.Obstacle decides what that means.
type checkpoint struct {
	*runner
	phase plan.Phase
	// earlier are the targets of the earlier waves and environments.
	earlier []model.ID
	// pending are the steps of the phase that would write if nothing new were found.
	pending []*plan.Outcome
	// promoted has the names of their releases.
	promoted map[string]bool
}

// pass runs the checkpoint of the step's phase, unless another step has done so.
func (r *runner) pass(ctx context.Context, step *plan.Step, waited waits) error {
	_, err := r.checkpoints.Do(step.Phase(), func() (struct{}, error) {
		return struct{}{}, r.newCheckpoint(step.Phase(), waited).run(ctx)
	})
	return err
}

func (r *runner) newCheckpoint(phase plan.Phase, waited waits) *checkpoint {
	earlier := slices.Concat(waited[plan.Promotion], waited[plan.Wave])
	c := &checkpoint{runner: r, phase: phase, earlier: earlier, promoted: map[string]bool{}}
	for _, outcome := range r.board.get(r.board.phases[phase]...) {
		if outcome.Result == plan.Planned && outcome.Writes() && !outcome.Back && c.admits(outcome, waited) {
			c.pending = append(c.pending, outcome)
			c.promoted[outcome.Target.ID.Name] = true
		}
	}
	return c
}

func (c *checkpoint) admits(step *plan.Outcome, waited waits) bool {
	phases := waits{plan.Promotion: waited[plan.Promotion], plan.Wave: waited[plan.Wave]}
	return plan.Obstacle(&step.Step, c.board.upstream(&step.Step, phases), guard.Unvouched) == nil
}

func (c *checkpoint) run(ctx context.Context) error {
	defer c.undoEarlier(ctx)
	c.soak(ctx)
	if c.isStopped() || ctx.Err() != nil {
		return nil
	}
	if err := c.ask(ctx); err != nil {
		return err
	}
	c.lookAgain(ctx)
	return nil
}

// isStopped reports whether a failure keeps the whole phase from starting.
func (c *checkpoint) isStopped() bool {
	var waves []*plan.Outcome
	for _, outcome := range c.board.get(c.earlier...) {
		if outcome.Target.Environment == c.phase.Environment {
			waves = append(waves, outcome)
		} else if outcome.FailsCluster() {
			return true
		}
	}
	return len(waves) > 0 && plan.Stopped(waves)
}

// undoEarlier is for an environment whose last soak has failed, after all its own steps had ended.
func (c *checkpoint) undoEarlier(ctx context.Context) {
	seen := map[string]bool{c.phase.Environment: true}
	for _, outcome := range c.board.get(c.earlier...) {
		if environment := outcome.Target.Environment; !seen[environment] {
			seen[environment] = true
			c.undoIfStopped(ctx, environment)
		}
	}
}

// ask lets the user confirm an environment, if this run has written to an earlier one.
func (c *checkpoint) ask(ctx context.Context) error {
	environment := c.phase.Environment
	follows := func(o *plan.Outcome) bool { return o.Writes() && o.Target.Environment != environment }
	if c.means.Confirm == nil || !slices.ContainsFunc(c.board.get(c.earlier...), follows) {
		return nil
	}
	_, err := c.answers.Do(environment, func() (struct{}, error) {
		return struct{}{}, c.means.Confirm(ctx, environment, writtenClusters(c.board.get(c.board.environments[environment]...)))
	})
	return err
}

// writtenClusters names the clusters of the steps that write.
func writtenClusters(outcomes []*plan.Outcome) (clusters []string) {
	seen := map[string]bool{}
	for _, outcome := range outcomes {
		if cluster := outcome.Target.ID.Cluster; outcome.Writes() && !seen[cluster] {
			seen[cluster] = true
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// lookAgain reads the targets that must vouch for the phase's changes, since much may have happened since their turn.
func (c *checkpoint) lookAgain(ctx context.Context) {
	var looks sync.WaitGroup
	for _, outcome := range c.board.get(c.earlier...) {
		if outcome.Result == plan.Done && !outcome.Removal && c.promoted[outcome.Target.ID.Name] {
			looks.Go(func() { c.lookAt(ctx, outcome) })
		}
	}
	looks.Wait()
	c.means.Emit(model.Event{Subject: c.phase.Environment, Kind: model.EventDone})
}

func (c *checkpoint) lookAt(ctx context.Context, seen *plan.Outcome) {
	now, err := c.read(ctx, seen)
	if err != nil {
		c.fail(ctx, seen, err, model.Health{})
		return
	}
	isReplaced := now.Revision != seen.Revision || now.Unsettled()
	c.board.amend(seen.Target.ID, func(o *plan.Outcome) {
		o.Hold = now.Hold
		o.Edits = now.Edits
		if isReplaced {
			o.Doubt = fmt.Sprintf("it was at revision %d, and someone has changed that during this run", seen.Revision)
		}
	})
	if isReplaced || now.Hold != nil {
		return
	}
	if health, err := c.gateOf(now).Soak(ctx, standing(now), 0); err != nil {
		err = fmt.Errorf("it is not healthy, so its change goes no further: %s\n"+
			"if that is expected, list the object under ignoreHealth, or bypass the order with %s",
			now.Mask(err.Error()), guard.Bypass(seen.Target.Environment, c.pending[0].Target))
		c.fail(ctx, seen, err, maskHealth(now, health))
	}
}

// read returns a target as it is now.
func (c *checkpoint) read(ctx context.Context, outcome *plan.Outcome) (*planner.Release, error) {
	slot, err := c.busy.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer slot.release()
	now := c.means.Look(ctx, c.means.Releases[outcome.Target.ID])
	if now.Error != "" {
		return nil, errors.New("it cannot be read again, so its change goes no further: " + now.Error)
	}
	return now, nil
}

func (c *checkpoint) gateOf(release *planner.Release) *gate.Gate {
	id := release.Target.ID
	progress := func(text string) { c.progress(release.Mask(text) + " on " + id.Cluster) }
	return newGate(c.means.Clusters[id.Cluster].Client, release, progress)
}

func (c *checkpoint) progress(text string) {
	c.means.Emit(model.Event{Subject: c.phase.Environment, Kind: model.EventProgress, Text: text})
}

// fail turns an earlier target's outcome into a failure, unless the run itself is ending.
func (c *checkpoint) fail(ctx context.Context, outcome *plan.Outcome, err error, health model.Health) (failed bool) {
	if ctx.Err() != nil {
		return false
	}
	c.board.amend(outcome.Target.ID, func(o *plan.Outcome) {
		o.Result = plan.Failed
		o.Error = err.Error()
		o.UnhealthyBeforeRun = health.Status != "" && !o.Writes() && o.Health.Status == "" // it was never seen to pass
		o.Health = health
	})
	c.means.Emit(model.Event{Subject: outcome.Target.ID.String(), Kind: model.EventFailed, Text: firstLine("failed: " + err.Error())})
	return true
}
