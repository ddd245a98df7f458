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
// Where these rules clash, the order of environments and waves wins over a need, and a need wins over
// maxParallelClusters. The steps that take changes back are ordered among themselves, all in reverse.
func Order(steps []*Step, pipeline model.Pipeline) (*Plan, error) {
	whole := &ordering{graph: newGraph(), all: map[Node]*Step{}}
	for _, step := range steps {
		own := *step
		own.Notes = slices.Clone(step.Notes)
		own.Rollout = pipeline.Environment(step.Target.Environment).Rollout
		own.Wave = own.Rollout.WaveOf(step.Target.ID.Cluster)
		whole.steps = append(whole.steps, &own)
		whole.all[own.node()] = &own
	}
	forward := whole.part("", func(s *Step) bool { return !s.Back && !s.Witness })
	back := whole.part(", going back", func(s *Step) bool { return s.Back })
	for _, o := range []*ordering{forward, back} {
		o.linkStages()
		o.linkNeeds()
	}
	forward.linkProviders()
	forward.markProvisional()
	forward.linkRemovals()
	forward.linkRenames()
	whole.linkEnvironments(pipeline)
	whole.linkWaves()
	back.linkWavesInReverse()
	whole.dropWaitsForLater()

	p := &Plan{
		Steps:     whole.where(func(s *Step) bool { return !s.Witness }),
		Witnesses: whole.where(func(s *Step) bool { return s.Witness }),
	}
	for _, environment := range pipeline.Environments {
		p.Warnings = slices.Concat(p.Warnings, forward.queueClusters(environment), back.queueClusters(environment))
		writes := func(s *Step) bool { return s.Target.Environment == environment.Name && s.Writes() }
		if environment.Rollout != nil && slices.ContainsFunc(forward.steps, writes) {
			p.Rollouts = append(p.Rollouts, Rollout{environment.Name, *environment.Rollout})
		}
	}
	p.Edges = whole.edges()
	return p, CheckCycles(p.Edges)
}

// ordering links some of a plan's steps.
type ordering struct {
	*graph
	steps []*Step
	// byNode has those steps, and all has every step of the plan.
	byNode, all map[Node]*Step
	// suffix keeps the names of its groups apart from those of another ordering.
	suffix string
}

func (o *ordering) part(suffix string, keep func(*Step) bool) *ordering {
	part := &ordering{graph: o.graph, steps: o.where(keep), byNode: map[Node]*Step{}, all: o.all, suffix: suffix}
	for _, step := range part.steps {
		part.byNode[step.node()] = step
	}
	return part
}

// reversed reports whether the step goes after those that need it.
func (s *Step) reversed() bool { return s.Removal || s.Back }

// IsRenamed reports whether the step removes a release that goes on under another name.
func (s *Step) IsRenamed() bool { return s.Successor != model.ID{} }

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
		places, steps := groupBy(o.where(func(s *Step) bool { return s.Target.Stage > 0 && s.reversed() == removal }), placeOf)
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
				group := Node(fmt.Sprintf(name, number, at) + o.suffix)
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
			case need == nil || need.reversed() != step.reversed():
			case step.reversed():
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
	places, removals := groupBy(o.where(func(s *Step) bool { return s.Action == Uninstall && !s.IsRenamed() }), placeOf)
	for _, at := range places {
		for _, step := range o.where(func(s *Step) bool { return !s.Removal && s.Target.ID.Cluster == at.cluster }) {
			o.add(o.group("removals from "+at.String(), removals[at]), step.node(), Sequence)
		}
	}
}

// linkRenames keeps a release until its successor is healthy, and until those that use it have moved over.
func (o *ordering) linkRenames() {
	for _, former := range o.where((*Step).IsRenamed) {
		for _, step := range o.steps {
			uses := !step.Removal && placeOf(step) == placeOf(former) && slices.Contains(step.Needs, former.Successor)
			if uses || step.Target.ID == former.Successor {
				o.add(step.node(), former.node(), Rename)
			}
		}
	}
}
