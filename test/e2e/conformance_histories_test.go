package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// TestHistoriesAgreeWithHelm runs generated histories with Keelson and with the real Helm, and compares
// the two after every step. KEELSON_HISTORIES says how many, and KEELSON_FIRST_HISTORY from which seed.
func TestHistoriesAgreeWithHelm(t *testing.T) {
	t.Parallel()
	count, first := numberFromEnv(t, "KEELSON_HISTORIES", 4), numberFromEnv(t, "KEELSON_FIRST_HISTORY", 1)
	for seed := first; seed < first+count; seed++ {
		for _, version := range []int{3, 4} {
			t.Run(fmt.Sprintf("helm%d/%d", version, seed), func(t *testing.T) { newTrial(newStory(t), version, seed).run() })
		}
	}
}

// numberFromEnv reads a variable that sets the size of a seeded test.
func numberFromEnv(t *testing.T, name string, unset int) int {
	t.Helper()
	number, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(unset)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return number
}

// trial is one history.
type trial struct {
	*story
	dice
	helmVersion   int
	helm, keelson *side
	chart         *drawnChart
	historyMax    int
	// before is Keelson's side as the last step left it. Helm's is the same.
	before   snapshot
	told     []string
	hooksAct atomic.Bool
}

func newTrial(s *story, helmVersion, seed int) *trial {
	d := dice{rand.New(rand.NewPCG(uint64(seed), uint64(helmVersion)))}
	tr := &trial{story: s, dice: d, helmVersion: helmVersion, chart: newDrawnChart(d), historyMax: []int{10, 10, 3}[d.IntN(3)]}
	tr.helm, tr.keelson = besideHelm(s)
	for _, side := range []*side{tr.helm, tr.keelson} {
		side.create() // the namespace
		side.afterCreate = func(created *unstructured.Unstructured) {
			if tr.hooksAct.Load() {
				side.actAsHook(created)
			}
		}
	}
	return tr
}

// actAsHook does what a hook's container would, since none runs in the sandbox.
func (d *side) actAsHook(created *unstructured.Unstructured) {
	if name := created.GetAnnotations()[scalesAnnotation]; name != "" {
		address := fmt.Sprintf("/apis/apps/v1/namespaces/%s/deployments/%s/scale?fieldManager=kubectl", d.ns, name)
		d.send(http.MethodPatch, address, map[string]any{"spec": map[string]any{"replicas": 0}})
	}
}

// step is one command of a history.
type step struct {
	// action is up, test, rollback or down.
	action string
	// byHelm has Helm take the step on Keelson's side too.
	byHelm bool
	// failsAt is the event at which a hook fails, "write" if the server refuses the last object, or "".
	failsAt                                string
	atomic, cleanupOnFail, noHooks, forced bool
	// rollbackTo is a revision, and keepHistory is for an uninstall by Helm.
	rollbackTo  int
	keepHistory bool
}

func (tr *trial) run() {
	defer tr.tidy()
	for range 3 + tr.IntN(4) {
		if !tr.take(tr.drawStep()) {
			return
		}
	}
	if tr.exists() {
		tr.take(step{action: "down"})
	}
}

func (tr *trial) exists() bool {
	return !slices.Contains([]string{"", "uninstalled"}, tr.before.last().Info.Status)
}

func (tr *trial) drawStep() step {
	succeeded := slices.DeleteFunc(slices.Clone(tr.before.Records), func(r storedRevision) bool { return r.Info.Status != "superseded" })
	deployed := tr.before.last().Info.Status == "deployed"
	switch {
	case deployed && len(succeeded) > 0 && tr.chance(15):
		return step{action: "rollback", byHelm: true, rollbackTo: succeeded[tr.IntN(len(succeeded))].Version}
	case deployed && tr.chance(10):
		return step{action: "test"}
	case deployed && tr.chance(5):
		return step{action: "down", byHelm: true, keepHistory: true}
	case tr.exists() && tr.chance(10):
		return step{action: "down", noHooks: tr.chance(20)}
	case !tr.exists() && tr.chance(15) && len(tr.told) == 0:
		return step{action: "up", byHelm: true}
	}
	st := step{action: "up", atomic: tr.chance(25), cleanupOnFail: tr.chance(20), noHooks: tr.chance(5), forced: tr.chance(15)}
	if tr.chance(35) {
		st.failsAt = tr.oneOf("pre-install,pre-upgrade", "post-install,post-upgrade", "write")
	} else if tr.chance(8) {
		st.failsAt = tr.oneOf("pre-delete", "post-delete", "test")
	}
	return st
}

// take runs a step on both sides and compares them. It reports whether the history can go on.
func (tr *trial) take(st step) bool {
	if st.action == "up" {
		tr.prepare(st)
	}
	c := &comparison{trial: tr, step: st, helmArgs: tr.helmArgs(st), keelsonArgs: keelsonArgs(st)}
	runHelm := func(on *side, args []string) *process {
		return on.startProgram(tool(tr.t, fmt.Sprint("helm", tr.helmVersion)), append(args, "--kube-context=alpha", "--namespace=$NS")...)
	}
	c.allow(func(d difference) func(*comparison) { return d.before })
	tr.helm.overLeftHooks.Store(true)
	tr.keelson.overLeftHooks.Store(st.byHelm)
	tr.hooksAct.Store(!st.byHelm) // Keelson would take what Helm's hooks did for drift
	theirs := runHelm(tr.helm, c.helmArgs)
	if st.byHelm {
		c.keelsonRun = runHelm(tr.keelson, c.helmArgs).wait()
	} else {
		c.keelsonRun = tr.keelson.run(c.keelsonArgs...)
	}
	c.helmRun = theirs.wait()
	tr.helm.refuseOnce("")
	tr.keelson.refuseOnce("")
	tr.told = append(tr.told, fmt.Sprintf("%+v\n%s%s", st, c.helmRun, c.keelsonRun))

	c.got, c.want = tr.keelson.snapshot(), tr.helm.snapshot()
	c.allow(func(d difference) func(*comparison) { return d.after })
	if c.parted {
		return false
	}
	c.want.Journal, c.got.Journal = inStableOrder(c.want.Journal), inStableOrder(c.got.Journal)
	differences := gocmp.Diff(c.want, c.got, cmpopts.EquateEmpty(), gocmp.Transformer("text", entry.String))
	if differences != "" || (c.helmRun.code == 0) != (c.keelsonRun.code == 0) {
		tr.t.Fatalf("%s\nThe last step differs (-Helm +Keelson):\n%s", strings.Join(tr.told, "\n"), differences)
	}
	tr.before = c.got
	if st.action == "up" && c.keelsonRun.code == 0 && !tr.chart.readsItself() {
		if diff := tr.keelson.run("diff", "--detailed-exitcode"); diff.code != 0 {
			tr.t.Fatalf("%s\nThe diff after the last step is not clean:\n%s", strings.Join(tr.told, "\n"), diff)
		}
	}
	// Helm cannot go on from a rollback or an uninstall of its own that a hook stopped.
	status := tr.before.last().Info.Status
	return !strings.HasPrefix(status, "pending") && status != "uninstalling"
}

// prepare writes the chart and the state for an install or an upgrade.
func (tr *trial) prepare(st step) {
	var documents []string
	if st.failsAt != "" && st.failsAt != "write" {
		head := tr.oneOf("apiVersion: batch/v1\nkind: Job\n"+jobBody("fail-crash"), "apiVersion: v1\nkind: Pod\n"+podBody("fail-crash"))
		documents = append(documents, head+"\nmetadata:\n  name: broken\n  annotations:"+tr.hookAnnotations([]string{st.failsAt}))
	}
	tr.chart.change()
	tr.chart.write(tr.story, documents...)
	tr.state(fmt.Sprintf("app, values: [values.yaml], historyMax: %d, wait: %[2]t, atomic: %[2]t, cleanupOnFail: %t%s",
		tr.historyMax, st.atomic, st.cleanupOnFail, map[int]string{4: ", helmVersion: 4"}[tr.helmVersion]))
	if st.failsAt == "write" {
		tr.helm.refuseOnce(lastWritten)
		tr.keelson.refuseOnce(lastWritten)
	}
}

func (tr *trial) helmArgs(st step) []string {
	args := map[string][]string{
		"up":       {"upgrade", "--install", "app", "./charts/app", "--values=values.yaml", "--disable-openapi-validation"},
		"test":     {"test", "app"},
		"rollback": {"rollback", "app", strconv.Itoa(st.rollbackTo)},
		"down":     {"uninstall", "app"},
	}[st.action]
	atomic := map[int]string{3: "--atomic", 4: "--rollback-on-failure"}[tr.helmVersion]
	for flag, given := range map[string]bool{
		fmt.Sprint("--history-max=", tr.historyMax): st.action == "up",
		atomic:              st.atomic,
		"--cleanup-on-fail": st.cleanupOnFail,
		"--no-hooks":        st.noHooks,
		"--keep-history":    st.keepHistory,
	} {
		if given {
			args = append(args, flag)
		}
	}
	return args
}

func keelsonArgs(st step) []string {
	args := map[string][]string{"up": {"apply"}, "test": {"test"}, "down": {"destroy", "--yes"}}[st.action]
	if st.forced {
		args = []string{"sync"}
	}
	if st.noHooks {
		args = append(args, "--no-hooks")
	}
	return args
}

// tidy deletes what would slow the other histories down.
func (tr *trial) tidy() {
	for _, side := range []*side{tr.helm, tr.keelson} {
		for address := range side.known {
			side.send(http.MethodDelete, address+"?propagationPolicy=Background", nil)
		}
	}
}
