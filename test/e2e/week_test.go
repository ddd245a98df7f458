package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// Two people share infra-test for a week. Whatever is pushed is applied by the example pipelines' own commands.
func TestAWeekOfATeam(t *testing.T) {
	team := newTeam(t, "db", "web")
	two := team.clone()
	team.promoteOnGitHub().exits(0).has("2 installed")
	team.runs("beta", "db=one web=one")

	team.coexist(team.story, two)
	team.merge(team.story)
	team.rewriteHistory(two)
	team.takeOver(team.story, two)
	team.addAndRemove(team.story, two)
	team.abandon(team.story, two)
	team.loseTrack()
}

// Two branches coexist, and a third is refused.
func (t *team) coexist(one, two *story) {
	one.branch("web-tls")
	one.set("web", "tls")
	one.push()
	t.github("apply", "web-tls").exits(0).
		has("claims it for branch web-tls", "may not write to production", "leaves out 1 release", "1 upgraded")
	two.branch("db-size")
	two.set("db", "big")
	two.push()
	t.gitlab("apply", "db-size").exits(0).has("claim: alpha/$NS/web is held by branch web-tls (Developer One")
	two.branch("web-cache")
	two.set("web", "cached")
	two.push()
	t.github("apply", "web-cache").exits(1).has("branch web-tls (Developer One, commit ", "--steal-claims='alpha/$NS/web'")

	t.promoteOnGitLab().exits(0).has("left to branch web-tls", "left to branch db-size")
	t.github("drift", "main").exits(0)
	one.ok("status").has("pending, not gated, claimed", "claim: alpha/$NS/db is held by branch db-size (Developer Two")
	t.runs("alpha", "web=tls db=big")
	t.runs("beta", "web=one db=one")
	t.claimed("db=db-size web=web-tls")
}

// A pull request, and its merge.
func (t *team) merge(one *story) {
	summary := filepath.Join(t.t.TempDir(), "summary.md")
	request := []string{"GITHUB_REF=refs/pull/7/merge", "GITHUB_HEAD_REF=web-tls", "GITHUB_STEP_SUMMARY=" + summary}
	t.github("validate", "web-tls", append(request, "KUBECONFIG=/dev/null", "SOPS_AGE_KEY=")...).exits(0)
	t.github("diff", "web-tls", request...).exits(0).has("1 to upgrade")
	text, err := os.ReadFile(summary)
	t.check(err)
	(&result{s: one, args: []string{"summary"}, stdout: string(text)}).has("| beta | $NS/web | upgrade |", "+         v: tls")
	mergeRequest := []string{"CI_COMMIT_BRANCH=", "CI_MERGE_REQUEST_IID=7", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=web-tls"}
	t.gitlab("validate", "web-tls", mergeRequest...).exits(0)
	t.gitlab("diff", "web-tls", mergeRequest...).exits(0)

	one.branch("main")
	one.git("merge", "--no-ff", "--no-edit", "web-tls")
	one.push()
	t.promoteOnGitHub().exits(0).has("takes it back from branch web-tls", "because main has changed it")
	t.runs("beta", "web=tls db=one")
	t.claimed("db=db-size")
}

// A stale branch, a rebase, a revert and a force-push.
func (t *team) rewriteHistory(two *story) {
	t.github("apply", "web-cache").exits(1).has("main has changed it since branch web-cache left it", "rebase the branch on main")
	t.github("apply", "db-size").exits(0).has("renews the claim") // behind main, but not for db
	t.runs("alpha", "web=tls db=big")
	two.branch("web-cache")
	two.set("web", "cached")
	two.push()
	t.github("apply", "web-cache").exits(0)
	t.runs("alpha", "web=cached")
	two.git("revert", "--no-edit", "HEAD")
	two.push()
	t.github("apply", "web-cache").exits(0).has("no longer changes it, so it is put back")
	t.runs("alpha", "web=tls")

	two.branch("db-size")
	two.set("web", "forced")
	two.push()
	t.github("apply", "db-size").exits(0)
	t.runs("alpha", "web=forced db=one")
	t.claimed("web=db-size")
}

// A hotfix, a steal and a squash.
func (t *team) takeOver(one, two *story) {
	one.set("web", "hotfix")
	one.push()
	t.promoteOnGitHub().exits(0).has("takes it back from branch db-size (Developer Two")
	t.runs("alpha", "web=hotfix")
	one.branch("db-index")
	one.set("db", "indexed")
	one.ok("apply") // from a laptop, before any commit
	two.branch("db-backup")
	two.set("db", "backed-up")
	two.push()
	two.ok("apply", "--steal-claims=*/db").has("displacing branch db-index")
	one.fails("apply").has("branch db-backup")
	one.fails("destroy", "--env", "infra-test", "--yes").has("branch db-backup")
	one.git("checkout", ".")
	one.branch("main")
	one.git("merge", "--squash", "origin/db-backup")
	one.push()
	t.promoteOnGitHub().exits(0).has("takes it back from branch db-backup")
	t.github("apply", "db-backup").exits(0).has("no release is selected")
	t.runs("beta", "web=hotfix db=backed-up")
	t.claimed("")
}

// Releases come and go.
func (t *team) addAndRemove(one, two *story) {
	two.branch("add-cache")
	two.add("cache")
	two.push()
	t.github("apply", "add-cache").exits(0).has("1 installed")
	one.ok("apply", "--env", "infra-test", "--prune").lacks("Orphans")
	t.runs("alpha", "cache=one")
	two.git("revert", "--no-edit", "HEAD")
	two.push()
	t.github("apply", "add-cache").exits(0).has("1 uninstalled")

	one.add("queue")
	one.push()
	t.promoteOnGitHub().exits(0)
	two.replace("keelson.yaml", teamRelease("db"), "")
	two.push()
	t.github("apply", "add-cache").exits(0).has("Orphans", "alpha/$NS/db").lacks("alpha/$NS/queue")
	two.git("fetch")
	two.ok("apply", "--env", "infra-test", "--prune").has("1 uninstalled")
	t.promoteOnGitHub().exits(0)
	t.runs("alpha", "cache= db= queue=one")
	t.claimed("db=add-cache")
	one.git("pull", "--no-rebase", "--no-edit", "--strategy-option=theirs", "origin", "add-cache")
	one.push()
	t.promoteOnGitHub().exits(0).has("takes it back from branch add-cache", "beta/$NS/db")
	t.claimed("")
}

// Abandoned branches.
func (t *team) abandon(one, two *story) {
	for _, release := range []func() *result{
		func() *result { return t.github("release", "main", "DELETED=abandoned") },
		func() *result { return t.gitlab("release", "abandoned", "CI_COMMIT_REF_NAME=abandoned") },
	} {
		two.branch("abandoned")
		two.set("web", "abandoned")
		two.push()
		two.ok("apply")
		release().exits(0).has("released alpha/$NS/web")
		t.runs("alpha", "web=hotfix")
	}
	two.replace("keelson.yaml", `branches: ["*"]`, `branches: ["*"], claimExpiry: 1ns`)
	two.ok("apply")
	one.ok("claims", "list").has("abandoned", "(expired)")
	t.promoteOnGitHub().exits(0).has("because its claim expired")
	t.runs("alpha", "web=hotfix")
	t.claimed("")
}

// When Keelson cannot tell what a branch has changed, it fails and does not apply everything.
func (t *team) loseTrack() {
	shallow := t.clone("--depth=1", "--branch=abandoned")
	shallow.fails("apply").has("does not have the default branch main",
		"`git fetch --unshallow origin +refs/heads/main:refs/remotes/origin/main`")
	shallow.git("fetch", "--depth=1", "origin", "+refs/heads/main:refs/remotes/origin/main")
	shallow.fails("diff").has("no commit that HEAD shares", "fetch-depth: 0")
	shallow.git("fetch", "--unshallow", "origin", "+refs/heads/main:refs/remotes/origin/main")
	shallow.ok("diff")
	shallow.git("checkout", "--detach")
	shallow.fails("apply").has("HEAD is detached", "--branch")
	shallow.fails("apply", "--branch", "abandoned", "--env", "production", "--steal-claims").
		has("branch abandoned may not write to environment production, which admits main")

	// A pull request from a branch that is named main.
	t.github("apply", "abandoned", "GITHUB_REF=refs/pull/9/merge", "GITHUB_HEAD_REF=main").exits(0).
		has("branch pull/9/main may not write to production")
	t.runs("beta", "web=hotfix")
	t.on("beta").edit("ConfigMap/web", "data: {v: by-hand}")
	t.gitlab("drift", "main").exits(2).has("drift")
}
