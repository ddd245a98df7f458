package e2e

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func isLock(release string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/leases") &&
			bytes.Contains(peek(r), []byte("keelson-"+release))
	}
}

func TestAClaimThatComesAfterThePlanIsHonoured(t *testing.T) {
	team := newTeam(t, "web")
	team.ok("apply")
	rival := team.clone()
	rival.branch("rival")
	rival.set("web", "rival")
	requests := team.alpha().record()

	requests.before(isLock("web"), func() { rival.ok("apply") })
	team.branch("mine")
	team.set("web", "mine")
	s := team.fails("apply", "--output", "json").has("branch rival").target("web")
	team.equal([]string{s.Result, s.Refusals[0].Flag}, []string{"refused", "--steal-claims"})
	team.runs("alpha", "web=rival")

	rival.ok("claims", "release").has("Branch rival gave up 1 claim")
	team.git("checkout", "--force", "main")
	requests.before(isLock("web"), func() { rival.ok("apply") })
	team.equal(team.ok("apply", "--output", "json").target("alpha/web").Result, "skipped")
	team.runs("alpha", "web=rival")
}

func TestABranchRendersOnlyWhatItChanged(t *testing.T) {
	team := newTeam(t, "web", "broken", "locked")
	team.set("broken", "'{{'")
	team.encrypt("locked.sops.yaml", "v: hidden-value")
	team.replace("keelson.yaml", "values/locked.yaml]", "values/locked.yaml], secrets: [locked.sops.yaml]")
	team.push()
	team.setenv("SOPS_AGE_KEY", "")
	team.branch("feature")
	team.set("web", "two")
	team.equal(len(team.ok("apply", "--output", "json").targets()), 1)
	team.runs("alpha", "web=two broken= locked=")
	team.equal(team.git("status", "--short"), "M values/web.yaml")
}

// An environment variable that differs between CI jobs must not make main think that it has changed the release.
func TestMainLeavesAClaimWhoseValuesReadAVariable(t *testing.T) {
	team := newTeam(t, "web")
	team.write("values/web.yaml.gotmpl", `{v: one, job: {{ env "JOB" | quote }} }`)
	team.replace("keelson.yaml", "web.yaml", "web.yaml.gotmpl")
	team.push()
	team.ok("apply", "--env", "infra-test")
	other := team.clone()
	other.branch("feature")
	other.replace("values/web.yaml.gotmpl", "one", "two")
	other.setenv("JOB", "1")
	other.ok("apply")
	team.setenv("JOB", "2")
	team.ok("apply").has("left to branch feature")
	team.ok("apply", "--steal-claims").has("because of --steal-claims")
	team.runs("alpha", "web=one")
}

// Claims are stored in clusters, so every later release must be able to read this one and compute its digest.
func TestAStoredClaimOfFormat1(t *testing.T) {
	team := newTeam(t, "web")
	k := team.alpha()
	k.create(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: keelson.claim.web, ` +
		`labels: {keelson.dev/claim: "true"}, annotations: {keelson.dev/claim: ` +
		`'{"version":1,"state":"$NS","environment":"infra-test","branch":"old","commit":"0123456789abcdef","author":"Developer Two",` +
		`"base":"sha256:bee20c2799e99c81c0bd0b671ef0f22ad1a472373ce09f6ac1caca761f467958",` +
		`"baseCommit":"fedcba9876543210","expires":"2999-01-01T00:00:00Z"}'}}}`)
	team.ok("diff").has("left to branch old (Developer Two, commit 01234567), which has claimed it until 2999-01-01 00:00 UTC")
	k.edit("Lease/keelson.claim.web", `metadata: {annotations: {keelson.dev/claim: '{"version":2}'}}`)
	team.fails("apply").has("has format 2", "upgrade Keelson")
	team.runs("alpha", "web=")
}

func TestBranchesThatMayWriteNowhereAndTags(t *testing.T) {
	team := newTeam(t, "web")
	team.replace("keelson.yaml", `branches: ["*"]`, "branches: [main, feature/*]")
	team.replace("keelson.yaml", "after: [infra-test]", "after: [infra-test], branches: [refs/tags/v*]")
	team.push()
	team.ok("apply", "--branch", "docs/typo").has("may not write to infra-test, production", "nothing to do")
	team.github("apply", "main", "GITHUB_REF=refs/tags/v1").exits(0).has("bypasses after")
	team.runs("alpha", "web=")
	team.runs("beta", "web=one")
}

func TestPromotion(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"), deployment("{{ .Release.Name }}", 1, "image: {{ .Values.v }}"))
	s.write("keelson.yaml", strings.Replace(teamState, `, branches: ["*"]`, "", 1))
	s.add("web")
	s.add("db")
	team := &team{story: s}
	out := s.ok("apply", "--branch", "any").has("--branch has no effect")
	if strings.LastIndex(out.stderr, "alpha/") > strings.Index(out.stderr, "beta/") {
		t.Fatalf("production started before infra-test had ended:\n%s", out)
	}
	s.ok("graph").has("beta (environment production, after infra-test)")

	s.set("web", "never-ready")
	s.set("db", "two")
	for range 2 {
		s.fails("apply", "--timeout", "3").has("environment infra-test comes first, and did not end healthy")
		team.runs("alpha", "db=two")
		team.runs("beta", "web=one db=one")
	}

	// The release web was unhealthy before this run. Its change stops in infra-test, and the change to db goes on.
	s.ok("apply", "--env", "infra-test", "--wait=false")
	s.fails("apply").has("unchanged, but not healthy")
	team.runs("beta", "web=one db=two")
	s.ok("apply", "--env", "production", "--wait=false").has("bypasses after: it writes to production without infra-test first")
	s.ok("apply", "--cluster", "beta", "--wait=false").has("bypasses after")

	s.alpha().useServer("http://127.0.0.1:1", "")
	s.set("db", "three")
	s.fails("apply").has("cannot reach")
	team.runs("beta", "db=two")
}

func TestANeedInALaterEnvironmentIsNotWaitedFor(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("{{ .Release.Name }}", "v: one"))
	s.write("keelson.yaml", teamState+`
  - {name: agent, namespace: $NS, chart: ./charts/app, clusters: [alpha], needs: [beta/$NS/hub]}
  - {name: hub, namespace: $NS, chart: ./charts/app, clusters: [beta]}`)
	s.ok("validate").has("keelson.yaml:9: hub reaches production without passing through infra-test").lacks("agent reaches")
	s.ok("apply").has("does not wait for beta/$NS/hub, whose environment comes later", "2 installed")
	s.equal(s.ok("list", "--output", "matrix").stdout,
		`{"include":[{"environment":"infra-test","cluster":"alpha"},{"environment":"production","cluster":"beta"}]}`+"\n")
}

func TestMaxParallelClusters(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("{{ .Release.Name }}", 1, "image: {{ .Values.v }}"))
	s.write("keelson.yaml",
		"clusters: {alpha: {}, beta: {}}\nenvironments:\n  live: {clusters: [alpha, beta], maxParallelClusters: 1}\nreleases:\n")
	s.add("web")
	order := func(args ...string) (clusters []string) {
		for line := range strings.Lines(s.ok(args...).stderr) {
			cluster, _, _ := strings.Cut(strings.Fields(line)[1], "/")
			clusters = append(clusters, cluster)
		}
		return slices.Compact(clusters)
	}
	s.equal(order("apply"), []string{"alpha", "beta"})
	s.replace("keelson.yaml", "name: web,", "name: web, needs: [beta/$NS/db],")
	s.add("db")
	s.equal(order("sync"), []string{"beta", "alpha"})
	s.replace("keelson.yaml", "needs: [beta/$NS/db]", "needs: [beta/$NS/db, alpha/$NS/db]")
	s.ok("sync").has("need each other's releases", "4 upgraded")
}

func TestMistakesInThePipelinesKeys(t *testing.T) {
	s := newStory(t)
	s.write("keelson.yaml", `
defaultBranch: refs/heads/main
clusters: {alpha: {}}
environments:
  a: {clusters: [alpha], after: [b], branches: ["!main"]}
  b: {clusters: [alpha], after: [a, prodution], claimExpiry: 3d}
  production: {clusters: [alpha], branches: []}`)
	s.fails("validate").has("keelson.yaml:1: defaultBranch takes", `keelson.yaml:4: "!main" can match no branch`,
		"after forms a cycle: a -> b -> a",
		`did you mean "production"`, "claimExpiry must be a duration", "claimExpiry has no effect", "keelson.yaml:6: branches is empty")
	s.ok("version", "--changed-since", "main").has("--changed-since has no effect on version")
}

func TestARefusedClusterDoesNotLetTheNextStartEarly(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("{{ .Release.Name }}", 1, "image: {{ .Values.v }}"))
	s.write("keelson.yaml", `
clusters:
  alpha: {}
  replaced: {context: beta, uid: another}
  beta: {}
environments:
  live: {clusters: [alpha, replaced, beta], maxParallelClusters: 1}
releases:
  - {name: slow, namespace: $NS, chart: ./charts/app, values: [{v: never-ready}], clusters: [alpha]}
  - {name: other, namespace: $NS, chart: ./charts/app, values: [{v: one}], clusters: [replaced]}
  - {name: web, namespace: $NS, chart: ./charts/app, values: [{v: one}], clusters: [beta]}`)
	out := s.fails("apply", "--timeout", "3").has("beta/$NS/web  starting")
	before, _, _ := strings.Cut(out.stderr, s.expand("beta/$NS/web  starting"))
	if !strings.Contains(before, s.expand("alpha/$NS/slow  failed")) {
		t.Fatalf("beta started before alpha had ended:\n%s", out)
	}
}

func TestAChangeThatBreaksWhatNeedsItIsNotPromoted(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"))
	s.chart("db", widget("db", "size: 1"))
	s.write("keelson.yaml", strings.Replace(teamState, `, branches: ["*"]`, "", 1)+
		"  - {name: db, namespace: $NS, chart: ./charts/db, clusters: [alpha], needs: [operator]}\n")
	s.add("operator")
	k.gatedWidgets("")
	apply := s.start("apply")
	k.report("Healthy", 1)
	apply.wait().exits(0)

	k.record().before(isLock("operator"), func() { k.report("Degraded", 1) })
	s.set("operator", "two")
	s.fails("apply").has("unchanged, but has turned unhealthy during this run", "environment infra-test comes first")
	s.on("beta").is("ConfigMap/operator", "data v", "one")
}

func TestAnOldFaultHoldsBackOnlyItsOwnReleaseInEveryLaterEnvironment(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"), deployment("{{ .Release.Name }}", 1, "image: {{ .Values.v }}"))
	s.write("keelson.yaml", `
clusters: {alpha: {}, beta: {}, live: {context: beta}}
environments:
  test: {clusters: [alpha]}
  staging: {clusters: [beta], after: [test]}
  production: {clusters: [live], after: [staging]}
releases:
  - {name: web, namespace: $NS, chart: ./charts/app, values: [{v: never-ready}], clusters: [alpha, beta]}
  - {name: front, namespace: $NS, chart: ./charts/app, values: [{v: one}], clusters: [beta], needs: [web]}
  - {name: db, namespace: $NS, chart: ./charts/app, values: [{v: one}], clusters: [live]}`)
	s.ok("apply", "--env", "test", "--wait=false")
	s.fails("apply").has("unchanged, but not healthy")
	(&team{story: s}).runs("beta", "web= front= db=one")
}

func TestAClaimDoesNotLetAFailedChangeThroughToProduction(t *testing.T) {
	team := newTeam(t, "web", "db")
	team.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"),
		deployment("{{ .Release.Name }}", 1, "image: {{ .Values.v }}"))
	team.ok("apply")
	team.set("web", "never-ready")
	team.push()
	team.fails("apply", "--timeout", "1")
	fixer := team.clone()
	fixer.branch("fix")
	fixer.set("web", "fixed")
	fixer.ok("apply")

	team.set("db", "two")
	const why = "this change has not passed in infra-test, where branch fix"
	team.ok("diff").has(why)
	team.fails("apply").has("beta/$NS/web: refused: " + why)
	team.runs("alpha", "web=fixed db=two")
	team.runs("beta", "web=one db=two")
}

func TestAClaimHoldsBackOnlyWhatHasNotPassed(t *testing.T) {
	team := newTeam(t, "web")
	team.ok("apply", "--env", "infra-test")
	rival := team.clone()
	rival.branch("rival")
	rival.set("web", "rival")
	rival.ok("apply")
	team.ok("apply").has("left to branch rival")
	team.runs("beta", "web=one")

	// The claim comes between the plan and the write.
	rival.ok("claims", "release")
	team.set("web", "two")
	team.push()
	rival.git("checkout", ".")
	rival.branch("rival")
	rival.set("web", "rival")
	team.alpha().record().before(isLock("web"), func() { rival.ok("apply") })
	team.fails("apply").has("this change has not passed in infra-test")
	team.runs("beta", "web=one")
}

func TestABranchUninstallsOnlyWhatItInstalled(t *testing.T) {
	team := newTeam(t, "web")
	team.set("cache", "one")
	team.helm("helm3", "install", "cache", "charts/app", "--values", "values/cache.yaml", "--create-namespace")
	team.branch("adopt")
	team.add("cache")
	team.add("queue")
	team.ok("apply")
	team.set("cache", "two")
	team.set("queue", "two")
	team.ok("apply").has("renews the claim")
	team.git("checkout", "keelson.yaml")
	team.ok("apply").has("1 uninstalled", "alpha/$NS/cache was there before branch adopt declared it")
	team.runs("alpha", "cache=two queue=")
	team.claimed("")
}

func TestABranchsNameAndAuthorStayText(t *testing.T) {
	team := newTeam(t, "web")
	other := team.clone()
	other.branch("fix;$(id)'s")
	other.introduce("##[error]Two")
	other.set("web", "two")
	other.push()
	other.ok("apply")
	team.branch("mine")
	team.set("web", "mine")
	team.fails("apply").has(`keelson claims release --branch 'fix;$(id)'\''s'`).lacks("##[")
	var claims []struct{ Author string }
	team.ok("claims", "list", "--output", "json").lacks("##[").decode(&claims)
	team.equal(claims[0].Author, "##[error]Two")
}

func TestALateRunOfMainLeavesANewerClaim(t *testing.T) {
	team := newTeam(t, "web")
	other := team.clone()
	other.set("web", "two")
	other.push()
	other.branch("feature")
	other.set("web", "three")
	other.ok("apply")
	team.git("fetch")
	team.ok("apply", "--env", "infra-test").has("left to branch feature")
	team.runs("alpha", "web=three")
}
