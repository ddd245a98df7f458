package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TestProductionGetsOnlyWhatHasWorked draws what a team and its machines do to a fleet. After each run it checks that no cluster
// has got a change that was not running, healthy and unheld, on every cluster before it. KEELSON_SEEDS says how many stories.
func TestProductionGetsOnlyWhatHasWorked(t *testing.T) {
	t.Parallel()
	for seed := range numberFromEnv(t, "KEELSON_SEEDS", 3) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(uint64(seed), 16))}
			rollout := d.oneOf("rollout: {waves: [1, 2], soak: 1s}", "rollout: {waves: [1, 2], onFailure: rollback}",
				"rollout: {}, maxParallelClusters: 1")
			m := &fleetModel{fleet: newFleet(t, rollout, "eu", "us", "asia").installed(), dice: d, queues: strings.Contains(rollout, "max")}
			m.commits = []modelCommit{{m.git("rev-parse", "HEAD"), "one"}}
			m.play()
		})
	}
}

// fleetModel follows the release web. Each cluster comes after all those before it in the fleet's list.
type fleetModel struct {
	*fleet
	dice
	// queues is set if only maxParallelClusters orders production, which separate jobs cannot obey.
	queues  bool
	commits []modelCommit
	told    []string
}

type modelCommit struct{ hash, v string }

func (m *fleetModel) play() {
	for range 6 {
		m.drawCommit()
		if m.chance(60) { // the change gets part of the way, so that there is something to take back
			m.apply("apply", "--cluster", "test", "--cluster", m.oneOf("test", "eu"))
		}
		for m.chance(55) {
			m.drawMishap(m.oneOf(m.clusters[:3]...))
		}
		m.drawRun()
	}

	// With everything mended, a good change must get through, or all of the above could hold by never writing anything.
	m.ok("unhold", "-l", "name=web")
	m.commitValue("last")
	m.ok("apply", "--overwrite-drift")
	m.runs("web", "last last last last")
}

func (m *fleetModel) tell(format string, args ...any) {
	m.told = append(m.told, fmt.Sprintf(format, args...))
}

func (m *fleetModel) commitValue(values string) {
	v, _, _ := strings.Cut(values, "\n")
	m.commits = append(m.commits, modelCommit{m.change("web", values), v})
	m.tell("commit %q", values)
}

func (m *fleetModel) drawCommit() {
	v := fmt.Sprint("v", len(m.commits))
	switch {
	case m.chance(20):
		m.commits = append(m.commits, modelCommit{m.change("db", v), m.commits[len(m.commits)-1].v})
		m.tell("commit to db")
	case m.chance(15):
		m.commitValue("one")
	case m.chance(25):
		m.commitValue(v + "\nfailsOn: " + m.oneOf(m.clusters...))
	default:
		m.commitValue(v)
	}
}

func (m *fleetModel) environmentOf(cluster string) string {
	if cluster == "test" {
		return cluster
	}
	return "production"
}

func (m *fleetModel) drawMishap(cluster string) {
	selection := []string{"--env", m.environmentOf(cluster), "--cluster", cluster, "-l", "name=web"}
	mishap := m.oneOf("helm rollback", "edit", "break", "mend", "hold", "unhold", "rollback")
	m.tell("%s on %s", mishap, cluster)
	switch mishap {
	case "helm rollback": // it fails if there is only one revision
		m.startProgram(tool(m.t, "helm3"), "rollback", "web", "--kube-context", "beta", "--namespace", "$NS-"+cluster).wait()
	case "edit":
		m.at(cluster).edit("ConfigMap/web", "data: {v: by-hand}")
	case "break":
		m.breaks(cluster, "web", m.valueOn(cluster, "web"))
	case "mend":
		m.breaks(cluster, "web", "")
	case "hold":
		m.ok(append([]string{"hold", "--reason", "drawn"}, selection...)...)
	default:
		m.tell("%s", m.run(append([]string{mishap}, selection...)...))
	}
}

func (m *fleetModel) drawRun() {
	switch {
	case m.chance(20):
		stale := m.commits[m.IntN(len(m.commits))]
		m.tell("check out the commit of %s", stale.v)
		m.git("checkout", stale.hash)
		m.apply("apply")
		m.git("checkout", "main")
	case m.chance(25) && !m.queues:
		for _, i := range m.Perm(len(m.clusters)) {
			m.apply("apply", "--env", m.environmentOf(m.clusters[i]), "--cluster", m.clusters[i], "--require-promotion")
		}
	case m.chance(30):
		lines := 1 + m.IntN(16)
		m.watch(func() {
			p := m.start("apply")
			m.eventually(func() bool { return p.hasEnded() || strings.Count(p.stderr.String(), "\n") >= lines }, "the run to get on")
			m.kill(p)
			m.tell("killed:\n%s", p.wait())
		})
	default:
		m.apply("apply")
	}
}

func (m *fleetModel) apply(args ...string) { m.watch(func() { m.tell("%s", m.run(args...)) }) }

// clusterState is web on one cluster, as the test reads it without Keelson.
type clusterState struct {
	v, failsOn, broken string
	held               bool
	revisions          []string
}

func (m *fleetModel) read() (states []clusterState) {
	for _, cluster := range m.clusters {
		k := m.at(cluster)
		state := clusterState{
			v:         k.field("ConfigMap/web", "data v"),
			failsOn:   k.field("ConfigMap/web", "data failsOn"),
			broken:    k.field("ConfigMap/web", "metadata annotations broken"),
			revisions: strings.Fields(k.revisions("web")),
		}
		records, _ := k.resource("Secret/")
		held, err := records.List(m.t.Context(), metav1.ListOptions{LabelSelector: "name=web,keelson.dev/hold-0"})
		m.check(err)
		state.held = len(held.Items) > 0
		states = append(states, state)
	}
	return states
}

// watch checks each revision that a run makes from the state. Nothing else changes the clusters meanwhile.
func (m *fleetModel) watch(run func()) {
	before, older := m.read(), m.history("-l", "name=web")
	head := m.git("rev-parse", "HEAD")
	checkedOut := slices.IndexFunc(m.commits, func(c modelCommit) bool { return c.hash == head })
	run()
	after, v := m.read(), m.commits[checkedOut].v
	made := slices.DeleteFunc(m.history("-l", "name=web"), func(r revision) bool {
		return slices.ContainsFunc(older, func(o revision) bool { return o.Cluster == r.Cluster && o.Revision == r.Revision })
	})
	got := func(cluster string, rollback bool) bool {
		return slices.ContainsFunc(made, func(r revision) bool { return r.Cluster == cluster && r.RollbackTo > 0 == rollback })
	}
	for i, cluster := range m.clusters {
		if !got(cluster, false) {
			continue
		}
		m.require(!before[i].held || before[i].v == v, "%s was held, and got %s", cluster, v)
		last := older[slices.IndexFunc(older, func(r revision) bool { return r.Cluster == cluster && r.Stamped && r.RollbackTo == 0 })]
		wroteLast := slices.IndexFunc(m.commits, func(c modelCommit) bool { return c.hash == last.Commit })
		m.require(wroteLast <= checkedOut || before[i].v == v, "an older commit took %s from %s to %s", cluster, before[i].v, v)
		for j, earlier := range m.clusters[:i] {
			state := after[j]
			if got(earlier, true) { // onFailure has undone it since, and it must have had the change until then
				m.require(got(earlier, false) || before[j].v == v, "%s got %s, which %s never ran", cluster, v, earlier)
				continue
			}
			healthy := state.failsOn != earlier && state.broken != v && state.revisions[len(state.revisions)-1] == "deployed"
			m.require(state.v == v && healthy && !state.held, "%s got %s while %s was %+v", cluster, v, earlier, state)
		}
	}
}

func (m *fleetModel) require(holds bool, format string, args ...any) {
	m.t.Helper()
	if !holds {
		m.t.Fatalf("%s\n\n%s", strings.Join(m.told, "\n"), fmt.Sprintf(format, args...))
	}
}
