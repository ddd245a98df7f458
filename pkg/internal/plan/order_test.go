package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

// step takes "environment/cluster/name". The release is installed, and its namespace is its name.
func step(place string, action Action, changes ...func(*Step)) *Step {
	parts := strings.Split(place, "/")
	s := &Step{Target: &model.Target{ID: id(parts[1], parts[2]), Environment: parts[0]}, Action: action, Revision: 1}
	s.Removal = action == Uninstall
	for _, change := range changes {
		change(s)
	}
	return s
}

func id(cluster, name string) model.ID {
	return model.ID{Cluster: cluster, Namespace: name, Name: name}
}

func needs(cluster, name string) func(*Step) {
	return func(s *Step) { s.Needs = append(s.Needs, id(cluster, name)) }
}

func usesCRDOf(cluster, name string) func(*Step) {
	return func(s *Step) { s.Providers = append(s.Providers, id(cluster, name)) }
}

func back(s *Step) { s.Back = true }

func stage(n int) func(*Step) { return func(s *Step) { s.Target.Stage = n } }

// waits lists "step < each step that it waits for, directly or not", by the releases' names.
func waits(p *Plan) string {
	g := newGraph(p.Edges...)
	var lines []string
	for _, s := range p.Steps {
		var names []string
		for _, other := range p.Steps {
			if other != s && g.waitsFor(s.node(), other.node()) {
				names = append(names, other.Target.ID.Name)
			}
		}
		if len(names) > 0 {
			lines = append(lines, s.Target.ID.Name+" < "+strings.Join(names, " "))
		}
	}
	return strings.Join(lines, "; ")
}

func TestOrder(t *testing.T) {
	pipeline := model.Pipeline{Environments: []model.Environment{
		{Name: "test"},
		{Name: "staging", After: []string{"test"}},
		{Name: "prod", After: []string{"staging"}},
		{Name: "edge", MaxParallelClusters: 1},
		{Name: "waves", Rollout: &model.Rollout{Waves: [][]string{{"z"}, {"x", "y"}}}},
	}}
	for _, test := range []struct {
		name, waits, says string
		steps             []*Step
	}{
		{"unrelated releases run at once", "", "", []*Step{step("test/x/a", Upgrade), step("test/y/b", Upgrade)}},
		{"a release follows its needs", "a < b", "", []*Step{step("test/x/a", Upgrade, needs("y", "b")), step("test/y/b", None)}},
		{"a need outside the run is no wait", "", "", []*Step{step("test/x/a", Upgrade, needs("x", "b"))}},
		{"removals go in reverse", "b < a", "", []*Step{step("test/x/a", Uninstall, needs("x", "b")), step("test/x/b", Uninstall)}},
		{"removals go before their cluster's writes", "a < b", "", []*Step{
			step("test/x/a", Install), step("test/x/b", Uninstall), step("test/y/c", Install),
		}},
		{"files go in turn on each cluster", "b < a; c < a b", "", []*Step{
			step("test/x/a", Upgrade, stage(1)), step("test/x/b", Upgrade, stage(2)), step("test/x/c", Upgrade, stage(5)),
			step("test/y/d", Upgrade, stage(2)),
		}},
		{"files are removed in reverse", "a < b", "", []*Step{
			step("test/x/a", Uninstall, stage(1)), step("test/x/b", Uninstall, stage(2)),
		}},
		{"a release waits for its CRD", "a < b", "consider listing it under needs", []*Step{
			step("test/x/a", Install, usesCRDOf("x", "b")), step("test/x/b", Install),
		}},
		{"a CRD that comes too late is an error", "b < a", "which waits for it in turn", []*Step{
			step("test/x/a", Install, usesCRDOf("x", "b")), step("test/x/b", Install, needs("x", "a")),
		}},
		{"environments go in turn, past one that is empty", "a < b c", "", []*Step{
			step("prod/z/a", Upgrade), step("test/x/b", Upgrade), step("test/y/c", None),
		}},
		{"the order of environments wins over a need", "b < a", "whose environment comes later", []*Step{
			step("test/x/a", Upgrade, needs("z", "b")), step("prod/z/b", Upgrade),
		}},
		{"clusters queue", "b < a; c < a b", "does not stop the next", []*Step{
			step("edge/x/a", Upgrade), step("edge/y/b", Upgrade), step("edge/z/c", Upgrade),
		}},
		{"waves go in turn", "a < c; b < c", "", []*Step{step("waves/x/a", Upgrade), step("waves/y/b", Upgrade), step("waves/z/c", None)}},
		{"the order of waves wins over a need", "a < c", "whose wave comes later", []*Step{
			step("waves/x/a", Upgrade), step("waves/z/c", Upgrade, needs("x", "a")),
		}},
		{"a rollback takes waves and needs in reverse", "b < a; c < a b", "", []*Step{
			step("waves/x/a", Upgrade, back, needs("x", "b")), step("waves/x/b", Upgrade, back), step("waves/z/c", Upgrade, back),
		}},
		{"a rollback waits for no earlier environment", "", "", []*Step{step("test/x/a", Upgrade), step("prod/z/b", Upgrade, back)}},
		{"a renamed release goes last", "old < new user; user < new", "", []*Step{
			step("test/x/old", Uninstall, func(s *Step) { s.Successor = id("x", "new") }),
			step("test/x/new", Install), step("test/x/user", Upgrade, needs("x", "new")),
		}},
		{"a cluster that is needed goes first", "a < b", "does not stop the next", []*Step{
			step("edge/x/a", Upgrade, needs("y", "b")), step("edge/y/b", Upgrade),
		}},
		{"clusters that need each other run together", "a < b; c < d", "in spite of maxParallelClusters", []*Step{
			step("edge/x/a", Upgrade, needs("y", "b")), step("edge/y/b", Upgrade),
			step("edge/y/c", Upgrade, needs("x", "d")), step("edge/x/d", Upgrade),
		}},
	} {
		p, err := Order(test.steps, pipeline)
		if err != nil {
			t.Errorf("%s: %v", test.name, err)
			continue
		}
		said := slices.Clone(p.Warnings)
		for i, s := range p.Steps {
			said = append(append(said, s.Notes...), s.Error)
			if given := test.steps[i]; given.Error != "" || given.Notes != nil || given.Provisional {
				t.Errorf("%s: the step that was given has changed: %+v", test.name, given)
			}
		}
		text := strings.Join(said, "")
		if got := waits(p); got != test.waits || !strings.Contains(text, test.says) || test.says == "" && text != "" {
			t.Errorf("%s: got %q and %q, want %q and %q", test.name, got, text, test.waits, test.says)
		}
	}
}

func TestAStepIsProvisionalIfItNeedsAWrite(t *testing.T) {
	p, err := Order([]*Step{
		step("test/x/written", Upgrade),
		step("test/x/direct", None, needs("x", "written")),
		step("test/x/indirect", Upgrade, needs("x", "direct")),
		step("test/x/idle", None),
		step("test/x/settled", Upgrade, needs("x", "idle")),
	}, model.Pipeline{})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range p.Steps {
		if name := s.Target.ID.Name; s.Provisional != strings.HasSuffix(name, "direct") {
			t.Errorf("%s: provisional is %v", name, s.Provisional)
		}
	}
}

func TestACycleIsSpeltOut(t *testing.T) {
	_, err := Order([]*Step{step("test/x/a", Upgrade, needs("x", "b")), step("test/x/b", Upgrade, needs("x", "a"))}, model.Pipeline{})
	if err == nil || !strings.Contains(err.Error(), "x/a/a waits for x/b/b waits for x/a/a") {
		t.Errorf("got %v", err)
	}
}

// Needs that have no cycle of their own never get one from environments, waves, removals, rollbacks or the queue of clusters.
func TestRandomFleetsHaveAnOrder(t *testing.T) {
	pipeline := model.Pipeline{Environments: []model.Environment{
		{Name: "test", MaxParallelClusters: 1},
		{Name: "prod", After: []string{"test"}},
	}}
	for seed := range uint64(1500) {
		pipeline.Environments[1].Rollout = []*model.Rollout{
			nil, {Waves: [][]string{{"c5"}, {"c3", "c4"}}}, {Waves: [][]string{{"c3", "c4", "c5"}}},
		}[seed%3]
		pipeline.Environments[1].MaxParallelClusters = 1 + int(seed%2)
		random := rand.New(rand.NewPCG(seed, 0))
		var steps []*Step
		for i := range 12 {
			cluster := random.IntN(6)
			place := fmt.Sprintf("%s/c%d/r%d", pipeline.Environments[cluster/3].Name, cluster, i)
			s := step(place, []Action{None, Install, Upgrade, Uninstall}[random.IntN(4)])
			s.Back = s.Action == Upgrade && random.IntN(3) == 0
			for _, earlier := range steps {
				if random.IntN(6) == 0 {
					s.Needs = append(s.Needs, earlier.Target.ID)
				}
			}
			steps = append(steps, s)
		}
		p, err := Order(steps, pipeline)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		g := newGraph(p.Edges...)
		for _, later := range steps {
			for _, earlier := range steps {
				if pipeline.Precedes(earlier.Target, later.Target) && !later.Back && !g.waitsFor(later.node(), earlier.node()) {
					t.Fatalf("seed %d: %s does not wait for %s", seed, later.node(), earlier.node())
				}
			}
		}
	}
}
