package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// reportStory installs db, and web, which needs it, on two clusters. Each has a ConfigMap that names its cluster.
func reportStory(t *testing.T) *story {
	s := newStory(t)
	s.chart("db", configMap("db", "size: small"), claim("data"))
	s.chart("web", deployment("web", 1, `image: "web:{{ .Values.tag }}"`),
		configMap("place", "name: {{ .Values.place }}-{{ .Values.tag }}"),
		secret("login", "password: {{ .Values.password }}"), configMap("url", "url: db://{{ .Values.password | upper }}"))
	s.write("web.yaml.gotmpl", "{tag: one, place: {{ .Cluster.Name }} }")
	s.encrypt("web.sops.yaml", "password: first-password\n")
	s.write("keelson.yaml", `
name: $NS
clusters: {alpha: {}, beta: {}}
environments:
  test: {clusters: [alpha]}
  production: {clusters: [beta], after: [test]}
releases:
  - {name: db, namespace: $NS, chart: ./charts/db}
  - {name: web, namespace: $NS, chart: ./charts/web, values: [web.yaml.gotmpl], secrets: [web.sops.yaml], needs: [db]}
`)
	s.ok("apply")
	return s
}

// withAllKindsOfChange upgrades web everywhere, is refused the deletion of db's claim, and has a hand edit on beta.
func (s *story) withAllKindsOfChange() *story {
	s.replace("web.yaml.gotmpl", "tag: one", "tag: two")
	s.encrypt("web.sops.yaml", "password: second-password\n")
	s.chart("db", configMap("db", "size: small"))
	s.on("beta").edit("ConfigMap/db", "data: {size: large}")
	return s
}

func TestTheReportOfAPlanPutsRefusalsFirstAndShowsAChangeOnce(t *testing.T) {
	s := reportStory(t).withAllKindsOfChange()
	report := s.ok("diff", "--output", "html", "--out", "plan.json").lacks("-password", "-PASSWORD", "Zmlyc3Q", "c2Vjb25k")
	s.equal(s.ok("show", "plan.json", "--output", "html").stdout, report.stdout)
	s.ok("diff", "--output", "html", "--show-secrets").has("--show-secrets has no effect on HTML").lacks("-password", "-PASSWORD")
	s.equal(strings.Count(report.stdout, "image: web:two"), 1)

	b := s.browser().open(report).photograph("plan")
	s.equal(b.seen("main h2").stdout, "Read first | Fleet | Rollout | Releases Side by side")
	s.equal(b.seen("#_alerts .label").stdout, "refused | delete")
	b.seen("#_alerts").has("$NS/db alpha beta", "PersistentVolumeClaim $NS/data", "--allow-delete='CLUSTER/$NS/db'")
	s.equal(b.seen(".grid tbody tr").stdout, "$NS/db ✕ upgrade refused 1.0.0 deletes ✕ upgrade refused 1.0.0 deletes drift | "+
		"$NS/web ~ upgrade 1.0.0 ~ upgrade 1.0.0")
	b.seen(".phase").has("test ✕ alpha | production after test ✕ beta")
	s.equal(b.value(`[...document.querySelectorAll(".needs title")].map(e => e.textContent)`), "$NS/db,$NS/web needs $NS/db")
	b.seen(".drift").has("data.size was changed by kubectl-edit")

	// The second cluster's Deployment is not in the file again, and is there for whoever opens it.
	const shared = `.variant:has([id="beta/$NS/web"]) .shared`
	b.click(`.cell[href="#beta/$NS/web"]`).is(`document.activeElement.innerText.includes("on beta")`, "true")
	b.click(shared+" code").is(`document.querySelector('`+shared+`').innerText.includes("web:two")`, "true")

	const sideBySide = `(([a, b]) => a.top === b.top && a.right <= b.left)` +
		`(["del", "ins"].map(tag => document.querySelector('` + shared + ` ' + tag).getBoundingClientRect()))`
	b.is(sideBySide, "false").click("#_layout input").is(sideBySide, "true").prefer("dark").photograph("side-by-side")

	b.open(report, "#beta/$NS/web/ConfigMap/$NS/place").is(`document.activeElement.innerText.includes("ConfigMap $NS/place")`, "true")
	const links = `[...document.querySelectorAll("a[href]")].map(a => a.getAttribute("href").slice(1))`
	s.equal(b.value(links+".filter(id => !document.getElementById(id))"), "")
}

func TestTheReportCanBeSearchedWithTheKeyboardAndReadAnywhere(t *testing.T) {
	s := reportStory(t).withAllKindsOfChange()
	report := s.ok("diff", "--output", "html")
	b := s.browser().open(report)
	const shown = `[...document.querySelectorAll(".cell")].filter(e => e.checkVisibility()).map(e => e.hash.slice(1))`
	b.search("web:two").is(shown, "alpha/$NS/web,beta/$NS/web")
	s.equal(b.seen(".release h3").stdout, "$NS/web #")
	b.press(" beta").is(shown, "beta/$NS/web")
	s.equal(b.seen("#_count").stdout, "1 of 4 shown")
	b.open(report).search(kb.Tab, "dr").is(shown, "beta/$NS/db")
	b.open(report).search(kb.Tab, kb.Tab, "test").is(shown, "alpha/$NS/db,alpha/$NS/web")
	b.click(`#_alerts a[href="#beta/$NS/db"]`).is(shown+".length", "4") // a link to what is filtered out lifts the filter

	b.open(report).search(kb.Tab, kb.Tab, kb.Tab).is("document.activeElement.hash", "#alpha/$NS/db")
	b.press(kb.ArrowDown, kb.ArrowRight, kb.ArrowRight, kb.Enter).is("location.hash", "#beta/$NS/web")

	const background = "getComputedStyle(document.body).backgroundColor"
	b.prefer("light").is(background, "rgb(255, 255, 255)").prefer("dark").is(background, "rgb(20, 23, 28)")
	b.click("#_theme").is(background, "rgb(255, 255, 255)")

	b.do(chromedp.EmulateViewport(360, 740)).open(report).photograph("phone")
	b.is("document.documentElement.scrollWidth <= innerWidth", "true")

	b.withoutScripts().open(report, "#alpha/$NS/web/Deployment/$NS/web")
	b.seen("main").has("Read first", "image: web:two", "upgrade refused").lacks("Search", "Side by side")
}

func TestTextFromChartsAndClustersStaysTextInTheReport(t *testing.T) {
	s := newStory(t)
	const hostile = `</div></script><script>document.title='run'</script><img src=x onerror=alert(1)>`
	role := fmt.Sprintf("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: %q}", `"><b id=_search>`)
	s.app(configMap("settings", fmt.Sprintf(`a: %q, b: "\u202eevil\n::error::x"`, hostile)), role)
	s.write("charts/app/templates/NOTES.txt", hostile+"\n::error::y")
	b := s.browser()
	check := func(report *result) {
		t.Helper()
		report.lacks("\u202e", "\n::")
		b.open(report).is(`document.title !== "run" && document.scripts.length + document.images.length`, "1")
		b.is(`document.body.textContent.includes(`+fmt.Sprintf("%q", "<img src=x onerror=alert(1)>")+`)`, "true")
	}
	check(s.ok("diff", "--output", "html", "--full"))
	b.seen("#_releases").has(`Role $NS/"><b id=_search>`, "<script>")
	check(s.ok("apply", "--output", "html"))
	s.alpha().as(hostile).edit("ConfigMap/settings", "data: {a: other}")
	s.ok("hold", "-l", "name=app", "--reason", hostile)
	check(s.ok("status", "--output", "html"))
	check(s.ok("history", "--output", "html"))
}

func TestTheReportOfARolloutShowsWhatEachReleaseWaitedFor(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [eu, us], soak: 3s}", "eu", "us")
	f.replace("keelson.yaml", "name: web,", "name: web, needs: ['$NS-{{ .Cluster.Name }}/db'],")
	f.set("web", "one\nfailsOn: us")
	f.commit()
	report := f.fails("apply", "--output", "html")
	b := f.browser().open(report).photograph("rollout")
	b.seen(".headline").has("5 installed, 1 failed")
	b.seen("#_alerts").has("failed $NS-us/web us", "one does not work")
	b.seen(".grid tbody tr").has("$NS-eu/web ✓ installed 1.0.0 Healthy", "$NS-us/web ✕ failed 1.0.0 Degraded")
	b.seen(".phase").has("production after test Wave 1 ✓ eu a soak of 3s Wave 2 ✕ us")
	b.do(chromedp.ScrollIntoView(chromedp.CSS("#_timeline"))).is(`document.querySelector(".timeline").innerText.includes("wave 1")`, "true")
	b.seen(".timeline li").has("waited for $NS-test/db, which it needs",
		"waited for environment test, where the last was $NS-test/web on test",
		"waited for wave 1, where the last was $NS-eu/web on eu")
	const inOrder = `[...document.querySelectorAll(".bar")].map(e => e.getBoundingClientRect().left)` +
		`.every((x, i, all) => !i || x >= all[i - 1])`
	b.is(inOrder, "true")
}

func TestTheReportOfAPlanSaysWhatIsHeldBack(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.ok("hold", "--env", "test", "-l", "name=web", "--reason", "testing")
	f.change("web", "two")
	b := f.browser().open(f.ok("diff", "--output", "html"))
	b.seen("#_alerts").has("refused $NS-eu/web eu")
	b.seen(".grid").has("✕ upgrade refused")
}

func TestTheReportsOfStatusAndHistoryShowHealthDriftHoldsAndSkew(t *testing.T) {
	s := reportStory(t)
	s.replace("charts/db/Chart.yaml", "1.0.0", "1.1.0")
	s.replace("web.yaml.gotmpl", "tag: one", "tag: fail-crash")
	s.fails("apply", "--env", "test", "--timeout", "3s")
	s.on("beta").edit("ConfigMap/db", "data: {size: large}")
	s.ok("hold", "--env", "production", "-l", "name=web", "--reason", "the sale is on")

	b := s.browser().open(s.fails("status", "--output", "html")).photograph("status")
	b.seen("h1").has("Status of $NS")
	b.seen("#_alerts").has("not healthy $NS/web alpha")
	b.seen(".grid tbody tr:first-child").has("version skew: 1.1.0, 1.0.0", "= in sync", "Healthy", "drift")
	b.seen(".grid tbody tr:last-child").has("✕ failed", "held")
	b.seen("#_releases").has("the sale is on", "size")
	s.run("status", "--output", "html", "--watch").exits(3).has("does not go with --watch")

	b.open(s.ok("history", "--output", "html").has("History of $NS")).photograph("history")
	b.seen(".grid tbody tr").has("version skew", "failed, revision 2 web-1.0.0", "held")
	b.search(kb.Tab, "p").is(`document.getElementById("_count").value`, "1 of 6 shown")
	b.seen(".list tbody tr").has("alpha $NS/web 2 failed")
}

// BenchmarkOpenReport opens the report of 200 clusters with 10 releases each. In every release, 20 objects change alike
// on all clusters, and one differs on each.
func BenchmarkOpenReport(b *testing.B) {
	s := newStoryOn(b, world.sandbox)
	type fields = map[string]any
	object := func(name, value string) fields {
		lines := []string{" a: 1", " b: 2", " c: 3", "-image: old", "+image: " + value, " d: 4", " e: 5", " f: 6"}
		return fields{"kind": "Deployment", "name": name, "change": "update", "hunks": []fields{{"path": "spec", "lines": lines}}}
	}
	var targets []fields
	for cluster := range 200 {
		for release := range 10 {
			objects := []fields{object("own", fmt.Sprint(cluster))}
			for i := range 20 {
				objects = append(objects, object(fmt.Sprint("shared-", i), "new"))
			}
			targets = append(targets, fields{
				"environment": fmt.Sprint("env-", cluster/50), "cluster": fmt.Sprint("cluster-", cluster), "namespace": "apps",
				"name": fmt.Sprint("release-", release), "action": "upgrade", "result": "planned", "revision": 1, "objects": objects,
				"chart": fields{"name": "app", "installed": "1.0.0", "version": "1.1.0"},
			})
		}
	}
	text, err := json.Marshal(fields{"version": 1, "targets": targets, "notes": []string{}})
	s.check(err)
	s.write("plan.json", string(text))
	report, tab := s.ok("show", "plan.json", "--output", "html"), s.browser()
	for b.Loop() {
		tab.open(report).is(`document.body.offsetHeight > 0 && document.querySelectorAll(".cell").length`, "2000")
	}
	b.ReportMetric(float64(len(report.stdout))/1e6, "MB")
}
