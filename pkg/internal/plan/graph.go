package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Node is a step, or a group of steps such as "environment test". With groups, two large
// environments need no edge for each pair of their steps.
type Node string

// NodeOf returns the node of a target's step.
func NodeOf(id model.ID) Node { return Node(id.String()) }

// Edge says that To waits until From has ended. Kind says what the outcome of From means for To.
type Edge struct {
	From, To Node
	Kind     EdgeKind
}

// EdgeKind is the reason for a wait.
type EdgeKind string

// The kinds of edges. Obstacle has the rules for each.
const (
	// Needs leads from a release to one that needs it, and the other way for two removals.
	Needs EdgeKind = "needs"
	// Stage leads from the releases of earlier files in the state to one of a later file.
	Stage EdgeKind = "stage"
	// Promotion leads from an earlier environment to a step of a later one.
	Promotion EdgeKind = "promotion"
	// Wave leads from the earlier waves of an environment to a step of a later one.
	Wave EdgeKind = "wave"
	// Queue leads from the clusters that maxParallelClusters puts first within a wave.
	Queue EdgeKind = "queue"
	// Rename leads from a release, and from those that need it, to the removal of its former self.
	Rename EdgeKind = "rename"
	// Sequence only orders: To goes ahead however From ended.
	Sequence EdgeKind = "sequence"
	// Member leads from a step or a group to the group that includes it.
	Member EdgeKind = "member"
)

// graph is a set of edges in the making.
type graph struct {
	// incoming has the edges that lead to each node, and nodes the order in which those were added.
	incoming map[Node][]Edge
	nodes    []Node
}

func newGraph(edges ...Edge) *graph {
	g := &graph{incoming: map[Node][]Edge{}}
	for _, edge := range edges {
		g.add(edge.From, edge.To, edge.Kind)
	}
	return g
}

func (g *graph) add(from, to Node, kind EdgeKind) {
	if _, known := g.incoming[to]; !known {
		g.nodes = append(g.nodes, to)
	}
	g.incoming[to] = append(g.incoming[to], Edge{from, to, kind})
}

// group returns the named group of steps, which it makes on first use.
func (g *graph) group(name string, steps []*Step) Node {
	if _, known := g.incoming[Node(name)]; !known {
		for _, step := range steps {
			g.add(step.node(), Node(name), Member)
		}
	}
	return Node(name)
}

// chain makes a group of an earlier group, if there is one, and of the steps.
func (g *graph) chain(name string, steps []*Step, earlier Node) Node {
	if earlier != "" {
		g.add(earlier, Node(name), Member)
	}
	for _, step := range steps {
		g.add(step.node(), Node(name), Member)
	}
	return Node(name)
}

func (s *Step) node() Node { return NodeOf(s.Target.ID) }

func (g *graph) edges() (all []Edge) {
	for _, node := range g.nodes {
		all = append(all, g.incoming[node]...)
	}
	return all
}

// upstream returns the nodes, and all that they wait for, directly or not.
func (g *graph) upstream(nodes ...Node) map[Node]bool {
	seen := map[Node]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, edge := range g.incoming[queue[0]] {
			queue = append(queue, edge.From)
		}
	}
	return seen
}

func (g *graph) waitsFor(node, other Node) bool { return g.upstream(node)[other] }

// CheckCycles returns an error that spells a cycle among the edges, if there is one.
func CheckCycles(edges []Edge) error {
	g := newGraph(edges...)
	done, onPath := map[Node]bool{}, map[Node]bool{}
	var path []string
	var visit func(Node) error
	visit = func(node Node) error {
		if onPath[node] {
			cycle := slices.Concat(path[slices.Index(path, string(node)):], []string{string(node)})
			return fmt.Errorf("the releases wait for each other in a circle: %s; remove one of these needs, or select fewer releases",
				strings.Join(cycle, " waits for "))
		}
		if done[node] {
			return nil
		}
		onPath[node] = true
		path = append(path, string(node))
		for _, edge := range g.incoming[node] {
			if err := visit(edge.From); err != nil {
				return err
			}
		}
		path = path[:len(path)-1]
		onPath[node] = false
		done[node] = true
		return nil
	}
	for _, node := range g.nodes {
		if err := visit(node); err != nil {
			return err
		}
	}
	return nil
}
