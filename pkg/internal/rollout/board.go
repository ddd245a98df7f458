package rollout

import (
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// board has the newest outcome of each step and each witness. An outcome is never changed: a soak
// that fails after a step has ended replaces it.
type board struct {
	// These list their steps in the plan's order.
	phases       map[plan.Phase][]model.ID
	environments map[string][]model.ID
	sites        map[site][]model.ID

	mu       sync.Mutex
	outcomes map[model.ID]*plan.Outcome
	started  map[site]bool
}

// site is one environment's part of a cluster.
type site struct{ environment, cluster string }

func siteOf(step *plan.Step) site { return site{step.Target.Environment, step.Target.ID.Cluster} }

func newBoard(p *plan.Plan) *board {
	b := &board{
		phases:       map[plan.Phase][]model.ID{},
		environments: map[string][]model.ID{},
		sites:        map[site][]model.ID{},
		outcomes:     map[model.ID]*plan.Outcome{},
		started:      map[site]bool{},
	}
	witnesses := (&plan.Plan{Steps: p.Witnesses}).Unapplied().Outcomes
	for _, outcome := range slices.Concat(p.AtStart(), witnesses) {
		id, phase := outcome.Target.ID, outcome.Phase()
		b.outcomes[id] = outcome
		b.sites[siteOf(&outcome.Step)] = append(b.sites[siteOf(&outcome.Step)], id)
		b.phases[phase] = append(b.phases[phase], id)
		b.environments[phase.Environment] = append(b.environments[phase.Environment], id)
	}
	return b
}

func (b *board) get(ids ...model.ID) []*plan.Outcome {
	b.mu.Lock()
	defer b.mu.Unlock()
	outcomes := make([]*plan.Outcome, len(ids))
	for i, id := range ids {
		outcomes[i] = b.outcomes[id]
	}
	return outcomes
}

func (b *board) set(outcome *plan.Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[outcome.Target.ID] = outcome
}

// amend replaces an outcome with a changed copy.
func (b *board) amend(id model.ID, change func(*plan.Outcome)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	amended := *b.outcomes[id]
	change(&amended)
	b.outcomes[id] = &amended
}

// start notes that a step has begun to write to its cluster.
func (b *board) start(step *plan.Step) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.started[siteOf(step)] = true
}

func (b *board) hasStarted(step *plan.Step) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.started[siteOf(step)]
}

// upstream returns the newest outcomes of all that a step has waited for.
func (b *board) upstream(step *plan.Step, waited waits) plan.Upstream {
	upstream := plan.Upstream{}
	for kind, ids := range waited {
		upstream[kind] = b.get(ids...)
	}
	if step.Rollout != nil && step.Writes() && !step.Back && !b.hasStarted(step) {
		beside := b.phases[step.Phase()]
		if step.Rollout.RollBack { // what a failure in a later wave would take back had better not start
			beside = b.environments[step.Target.Environment]
		}
		upstream[plan.Beside] = slices.DeleteFunc(b.get(beside...), func(o *plan.Outcome) bool { return !o.FailsCluster() })
	}
	return upstream
}
