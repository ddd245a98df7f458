package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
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
	if after := graph.After[t.Environment]; len(after) > 0 {
		title += ", after " + strings.Join(after, ", ")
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
}

// Mermaid prints the graph as a flowchart, with an arrow from each need to what waits for it.
func Mermaid(out io.Writer, graph model.Graph) {
	label := func(text string) string { return `["` + strings.ReplaceAll(Safe(text), `"`, "#quot;") + `"]` }
	nodes := map[model.ID]int{}
	fmt.Fprintln(out, "flowchart LR")
	for i, targets := range targetsByCluster(graph.Targets) {
		fmt.Fprintf(out, "  subgraph c%d%s\n", i, label(clusterTitle(targets[0], graph)))
		stages := byStage(targets)
		for j, stage := range stages {
			if len(stages) > 1 {
				fmt.Fprintf(out, "    subgraph c%ds%d%s\n", i, j, label(fmt.Sprintf("stage %d", j+1)))
			}
			for _, target := range stage {
				nodes[target.ID] = len(nodes)
				fmt.Fprintf(out, "    t%d%s\n", nodes[target.ID], label(target.ID.Release()))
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
}
