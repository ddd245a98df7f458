package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARevisionIsStampedAndHelmKeepsTheStamp(t *testing.T) {
	f := newFleet(t, "", "eu")
	f.introduce(`Zoë "Z" O'Neil | 李`)
	first := f.commit()
	ci := *f.story
	ci.env = append(ci.env[:len(ci.env):len(ci.env)], "GITHUB_ACTIONS=true", "GITHUB_REF=refs/heads/main", "GITHUB_RUN_ID=7",
		"GITHUB_SERVER_URL=https://bot:token@ci.example.org", "GITHUB_REPOSITORY=team/platform", "GITHUB_ACTOR=deployer")
	var applied struct{ ID string }
	ci.ok("apply", "--env", "test", "-l", "name=web", "--output", "json").decode(&applied)
	want := revision{
		Environment: "test", Cluster: "test", Name: "web", Status: "deployed", Chart: "app-1.0.0", Revision: 1, Stamped: true,
		Commit: first, Branch: "main", Author: `Zoë "Z" O'Neil | 李`, By: "deployer", Plan: applied.ID,
		Run: "https://ci.example.org/team/platform/actions/runs/7",
	}
	f.equal(f.history(), []revision{want})
	f.helmOn("test", "history", "web").has("Install complete (commit " + first[:8] + ")")

	// Helm rewrites the revision that it replaces, and copies its labels to the new one.
	f.helmOn("test", "upgrade", "web", "charts/app", "--set", "v=by-hand,cluster=test")
	f.helmOn("test", "rollback", "web", "1")
	want.Status = "superseded"
	byHelm := revision{Environment: "test", Cluster: "test", Name: "web", Status: "superseded", Chart: "app-1.0.0", Revision: 2}
	rollback := byHelm
	rollback.Status, rollback.Revision, rollback.RollbackTo = "deployed", 3, 1
	f.equal(f.history(), []revision{rollback, byHelm, want})
	f.ok("history").has("no stamp", "rollback to 1", first[:8], "Zoë")
}

func TestOutsideGitARevisionHasNoCommit(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.ok("apply").lacks("warning")
	entry := s.history()[0]
	s.equal([]any{entry.Stamped, entry.Commit, entry.Uncommitted}, []any{true, "", false})
	s.ok("history").has("no commit")
	s.helm("helm3", "history", "app").has("Install complete").lacks("commit")
	s.run("history", "-l", "name=ap").exits(3).has("did you mean")
}

func TestAnOlderCommitDoesNotUndoALaterOne(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	fix := f.change("web", "fix")
	f.ok("apply", "--wait=false")
	f.git("reset", "--hard", "HEAD~1")
	f.ok("diff").has("refused: commit " + fix[:8] + " (Developer One")
	f.fails("apply").has("--allow-older-commit='test/$NS-test/web'", "keelson rollback")
	f.runs("web", "fix fix")

	// A detached head counts as the default branch, and an uninstall as a change.
	f.git("checkout", "--detach")
	f.fails("apply").has("--allow-older-commit")
	f.replace("keelson.yaml", "name: web,", "name: web, installed: false,")
	f.fails("apply").has("--allow-older-commit")
	f.git("checkout", "--force", "main")

	f.ok("diff", "--allow-older-commit", "--out", "../plan.json")
	f.ok("apply", "--plan", "../plan.json", "--wait=false")
	f.runs("web", "one one")
}

func TestCommitTimesDecideWhereTheCloneLacksTheCommit(t *testing.T) {
	f := newFleet(t, "", "eu")
	commitAt := func(date, v string) *fleet {
		f.setenv("GIT_COMMITTER_DATE", date+"T12:00:00Z")
		f.change("web", v)
		clone := *f
		clone.story = new(*f.story)
		clone.dir = t.TempDir()
		clone.git("clone", "--depth=1", "file://"+f.dir, ".")
		return &clone
	}
	older, middle, newer := commitAt("2030-01-01", "older"), commitAt("2030-01-02", "middle"), commitAt("2030-01-03", "newer")
	middle.ok("apply", "--env", "test")
	older.fails("apply", "--env", "test").has("2030-01-02 12:00 UTC", "--allow-older-commit")
	newer.ok("apply", "--env", "test")

	// This clone has the commit to go back to only as a stamp.
	newer.ok("rollback", "--env", "test", "--to", middle.git("rev-parse", "--short", "HEAD"))
	f.runs("web", "middle -")
}

func TestOnlyUncommittedInputsGiveAWarning(t *testing.T) {
	f := newFleet(t, "", "eu")
	const warning = "its inputs have uncommitted edits"
	f.write("notes.txt", "no target reads this\n")
	f.set("db", "uncommitted")
	f.ok("diff").lacks(warning)
	f.equal(strings.Count(f.ok("apply", "--env", "test").stdout, warning), 1)
	f.equal([]bool{f.history("-l", "name=db")[0].Uncommitted, f.history("-l", "name=web")[0].Uncommitted}, []bool{true, false})
	f.helmOn("test", "history", "db").has("with uncommitted edits")
}

func TestHistoryShowsWhatItCanReadAndFailsForTheRest(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.cutOff("eu")
	f.check(os.RemoveAll(filepath.Join(f.dir, "charts")))
	f.fails("history").has("$NS-test/web", "error: cluster eu")
}
