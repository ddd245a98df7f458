// Package rollout carries a plan out, and returns what became of each step. It leaves the plan as it
// is, and decides nothing: the plan has the order, and the caller says which writes are acceptable.
package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// Means are what a rollout works with. Its functions are called from many goroutines.
type Means struct {
	// Clusters are by name, and Releases has the unmasked side of each step that may run, and of each witness.
	Clusters map[string]Cluster
	Releases map[model.ID]*planner.Release
	// Claims has the targets whose claim is checked again under their Lease.
	Claims map[model.ID]*branch.ClaimCheck

	// Replan plans a release again at its turn. It fails if the new plan must not be carried out.
	Replan func(ctx context.Context, shown *planner.Release) (*planner.Release, error)
	// Undo plans the way back from a release that has failed.
	Undo func(ctx context.Context, failed *planner.Release) *planner.Release
	// Look reads a release again as it is now, so that it can vouch for later ones.
	Look func(ctx context.Context, earlier *planner.Release) *planner.Release
	// RollBack takes back what a rollout has done, and returns how that ended for each target.
	RollBack func(ctx context.Context, undo []*plan.Outcome, why string) []*plan.Outcome
	// Precedes reports whether a change must pass on one target before it reaches another.
	Precedes func(earlier, later *model.Target) bool
	// Confirm, if set, is asked before a later environment starts.
	Confirm   func(ctx context.Context, environment string, clusters []string) error
	UserHooks UserHooks
	Emit      func(model.Event)

	// Concurrency bounds the targets that are rolled out at once; 0 is no bound.
	Concurrency int
}

// Cluster is a connected cluster, with the store of its Helm releases.
type Cluster struct {
	Client *cluster.Client
	Store  *helm.Store
}

// Run starts each step as soon as all that it waits for has ended. It returns the outcomes in the
// order of the steps.
func Run(ctx context.Context, p *plan.Plan, means Means) []*plan.Outcome {
	r := &runner{
		means:   means,
		board:   newBoard(p),
		running: make(chan struct{}, cmp.Or(means.Concurrency, len(p.Steps))),
		busy:    newPool(maxBusy),
	}
	r.placeHolds(ctx, p.Steps)
	nodes := newNodes(p)
	var wg sync.WaitGroup
	for _, n := range nodes {
		wg.Go(func() { r.runNode(ctx, n) })
	}
	for environment, ids := range r.board.environments {
		wg.Go(func() {
			for _, id := range ids {
				<-nodes[plan.NodeOf(id)].ended
			}
			r.undoIfStopped(ctx, environment)
		})
	}
	wg.Wait()

	outcomes := make([]*plan.Outcome, len(p.Steps))
	for i, step := range p.Steps {
		outcomes[i] = r.board.get(step.Target.ID)[0]
	}
	return outcomes
}

// node is a step, or a group of steps.
type node struct {
	// step is nil for a group.
	step     *plan.Step
	waitsFor []dependency
	// members are the node's steps. Other nodes read them only once ended is closed.
	members []model.ID
	ended   chan struct{}
}

type dependency struct {
	node *node
	kind plan.EdgeKind
}

func newNodes(p *plan.Plan) map[plan.Node]*node {
	nodes := map[plan.Node]*node{}
	named := func(name plan.Node) *node {
		if nodes[name] == nil {
			nodes[name] = &node{ended: make(chan struct{})}
		}
		return nodes[name]
	}
	for _, step := range slices.Concat(p.Steps, p.Witnesses) {
		n := named(plan.NodeOf(step.Target.ID))
		n.step = step
		n.members = []model.ID{step.Target.ID}
	}
	for _, edge := range p.Edges {
		to := named(edge.To)
		to.waitsFor = append(to.waitsFor, dependency{named(edge.From), edge.Kind})
	}
	return nodes
}

// waits has the steps that a node has waited for, by the kind of the edge.
type waits map[plan.EdgeKind][]model.ID

// await returns early if the context ends.
func (n *node) await(ctx context.Context) waits {
	waited := waits{}
	for _, w := range n.waitsFor {
		select {
		case <-w.node.ended:
			if waited[w.kind] == nil { // a large group's members are shared, and not copied for each step
				waited[w.kind] = slices.Clip(w.node.members)
			} else {
				waited[w.kind] = append(waited[w.kind], w.node.members...)
			}
		case <-ctx.Done():
			return nil
		}
	}
	return waited
}

type runner struct {
	means Means
	board *board
	// running has an entry for each step that has started and not ended.
	running chan struct{}
	busy    *pool

	// Each of these happens once for a phase, or once for an environment.
	checkpoints     memo.Map[plan.Phase, struct{}]
	answers, undone memo.Map[string, struct{}]
	announced       sync.Map
	finishing       sync.Mutex
}

// runNode lets even a step that will not run wait for its place, since others wait only for it.
func (r *runner) runNode(ctx context.Context, n *node) {
	defer close(n.ended)
	waited := n.await(ctx)
	switch {
	case n.step == nil:
		n.members = waited[plan.Member]
	case r.board.get(n.step.Target.ID)[0].Result == plan.Planned:
		r.finish(n.step, r.runStep(ctx, n.step, waited))
	}
}

func (r *runner) runStep(ctx context.Context, step *plan.Step, waited waits) *plan.Outcome {
	promotes := step.Writes() && !step.Back
	if promotes {
		if outcome := r.obstacle(ctx, step, waited); outcome != nil {
			return outcome
		}
		if err := r.pass(ctx, step, waited); err != nil {
			return plan.Skip(step, err.Error())
		}
	}
	select {
	case r.running <- struct{}{}:
		defer func() { <-r.running }()
	case <-ctx.Done():
	}
	if outcome := r.obstacle(ctx, step, waited); outcome != nil {
		return outcome
	}
	if step.Witness && step.Unsettled() {
		return plan.FailedWitness(step)
	}
	if promotes {
		r.board.start(step)
		r.announce(step)
	}
	release := *r.means.Releases[step.Target.ID]
	release.Step = *step
	t := &turn{means: r.means, Cluster: r.means.Clusters[step.Target.ID.Cluster], release: &release, busy: r.busy}
	outcome := t.run(ctx)
	if r.foundUnhealthyInSoak(outcome) {
		t.resumeSoak(ctx, outcome)
	}
	return outcome
}

// obstacle returns the outcome of a step that must not start, or nil.
func (r *runner) obstacle(ctx context.Context, step *plan.Step, waited waits) *plan.Outcome {
	if ctx.Err() != nil {
		return plan.Skip(step, context.Cause(ctx).Error()+" before it started")
	}
	return plan.Obstacle(step, r.board.upstream(step, waited), guard.Unvouched)
}
