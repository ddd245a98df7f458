package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const (
	planFile   = "plan.json"
	notCovered = planFile + " does not cover"
)

func (s *story) savePlan(flags ...string) *result {
	s.t.Helper()
	return s.ok(append([]string{"diff", "--out", planFile}, flags...)...)
}

func (s *story) applyPlan(flags ...string) *result {
	s.t.Helper()
	return s.run(append([]string{"apply", "--plan", planFile}, flags...)...)
}

// planRefused checks that applying the saved plan ends with the code, names the file and writes nothing.
func (s *story) planRefused(requests *recorder, code int, flags ...string) *result {
	s.t.Helper()
	requests.take()
	out := s.applyPlan(flags...).exits(code).has(planFile)
	s.equal(requests.writes(), []string(nil))
	return out
}

// differences returns the lines under "does not cover".
func (r *result) differences() (lines []string) {
	r.s.t.Helper()
	_, rest, _ := strings.Cut(r.has(notCovered).stderr, notCovered)
	for line := range strings.Lines(rest) {
		if strings.Contains(line, r.s.expand("/$NS/")) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// webApp declares a Deployment with the values replicas and tag.
func (s *story) webApp() {
	s.t.Helper()
	web := deployment("web", 1, `image: "web:{{ .Values.tag }}"`)
	s.app(strings.Replace(web, "replicas: 1", "replicas: {{ .Values.replicas }}", 1))
	s.write("charts/app/values.yaml", "{replicas: 1, tag: one}")
}

func TestASavedPlanIsAppliedAndASecondTimeWritesNothing(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.app(configMap("settings", "a: one"), configMap("old", "a: one"))
	s.savePlan().has("1 to install")
	s.equal(requests.writes(), []string(nil))
	s.applyPlan().exits(0).has("1 installed")

	s.app(configMap("settings", "a: two"), configMap("new", "a: one"))
	s.savePlan()
	s.applyPlan().exits(0).has("1 upgraded")
	k.is("ConfigMap/settings", "data a", "two")
	k.has("ConfigMap/new")
	k.hasNo("ConfigMap/old")

	requests.take()
	s.applyPlan("--detailed-exitcode").exits(0)
	s.equal(requests.writes(), []string(nil))
	s.equal(k.revisions("app"), "superseded deployed")
	s.clean()

	// The old file and the old state do not undo a later change.
	s.app(configMap("settings", "a: three"), configMap("new", "a: one"))
	s.ok("apply")
	s.app(configMap("settings", "a: two"), configMap("new", "a: one"))
	s.planRefused(requests, 1).has(notCovered, "the cluster has other values", "data.a")
}

func TestAPlanForOneValueDoesNotCoverAnother(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.webApp()
	s.ok("apply")

	s.savePlan("--set", "replicas=2")
	s.planRefused(requests, 1, "--set", "tag=x").
		has(notCovered, "Deployment $NS/web", "(spec.replicas, spec.template.spec.containers[main].image)")
	s.planRefused(requests, 1, "--set", "replicas=3").has(notCovered, "(spec.replicas)")
	s.planRefused(requests, 1, "--set", "replicas=2,tag=x").has(notCovered, "containers[main].image")
	s.applyPlan("--set", "replicas=2").exits(0)
	k.is("Deployment/web", "spec replicas", "2")
	k.is("Deployment/web", "spec template spec containers 0 image", "web:one")
}

func TestTheValueFlagsOfAPlanMustBeGivenAgain(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(configMap("settings", "a: one"))
	s.write("more.yaml", "unused: 1")
	for flag, value := range map[string]string{
		"--set": "unused=1", "--values": "more.yaml",
		"--state-values-set": "unused=1", "--state-values-set-string": "unused=1", "--state-values-file": "more.yaml",
	} {
		s.savePlan(flag, value)
		s.planRefused(requests, 3).has("was made with " + flag + ",")
	}
}

func TestEachDifferenceFromAPlanGetsALine(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.chart("app", configMap("settings", "a: one"), configMap("stays", "a: one"))
	s.chart("db", configMap("db", "a: one"))
	s.chart("cache", configMap("cache", "a: one"))
	s.state("app", "db")
	s.ok("apply")
	s.chart("app", configMap("settings", "a: two"), configMap("stays", "a: one"))
	s.savePlan()

	s.chart("app", configMap("settings", "a: three"), configMap("new", "a: one"))
	s.chart("db", configMap("db", "a: two"))
	s.state("app", "db", "cache")
	out := s.planRefused(requests, 1).has(
		"alpha/$NS/app: ConfigMap $NS/settings has changed since the plan was shown: the state renders it differently (data.a)",
		"alpha/$NS/app: ConfigMap $NS/new has changed since the plan was shown: it would now be created",
		"alpha/$NS/app: it would now delete ConfigMap $NS/stays",
		"alpha/$NS/db: ", "alpha/$NS/cache: it would now install the release", "make a new plan")
	s.equal(len(out.differences()), 5)

	// A release that cannot be rendered any more stops the others too.
	s.chart("app", configMap("settings", "a: two"), configMap("stays", "a: one"))
	s.chart("db", `{{ fail "no database" }}`)
	s.state("app", "db")
	s.planRefused(requests, 1).has(notCovered, "alpha/$NS/db: it cannot be planned now", "no database")
}

func TestDoingLessThanAPlanIsCovered(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	version := func(app, other, db string) {
		s.chart("app", configMap("settings", "a: "+app+", b: "+app), configMap("other", "a: "+other))
		s.chart("db", configMap("db", "a: "+db))
	}
	version("one", "one", "one")
	s.state("app", "db")
	s.ok("apply")
	version("two", "two", "two")
	s.savePlan()

	version("two", "one", "one")
	k.edit("ConfigMap/settings", "data: {a: two}")
	s.applyPlan().exits(0).has("1 upgraded", "alpha/$NS/db: plan.json changes it, but the state has changed since")
	k.is("ConfigMap/settings", "data", "map[a:two b:two]")
	k.is("ConfigMap/other", "data a", "one")
	s.equal(k.revisions("db"), "deployed")
}

func TestFlagsNarrowAPlanAndNeverWidenIt(t *testing.T) {
	team := newTeam(t, "db", "web")
	requests := team.alpha().record()
	team.savePlan("--env", "production")
	team.planRefused(requests, 3, "--env", "infra-test").has("does not include the environment infra-test")
	team.runs("beta", "db= web=")

	team.savePlan("--env", "infra-test", "-l", "name=db")
	team.planRefused(requests, 3, "-l", "name=web").has("within what plan.json selects", "-l name=web")
	team.applyPlan().exits(0).has("1 installed")
	team.runs("alpha", "db=one web=")
	team.runs("beta", "db= web=")

	team.set("db", "two")
	team.savePlan()
	team.applyPlan("--env", "infra-test", "-l", "name=web").exits(0).has("1 installed")
	team.runs("alpha", "db=one web=one")
	team.applyPlan("--cluster", "alpha").exits(0).has("1 upgraded")
	team.runs("beta", "db= web=")
	team.applyPlan().exits(0).has("2 installed")
	team.runs("beta", "db=two web=one")
}

func TestAPlanKeepsWhatChangedSinceSelected(t *testing.T) {
	team := newTeam(t, "db", "web")
	team.set("web", "two")
	team.savePlan("--changed-since", "HEAD")
	team.push()
	team.applyPlan().exits(0).has("2 installed")
	team.runs("beta", "db= web=two")
}

func TestPruningAndConsentComeFromThePlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.chart("app", configMap("settings", "a: one"), claim("data"))
	s.chart("old", configMap("old", "a: one"))
	s.chart("later", configMap("later", "a: one"))
	s.state("app", "old", "later")
	s.ok("apply")

	s.chart("app", configMap("settings", "a: one"))
	s.state("app", "later")
	s.savePlan().has("--allow-delete")
	for _, flag := range []string{"--allow-delete", "--overwrite-drift", "--prune", "--steal-claims", "--take-ownership"} {
		s.planRefused(requests, 3, flag).has("was made without " + flag)
	}
	s.applyPlan().exits(1).has("refused", "PersistentVolumeClaim $NS/data")
	s.equal(requests.writes(), []string(nil))

	s.savePlan("--prune", "--allow-delete=*/app")
	s.planRefused(requests, 3, "--allow-delete").has("was made without --allow-delete")
	s.state("app")
	s.planRefused(requests, 1).has(notCovered, "alpha/$NS/later: ")
	s.state("app", "later")
	s.applyPlan().exits(0).has("1 upgraded", "1 uninstalled")
	k.hasNo("PersistentVolumeClaim/data", "ConfigMap/old")
	k.has("ConfigMap/later")
	s.applyPlan("--prune", "--allow-delete=*/app").exits(0)
}

func TestAConsentFlagNarrowsThatOfThePlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	for _, name := range []string{"app", "web", "old", "older"} {
		s.chart(name, configMap(name, "a: one"))
	}
	s.state("app", "web", "old", "older")
	s.ok("apply")
	s.state("app", "web")
	s.savePlan("--prune=*/old*").has("2 to uninstall")

	s.planRefused(requests, 3, "--prune=*/ol*").has("was made without --prune")
	s.applyPlan("--prune=*/oldest").exits(0).has("--prune=*/oldest matches no target")
	s.applyPlan("--prune=*/older").exits(0).has("1 uninstalled")
	k.has("ConfigMap/old")
	k.hasNo("ConfigMap/older")
	s.applyPlan().exits(0).has("1 uninstalled")
}

func TestAPlanDoesNotUninstallALaterRevision(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(configMap("settings", "a: one"))
	s.ok("apply")
	s.state("app, installed: false")
	s.savePlan().has("1 to uninstall")

	s.app(configMap("settings", "a: two"))
	s.ok("apply")
	s.state("app, installed: false")
	s.planRefused(requests, 1).has(notCovered, "it would uninstall revision 2, which was made after the plan")
	s.savePlan()
	s.applyPlan().exits(0).has("1 uninstalled")
}

func TestBeingProvisionalDoesNotExcuseAnotherPostRenderer(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.chart("app", configMap("settings", "a: one"))
	s.state("app, postRenderer: ./edit.sh")
	s.script("edit.sh", "sed s/one/reviewed/")
	s.equal(s.savePlan("--output", "json").target("app").Provisional, true)

	s.script("edit.sh", "sed s/one/other/")
	s.planRefused(requests, 1).has(notCovered, "renders it differently (data.a)")
	s.script("edit.sh", "sed -e s/one/reviewed/")
	s.applyPlan().exits(0)
	k.is("ConfigMap/settings", "data a", "reviewed")
}

func TestEachJobMayUpdateAChartsDependencies(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	version := func(a string) {
		s.chart("db", configMap("db", "token: {{ uuidv4 }}, a: "+a))
		s.tool("helm3", "dependency", "update", "charts/app")
	}
	s.app(configMap("settings", "a: one"))
	s.write("charts/app/Chart.yaml", s.read("charts/app/Chart.yaml")+
		`dependencies: [{name: db, version: 1.0.0, repository: "file://../db"}]`)
	version("one")
	s.savePlan()

	version("two")
	s.planRefused(requests, 1).has(notCovered)
	s.removeFile("charts/app/Chart.lock")
	version("one")
	s.applyPlan().exits(0).has("1 installed")
}

func TestAHandEditMadeAfterThePlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.app(configMap("settings", "a: one, b: one"))
	s.ok("apply")
	s.app(configMap("settings", "a: two, b: one"))
	s.savePlan()
	k.edit("ConfigMap/settings", "data: {a: by-hand}")
	s.planRefused(requests, 1).has(notCovered, "it is refused now", "data.a")

	// Consent is for the edits that were shown.
	s.savePlan("--overwrite-drift").has("by-hand")
	k.edit("ConfigMap/settings", "data: {a: by-hand-again}")
	s.planRefused(requests, 1).has(notCovered, "would override someone else's edit")
	k.edit("ConfigMap/settings", "data: {a: by-hand, b: by-hand}")
	s.planRefused(requests, 1).has(notCovered, "would override someone else's edit")
	k.edit("ConfigMap/settings", "data: {b: one}")
	s.applyPlan().exits(0)
	k.is("ConfigMap/settings", "data", "map[a:two b:one]")

	// An edit to a field that the plan does not write is no obstacle, and is kept.
	s.app(configMap("settings", "a: three, b: one"))
	s.savePlan()
	k.edit("ConfigMap/settings", "data: {b: by-hand}")
	s.applyPlan().exits(0)
	k.is("ConfigMap/settings", "data", "map[a:three b:by-hand]")
}

func TestAHandEditMadeWhileAPlanIsApplied(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"))
	s.ok("apply")
	s.app(configMap("settings", "a: two"))
	s.savePlan("--overwrite-drift")
	takesLease := func(r *http.Request) bool { return isWrite(r) && strings.Contains(r.URL.Path, "/leases") }
	k.record().before(takesLease, func() { k.edit("ConfigMap/settings", "data: {a: by-hand}") })
	s.applyPlan().exits(1).has("would override someone else's edit")
	k.is("ConfigMap/settings", "data a", "by-hand")
	s.equal(k.revisions("app"), "deployed")
}

func TestUnstableFieldsAreNoDifferenceFromAPlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.chart("app", secret("login", "password: {{ randAlphaNum 20 | quote }}"),
		configMap("settings", `a: {{ .Values.a }}, token: {{ uuidv4 }}, at: {{ now | date "2006-01-02T15:04:05" | quote }}, `+
			`revision: "{{ .Release.Revision }}"`),
		configMap("run-{{ randAlpha 8 | lower }}", "a: one"),
		hook(configMap("hook-{{ randAlpha 8 | lower }}", "token: {{ uuidv4 }}"), "pre-install,pre-upgrade"))
	for _, a := range []string{"one", "two"} {
		s.state("app, values: [{a: " + a + "}]")
		s.savePlan()
		s.state("app, values: [{a: other}]")
		s.planRefused(requests, 1).has(notCovered)
		s.state("app, values: [{a: " + a + "}]")
		s.applyPlan().exits(0)
		k.is("ConfigMap/settings", "data a", a)
	}
	s.applyPlan().exits(0)
	s.equal(k.revisions("app"), "superseded deployed")
}

func TestAFirstInstallFromAPlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.chart("operator", crd("Gadget", ""), configMap("operator", "address: here"))
	s.write("charts/operator/crds/widgets.yaml", crd("Widget", ""))
	app := func(size int) {
		s.chart("app", widget("small", fmt.Sprint("size: ", size)), "{apiVersion: $GROUP/v1, kind: Gadget, metadata: {name: tiny}}",
			configMap("settings", `address: {{ dig "data" "address" "unknown" (lookup "v1" "ConfigMap" "$NS" "operator") }}`))
	}
	app(1)
	s.state("operator, createNamespace: true")
	s.write("keelson.yaml", s.read("keelson.yaml")+
		"  - {name: app, namespace: $NS-apps, chart: ./charts/app, createNamespace: true, needs: [$NS/operator]}\n")
	s.equal(s.savePlan("--output", "json").target("app").Provisional, true)
	k.hasNo("Namespace/$NS")

	// Being provisional does not excuse other inputs.
	app(2)
	s.planRefused(requests, 1).has(notCovered, "Widget", "spec.size")
	app(1)
	s.applyPlan().exits(0).has("2 installed")
	apps := k.in("$NS-apps")
	apps.is("ConfigMap/settings", "data address", "here")
	apps.has("Widget."+s.expand("$GROUP")+"/v1/small", "Gadget."+s.expand("$GROUP")+"/v1/tiny")
	s.clean()
	s.applyPlan().exits(0)
	s.equal(apps.revisions("app"), "deployed")
}

func TestARunThatFailedHalfwayGoesOnWithTheSamePlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.chart("db", configMap("db", "a: one"))
	s.chart("app", configMap("first-{{ randAlpha 8 | lower }}", "token: {{ uuidv4 }}"), deployment("web", 1, "image: web"))
	s.state("db", "app, needs: [db]")
	s.savePlan()
	requests.spoil(status(http.StatusForbidden), func(r *http.Request) bool { return isWrite(r) && r.Header.Get("X-Name") == "web" })
	s.applyPlan().exits(1).has("1 installed", "1 failed")
	requests.setIntercept(nil)
	s.applyPlan().exits(0)
	k.has("Deployment/web")
	s.equal(k.revisions("db"), "deployed")
	s.clean()
}

func TestAPlanFromABranchIsAppliedAfterASquashMerge(t *testing.T) {
	team := newTeam(t, "db", "web")
	team.write(".gitignore", planFile)
	team.push()
	team.ok("apply")
	team.branch("web-tls")
	team.set("web", "tls")
	team.push()
	team.savePlan("--output", "markdown").has("made at commit " + team.git("rev-parse", "HEAD")[:8] + ".")
	team.ok("apply")

	// Someone else's change is merged first. The plan does not cover it, so it must be applied first too.
	team.branch("main")
	team.set("db", "big")
	team.push()
	team.git("merge", "--squash", "web-tls")
	team.push()
	team.applyPlan().exits(1).has(notCovered, "beta/$NS/db").lacks("beta/$NS/web")
	team.runs("beta", "db=one web=one")
	team.ok("apply", "-l", "name=db")

	team.applyPlan().exits(0).has("takes it back from branch web-tls", "1 upgraded")
	team.runs("beta", "db=big web=tls")
	team.claimed("")
}

func TestAPlanDoesNotOpenAnEnvironmentToABranch(t *testing.T) {
	team := newTeam(t, "web")
	team.branch("web-tls")
	team.set("web", "tls")
	team.savePlan("--env", "production")
	team.applyPlan().exits(1).has("branch web-tls may not write to environment production")
	team.savePlan()
	team.applyPlan().exits(0).has("may not write to production")
	team.runs("alpha", "web=tls")
	team.runs("beta", "web=")
}

func TestAPlanMadeWithReadOnlyCredentials(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	for i, cpu := range []string{"0.5", "0.25"} {
		s.app(configMap("settings", fmt.Sprintf(`a: "%d"`, i)),
			deployment("web", 1, fmt.Sprintf(`image: "web:%d", ports: [{containerPort: 8%[1]d}], resources: {limits: {cpu: %s}}`, i, cpu)))
		k.useRole(fmt.Sprint("reader-", i), readerRules)
		s.savePlan().has("read-only")
		k.useRole(fmt.Sprint("writer-", i), writerRules)
		s.applyPlan().exits(0)
	}
	k.is("Deployment/web", "spec template spec containers 0 resources limits cpu", "250m")

	s.app(configMap("settings", "a: three"), secret("login", "password: "+newPassword))
	k.useRole("reader", readerRules)
	s.savePlan()
	s.setenv("KUBECONFIG", s.sandbox.kubeconfig)
	s.applyPlan().exits(0)
	s.equal(k.secret("login", "password"), newPassword)
	s.clean()
}
