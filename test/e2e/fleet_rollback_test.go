package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// applyVersions applies one revision of app for each value.
func (s *story) applyVersions(values ...string) {
	s.t.Helper()
	for _, v := range values {
		s.app(configMap("settings", "v: "+v))
		s.ok("apply")
	}
}

func rollbackApp(more ...string) []string {
	return append([]string{"rollback", "-l", "name=app"}, more...)
}

func TestARollbackHoldsUntilTheStateAgrees(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.applyVersions("one", "two")
	s.ok("sync") // the same change once more is nothing to go back to
	s.check(os.RemoveAll(filepath.Join(s.dir, "charts")))
	s.ok(rollbackApp("--reason", "it is slow")...).has("app: rollback (app 1.0.0; Rollback to 1)", "-   v: two", "1 rolled back")
	k.is("ConfigMap/settings", "data v", "one")
	s.helm("helm3", "history", "app").has("Rollback to 1")
	s.ok(rollbackApp()...).has("is a rollback already", "it keeps its hold")
	s.equal(k.revisions("app"), "superseded superseded superseded deployed")

	s.app(configMap("settings", "v: two"))
	s.ok("apply").has("held by", "(it is slow)", "1 held", "revert that", "`keelson unhold --cluster alpha -l namespace=$NS,name=app`")
	s.ok("sync").has("1 held")
	s.run("diff", "--detailed-exitcode").exits(2)
	s.fails("destroy", "--yes").has("first lift the hold with `keelson unhold --cluster alpha")
	s.state("app, installed: false")
	s.ok("apply")
	k.is("ConfigMap/settings", "data v", "one")

	s.app(configMap("settings", "v: one"))
	s.ok("apply").has("ends the hold")
	s.held("")
	s.clean()

	// The revision that was rolled back is no good one.
	s.applyVersions("three")
	s.ok(rollbackApp()...).has("Rollback to 4")
	s.ok("unhold", "-l", "name=app").has("Lifted 1 hold")
	s.ok("apply")
	k.is("ConfigMap/settings", "data v", "three")
}

func TestAHoldOnAReleaseThatIsInSyncStays(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.applyVersions("one")
	s.run("hold", "--reason", "freeze").exits(3).has("select with -l")
	s.run("hold", "-l", "name=app", "--reason", " ").exits(3).has("it is empty")
	s.ok("hold", "-l", "name=app", "--reason", "a `freeze`\n<b>\x1b[2J").lacks("\x1b")
	for _, v := range []string{"by-hand", "one"} {
		k.edit("ConfigMap/settings", "data: {v: "+v+"}")
		s.ok("apply")
	}
	s.clean("--output", "markdown").has("**Held**").lacks("<b>)\n- ")
	s.held("alpha/app")

	// It outlives what Helm does, in either direction.
	s.helm("helm3", "upgrade", "app", "charts/app")
	s.helm("helm4", "rollback", "app", "1")
	s.applyVersions("two")
	k.is("ConfigMap/settings", "data v", "one")

	// Now that the state has differed, the hold ends when it agrees again.
	s.applyVersions("one")
	s.held("")
	s.helm("helm3", "rollback", "app", "1")
	s.held("")
}

func TestAHoldOverAHandFixEndsWhenTheStateTakesTheFixOver(t *testing.T) {
	s := newStory(t)
	s.applyVersions("one")
	s.alpha().edit("ConfigMap/settings", "data: {v: fixed}")
	s.ok("hold", "-l", "name=app", "--reason", "fixed at night")
	s.ok("apply", "--overwrite-drift")
	s.alpha().is("ConfigMap/settings", "data v", "fixed")
	s.applyVersions("fixed")
	s.held("")
	s.clean()
}

func TestAHoldThatCannotBeReadStillHolds(t *testing.T) {
	s := newStory(t)
	s.applyVersions("one")
	s.alpha().edit("Secret/sh.helm.release.v1.app.v1", "{metadata: {labels: {keelson.dev/hold-0: damaged}}}")
	s.app(configMap("settings", "v: two"))
	s.ok("apply").has("the hold on revision 1 is damaged")

	// An orphan can be released too.
	s.chart("other", configMap("other", "a: one"))
	s.state("other")
	s.ok("apply", "--prune").has("1 held")
	s.ok("unhold", "-l", "name=app")
	s.ok("apply", "--prune").has("1 uninstalled")
}

func TestARollbackWithNowhereToGoWritesNothing(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "v: one"))
	s.fails(rollbackApp()...).has("it is not installed")
	s.fails("hold", "-l", "name=app", "--reason", "early").has("it is not installed")
	s.ok("apply")
	requests := s.alpha().record()
	s.fails(rollbackApp()...).has("there is nothing to roll back to")
	s.fails(rollbackApp("--to", "7")...).has("it has no revision 7")
	s.run(rollbackApp("--to", "abcdef12")...).exits(3).has("neither this clone nor a selected release has the commit")
	s.run("rollback").exits(3).has("select the releases")
	s.equal(requests.writes(), []string(nil))
}

func TestARollbackGoesInReverseWithItsHooks(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	version := func(v, image string) {
		s.chart("db", configMap("db", "v: "+v))
		s.chart("app", deployment("app", 1, "image: "+image),
			hook(configMap("before", "v: "+v), "pre-rollback"), hook(configMap("after", "v: "+v), "post-rollback"))
	}
	s.state("db", "app, needs: [db], timeout: 3, hooks: [{events: [presync], command: test, args: [-d, charts]}]")
	version("one", "one")
	s.ok("apply", "--timeout", "60")
	version("two", "never-ready")
	s.fails("apply")
	s.fails("doctor").has("or go back to the last good revision:", "keelson rollback")
	s.check(os.RemoveAll(filepath.Join(s.dir, "charts")))
	s.ok("rollback", "-l", "namespace=$NS", "--timeout", "60").
		inOrder("pre-rollback hook", "post-rollback hook", "$NS/app  rolled back", "$NS/db  starting")
	k.is("ConfigMap/after", "data v", "one")
	k.is("ConfigMap/db", "data v", "one")
	s.equal(k.revisions("app"), "superseded failed deployed")
}

func TestARollbackRefusesToLoseDataOrAHandEdit(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.applyVersions("one")
	s.app(configMap("settings", "v: two"), claim("data"))
	s.ok("apply")
	k.edit("ConfigMap/settings", "data: {v: by-hand}")
	s.fails(rollbackApp()...).has("its data may go with it", "data.v was edited by hand")
	s.held("")
	s.ok(rollbackApp("--allow-delete", "--overwrite-drift")...)
	k.is("ConfigMap/settings", "data v", "one")
}

func TestARollbackNeverTakesACRDBack(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	definition := func(edition string) string { return annotated(crd("Widget", ""), "edition: "+edition) }
	const widgets = "CustomResourceDefinition/widgets.$GROUP"
	s.app(definition("one"), configMap("settings", "v: one"))
	s.ok("apply")
	s.app(definition("two"), crd("Gadget", ""), configMap("settings", "v: two"))
	s.ok("apply")
	s.ok(rollbackApp()...).has("a rollback never takes a CRD back")
	k.is(widgets, "metadata annotations edition", "two")
	k.has("CustomResourceDefinition/gadgets.$GROUP")
	k.is("ConfigMap/settings", "data v", "one")
	s.ok("diff").lacks("drift")

	// It is the revert that takes the CRD back, under the usual guards.
	s.app(definition("one"), configMap("settings", "v: one"))
	s.ok("apply").has("ends the hold")
	k.is(widgets, "metadata annotations edition", "one")
	s.held("")
	s.clean()
}

func TestARollbackLeavesAClaimThatHasGrown(t *testing.T) {
	s := newStory(t)
	grown := strings.Replace(claim("data"), "1Gi", "2Gi", 1)
	s.app(claim("data"), configMap("settings", "v: one"), hook(job("undo", "fail-crash"), "pre-rollback"))
	s.ok("apply")
	s.app(grown, configMap("settings", "v: two"))
	s.ok("apply")
	s.fails(rollbackApp()...).has("run it again with --no-hooks")
	s.ok(rollbackApp("--no-hooks")...).has("PersistentVolumeClaim data stays as it is")
	s.alpha().is("ConfigMap/settings", "data v", "one")
	s.app(grown, configMap("settings", "v: one"), hook(job("undo", "fail-crash"), "pre-rollback"))
	s.ok("apply").has("ends the hold")
}

func TestAStatefulSetThatCannotGoBackNamesThePodToDelete(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(strings.Replace(database(1, "1Gi", ""), "Parallel", "OrderedReady", 1))
	s.ok("apply")
	s.replace("charts/app/templates/all.yaml", "image: ", "image: fail-crash-")
	s.ok("apply", "--wait=false")
	k.eventually(func() bool {
		pod := k.get("Pod/db-0")
		return pod != nil && strings.Contains(fmt.Sprint(pod.Object["status"]), "CrashLoopBackOff")
	}, "the pod to crash")
	s.fails(rollbackApp("--timeout", "5")...).has("pod db-0 has an older template", "delete that pod")
	k.delete("Pod/db-0")
	s.ok(rollbackApp()...).has("only gated again")
}

func TestARollbackPassesOverABranchsExperiment(t *testing.T) {
	team := newTeam(t, "web")
	team.ok("apply")
	for _, branch := range []string{"experiment", "main"} {
		team.branch(branch)
		team.set("web", branch)
		team.push()
		team.ok("apply")
	}
	team.ok("rollback", "--env", "infra-test", "-l", "name=web").has("revision 1 is from commit")
	team.runs("alpha", "web=one")
}

func TestARollbackGoesToWhatAMergedBranchApplied(t *testing.T) {
	for name, to := range map[string][]string{"the last good revision": nil, "a commit": {"--to", "HEAD~1"}} {
		t.Run(name, func(t *testing.T) {
			team := newTeam(t, "web")
			team.ok("apply")
			for _, branch := range []string{"feature", "main"} { // as in a squash merge
				team.branch(branch)
				team.set("web", "two")
				team.write("notes.txt", branch)
				team.push()
				if branch == "main" && to != nil {
					team.ok("claims", "release", "--branch", "feature")
				}
				team.ok("apply")
			}
			team.set("web", "three")
			team.push()
			team.ok("apply")
			team.ok(append([]string{"rollback", "--env", "infra-test", "-l", "name=web"}, to...)...)
			team.runs("alpha", "web=two")
		})
	}
}

func TestARollbackGoesToAMergedBranchThatMainNeverApplied(t *testing.T) {
	team := newTeam(t, "web")
	team.ok("apply")
	team.branch("feature")
	team.set("web", "two")
	team.push()
	team.ok("apply")
	team.branch("main")
	team.git("merge", "--no-ff", "--message", "Merge", "feature")
	team.set("web", "three")
	team.push()
	team.ok("apply")
	team.ok("rollback", "--env", "infra-test", "-l", "name=web")
	team.runs("alpha", "web=two")
}

func TestValuesFromFlagsAreNoCommits(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	apply := []string{"apply", "--env", "test", "-l", "name=web", "--wait=false"}
	f.ok(append(apply, "--set", "v=debug")...)
	f.ok("history", "--cluster", "test").has("with values from flags")
	f.change("web", "bad")
	f.ok(apply...)
	f.ok("rollback", "--env", "test", "-l", "name=web", "--to", "HEAD~1")
	f.runs("web", "one one")
	f.ok(append(apply, "--set", "v=one")...).has("values from the command line never end a hold")
	f.held("test/web")

	// Nor do they count as the difference after which a freeze ends.
	f.ok("hold", "--env", "test", "-l", "name=db", "--reason", "frozen")
	f.ok("apply", "--env", "test", "--set", "v=other")
	f.ok("apply", "--env", "test")
	f.held("test/web test/db")
}

func TestAPipelineThatAlwaysPassesAFlagCanRollBackToACommit(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	for _, v := range []string{"two", "bad"} {
		f.change("web", v)
		f.ok("apply", "--env", "test", "--wait=false", "--state-values-set", "runner=ci")
	}
	f.ok("rollback", "--env", "test", "--to", "HEAD~1").has("revision 2 also had values from the command line")
	f.runs("web", "two one")
}

func TestAFreezeOverARollbacksHoldIsAFreeze(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	for _, v := range []string{"two", "bad"} {
		f.change("web", v)
		f.ok("apply", "--env", "test", "--wait=false")
	}
	f.ok("rollback", "--env", "test", "-l", "name=web")
	f.ok("rollback", "--env", "test", "-l", "name=db", "--to", "HEAD")
	f.introduce("Developer Two")
	f.ok("hold", "--env", "test", "--reason", "migrating by hand")
	f.introduce("Developer One")
	f.fails("rollback", "--env", "test", "-l", "name=web", "--to", "1").has("it is held by Developer Two")
	f.ok("apply", "--env", "test", "-l", "name=db")
	f.held("test/web test/db")
}

func TestARollbackRefusesWhatSomeoneElseHasFrozen(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.change("web", "two")
	f.ok("apply", "--wait=false")
	f.ok("hold", "-l", "name=web", "--reason", "migrating by hand")
	f.ok("rollback", "--env", "test", "-l", "name=web")
	f.introduce("Developer Two")
	rollback := []string{"rollback", "--env", "production", "-l", "name=web"}
	f.fails(rollback...).
		has("it is held by Developer One", "migrating by hand", "`keelson unhold --cluster eu -l namespace=$NS-eu,name=web`")
	f.runs("web", "one two")
	f.ok("unhold", "--cluster", "eu", "-l", "namespace=$NS-eu,name=web")
	f.ok(rollback...)
	f.runs("web", "one one")
}

func TestARollbackWarnsOfWhatItMayGetWrong(t *testing.T) {
	f := newFleet(t, "rollout: {}", "eu", "us").installed()
	f.change("web", "two")
	f.ok("apply", "--wait=false")
	f.replace("keelson.yaml", "name: db,", "name: db, installed: false,")
	f.change("web", "bad")
	f.ok("apply", "--wait=false", "--cluster", "eu")
	f.ok("rollback", "--env", "production", "--cluster", "eu", "--to", "HEAD~1").has("leaves out what has installed: false ($NS-eu/db)")
	f.startProgram("sh", "-c", `echo n | "$0" rollback -i --env production -l name=web`, f.binary).wait().exits(1).
		has("or has gone back on some already")
	f.run("apply", "--env", "production", "--prune", "--require-promotion").has("--require-promotion does not cover what --prune removes")
}

func TestAnObjectThatMovedGoesBackWithItsReleases(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.state("app", "other")
	s.chart("app", configMap("app", "v: one"), claim("data"))
	s.chart("other", configMap("other", "v: one"))
	s.ok("apply")
	uid := k.field("PersistentVolumeClaim/data", "metadata uid")
	s.chart("app", configMap("app", "v: one"))
	s.chart("other", configMap("other", "v: one"), claim("data"))
	s.ok("apply")
	s.ok("rollback", "-l", "namespace=$NS")
	k.is("PersistentVolumeClaim/data", "metadata uid", uid)
	k.is("PersistentVolumeClaim/data", "metadata annotations meta.helm.sh/release-name", "app")
}

func TestARollbackNeedsNoKeyAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(*story){
		"Keelson":              func(s *story) { s.ok("apply") },
		"the released Keelson": func(s *story) { s.released().ok("apply") },
		"Helm": func(s *story) {
			s.write("../plain.yaml", s.tool("sops", "decrypt", "secrets.yaml").stdout)
			s.helm("helm3", "upgrade", "--install", "app", "charts/app", "--create-namespace", "--values", "../plain.yaml")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.chart("app", configMap("settings", `plain: {{ quote .Values.db.password }}, encoded: {{ b64enc .Values.db.password }}`))
			s.state("app, secrets: [secrets.yaml]")
			for _, password := range []string{oldPassword, newPassword} {
				s.password(password)
				write(s)
			}
			s.unsetVariables("SOPS_AGE_KEY")
			s.ok(rollbackApp("--debug", "--full")...).has("plain: (hidden)").
				lacks(spellings(oldPassword)...).lacks(spellings(newPassword)...)
			s.alpha().is("ConfigMap/settings", "data plain", oldPassword)
		})
	}
}

func TestARollbackToACommitLeavesWhatThatCommitRan(t *testing.T) {
	f := newFleet(t, "", "eu", "us").installed()
	f.change("db", "two")
	f.ok("apply", "--wait=false")
	good := f.change("web", "two")
	f.ok("apply", "--wait=false")
	f.set("db", "three")
	f.change("web", "three")
	f.ok("apply", "--wait=false", "--cluster", "eu")
	f.run("rollback", "-l", "name=web").exits(3).has("rollback needs --env")
	f.run("rollback", "--env", "production", "-l", "chart=app", "--to", "1").exits(3).has("takes one release")
	f.startProgram("sh", "-c", `echo n | "$0" rollback -i --env production -l name=web`, f.binary).wait().exits(1).
		has("web is not at the same commit on every cluster", "not confirmed")

	f.ok("rollback", "--env", "production", "--to", good).has("2 rolled back, 2 held")
	f.runs("web", "two two two")
	f.runs("db", "two two two")
	f.equal(f.at("us").revisions("web"), "superseded deployed")
	f.held("eu/web eu/db us/web us/db")
	f.ok("rollback", "--env", "production", "--to", "HEAD~3", "-l", "name=web")
	f.runs("web", "two one one")
}

func TestARollbackToTheBadCommitSaysThatNothingGoesBack(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	bad := f.change("web", "bad")
	f.ok("apply", "--wait=false")
	f.ok("rollback", "--env", "production", "--to", bad).
		has("warning: nothing goes back", "name the commit or the revision before it", "2 held").
		lacks("rolled back")
	f.runs("web", "bad bad")
	f.ok("rollback", "--env", "production", "--to", bad+"~1").has("1 rolled back, 1 held").lacks("nothing goes back")
	f.runs("web", "bad one")
}

func TestStatusShowsAHoldThatAnApplyWouldEnd(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.change("web", "bad")
	f.ok("apply", "--wait=false")
	f.ok("rollback", "--env", "production", "--to", "HEAD~1", "--reason", "it is slow")
	status := []string{"status", "--env", "production", "-l", "name=db"}
	f.ok(status...).has("in sync, Healthy, held", "(it is slow); an apply of this commit would end the hold")
	f.ok(append(status, "--output", "json")...).has(`"reason": "it is slow"`)

	f.set("web", "one")
	f.ok("apply", "--env", "production").has("its edits must be committed to end the hold")
	f.ok(status...).lacks("held")
	f.held("eu/web")
}

func TestARollbackOfAnEnvironmentKeepsSomeonesFreeze(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.change("web", "bad")
	f.ok("apply", "--wait=false")
	f.ok("hold", "--env", "production", "-l", "name=db", "--reason", "migrating by hand")
	f.ok("rollback", "--env", "production", "--to", "HEAD~1", "--reason", "it is slow")
	f.change("web", "one")
	f.ok("apply", "--env", "production")
	f.held("eu/db")
	f.ok("hold").has("migrating by hand")
}

func TestARollbackToARevertDoesNotBringBackWhatItReverted(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	apply := []string{"apply", "--env", "test", "--wait=false"}
	rollback := []string{"rollback", "--env", "test", "-l", "name=web", "--wait=false"}
	bad := f.change("web", "bad")
	f.ok(apply...)
	f.ok(rollback...)
	f.at("test").edit("ConfigMap/web", "data: {other: by-hand}")
	revert := f.change("web", "one")
	f.ok(apply...).has("ends the hold")
	f.change("web", "worse")
	f.ok(apply...)
	f.ok(append(rollback, "--to", revert)...)
	f.runs("web", "one one")
	f.ok(append(rollback, "--to", bad)...).has("was rolled back or failed its soak")
	f.runs("web", "bad one")
}

func TestAnOldCommitDoesNotEndAHoldWhereTheChangeNeverArrived(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.change("web", "bad")
	f.ok("rollback", "--env", "production", "-l", "name=web", "--to", "HEAD~1")
	f.git("checkout", "HEAD~1")
	f.ok("apply")
	f.held("eu/web")
}

func TestWhatIsWrongWithAHeldReleaseStopsNoOther(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], onFailure: rollback}", "eu", "us").installed()
	f.change("web", "two")
	f.ok("apply", "--wait=false")
	f.breaks("eu", "web", "one")
	f.fails("rollback", "--env", "production", "--cluster", "eu", "-l", "name=web")
	f.change("db", "two")
	f.fails("apply").has("finishes the rollback")
	f.runs("db", "two two two")

	f.ok("hold", "--env", "test", "-l", "name=web", "--reason", "its chart is broken")
	f.write("charts/app/templates/check.yaml", `{{ if eq .Release.Name "web" }}{{ fail "not yet" }}{{ end }}`)
	f.change("db", "three")
	f.ok("apply", "--env", "test").has("cannot be rendered", "not yet")
	f.runs("db", "three two two")
}

func TestTheNextApplyFinishesARollbackThatWasKilled(t *testing.T) {
	f := newFleet(t, "maxParallelClusters: 1", "eu", "us").installed()
	f.change("web", "two")
	f.ok("apply", "--wait=false")
	running := make(chan *process, 1)
	writesObject := func(r *http.Request) bool { return isWrite(r) && strings.Contains(r.URL.Path, "/configmaps/") }
	requests := f.record("eu")
	requests.spoil(func(http.ResponseWriter, func() *httptest.ResponseRecorder) { _ = (<-running).cmd.Process.Kill() }, writesObject)
	p := f.start("rollback", "--env", "production", "-l", "name=web")
	running <- p
	p.wait()
	f.kill(p)
	requests.setIntercept(nil)
	f.runs("web", "two two two")
	f.ok("apply").has("finishes the rollback that Developer One began", "2 rolled back")
	f.runs("web", "two one one")
	f.held("eu/web us/web")
}

func TestABranchCannotRollBackOrReleaseProduction(t *testing.T) {
	team := newTeam(t, "web")
	team.ok("apply")
	team.branch("feature")
	team.ok("hold", "--env", "production", "--reason", "an incident")
	team.fails("rollback", "--env", "production", "-l", "name=web").
		has("branch feature may not write to environment production", "run the rollback again").
		lacks("merge")
	team.fails("unhold", "--env", "production").has("branch feature may not write to environment production")
	team.held("beta/web")
}

func TestThePipelinesHaveARollbackJob(t *testing.T) {
	t.Parallel()
	inputs := []string{"ENVIRONMENT=production", "RELEASE=web", "TO=", "REASON=it's $(slow)"}
	for name, job := range map[string]func(*team) *result{
		"GitHub": func(team *team) *result { return team.actions("github-rollback.yaml", "rollback", "main", inputs...) },
		"GitLab": func(team *team) *result { return team.gitlab("rollback", "main", inputs...) },
	} {
		t.Run(name, func(t *testing.T) {
			team := newTeam(t, "web")
			team.ok("apply")
			team.set("web", "two")
			team.push()
			team.ok("apply")
			job(team).exits(0)
			team.runs("beta", "web=one")
			team.ok("hold").has("it's $(slow)")
		})
	}
}
