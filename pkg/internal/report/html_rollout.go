package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// waits is a plan's graph, read from each node to those that it waits for.
type waits struct {
	incoming map[plan.Node][]plan.Edge
	outcomes map[plan.Node]*plan.Outcome
}

func newWaits(run plan.Run) waits {
	w := waits{map[plan.Node][]plan.Edge{}, map[plan.Node]*plan.Outcome{}}
	for _, edge := range run.Edges {
		w.incoming[edge.To] = append(w.incoming[edge.To], edge)
	}
	for _, s := range run.Outcomes {
		w.outcomes[plan.NodeOf(s.Target.ID)] = s
	}
	return w
}

func (w waits) of(s *plan.Outcome) []plan.Edge { return w.incoming[plan.NodeOf(s.Target.ID)] }

// rollout draws the order. A plan that writes nothing has none.
func (b *pageBuilder) rollout() (rollout page.Rollout) {
	if !slices.ContainsFunc(b.Outcomes, (*plan.Outcome).Writes) {
		return rollout
	}
	w := newWaits(b.Run)
	var names []string
	members, after := map[string][]*plan.Outcome{}, map[string][]string{}
	for _, steps := range groupBy(b.Outcomes, func(s *plan.Outcome) string { return s.Target.Environment }) {
		name := steps[0].Target.Environment
		names, members[name], after[name] = append(names, name), steps, w.earlierEnvironments(steps)
	}
	for _, column := range page.Columns(names, func(name string) []string { return after[name] }) {
		rollout.Stages = append(rollout.Stages, convert(column, func(name string) page.Phase {
			direct := slices.DeleteFunc(slices.Clone(after[name]), func(earlier string) bool {
				return slices.ContainsFunc(after[name], func(other string) bool { return slices.Contains(after[other], earlier) })
			})
			return b.phase(members[name], direct)
		}))
	}
	rollout.Needs = b.needs(w)
	return rollout
}

func (w waits) earlierEnvironments(steps []*plan.Outcome) (names []string) {
	for _, s := range steps {
		for _, edge := range w.of(s) {
			if name, found := plan.EnvironmentOf(edge.From); found && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (b *pageBuilder) phase(steps []*plan.Outcome, after []string) page.Phase {
	name := steps[0].Target.Environment
	phase := page.Phase{Name: cmp.Or(name, "no environment"), After: strings.Join(after, " and ")}
	var rollout plan.Rollout
	if i := slices.IndexFunc(b.Rollouts, func(r plan.Rollout) bool { return r.Environment == name }); i >= 0 {
		rollout = b.Rollouts[i]
		phase.Policy = strings.Replace(describeRollout(rollout), "of "+name+": it", "The rollout", 1) + "."
	}
	waves := groupBy(steps, func(s *plan.Outcome) string { return fmt.Sprint(s.Wave) })
	slices.SortFunc(waves, func(x, y []*plan.Outcome) int { return cmp.Compare(x[0].Wave, y[0].Wave) })
	for i, members := range waves {
		wave := page.Wave{Clusters: convert(byCluster(members), b.clusterLabel)}
		if members[0].Wave > 0 {
			wave.Name = fmt.Sprintf("Wave %d", members[0].Wave)
		}
		if rollout.Soak > 0 {
			wave.Soak = "a soak of " + model.Span(rollout.Soak)
			if i == len(waves)-1 {
				wave.Soak += ", if another wave or environment follows"
			}
		}
		phase.Waves = append(phase.Waves, wave)
	}
	return phase
}

// mostUrgent returns the label of the target that most needs a look.
func (b *pageBuilder) mostUrgent(steps []*plan.Outcome) page.Label {
	return b.cell(slices.MinFunc(steps, func(x, y *plan.Outcome) int { return cmp.Compare(b.urgency(x), b.urgency(y)) })).Label
}

func (b *pageBuilder) clusterLabel(steps []*plan.Outcome) page.Label {
	label := b.mostUrgent(steps)
	mark, _, _ := strings.Cut(label.Text, " ")
	return page.Label{Text: mark + " " + steps[0].Target.ID.Cluster, Tone: label.Tone}
}

// needs lays the clusters over each other, and leaves out the releases that wait for none and that none waits for.
func (b *pageBuilder) needs(w waits) page.Graph {
	releases := byRelease(b.Outcomes)
	needs, linked := map[string][]string{}, map[string]bool{}
	for _, steps := range releases {
		name, seen := steps[0].Target.ID.Release(), map[string]bool{}
		for _, s := range steps {
			for _, edge := range w.of(s) {
				need := w.outcomes[edge.From]
				if edge.Kind != plan.Needs || need == nil || need.Target.ID.Release() == name || seen[need.Target.ID.Release()] {
					continue
				}
				other := need.Target.ID.Release()
				needs[name] = append(needs[name], other)
				seen[other], linked[other], linked[name] = true, true, true
			}
		}
	}
	var boxes []page.Box
	for _, steps := range releases {
		if name := steps[0].Target.ID.Release(); linked[name] {
			link := page.Link{Text: name, To: b.anchor(name)}
			boxes = append(boxes, page.Box{Link: link, Tone: b.mostUrgent(steps).Tone, Needs: needs[name]})
		}
	}
	return page.Draw(boxes)
}
