package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// approvals are the jobs of one CI system that lead from a pull request to production.
type approvals struct {
	// plan runs on the pull request from web-tls, and test on main after the merge.
	plan, test func() *result
	// review gets the plan ready for its approval. Run by hand, it makes a new one.
	review  func(byHand bool)
	promote func() *result
}

func (t *team) githubApprovals() approvals {
	return approvals{
		plan: func() *result {
			t.ci().write("runs-of/"+t.git("rev-parse", "HEAD"), `[{"databaseId": 70}]`)
			return t.github("diff keep", "web-tls", "GITHUB_REF=refs/pull/7/merge", "GITHUB_HEAD_REF=web-tls", "GITHUB_RUN_ID=70")
		},
		test: func() *result { return t.github("test", "main") },
		review: func(byHand bool) {
			t.ci().write("summary.md", "")
			variables := []string{"GITHUB_STEP_SUMMARY=" + filepath.Join(t.ci().dir, "summary.md")}
			if byHand {
				variables = append(variables, "GITHUB_EVENT_NAME=workflow_dispatch")
			}
			t.github("review hand-over", "main", variables...).exits(0)
			t.ci().file("summary.md").has("| beta | $NS/web | upgrade |")
		},
		promote: func() *result { return t.github("receive promote", "main") },
	}
}

func (t *team) gitlabApprovals() approvals {
	return approvals{
		plan: func() *result {
			return t.gitlab("diff", "web-tls", "CI_COMMIT_BRANCH=", "CI_MERGE_REQUEST_IID=7", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=web-tls")
		},
		test: func() *result { return t.gitlab("test", "main") },
		review: func(byHand bool) {
			var variables []string
			if byHand {
				variables = append(variables, "CI_PIPELINE_SOURCE=web")
			}
			t.gitlab("review", "main", variables...).exits(0).has("cluster beta", "$NS/web: upgrade")
		},
		promote: func() *result { return t.gitlab("promote", "main") },
	}
}

func (t *team) giteaApprovals() approvals {
	var id string
	plan := func(ref string, variables ...string) *result {
		out := t.gitea("diff", ref, variables...).exits(0)
		_, id, _ = strings.Cut(strings.TrimSpace(out.stdout), "run this workflow on main with the plan ")
		return out
	}
	return approvals{
		plan: func() *result { return plan("web-tls", "GITHUB_REF=refs/pull/7/head", "GITHUB_HEAD_REF=web-tls") },
		test: func() *result { return t.gitea("apply", "main") },
		review: func(byHand bool) {
			if byHand {
				plan("main")
			}
		},
		promote: func() *result { return t.gitea("promote", "main", "PLAN="+id) },
	}
}

// squash merges web-tls as pull request 7, which is described as both GitHub and GitLab do.
func (t *team) squash() {
	t.t.Helper()
	t.git("merge", "--squash", "web-tls")
	t.push()
	t.cameFrom(fmt.Sprintf(`[{"iid": 6, "state": "closed", "merged_at": null, "head": {"sha": "other"}},
	  {"iid": 7, "state": "merged", "merged_at": "2026-01-01T00:00:00Z", "head": {"sha": %q}}]`, t.git("rev-parse", "web-tls")))
}

func TestThePipelinesApplyThePlanOfThePullRequest(t *testing.T) {
	t.Parallel()
	for name, jobsOf := range map[string]func(*team) approvals{
		"GitHub": (*team).githubApprovals, "GitLab": (*team).gitlabApprovals, "Gitea": (*team).giteaApprovals,
	} {
		t.Run(name, func(t *testing.T) {
			team := newTeam(t, "db", "web")
			jobs := jobsOf(team)
			team.ok("apply")
			propose := func(v string) {
				team.branch("web-tls")
				team.set("web", v)
				team.push()
				jobs.plan().exits(0)
				team.ok("apply")
				team.branch("main")
			}

			propose("tls")
			team.squash()
			jobs.test().exits(0).has("takes it back from branch web-tls")
			jobs.review(false)
			team.runs("beta", "web=one")
			jobs.promote().exits(0).has("1 upgraded")
			team.runs("beta", "web=tls")

			// Main has a change that the pull request's plan did not show.
			propose("mtls")
			team.set("db", "big")
			team.push()
			team.squash()
			jobs.test().exits(0)
			jobs.review(false)
			jobs.promote().exits(1).has(notCovered, "beta/$NS/db")
			team.runs("beta", "db=one web=tls")
			jobs.review(true)
			jobs.promote().exits(0)
			team.runs("beta", "db=big web=mtls")
		})
	}
}

// A missing plan or a failed request must not pass for a push that had no pull request.
func TestThePipelinesStopWhenThePlanCannotBeFetched(t *testing.T) {
	team := newTeam(t, "web")
	unanswered := team.github("review", "main").has("/pulls").lacks("to install")
	team.equal(unanswered.code != 0, true)
	team.gitlab("review", "main").exits(1).lacks("to install")

	team.branch("web-tls")
	team.set("web", "tls")
	team.push()
	team.branch("main")
	team.squash()
	missing := team.github("review", "main").has("the pull request has no plan").lacks("to install")
	team.equal(missing.code != 0, true)
	team.gitlab("review", "main").exits(1).has("plan.json").lacks("to install")
	team.gitea("promote", "main", "PLAN=mistyped").exits(1).has("mistyped")
	team.runs("alpha", "web=")
}

// The week of a team runs these steps of GitHub's workflow.
func TestGiteasWorkflowSharesItsOtherStepsWithGitHubs(t *testing.T) {
	team := &team{story: newStory(t)}
	for _, id := range []string{"validate", "release", "drift"} {
		team.equal(team.workflowStep("gitea.yaml", id), team.workflowStep("github.yaml", id))
	}
}
