package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const widgetCheck = `
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.type == "Ready" and condition.status == "True" then
    return {status = "Healthy"}
  elseif condition.type == "Ready" then
    return {status = condition.reason, message = condition.message}
  end
end
return {status = "Progressing", message = "no word from the operator"}
`

// gatedWidgets defines the kind Widget, and adds a bundle that checks it to the existing state.
func (k *kube) gatedWidgets(bundleYAML string) {
	k.t.Helper()
	k.create(crd("Widget", ""))
	k.write(k.expand("checks/$GROUP/Widget/health.lua"), widgetCheck)
	k.write("checks/bundle.yaml", bundleYAML)
	k.write("keelson.yaml", k.read("keelson.yaml")+"health: [./checks]\n")
}

// report plays the operator of the Widget db. A generation of 0 is left out.
func (k *kube) report(status string, generation int) {
	k.t.Helper()
	condition := fmt.Sprintf("{type: Ready, status: 'False', reason: %s, message: the operator says so}", status)
	if status == "Healthy" {
		condition = "{type: Ready, status: 'True'}"
	}
	observed := "null"
	if generation > 0 {
		observed = fmt.Sprint(generation)
	}
	k.eventually(func() bool { return k.exists("Widget/db") }, "the Widget")
	k.edit("Widget/db", fmt.Sprintf("status: {observedGeneration: %s, conditions: [%s]}", observed, condition), "status")
}

const shortGrace = "timeouts: [{group: $GROUP, kind: Widget, grace: 1s}]"

func TestAGateWaitsForAHealthyStatusAtTheCurrentGeneration(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("db", widget("db", "size: 1"))
	s.chart("web", configMap("web", "v: one"))
	s.state("db", "web, needs: [db]")
	k.gatedWidgets("")

	apply := s.start("apply").awaitText("waiting for Widget $NS/db: no word from the operator")
	k.hasNo("ConfigMap/web")
	k.report("Healthy", 1)
	apply.wait().exits(0)

	s.chart("db", widget("db", "size: 2"))
	s.chart("web", configMap("web", "v: two"))
	apply = s.start("apply", "--output", "json").awaitText("has yet to report on generation 2")
	k.is("ConfigMap/web", "data v", "one")
	k.report("Suspended", 2)
	s.equal(apply.wait().exits(0).target("db").Health.Status, "Suspended")
	k.is("ConfigMap/web", "data v", "two")
}

func TestAStatusWithNoGenerationMustSettle(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(widget("db", "size: 1"))
	k.gatedWidgets(shortGrace)
	apply := s.start("apply")
	k.report("Healthy", 0)
	apply.wait().exits(0)

	// The old Healthy is still there after the write, and the operator is about to object.
	requests := k.record()
	requests.before(func(r *http.Request) bool { return r.URL.Query().Has("watch") }, func() { k.report("Degraded", 0) })
	s.chart("app", widget("db", "size: 2"))
	s.fails("apply").has("healthy, and settling", "has been Degraded for 1s", "Widget $NS/db is Degraded: the operator says so")
}

func TestAnOldFailureDoesNotFailItsOwnFix(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", widget("db", "size: 1"), hook(job("before", "hook:1"), "pre-install,pre-upgrade"),
		hook(job("after", "hook:1"), "post-install"))
	s.state("app")
	k.gatedWidgets(shortGrace)
	apply := s.start("apply")
	k.report("Degraded", 0)
	apply.wait().exits(1).has("has been Degraded")
	s.equal(k.revisions("app"), "failed")

	// The same revision is only gated again: no write, no hook that has run, no new revision.
	uid := k.field("Job/before", "metadata uid")
	s.run("diff", "--detailed-exitcode").exits(2).has("only gated again")
	s.fails("apply").has("has been Degraded")
	s.equal(k.revisions("app"), "failed")
	k.is("Job/before", "metadata uid", uid)

	// Degraded is older than the fix, so it gets the whole timeout and not just the grace.
	s.replace("charts/app/templates/all.yaml", "size: 1", "size: 2")
	s.fails("apply", "--timeout", "5").has("is not healthy after 5s")
	k.hasNo("Job/after")
	k.report("Healthy", 0)
	s.ok("apply").has("revision 2 passed its gate")
	s.equal(k.revisions("app"), "failed deployed")
	k.has("Job/after")
	s.clean()
}

func TestAHandFixAfterAFailedGateIsKept(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, `image: "web:1"`))
	s.ok("apply")
	s.chart("app", deployment("web", 1, "image: never-ready"))
	s.fails("apply", "--timeout", "2")
	k.strategicEdit("Deployment/web", `spec: {template: {spec: {containers: [{name: main, image: "web:1"}]}}}`)
	s.fails("apply").has("from never-ready to web:1; the edit is kept", "so it does not run this change")
	k.is("Deployment/web", mainContainer+"image", "web:1")
}

func TestABundleSetsTimeoutsAndProtectsKinds(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", widget("db", "size: 1"))
	s.state("app, timeout: 600")
	k.gatedWidgets("timeouts: [{group: $GROUP, kind: Widget, timeout: 2s}]\nprotect: [{group: $GROUP, kind: Widget}]\n" +
		"ignoreDifferences: [{group: $GROUP, kind: Widget, jsonPointers: [/spec/size]}]")
	s.fails("apply").has("Widget $NS/db is not healthy after 2s")
	s.fails("apply", "--timeout", "1").has("not healthy after 1s")
	k.report("Healthy", 2)
	k.edit("Widget/db", "spec: {size: 5}")
	s.ok("apply").lacks("drift")
	s.fails("destroy", "--yes").has("Widget $NS/db: it would be deleted, and a health bundle protects its kind")
}

func TestFailuresComeWithEvidence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		document string
		want     []string
	}{
		"pull":  {deployment("web", 1, "image: fail-pull"), []string{"pod web-", "ImagePullBackOff", "image fail-pull"}},
		"crash": {deployment("web", 1, "image: fail-crash"), []string{"CrashLoopBackOff"}},
		"probe": {deployment("web", 1, "image: never-ready"), []string{"running but not ready"}},
		"capacity": {deployment("web", 1, "image: web, resources: {requests: {cpu: 100000}}"),
			[]string{"Unschedulable", "event on Pod web-", "FailedScheduling"}},
		"no pods": {deployment("web", 1, "image: web") + "\n      serviceAccountName: absent",
			[]string{"FailedCreate", `"absent" not found`}},
		"hook": {hook(job("migrate", "fail-crash"), "pre-install"),
			[]string{"BackoffLimitExceeded", "pod migrate-", "exit code 1", "log of main: relation users exists"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			// The sandbox runs no container, so the kubelet's part is played here.
			s.alpha().record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
				if strings.HasSuffix(r.URL.Path, "/log") {
					fmt.Fprintln(w, "relation users exists")
				}
				return strings.HasSuffix(r.URL.Path, "/log")
			})
			s.app(c.document)
			s.fails("apply", "--timeout", "15").has(c.want...)
		})
	}
}

func TestPodsThatCannotPullFailTheGateEarly(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("web", 1, "image: fail-pull"))
	s.state("app, timeout: 3600")
	s.alpha().gatedWidgets("timeouts: [{group: apps, kind: Deployment, grace: 1s}]")
	failed := s.fails("apply", "--output", "json").has("the new pods of Deployment $NS/web have been failing", "ImagePullBackOff")
	s.equal(failed.target("app").Health.Status, "Degraded")
}

func TestWhatHasNoCheckIsNotGated(t *testing.T) {
	s := newStory(t)
	s.chart("app", crd("Widget", ""), widget("unchecked", "size: 1"), deployment("web", 1, "image: never-ready"))
	s.chart("plain", configMap("settings", "a: one"))
	s.state("app, ignoreHealth: [{kind: Deployment, name: w*}]", "plain")
	s.ok("apply").has("Healthy (2 not gated)", "Not gated", "Deployment, Widget")
	s.equal(s.ok("apply", "--output", "json").target("plain").Health.Status, "")
}

func TestAnUnchangedTargetThatIsUnhealthy(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("db", widget("db", "size: 1"))
	s.chart("old", configMap("old", "v: one"))
	s.chart("new", configMap("new", "v: one"))
	s.state("db", "old, needs: [db]")
	k.gatedWidgets("")
	apply := s.start("apply")
	k.report("Healthy", 1)
	apply.wait().exits(0)

	k.report("Degraded", 1)
	s.chart("old", configMap("old", "v: two"))
	s.replace("keelson.yaml", "health:", "  - {name: new, namespace: $NS, chart: ./charts/new, needs: [db]}\nhealth:")
	out := s.fails("apply", "--output", "json").has("unchanged, but not healthy", "the operator says so")
	s.equal([]string{out.target("db").Health.Status, out.target("old").Result, out.target("new").Result},
		[]string{"Degraded", "done", "skipped"})
	s.equal(k.revisions("db"), "deployed")

	s.chart("db", widget("db", "size: 2"))
	apply = s.start("apply").awaitText("generation 2")
	k.report("Healthy", 2)
	apply.wait().exits(0)
	k.has("ConfigMap/new")
}

func TestAWorkloadThatWasDeletedByHandIsNotGreen(t *testing.T) {
	s := newStory(t)
	s.app(deployment("web", 1, "image: web"))
	s.ok("apply")
	s.alpha().delete("Deployment/web")
	s.fails("apply").has("Deployment $NS/web was deleted by hand")
	s.ok("apply", "--overwrite-drift")
}

func TestABrokenBundleIsAnErrorBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	const script = "checks/example.org/Widget/health.lua"
	for name, c := range map[string]struct {
		files  map[string]string
		health string
		want   string
	}{
		"syntax":  {map[string]string{script: "return {\nif"}, "./checks", "example.org/Widget/health.lua:2"},
		"loop":    {map[string]string{script: "while true do end"}, "./checks", "example.org/Widget/health.lua"},
		"unknown": {nil, "crosplane", `did you mean "crossplane"`},
		"fixture": {map[string]string{
			script: widgetCheck,
			"checks/example.org/Widget/health_test.yaml": "tests: [{inputPath: testdata/absent.yaml, healthStatus: {status: Healthy}}]",
		}, "./checks", "absent.yaml"},
		"overlap": {map[string]string{"checks/_.aws.upbound.io/_/health.lua": widgetCheck}, "crossplane, ./checks", "_.aws.upbound.io"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			requests := s.alpha().record()
			s.app(configMap("settings", "a: one"))
			s.write("keelson.yaml", s.read("keelson.yaml")+"health: ["+c.health+"]")
			for path, text := range c.files {
				s.write(path, text)
			}
			s.fails("validate").has("keelson.yaml:6", c.want)
			s.fails("apply").has(c.want)
			s.equal(requests.writes(), []string(nil))
		})
	}
}

func TestGraph(t *testing.T) {
	s := newStory(t)
	s.state("web, clusters: [alpha], needs: [api]", "api, clusters: [alpha], needs: [beta/$NS/db]", "db, clusters: [beta]")
	s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	s.equal(strings.Fields(s.ok("graph", "--cluster", "alpha").stdout),
		strings.Fields("=== cluster alpha (environment default) STEP RELEASE NEEDS 1 $NS/api 2 $NS/web $NS/api"))
	s.ok("graph").has("beta/$NS/db")
	s.ok("graph", "--output", "mermaid").has("flowchart LR", `t0["$NS/web"]`, "t1 --> t0", "t2 --> t1")
}

// BenchmarkDependentStart measures from just before a need's status is written until the
// first write of the release that waits for it, which is that of its Lease.
func BenchmarkDependentStart(b *testing.B) {
	s := newStoryOn(b, world.sandbox)
	k := s.alpha()
	requests := k.record()
	s.state("db", "web, needs: [db]")
	k.gatedWidgets("")
	var total, worst time.Duration
	generation := 0
	for b.Loop() {
		generation++
		s.chart("db", widget("db", fmt.Sprint("size: ", generation)))
		s.chart("web", configMap("web", fmt.Sprint("v: v", generation)))
		started := make(chan time.Time, 1)
		requests.before(isLock("web"), func() { started <- time.Now() })
		apply := s.start("apply").awaitText("waiting for Widget")
		healthy := time.Now()
		k.report("Healthy", generation)
		apply.wait().exits(0)
		took := (<-started).Sub(healthy)
		total += took
		worst = max(worst, took)
	}
	b.ReportMetric(float64(total.Milliseconds())/float64(generation), "ms/start")
	b.ReportMetric(float64(worst.Milliseconds()), "ms/worst")
}
