package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func targetsByCluster(targets []*model.Target) [][]*model.Target {
	return groupBy(targets, func(t *model.Target) string { return t.Environment + "/" + t.ID.Cluster })
}

// byStage divides a cluster's targets, which are in the order of their stages.
func byStage(targets []*model.Target) [][]*model.Target {
	return groupBy(targets, func(t *model.Target) string { return strconv.Itoa(t.Stage) })
}

func clusterTitle(t *model.Target, graph model.Graph) string {
	title := fmt.Sprintf("%s (environment %s", t.ID.Cluster, t.Environment)
	environment := graph.Pipeline.Environment(t.Environment)
	if len(environment.After) > 0 {
		title += ", after " + strings.Join(environment.After, ", ")
	}
	if rollout := environment.Rollout; rollout != nil {
		title += fmt.Sprintf(", wave %d of %d", rollout.WaveOf(t.ID.Cluster), len(rollout.Waves))
	}
	return strings.TrimSpace(title + ")")
}

// stepNumbers gives each release the length of the longest chain of needs and stages that leads to it.
func stepNumbers(graph model.Graph) func(model.ID) int {
	steps := map[model.ID]int{}
	// earlier has the stage before a target's, and floors each stage's last step, under its first target.
	floors := map[model.ID]int{}
	earlier := map[model.ID][]*model.Target{}
	for _, targets := range targetsByCluster(graph.Targets) {
		stages := byStage(targets)
		for i, stage := range stages[1:] {
			for _, target := range stage {
				earlier[target.ID] = stages[i]
			}
		}
	}
	var step func(model.ID) int
	step = func(id model.ID) int {
		if steps[id] == 0 {
			longest := 0
			if before := earlier[id]; before != nil {
				if floors[before[0].ID] == 0 {
					for _, target := range before {
						longest = max(longest, step(target.ID))
					}
					floors[before[0].ID] = longest
				}
				longest = floors[before[0].ID]
			}
			for _, need := range graph.Needs[id] {
				longest = max(longest, step(need))
			}
			steps[id] = longest + 1
		}
		return steps[id]
	}
	return step
}

// Graph prints each cluster's releases in an order in which they can be rolled out.
func (t Text) Graph(out io.Writer, graph model.Graph) {
	p, step := t.printer(out), stepNumbers(graph)
	for i, targets := range targetsByCluster(graph.Targets) {
		if i > 0 {
			p.line(plain, "")
		}
		p.line(strong, "=== cluster %s", clusterTitle(targets[0], graph))
		slices.SortStableFunc(targets, func(a, b *model.Target) int { return step(a.ID) - step(b.ID) })
		rows := [][]cell{cells(strong, "STEP", "RELEASE", "NEEDS")}
		for _, target := range targets {
			ownCluster := target.ID.Cluster + "/"
			needs := convert(graph.Needs[target.ID], func(id model.ID) string { return strings.TrimPrefix(id.String(), ownCluster) })
			rows = append(rows, cells(plain, strconv.Itoa(step(target.ID)), target.ID.Release(), strings.Join(needs, ", ")))
		}
		p.table(rows)
	}
	for i, rollout := range rolloutsOf(graph) {
		if i == 0 {
			p.line(plain, "")
		}
		p.rollout(rollout)
	}
}

// rolloutsOf returns those of the environments that the graph has targets in.
func rolloutsOf(graph model.Graph) (rollouts []plan.Rollout) {
	for _, targets := range groupBy(graph.Targets, func(t *model.Target) string { return t.Environment }) {
		if environment := graph.Pipeline.Environment(targets[0].Environment); environment.Rollout != nil {
			rollouts = append(rollouts, plan.Rollout{Environment: environment.Name, Rollout: *environment.Rollout})
		}
	}
	return rollouts
}

// Mermaid prints the graph as a flowchart, with an arrow from each need to what waits for it.
func Mermaid(out io.Writer, graph model.Graph) {
	nodes := map[model.ID]int{}
	fmt.Fprintln(out, "flowchart LR")
	for i, targets := range targetsByCluster(graph.Targets) {
		fmt.Fprintf(out, "  subgraph c%d%s\n", i, mermaidLabel(clusterTitle(targets[0], graph)))
		stages := byStage(targets)
		for j, stage := range stages {
			if len(stages) > 1 {
				fmt.Fprintf(out, "    subgraph c%ds%d%s\n", i, j, mermaidLabel(fmt.Sprintf("stage %d", j+1)))
			}
			for _, target := range stage {
				nodes[target.ID] = len(nodes)
				fmt.Fprintf(out, "    t%d%s\n", nodes[target.ID], mermaidLabel(target.ID.Release()))
			}
			if len(stages) > 1 {
				fmt.Fprintln(out, "    end")
			}
			if j > 0 {
				fmt.Fprintf(out, "    c%ds%d --> c%[1]ds%[3]d\n", i, j-1, j)
			}
		}
		fmt.Fprintln(out, "  end")
	}
	for _, target := range graph.Targets {
		for _, need := range graph.Needs[target.ID] {
			fmt.Fprintf(out, "  t%d --> t%d\n", nodes[need], nodes[target.ID])
		}
	}
	for i, rollout := range rolloutsOf(graph) {
		mermaidWaves(out, fmt.Sprintf("r%d", i), rollout, graph)
	}
}

func mermaidLabel(text string) string {
	return `["` + strings.ReplaceAll(Safe(text), `"`, "#quot;") + `"]`
}

// mermaidWaves puts a node after each wave, with an arrow from its clusters and one to those of the next.
func mermaidWaves(out io.Writer, name string, rollout plan.Rollout, graph model.Graph) {
	for wave := 1; wave <= len(rollout.Waves); wave++ {
		text := fmt.Sprintf("wave %d of %s is healthy", wave, rollout.Environment)
		if rollout.Soak > 0 {
			text += " for " + model.Span(rollout.Soak)
		}
		fmt.Fprintf(out, "  %sw%d%s\n", name, wave, mermaidLabel(text))
	}
	for i, targets := range targetsByCluster(graph.Targets) {
		if targets[0].Environment != rollout.Environment {
			continue
		}
		wave := rollout.WaveOf(targets[0].ID.Cluster)
		if wave > 1 {
			fmt.Fprintf(out, "  %sw%d --> c%d\n", name, wave-1, i)
		}
		fmt.Fprintf(out, "  c%d --> %sw%d\n", i, name, wave)
	}
}
