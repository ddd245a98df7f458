package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Phase is a wave of an environment, or the whole of one that has no rollout.
type Phase struct {
	Environment string
	Wave        int
}

// Phase returns the step's.
func (s *Step) Phase() Phase { return Phase{s.Target.Environment, s.Wave} }

func (p Phase) String() string {
	if p.Wave == 0 {
		return p.Environment
	}
	return fmt.Sprintf("wave %d of %s", p.Wave, p.Environment)
}

// kindBeside says what sets the phase apart from a step's.
func (p Phase) kindBeside(step *Step) string {
	if p.Environment == step.Target.Environment {
		return "wave"
	}
	return "environment"
}

// isPromoted reports whether the step waits for the phases before its own.
func (s *Step) isPromoted() bool { return !s.Back && !s.Witness }

// linkEnvironments makes each step wait for the environments before its own.
func (o *ordering) linkEnvironments(pipeline model.Pipeline) {
	names, environments := groupBy(o.steps, func(s *Step) string { return s.Target.Environment })
	for _, name := range names {
		for _, earlier := range pipeline.Before(name) {
			for _, step := range environments[name] {
				if environments[earlier] != nil && step.isPromoted() {
					o.add(o.group(environmentGroup+earlier, environments[earlier]), step.node(), Promotion)
				}
			}
		}
	}
}

// eachWave calls link for each step that has waves before it, with the group of those waves.
func (o *ordering) eachWave(reverse bool, link func(earlier Node, step *Step)) {
	names, environments := groupBy(o.where(func(s *Step) bool { return s.Wave > 0 }), func(s *Step) string { return s.Target.Environment })
	for _, name := range names {
		_, waves := groupBy(environments[name], func(s *Step) int { return s.Wave })
		numbers := slices.Sorted(maps.Keys(waves))
		if reverse {
			slices.Reverse(numbers)
		}
		var earlier Node
		for i, number := range numbers[:len(numbers)-1] {
			earlier = o.chain(fmt.Sprintf("waves up to %d of %s%s", number, name, o.suffix), waves[number], earlier)
			for _, step := range waves[numbers[i+1]] {
				link(earlier, step)
			}
		}
	}
}

func (o *ordering) linkWaves() {
	o.eachWave(false, func(earlier Node, step *Step) {
		if step.isPromoted() {
			o.add(earlier, step.node(), Wave)
		}
	})
}

func (o *ordering) linkWavesInReverse() {
	o.eachWave(true, func(earlier Node, step *Step) { o.add(earlier, step.node(), Sequence) })
}

// dropWaitsForLater drops the waits for other phases that the order of the phases has made impossible.
func (o *ordering) dropWaitsForLater() {
	isPhased := func(edge Edge) bool {
		return edge.Kind == Promotion || edge.Kind == Wave || o.all[edge.To] != nil && o.all[edge.To].Wave > 0
	}
	if !slices.ContainsFunc(o.edges(), isPhased) {
		return
	}
	for _, step := range o.steps {
		node := step.node()
		if len(o.incoming[node]) == 0 {
			continue
		}
		o.incoming[node] = slices.DeleteFunc(slices.Clone(o.incoming[node]), func(edge Edge) bool {
			from := o.phaseOf(edge.From)
			if edge.Kind != Needs && edge.Kind != Sequence || from == step.Phase() {
				return false
			}
			circular := o.waitsFor(edge.From, node)
			if circular && edge.Kind == Needs {
				step.Notes = append(step.Notes, fmt.Sprintf("does not wait for %s, whose %s comes later", edge.From, from.kindBeside(step)))
			}
			return circular
		})
	}
}

// phaseOf takes a step or a group, for which it returns the phase of the first member.
func (o *ordering) phaseOf(node Node) Phase {
	if step := o.all[node]; step != nil {
		return step.Phase()
	}
	return o.phaseOf(o.incoming[node][0].From)
}

// queueClusters obeys maxParallelClusters within each wave.
func (o *ordering) queueClusters(environment model.Environment) (warnings []string) {
	limit := environment.MaxParallelClusters
	if limit == 0 {
		return nil
	}
	steps := o.where(func(s *Step) bool { return s.Target.Environment == environment.Name })
	numbers, waves := groupBy(steps, func(s *Step) int { return s.Wave })
	for _, number := range numbers {
		warnings = append(warnings, o.queueWave(waves[number], limit)...)
	}
	written, _ := groupBy(slices.DeleteFunc(steps, func(s *Step) bool { return !s.Writes() || s.reversed() }), placeOf)
	if environment.Rollout == nil && len(written) > limit {
		warnings = append(warnings, fmt.Sprintf("in %s, a failure on one cluster does not stop the next, since maxParallelClusters "+
			"only limits how many run at once; add `rollout: {}` to the environment to stop there", environment.Name))
	}
	return warnings
}

// queueWave makes each cluster wait for the one that is limit places before it. Under a rollout it also
// waits for all before that one, since they must vouch for it.
func (o *ordering) queueWave(wave []*Step, limit int) (warnings []string) {
	places, steps := groupBy(wave, placeOf)
	group := func(at place) Node { return o.group(at.String()+o.suffix, steps[at]) }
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
	var before Node
	for i := limit; i < len(queue); i++ {
		at, ahead := queue[i], queue[i-limit]
		from, kind := group(ahead), Sequence
		if first := steps[at][0]; first.Rollout != nil && !first.Back {
			before = o.chain("the queue up to "+ahead.String(), steps[ahead], before)
			from, kind = before, Queue
		}
		if includes(o.upstream(from), at) {
			warnings = append(warnings, fmt.Sprintf("clusters %s and %s need each other's releases, "+
				"so they run together in spite of maxParallelClusters", ahead.cluster, at.cluster))
			continue
		}
		for _, step := range steps[at] {
			o.add(from, step.node(), kind)
		}
	}
	return warnings
}

const environmentGroup = "environment "

// EnvironmentOf returns the name of the environment that a node stands for, if it stands for one.
func EnvironmentOf(node Node) (name string, found bool) {
	return strings.CutPrefix(string(node), environmentGroup)
}
