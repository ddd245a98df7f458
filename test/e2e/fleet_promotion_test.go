package e2e

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

const unvouched = "comes first, and does not vouch for this change"

func TestAChangeThatWasTakenBackInTestGoesNoFurther(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		takeBack func(*fleet)
		says     string
	}{
		"helm rollback":    {func(f *fleet) { f.helmOn("test", "rollback", "web") }, "revision 3 (Rollback to 1"},
		"keelson rollback": {func(f *fleet) { f.ok("rollback", "--env", "test", "-l", "name=web") }, "it is held by Developer One"},
		"a hold":           {func(f *fleet) { f.ok("hold", "--env", "test", "-l", "name=web", "--reason", "looks odd") }, "(looks odd)"},
		"a hand edit":      {func(f *fleet) { f.at("test").edit("ConfigMap/web", "data: {v: one}") }, "data.v of ConfigMap"},
		"a deletion":       {func(f *fleet) { f.at("test").delete("ConfigMap/web") }, "was deleted by hand"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "", "eu").installed()
			f.change("web", "two")
			f.ok("apply", "--env", "test")
			test.takeBack(f)
			f.change("db", "two")
			f.ok("diff").has("apply holds it back", test.says)
			f.fails("apply").has(unvouched, test.says, "--env production")
			f.fails("apply", "--env", "production", "--require-promotion").has(unvouched, test.says)
			f.equal([]string{f.valueOn("eu", "web"), f.valueOn("eu", "db")}, []string{"one", "two"})
			f.ok("apply", "--env", "production").has("this run bypasses after")
			f.equal(f.valueOn("eu", "web"), "two")
		})
	}
}

func TestAnImageThatFailedInTestAndWasUndoneThereIsNotShipped(t *testing.T) {
	t.Parallel()
	for name, undo := range map[string]func(*team){
		"with Helm": func(team *team) { team.helm("helm3", "rollback", "web") },
		"with kubectl": func(team *team) {
			team.alpha().strategicEdit("Deployment/web", "{spec: {template: {spec: {containers: [{name: main, image: one}]}}}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			team := newTeam(t, "web")
			team.chart("app", deployment("web", 1, "image: {{ .Values.v }}"))
			team.push()
			team.ok("apply")
			team.set("web", "fail-pull")
			team.push()
			team.fails("apply", "--timeout", "3").has("keelson rollback --env infra-test --cluster alpha -l namespace=$NS,name=web")
			undo(team)
			team.fails("apply")
			team.on("beta").is("Deployment/web", "spec template spec containers 0 image", "one")
		})
	}
}

func TestWhatHasNotRunVouchesForNothing(t *testing.T) {
	team := newTeam(t, "web")
	team.replace("keelson.yaml", "values/web.yaml]",
		"values/web.yaml], ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]")
	team.chart("app", deployment("web", 1, "image: {{ .Values.v }}"))
	team.ok("apply")
	team.alpha().edit("Deployment/web", "{spec: {replicas: 0}}")
	team.set("web", "fail-pull")
	team.fails("apply").has("Deployment $NS/web has been scaled to zero", "ignoreHealth")
	team.on("beta").is("Deployment/web", "spec template spec containers 0 image", "one")

	team.chart("app", withSpec(job("migrate", "fail-crash"), "ttlSecondsAfterFinished: 0"))
	team.ok("apply", "--env", "infra-test", "--wait=false")
	team.eventually(func() bool { return !team.alpha().exists("Job/migrate") }, "the Job to go")
	team.fails("apply").has("Job $NS/migrate is gone, and was not seen to succeed")
}

// A tag changes nothing in the shared environment, so the rules of branches leave that out of its run.
func TestATagIsPromotedLikeTheDefaultBranch(t *testing.T) {
	team := newTeam(t, "web")
	team.replace("keelson.yaml", "after: [infra-test]", `after: [infra-test], branches: [main, "refs/tags/v*"]`)
	team.push()
	team.fails("apply", "--branch", "refs/tags/v1").has(unvouched, "does not run this change yet")
	team.ok("apply", "--env", "infra-test")
	team.ok("apply", "--branch", "refs/tags/v1")
	team.runs("beta", "web=one")
}

func TestANeighbourThatBreaksBetweenTwoRunsStopsASoak(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1ms}", "eu", "us").installed()
	f.change("web", "two")
	f.ok("apply", "--cluster", "test", "--cluster", "eu")
	f.breaks("eu", "db", "one")
	f.fails("apply").has("the rollout has stopped: it failed on eu")
	job := []string{"apply", "--env", "production", "--cluster", "us", "--require-promotion"}
	f.fails(job...).has("eu/$NS-eu/db", "one does not work")
	f.runs("web", "two two one")
	f.ok("hold", "--cluster", "eu", "-l", "name=db", "--reason", "known, and unrelated")
	f.ok(job...)
}

func TestOnlyAnEditToWhatTheChangeWritesHoldsItBack(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.at("test").edit("ConfigMap/web", "data: {other: by-hand, added: too}")
	f.change("web", "two")
	f.ok("apply")
	f.runs("web", "two two")

	// The edit undoes an earlier change, which production has yet to get together with this one.
	f.change("web", "three")
	f.ok("apply", "--env", "test")
	f.at("test").edit("ConfigMap/web", "data: {v: two}")
	f.change("web", "three\nfailsOn: nowhere")
	f.fails("apply").has(unvouched, "data.v")
	f.runs("web", "two two")
}

func TestEarlierClustersAreReadAgainBeforeEachWave(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1]}", "eu", "us").installed()
	f.record("eu").before(isWrite, func() { f.helmOn("test", "rollback", "web") })
	f.change("web", "two")
	f.fails("apply").has("test/$NS-test/web "+unvouched, "someone has changed that during this run")
	f.runs("web", "one two one")
}

func TestAFailureStopsTheNextClusterOnlyUnderARollout(t *testing.T) {
	const warning = "a failure on one cluster does not stop the next"
	f := newFleet(t, "maxParallelClusters: 1", "eu", "us").installed()
	f.change("web", "two\nfailsOn: eu")
	f.fails("apply").has(warning)
	f.runs("web", "two two two")

	f.replace("keelson.yaml", "maxParallelClusters: 1", "maxParallelClusters: 1, rollout: {}")
	f.change("web", "three\nfailsOn: eu")
	f.fails("apply").has("the rollout has stopped: it failed on eu, and maxFailures is 0").lacks(warning)
	f.runs("web", "three three two")

	// The cluster that failed is rolled back by hand, and so fails no longer.
	f.helmOn("eu", "rollback", "web", "1")
	f.fails("apply").has("eu/$NS-eu/web " + unvouched)
	f.runs("web", "three one two")
}

func TestMaxFailuresCountsFailedAndUnreachableClusters(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1, 2, 3], maxFailures: 25%}", "eu", "us", "asia", "africa").installed()
	f.change("web", "two\nfailsOn: eu")
	f.fails("apply").has("wave 1 of 4: 0 of 1 cluster done, 1 failed")
	f.runs("web", "two two two two two")

	f.cutOff("us")
	f.change("web", "three\nfailsOn: eu")
	f.fails("apply").has("it failed on eu, us, and maxFailures is 1")
	f.runs("web", "three three two two two")
}

func TestASoakCountsFromTheRevisionsTime(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1h}", "eu", "us").installed()
	const soaking = "waiting for the soak of wave 1 of production"
	f.ok("apply").lacks(soaking)

	// Neither a signal nor a kill loses anything, and neither counts as a failure.
	f.change("web", "two")
	f.start("apply").awaitText(soaking).signal(os.Interrupt).wait().exits(130)
	f.kill(f.start("apply").awaitText(soaking))
	f.runs("web", "two two one")

	f.replace("keelson.yaml", "soak: 1h", "soak: 1s")
	f.commit()
	time.Sleep(2 * time.Second) // the soak, and the second to which a revision's time is rounded up
	f.ok("apply").lacks(soaking)
	f.runs("web", "two two two")
	f.equal(f.at("eu").revisions("web"), "superseded deployed")

	f.replace("keelson.yaml", "soak: 1s", "soak: 1h")
	f.change("web", "three")
	f.ok("apply", "--skip-soak").has("--skip-soak: each change moves on as soon as it is healthy").lacks(soaking)
}

func TestASoakThatFailedStartsAgainInTheNextRun(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1h}", "eu", "us").installed()
	f.change("web", "two")

	// It is another release that the change breaks.
	run := f.start("apply").awaitText("waiting for the soak")
	f.breaks("eu", "db", "one")
	run.wait().exits(1).has("eu/$NS-eu/db: soak: ConfigMap $NS-eu/db has been Degraded", "keelson rollback --env production --cluster eu")
	f.fails("apply", "--skip-soak").has("the rollout has stopped")
	f.runs("web", "two two one")

	f.breaks("eu", "db", "")
	f.replace("keelson.yaml", "soak: 1h", "soak: 1s")
	f.commit()
	f.ok("apply").has("waiting for the soak", "the soak is over")
	f.runs("web", "two two two")
	f.equal(f.history("--cluster", "eu", "-l", "name=web")[0].SoakFailed, false)
}

func TestPodsThatFailDuringASoakStopTheNextEnvironment(t *testing.T) {
	team := newTeam(t, "web")
	team.chart("app", deployment("web", 1, "image: {{ .Values.v }}"))
	team.write("checks/example.org/Widget/health.lua", widgetCheck)
	team.write("checks/bundle.yaml", "timeouts: [{group: apps, kind: Deployment, grace: 1s}]\n")
	team.replace("keelson.yaml", `branches: ["*"]}`, "rollout: {soak: 1h}}\nhealth: [./checks]")
	run := team.start("apply").awaitText("waiting for the soak of wave 1 of infra-test")

	// More pods are no failure.
	k := team.alpha().as("operator")
	k.edit("Deployment/web", "{spec: {replicas: 3}}")
	k.eventually(func() bool { return k.field("Deployment/web", "status readyReplicas") == "3" }, "the new pods")
	k.strategicEdit("Deployment/web", "{spec: {template: {spec: {containers: [{name: main, image: fail-pull}]}}}}")
	run.wait().exits(1).has("soak: the pods of Deployment $NS/web have been failing", "environment infra-test comes first")
	team.on("beta").hasNo("Deployment/web")
}

func TestOnFailureUndoesTheNewestWaveFirst(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1, 2], onFailure: rollback}", "eu", "us", "asia").installed()
	f.replace("keelson.yaml", "name: web,", "name: web, needs: [db],")
	f.write("keelson.yaml", f.read("keelson.yaml")+
		"  - {name: new, namespace: '$NS-{{ .Cluster.Name }}', chart: ./charts/app, values: [values/cluster.yaml.gotmpl, {v: one}]}\n")
	f.set("db", "two")
	f.change("web", "two\nfailsOn: us")
	out := f.fails("apply").has("onFailure: uninstalled", "undone")
	out.inOrder("undoing its changes", "us/$NS-us/web  rolled back", "us/$NS-us/db  rolled back", "eu/$NS-eu/web  rolled back",
		"eu/$NS-eu/db  rolled back")
	f.runs("web", "two one one one")
	f.runs("db", "two one one one")
	f.runs("new", "one - - -")
	f.held("eu/web eu/db us/web us/db")
}

func TestOnFailureAlsoUndoesWhatAStoppedRunOfTheCommitWrote(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1h, onFailure: rollback}", "eu", "us").installed()
	f.change("web", "two\nfailsOn: us")
	f.kill(f.start("apply").awaitText("waiting for the soak"))
	f.fails("apply", "--skip-soak")
	f.runs("web", "two one one")
}

func TestAReleaseThatBreaksWhileNoRunWatchesFailsItsSoak(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1h, onFailure: rollback}", "eu", "us").installed()
	f.change("web", "two")
	f.start("apply").awaitText("waiting for the soak").signal(os.Interrupt).wait()
	f.breaks("eu", "web", "two")
	f.fails("apply").has("eu/$NS-eu/web: soak: ConfigMap $NS-eu/web has been Degraded", "rolled back to revision 1, and held")
	f.runs("web", "two one one")
	f.ok("history", "--cluster", "eu").has("failed its soak")

	// No soak is under way where nothing waits for one.
	f.change("db", "two")
	f.ok("apply", "--skip-soak", "-l", "name=db")
	f.breaks("us", "db", "two")
	f.replace("keelson.yaml", "clusters:\n", "clusters:\n  lab: {context: beta}\n")
	f.replace("keelson.yaml", "environments:\n", "environments:\n  lab: {clusters: [lab]}\n")
	f.commit()
	f.fails("apply").has("unchanged, but not healthy").lacks("undoing")
	f.runs("db", "two two two")
}

func TestOnFailureLeavesWhatOthersHaveDoneMeanwhile(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [3], soak: 1h, onFailure: rollback}", "eu", "us", "asia", "africa").installed()
	f.change("web", "two")
	run := f.start("apply").awaitText("waiting for the soak")
	f.helmOn("eu", "upgrade", "web", "charts/app", "--set", "v=hotfix,cluster=eu")
	f.ok("hold", "--cluster", "us", "-l", "name=web", "--reason", "looking into it")
	f.breaks("asia", "web", "two")
	run.wait().exits(1).has("not undone: someone else has made revision 3", "not undone: it is held by Developer One")
	f.runs("web", "two hotfix two one one")
}

func TestARolloutThatWouldBeUndoneDoesNotStart(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], onFailure: rollback}", "eu", "us").installed()
	f.cutOff("us")
	f.change("web", "two")
	f.fails("apply").has("the rollout has stopped: it failed on us")
	f.equal(f.at("eu").revisions("web"), "deployed")
}

func TestAClaimOnAnEarlierWaveIsNoWayRoundIt(t *testing.T) {
	f := newFleet(t, `rollout: {waves: [1]}, branches: ["*"]`, "eu", "us")
	f.ok("apply", "--cluster", "eu", "--cluster", "us", "--wait=false")
	f.change("web", "two\nfailsOn: eu")
	f.fails("apply", "--env", "production")
	f.git("checkout", "-b", "repair")
	f.change("web", "repaired")
	f.ok("apply", "--env", "production", "--cluster", "eu")
	f.git("checkout", "main")
	f.fails("apply", "--env", "production").has("where branch repair", "--env production --cluster us")
	f.runs("web", "- repaired one")
}

func TestAJobMatrixFollowsTheSameRules(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [us, 2], soak: 1h}", "eu", "us", "asia").installed()
	for wave, want := range map[string]string{"1": `{"environment":"production","cluster":"us"}`, "4": ""} {
		f.equal(f.ok("list", "--env", "production", "--output", "matrix", "--wave", wave).stdout, `{"include":[`+want+"]}\n")
	}
	f.run("list", "--wave", "1").exits(3).has("--wave needs --env")
	job := func(cluster string, more ...string) []string {
		return append([]string{"apply", "--env", "production", "--cluster", cluster, "--require-promotion"}, more...)
	}
	requests := f.record("test")
	f.change("web", "two")
	f.fails(job("us")...).has("test/$NS-test/web "+unvouched, "does not run this change yet")
	f.ok("diff", "--env", "production", "--require-promotion", "--out", "../plan.json").has("apply holds it back")
	f.fails("apply", "--plan", "../plan.json").has(unvouched)
	f.ok("apply", "--env", "test")
	f.fails(job("eu")...).has("us/$NS-us/web " + unvouched)

	requests.take()
	f.breaks("test", "web", "two")
	f.fails(job("us")...).has("environment test comes first, and did not end healthy", "two does not work")
	f.breaks("test", "web", "")
	f.ok(job("us")...).lacks("bypasses")
	f.kill(f.start(job("eu")...).awaitText("waiting for the soak of wave 1 of production"))
	f.ok(job("eu", "--skip-soak")...)
	f.equal(requests.writes(), []string(nil))

	requests.spoil(status(http.StatusUnauthorized), func(*http.Request) bool { return true })
	f.fails(job("asia", "--skip-soak")...).has("environment test comes first", "connect:")
	f.runs("web", "two two two one")
	f.ok("apply", "--env", "production", "--cluster", "asia").has("this run bypasses the waves of production", "without us, eu first")
}

func TestAReleaseThatIsNotGatedMustStillBeHealthyToVouch(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.change("web", "two\nfailsOn: test")
	f.fails("apply", "--wait=false").has("it is not healthy, so its change goes no further")
	f.runs("web", "two one")
}

func TestTheWavesAreShownBeforeAnythingRuns(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [name=asia, 75%], soak: 90s, maxFailures: 1}", "eu", "us", "asia", "africa")
	waves := []string{"once 2 clusters have failed", "wave 1: asia; then a soak of 1m30s", "wave 2: eu, us; then", "wave 3: africa"}
	f.ok("graph").has(waves...).has("cluster us (environment production, after test, wave 2 of 3)")
	f.ok("graph", "--output", "mermaid").has(`r0w1["wave 1 of production is healthy for 1m30s"]`, "c3 --> r0w1", "r0w1 --> c1")
	f.ok("diff", "--out", "plan.json").has(waves...)
	f.ok("show", "plan.json", "--output", "markdown").has(waves...)
}

func TestMistakesInARolloutAreNamed(t *testing.T) {
	f := newFleet(t, "rollout: {}", "eu", "us")
	state := f.read("keelson.yaml")
	for rollout, want := range map[string]string{
		"":                     "rollout has no value",
		"{waves: []}":          "waves is empty",
		"{waves: [0]}":         `a wave is a whole number from 1`,
		"{waves: [150%]}":      `a wave is a whole number from 1`,
		"{waves: [0.5]}":       `a wave is a whole number from 1`,
		"{waves: [1, 1]}":      "each number counts the earlier waves too",
		"{waves: [test]}":      "a wave takes its clusters from its own environment",
		"{waves: [tier=edge]}": "no cluster has the labels tier=edge",
		"{soak: 10}":           "soak must be a duration",
		"{maxFailures: -1}":    "maxFailures must be a number of clusters",
		"{onFailure: undo}":    "choose from stop, rollback",
		"{sook: 1m}":           `did you mean "soak"`,
	} {
		f.write("keelson.yaml", strings.Replace(state, "rollout: {}", "rollout: "+rollout, 1))
		f.fails("validate").has("keelson.yaml:10", want)
	}
	f.write("keelson.yaml", state)
	f.ok("diff", "--env", "test", "--skip-soak", "--require-promotion").
		has("--skip-soak has no effect", "--require-promotion has no effect")
}

func TestATerminalIsAskedBeforeEachLaterEnvironment(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1]}", "eu", "us").installed()
	for _, test := range []struct {
		v, answer, runs string
		code            int
	}{{"two", "n", "two one one", 1}, {"three", "y", "three three three", 0}} {
		f.change("web", test.v)
		run, keyboard := f.startOnTerminal(200, "apply")
		for _, exchange := range [][2]string{{"Go ahead? [y/N]", "y"}, {"Go on to production (eu, us)? [y/N]", test.answer}} {
			run.awaitText(exchange[0])
			_, err := io.WriteString(keyboard, exchange[1]+"\n")
			f.check(err)
		}
		run.wait().exits(test.code)
		f.runs("web", test.runs)
	}

	// One answer from a pipe covers the run.
	f.change("web", "four")
	f.startProgram("sh", "-c", `echo y | "$0" apply --interactive`, f.binary).wait().exits(0)
}
