package e2e

import (
	"fmt"
	"testing"
)

func TestAnIncidentOnFiveClusters(t *testing.T) {
	t.Parallel()
	clusters := ownSandbox(t, "--clusters", "test,eu,us,asia,africa")
	f := &fleet{story: newStoryOn(t, clusters), real: true}
	f.declare("rollout: {waves: [1, 50%, 100%], soak: 1h, onFailure: rollback}", []string{"eu", "us", "asia", "africa"}).installed()
	first := f.git("rev-parse", "HEAD")

	// The change passes test, and turns bad while the first wave soaks.
	f.introduce("Developer Two")
	bad := f.change("web", "two")
	f.ok("diff").has("Rollout of production: it stops at the first cluster that fails, and is rolled back",
		"wave 1: eu; then a soak of 1h", "wave 2: us; then a soak of 1h", "wave 3: asia, africa")
	run := f.start("apply").awaitText("waiting for the soak of wave 1 of production: 1h left")
	f.runs("web", "two two one one one")
	f.breaks("eu", "web", "two")
	run.wait().exits(1).has("wave 1 of 3 starts: eu", "wave 1 of 3: 1 of 1 cluster done", "two does not work",
		"onFailure: rolled back to revision 1, and held", "the rollout has stopped: it failed on eu").lacks("wave 2 of 3 starts")
	f.runs("web", "two one one one one")
	f.held("eu/web")
	f.ok("status", "--env", "production").has(first[:8], "held", "eu/$NS-eu/web is held by Developer Two")

	// An unrelated commit reaches every cluster, and brings the bad change to none.
	f.introduce("Developer Three")
	unrelated := f.change("db", "two")
	f.fails("apply", "--skip-soak").has(unvouched+": it is held by Developer Two", "the rollout to production failed on eu")
	f.runs("web", "two one one one one")
	f.runs("db", "two two two two two")

	// An old pipeline describes what is running too, and must not end the hold.
	f.git("checkout", first)
	f.ok("apply", "--env", "production", "-l", "name=web").has("only the newest commit of the default branch ends a hold")
	f.held("eu/web")

	f.git("checkout", "main")
	f.git("revert", "--no-edit", bad)
	revert := f.git("rev-parse", "HEAD")
	f.ok("apply").has("so applying it ends the hold by Developer Two").lacks("waiting for the soak")
	f.runs("web", "one one one one one")
	f.held("")
	f.clean()

	// The revert has made no revision in production, and is still the commit to go by.
	f.git("checkout", bad)
	f.fails("apply", "--env", "production", "-l", "name=web").has("refused: commit " + revert[:8])
	f.git("checkout", "main")
	f.ok("history", "--cluster", "eu").has("confirmed by commit " + revert[:8])

	names := map[string]string{first: "first", bad: "bad", unrelated: "unrelated", revert: "revert"}
	var story []string
	for _, r := range f.history("--cluster", "test", "--cluster", "eu") {
		line := fmt.Sprintf("%s/%s %d %s, %s by %s", r.Cluster, r.Name, r.Revision, r.Status, names[r.Commit], r.Author)
		if r.RollbackTo > 0 {
			line += fmt.Sprintf(": back to %d by %s, since %s", r.RollbackTo, r.By, r.Reason)
		}
		if r.SoakFailed {
			line += ": failed its soak"
		}
		if r.Revision > 1 {
			story = append(story, line)
		}
	}
	f.equal(story, []string{
		"test/web 3 deployed, revert by Developer Three",
		"eu/db 2 deployed, unrelated by Developer Three",
		"test/db 2 deployed, unrelated by Developer Three",
		"eu/web 3 deployed, first by Developer One: back to 1 by Developer Two, since the rollout to production failed on eu",
		"eu/web 2 superseded, bad by Developer Two: failed its soak",
		"test/web 2 superseded, bad by Developer Two",
	})
	f.equal(len(f.history("--cluster", "africa", "-l", "name=web")), 1)
}
