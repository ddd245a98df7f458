package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Order makes a plan of the steps, once all clusters are planned. It works on copies, to which it
// adds what follows from the order: notes, and being provisional.
//
// A release follows its needs, the earlier files of the state, and whatever brings its CRDs or
// namespace. Removals go in reverse, and before the other writes to their cluster, as in Helmfile.
// Where these rules clash, the order of environments wins over a need, and a need wins over
// maxParallelClusters.
func Order(steps []*Step, pipeline model.Pipeline) (*Plan, error) {
	o := &ordering{graph: newGraph(), byNode: map[Node]*Step{}}
	for _, step := range steps {
		own := *step
		own.Notes = slices.Clone(step.Notes)
		o.steps = append(o.steps, &own)
		o.byNode[own.node()] = &own
	}
	o.linkStages()
	o.linkNeeds()
	o.linkProviders()
	o.markProvisional()
	o.linkRemovals()
	o.linkEnvironments(pipeline)
	p := &Plan{Steps: o.steps}
	for _, environment := range pipeline.Environments {
		p.Warnings = append(p.Warnings, o.queueClusters(environment)...)
	}
	p.Edges = o.edges()
	return p, CheckCycles(p.Edges)
}

type ordering struct {
	*graph
	steps  []*Step
	byNode map[Node]*Step
}

// groupBy keeps the order of the steps, and returns the keys in the order of their first use.
func groupBy[K comparable](steps []*Step, key func(*Step) K) (keys []K, groups map[K][]*Step) {
	groups = map[K][]*Step{}
	for _, step := range steps {
		k := key(step)
		if groups[k] == nil {
			keys = append(keys, k)
		}
		groups[k] = append(groups[k], step)
	}
	return keys, groups
}

// place is one environment's part of a cluster.
type place struct{ cluster, environment string }

func placeOf(s *Step) place { return place{s.Target.ID.Cluster, s.Target.Environment} }

func (p place) String() string { return fmt.Sprintf("cluster %s in %s", p.cluster, p.environment) }

func (o *ordering) where(keep func(*Step) bool) []*Step {
	return slices.DeleteFunc(slices.Clone(o.steps), func(step *Step) bool { return !keep(step) })
}

// linkStages chains the stages of each place. Removals have a chain of their own, in reverse.
func (o *ordering) linkStages() {
	for _, removal := range []bool{false, true} {
		places, steps := groupBy(o.where(func(s *Step) bool { return s.Target.Stage > 0 && s.Removal == removal }), placeOf)
		for _, at := range places {
			_, stages := groupBy(steps[at], func(s *Step) int { return s.Target.Stage })
			numbers := slices.Sorted(maps.Keys(stages))
			name := "stages up to %d of %s"
			if removal {
				slices.Reverse(numbers)
				name = "removals down to stage %d of %s"
			}
			var earlier Node
			written := false
			for i, number := range numbers[:len(numbers)-1] {
				group := Node(fmt.Sprintf(name, number, at))
				if earlier != "" {
					o.add(earlier, group, Member)
				}
				for _, step := range stages[number] {
					o.add(step.node(), group, Member)
					written = written || step.Writes() && !removal
				}
				o.followStage(stages[numbers[i+1]], group, written)
				earlier = group
			}
		}
	}
}

func (o *ordering) followStage(steps []*Step, earlier Node, earlierWrites bool) {
	for _, step := range steps {
		o.add(earlier, step.node(), Stage)
		// Coming later says nothing about needing, so only a render that read the cluster is in doubt.
		step.Provisional = step.Provisional || earlierWrites && step.ReadsCluster
	}
}

func (o *ordering) linkNeeds() {
	for _, step := range o.steps {
		for _, id := range step.Needs {
			switch need := o.byNode[NodeOf(id)]; {
			case need == nil || need.Removal != step.Removal:
			case step.Removal:
				o.add(step.node(), need.node(), Needs)
			default:
				o.add(need.node(), step.node(), Needs)
			}
		}
	}
}

func (o *ordering) linkProviders() {
	for _, step := range o.steps {
		for _, id := range step.Providers {
			switch provider := NodeOf(id); {
			case step.Removal || o.waitsFor(step.node(), provider):
			case o.waitsFor(provider, step.node()):
				step.Error = fmt.Sprintf("it uses a CRD or namespace of %s, which waits for it in turn; "+
					"move that into a release that both need", id.Release())
			default:
				o.add(provider, step.node(), Needs)
				step.Notes = append(step.Notes, fmt.Sprintf("waits for %s, which brings a CRD or namespace that it uses; "+
					"consider listing it under needs", id.Release()))
			}
		}
	}
}

// markProvisional marks each step that needs, directly or not, one that writes.
func (o *ordering) markProvisional() {
	needsWrite := map[Node]bool{}
	var visit func(Node) bool
	visit = func(node Node) bool {
		if _, known := needsWrite[node]; !known {
			needsWrite[node] = false // a cycle ends here, and CheckCycles reports it
			needsWrite[node] = slices.ContainsFunc(o.incoming[node], func(edge Edge) bool {
				return edge.Kind == Needs && (o.byNode[edge.From].Writes() || visit(edge.From))
			})
		}
		return needsWrite[node]
	}
	for _, step := range o.steps {
		unplanned := !step.Writes() && step.Revision == 0
		step.Provisional = step.Provisional || !step.Removal && !unplanned && visit(step.node())
	}
}

func (o *ordering) linkRemovals() {
	places, removals := groupBy(o.where(func(s *Step) bool { return s.Action == Uninstall }), placeOf)
	for _, at := range places {
		for _, step := range o.where(func(s *Step) bool { return !s.Removal && s.Target.ID.Cluster == at.cluster }) {
			o.add(o.group("removals from "+at.String(), removals[at]), step.node(), Sequence)
		}
	}
}

// linkEnvironments makes each step wait for the environments before its own, and then drops the
// waits for other environments that this has made impossible.
func (o *ordering) linkEnvironments(pipeline model.Pipeline) {
	names, environments := groupBy(o.steps, func(s *Step) string { return s.Target.Environment })
	promotes := false
	for _, name := range names {
		for _, earlier := range pipeline.Before(name) {
			if environments[earlier] == nil {
				continue
			}
			promotes = true
			for _, step := range environments[name] {
				o.add(o.group("environment "+earlier, environments[earlier]), step.node(), Promotion)
			}
		}
	}
	if promotes {
		for _, step := range o.steps {
			o.dropWaitsForLater(step)
		}
	}
}

func (o *ordering) dropWaitsForLater(step *Step) {
	node := step.node()
	if len(o.incoming[node]) == 0 {
		return
	}
	o.incoming[node] = slices.DeleteFunc(slices.Clone(o.incoming[node]), func(edge Edge) bool {
		if edge.Kind != Needs && edge.Kind != Sequence || o.environmentOf(edge.From) == step.Target.Environment {
			return false
		}
		circular := o.waitsFor(edge.From, node)
		if circular && edge.Kind == Needs {
			step.Notes = append(step.Notes, fmt.Sprintf("does not wait for %s, whose environment comes later", edge.From))
		}
		return circular
	})
}

// environmentOf takes a step or a group. No group spans two environments.
func (o *ordering) environmentOf(node Node) string {
	if step := o.byNode[node]; step != nil {
		return step.Target.Environment
	}
	return o.environmentOf(o.incoming[node][0].From)
}

// queueClusters obeys maxParallelClusters: with a limit of n, each cluster waits for the one that is
// n places before it.
func (o *ordering) queueClusters(environment model.Environment) (warnings []string) {
	limit := environment.MaxParallelClusters
	if limit == 0 {
		return nil
	}
	places, steps := groupBy(o.where(func(s *Step) bool { return s.Target.Environment == environment.Name }), placeOf)
	group := func(at place) Node { return o.group(at.String(), steps[at]) }
	includes := func(nodes map[Node]bool, at place) bool {
		return slices.ContainsFunc(steps[at], func(step *Step) bool { return nodes[step.node()] })
	}
	// Clusters go as they are declared, except that one which others need goes before them.
	var queue []place
	upstream := map[place]map[Node]bool{}
	for _, at := range places {
		upstream[at] = o.upstream(group(at))
		i := slices.IndexFunc(queue, func(earlier place) bool { return includes(upstream[earlier], at) })
		if i < 0 {
			i = len(queue)
		}
		queue = slices.Insert(queue, i, at)
	}
	for i := limit; i < len(queue); i++ {
		at, ahead := queue[i], queue[i-limit]
		if includes(o.upstream(group(ahead)), at) {
			warnings = append(warnings, fmt.Sprintf("clusters %s and %s need each other's releases, "+
				"so they run together in spite of maxParallelClusters", ahead.cluster, at.cluster))
			continue
		}
		for _, step := range steps[at] {
			o.add(group(ahead), step.node(), Sequence)
		}
	}
	return warnings
}
