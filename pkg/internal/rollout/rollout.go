// Package rollout carries a plan out, and returns what became of each step. It leaves the plan as it
// is, and decides nothing: the plan has the order, and the caller says which writes are acceptable.
package rollout

import (
	"cmp"
	"context"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// Means are what a rollout works with. Its functions are called from many goroutines.
type Means struct {
	// Clusters are by name, and Releases has the unmasked side of each step that may run.
	Clusters map[string]Cluster
	Releases map[model.ID]*planner.Release
	// Claims has the targets whose claim is checked again under their Lease.
	Claims map[model.ID]*branch.ClaimCheck

	// Replan plans a release again at its turn. It fails if the new plan must not be carried out.
	Replan func(ctx context.Context, shown *planner.Release) (*planner.Release, error)
	// Undo plans the way back from a release that has failed.
	Undo      func(ctx context.Context, failed *planner.Release) *planner.Release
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
		running: make(chan struct{}, cmp.Or(means.Concurrency, len(p.Steps))),
		busy:    newPool(maxBusy),
	}
	nodes := newNodes(p)
	var wg sync.WaitGroup
	for _, n := range nodes {
		wg.Go(func() { r.runNode(ctx, n) })
	}
	wg.Wait()

	outcomes := make([]*plan.Outcome, len(p.Steps))
	for i, step := range p.Steps {
		outcomes[i] = nodes[plan.NodeOf(step.Target.ID)].outcomes[0]
	}
	return outcomes
}

// node is a step, or a group of steps.
type node struct {
	// step is nil for a group.
	step     *plan.Step
	waitsFor []dependency
	// outcomes are those of the node's steps. Other nodes read them only once ended is closed.
	outcomes []*plan.Outcome
	ended    chan struct{}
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
	for i, outcome := range p.AtStart() {
		n := named(plan.NodeOf(outcome.Target.ID))
		n.step = p.Steps[i]
		n.outcomes = []*plan.Outcome{outcome}
	}
	for _, edge := range p.Edges {
		to := named(edge.To)
		to.waitsFor = append(to.waitsFor, dependency{named(edge.From), edge.Kind})
	}
	return nodes
}

// await returns the outcomes of all that the node waits for. It returns early if the context ends.
func (n *node) await(ctx context.Context) plan.Upstream {
	upstream := plan.Upstream{}
	for _, w := range n.waitsFor {
		select {
		case <-w.node.ended:
			upstream[w.kind] = append(upstream[w.kind], w.node.outcomes...)
		case <-ctx.Done():
			return nil
		}
	}
	return upstream
}

type runner struct {
	means Means
	// running has an entry for each step that has started and not ended.
	running chan struct{}
	busy    *pool
}

// runNode lets even a step that will not run wait for its place, since others wait only for it.
func (r *runner) runNode(ctx context.Context, n *node) {
	defer close(n.ended)
	upstream := n.await(ctx)
	switch {
	case n.step == nil:
		n.outcomes = upstream[plan.Member]
	case n.outcomes[0].Result == plan.Planned:
		n.outcomes[0] = r.runStep(ctx, n.step, upstream)
	}
}

func (r *runner) runStep(ctx context.Context, step *plan.Step, upstream plan.Upstream) *plan.Outcome {
	select {
	case r.running <- struct{}{}:
		defer func() { <-r.running }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return plan.Skip(step, context.Cause(ctx).Error()+" before it started")
	}
	if outcome := plan.Obstacle(step, upstream, guard.PromotionBlock); outcome != nil {
		return outcome
	}
	release := *r.means.Releases[step.Target.ID]
	release.Step = *step
	t := &turn{means: r.means, Cluster: r.means.Clusters[step.Target.ID.Cluster], release: &release, busy: r.busy}
	return t.run(ctx)
}
