// Package rollout carries a plan out. It decides nothing: what it writes is in the steps.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Options are a rollout's settings.
type Options struct {
	// Concurrency bounds the targets that are rolled out at once; 0 is no bound.
	Concurrency int
	// Emit receives progress, and Replanned the changes of a provisional step that its first
	// plan did not show. Both are called from many goroutines.
	Emit      func(model.Event)
	Replanned func(step *model.Step, extra []model.ObjectChange)
	Programs  Programs
}

// node is a step's place in the graph.
type node struct {
	step  *plan.Step
	ended chan struct{}
	// ailing is set for an unchanged target that was unhealthy before this run.
	ailing bool
	// heldBack is set for a change that was not made because an earlier environment cannot
	// vouch for it. Nothing has failed, so other releases go on.
	heldBack bool
	// wasToWrite is what the plan said, which a claim that comes later can overturn.
	wasToWrite bool
}

// Hold gives every step on a cluster its result if any step there is refused or cannot be
// planned, so that nothing is written to that cluster.
func Hold(steps []*plan.Step) {
	blockers := map[string]*plan.Step{}
	for _, step := range steps {
		if step.Blocked() && blockers[step.Target.ID.Cluster] == nil {
			blockers[step.Target.ID.Cluster] = step
		}
	}
	for _, step := range steps {
		switch blocker := blockers[step.Target.ID.Cluster]; {
		case step.Error != "":
			step.Result = model.ResultFailed
		case len(step.Refusals) > 0:
			step.Result = model.ResultRefused
		case blocker != nil:
			step.Result = model.ResultSkipped
			step.Error = fmt.Sprintf("nothing is written to this cluster because of %s/%s", blocker.Target.ID.Namespace, blocker.Target.ID.Name)
		}
	}
}

// Run rolls out the steps that Hold has left planned, each as soon as those that it follows
// are done, and fills in their results.
func Run(ctx context.Context, steps []*plan.Step, options Options) {
	nodes := map[model.ID]*node{}
	for _, step := range steps {
		nodes[step.Target.ID] = &node{step: step, ended: make(chan struct{}), wasToWrite: step.Writes()}
	}
	if options.Concurrency <= 0 {
		options.Concurrency = len(steps)
	}
	slots := make(chan struct{}, options.Concurrency)
	busy := make(chan struct{}, maxBusy)
	stages := &stages{nodes: nodes}
	var wg sync.WaitGroup
	for _, n := range nodes {
		wg.Go(func() {
			defer close(n.ended)
			// A step that will not run keeps its place, since the next cluster waits only for this one.
			for _, id := range n.step.Behind {
				<-nodes[id].ended
			}
			if n.step.Result != model.ResultPlanned {
				return
			}
			obstacle := n.await(nodes)
			if obstacle == "" {
				obstacle = n.awaitStage(stages)
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if obstacle == "" && ctx.Err() != nil {
				obstacle = context.Cause(ctx).Error() + " before it started"
			}
			if obstacle != "" {
				n.step.Result, n.step.Error = model.ResultSkipped, obstacle
				return
			}
			if refusal := n.step.Untried; refusal != nil {
				n.step.Result, n.step.Refusals, n.heldBack = model.ResultRefused, []model.Refusal{*refusal}, true
				return
			}
			n.run(ctx, options, busy)
		})
	}
	wg.Wait()
}

// await returns why the step must be skipped, if it must.
func (n *node) await(nodes map[model.ID]*node) string {
	for _, id := range n.step.Follows {
		other := nodes[id]
		<-other.ended
		// What was unhealthy before this run holds back only its own release: that change is not to spread.
		spreads := id.Name == n.step.Target.ID.Name && n.step.Writes()
		switch ownOnly := other.ailing || other.heldBack; {
		case other.step.Left && other.wasToWrite && spreads && other.step.Claim != nil:
			n.step.Untried = branch.Untried(other.step.Claim, n.step.Target.Environment)
		case other.step.Result == model.ResultDone || other.step.Left:
		case spreads || !ownOnly:
			n.heldBack = ownOnly
			return fmt.Sprintf("environment %s comes first, and did not end healthy", other.step.Target.Environment)
		}
	}
	for _, id := range n.step.After {
		other := nodes[id]
		<-other.ended
		name := strings.TrimPrefix(id.String(), n.step.Target.ID.Cluster+"/")
		switch result := other.step.Result; {
		case result == model.ResultDone || other.step.Left:
		case other.heldBack:
			if n.heldBack = n.step.Writes(); n.heldBack {
				return fmt.Sprintf("it needs %s, whose change is held back", name)
			}
		case other.ailing && n.step.FirstInstall:
			return fmt.Sprintf("it needs %s, which is not healthy", name)
		case other.ailing: // what is already running on it may be about to get its own fix
		case n.step.Input.Remove != "":
			return fmt.Sprintf("%s needs it, and was not removed", name)
		case result == model.ResultFailed:
			return fmt.Sprintf("it needs %s, which failed", name)
		default:
			return fmt.Sprintf("it needs %s, which was %s", name, result)
		}
	}
	return ""
}

func (n *node) run(ctx context.Context, options Options, busy chan struct{}) {
	started := time.Now()
	t := &turn{step: n.step, options: options, busy: busy}
	err := t.take(ctx)
	// The report tells what was done, which is the plan as it was made at the step's turn.
	view := t.step.Step
	view.Duration, view.Result = time.Since(started), model.ResultDone
	event := model.Event{Target: view.Target.ID, Kind: model.EventDone, Text: describe(&view)}
	if errors.Is(err, errLeft) {
		view.Result, event.Text = model.ResultSkipped, view.Reason
	} else if err != nil {
		view.Result, view.Error = model.ResultFailed, t.step.Mask(err.Error())
		if len(view.Refusals) > 0 {
			view.Result, view.Error = model.ResultRefused, ""
		}
		event.Kind = model.EventFailed
		event.Text, _, _ = strings.Cut(string(view.Result)+": "+t.step.Mask(err.Error()), "\n")
	}
	if view.Health.Message != "" {
		view.Health.Message = t.step.Mask(view.Health.Message)
	}
	if event.Text != "" || t.spoke {
		options.Emit(event)
	}
	n.step.Step, n.ailing = view, t.ailing
}

func describe(step *model.Step) string {
	took := step.Duration.Round(100 * time.Millisecond)
	switch step.Action {
	case model.ActionInstall:
		return fmt.Sprintf("installed in %s", took)
	case model.ActionUpgrade:
		if step.Regate {
			return fmt.Sprintf("revision %d passed its gate in %s", step.Revision, took)
		}
		return fmt.Sprintf("upgraded to revision %d in %s", step.Revision, took)
	case model.ActionUninstall:
		return fmt.Sprintf("uninstalled in %s", took)
	}
	if step.Adopt {
		return fmt.Sprintf("adopted revision %d", step.Revision)
	}
	return ""
}
