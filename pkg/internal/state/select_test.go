package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestAnOrphanIsPickedOnlyByWhatIsKnownOfIt(t *testing.T) {
	l := loadSound(t, "clusters: {a: {}}")
	for text, want := range map[string]bool{"name=old": true, "chart=c,name!=web": true, "name=web": false, "tier!=db": false} {
		selected, err := l.Select(Selection{Selectors: []string{text}})
		check(t, err)
		equal(t, []any{text, selected.MatchesOrphan(model.ID{Namespace: "n", Name: "old"}, "c")}, []any{text, want})
	}
}

func TestANeedIsReadFromTheRight(t *testing.T) {
	for need, want := range map[string]string{
		"db": "here/own/db", "data/db": "here/data/db", "there/data/db": "there/data/db", "there//db": "there/own/db",
		"arn:cluster/live/data/db": "arn:cluster/live/data/db",
	} {
		equal(t, parseNeed(need, model.ID{Cluster: "here", Namespace: "own", Name: "web"}).String(), want)
	}
}

func TestANeedMayLieInAnotherEnvironment(t *testing.T) {
	l := load(t, files{"keelson.yaml": `
clusters: {a: {}, b: {}}
environments: {x: {clusters: [a]}, y: {clusters: [b]}}
releases:
  - {name: agent, chart: c, clusters: [a], needs: [b/default/hub]}
  - {name: hub, chart: c, clusters: [b]}`}, Options{Environment: "x"})
	check(t, l.err)
	selected, err := l.Select(Selection{Needs: TransitiveNeeds})
	check(t, err)
	equal(t, ids(selected.Targets), "a/default/agent")
}

// graph has, for each release, those that it needs.
type graph [][]int

func (g graph) reach(from int) []bool {
	seen := make([]bool, len(g))
	for queue := slices.Clone(g[from]); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, g[queue[0]]...)
		}
	}
	return seen
}

func TestRandomGraphsOfNeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const size = 6
	for range 200 {
		g, picked, state := make(graph, size), make([]bool, size), "releases:\n"
		for i := range g {
			var needs []string
			for j := range g {
				if random.IntN(9) == 0 {
					g[i], needs = append(g[i], j), append(needs, fmt.Sprint("r", j))
				}
			}
			picked[i] = random.IntN(2) == 0
			state += fmt.Sprintf("- {name: r%d, chart: c, labels: {picked: %t}, needs: [%s]}\n", i, picked[i], strings.Join(needs, ", "))
		}
		l, cyclic := load(t, files{"keelson.yaml": state}, Options{}), false
		for i := range g {
			cyclic = cyclic || g.reach(i)[i]
		}
		equal(t, []any{state, l.err != nil}, []any{state, cyclic})
		if !cyclic {
			checkSelections(t, l, g, picked)
		}
	}
}

func checkSelections(t *testing.T, l *loaded, g graph, picked []bool) {
	t.Helper()
	for _, mode := range []Needs{NoNeeds, DirectNeeds, TransitiveNeeds} {
		selected, err := l.Select(Selection{Selectors: []string{"picked=true"}, Needs: mode})
		check(t, err)
		var want []*model.Target
		for j, target := range l.Targets {
			for i := range g {
				if picked[i] && (i == j || mode == DirectNeeds && slices.Contains(g[i], j) || mode == TransitiveNeeds && g.reach(i)[j]) {
					want = append(want, target)
					break
				}
			}
		}
		equal(t, ids(selected.Targets), ids(want))

		// Among the selected, one waits for another exactly when it does in the whole graph.
		number := func(id model.ID) int { return int(id.Name[1] - '0') }
		order := make(graph, len(g))
		for id, needs := range l.Order(selected.Targets) {
			for _, need := range needs {
				order[number(id)] = append(order[number(id)], number(need))
			}
		}
		for _, a := range want {
			for _, b := range want {
				equal(t, order.reach(number(a.ID))[number(b.ID)], g.reach(number(a.ID))[number(b.ID)])
			}
		}
	}
}
