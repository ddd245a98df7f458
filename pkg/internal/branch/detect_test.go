package branch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGiven(t *testing.T) {
	event := filepath.Join(t.TempDir(), "event.json")
	payload := `{"pull_request": {"number": 4,
		"head": {"ref": "release/1", "repo": {"full_name": "other/platform"}},
		"base": {"repo": {"full_name": "ours/platform"}}}}`
	if err := os.WriteFile(event, []byte(payload), 0o600); err != nil {
		t.Fatal(err)
	}
	const github, gitlab, woodpecker, jenkins = "GITHUB_ACTIONS=true ", "GITLAB_CI=true ", "CI=woodpecker ", "JENKINS_URL=x "
	for _, c := range []struct{ named, variables, want string }{
		{"", "", ""},
		{"", "BRANCH_NAME=main GITHUB_REF=refs/heads/main", ""},
		{"refs/heads/a/b", github + "GITHUB_REF=refs/heads/main", "a/b"},
		{"", github + "GITHUB_REF=refs/heads/a/b", "a/b"},
		{"", github + "GITHUB_REF=refs/tags/main", "refs/tags/main"},
		{"", github + "GITHUB_REF=refs/pull/4/merge GITHUB_HEAD_REF=a/b", "a/b"},
		{"", github + "GITHUB_REF=refs/pull/4/merge GITHUB_HEAD_REF=main", "pull/4/main"},
		{"main", github + "GITHUB_REF=refs/pull/4/merge GITHUB_HEAD_REF=main", "pull/4/main"},
		{"", github + "GITHUB_REF=refs/pull/4/merge", "pull/4"},
		{"", github + "GITHUB_REF=refs/heads/main GITHUB_HEAD_REF=main", "pull/request/main"},
		{"", github + "GITHUB_REF=refs/heads/main GITHUB_HEAD_REF=release/1 GITHUB_EVENT_PATH=" + event, "pull/4/release/1"},
		{"", "GITEA_ACTIONS=true GITHUB_REF=refs/pull/4/head GITHUB_HEAD_REF=a", "a"},
		{"", "FORGEJO_ACTIONS=true GITHUB_REF=refs/heads/main", "main"},
		{"", gitlab + "CI_COMMIT_BRANCH=main", "main"},
		{"", gitlab + "CI_COMMIT_TAG=v1 CI_COMMIT_REF_NAME=v1", "refs/tags/v1"},
		{"", gitlab + "CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=a", "a"},
		{"", gitlab + "CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=main", "pull/4/main"},
		{"", gitlab + "CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=a " +
			"CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2 CI_MERGE_REQUEST_PROJECT_ID=1", "pull/4/a"},
		{"", woodpecker + "CI_PIPELINE_EVENT=push CI_COMMIT_BRANCH=main", "main"},
		{"", woodpecker + "CI_PIPELINE_EVENT=pull_request CI_COMMIT_BRANCH=main CI_COMMIT_SOURCE_BRANCH=a", "a"},
		{"", woodpecker + "CI_PIPELINE_EVENT=tag CI_COMMIT_BRANCH=main CI_COMMIT_TAG=v1", "refs/tags/v1"},
		{"", jenkins + "BRANCH_NAME=PR-4 CHANGE_ID=4 CHANGE_BRANCH=a", "a"},
		{"", jenkins + "BRANCH_NAME=PR-4 CHANGE_ID=4 CHANGE_BRANCH=a CHANGE_FORK=other", "pull/4/a"},
		{"", jenkins + "BRANCH_NAME=main TAG_NAME=main", "refs/tags/main"},
		{"", jenkins + "GIT_BRANCH=origin/a/b", "a/b"},
	} {
		variables := map[string]string{}
		for entry := range strings.FieldsSeq(c.variables) {
			name, value, _ := strings.Cut(entry, "=")
			variables[name] = value
		}
		if got := Given(c.named, "main", func(name string) string { return variables[name] }); got != c.want {
			t.Errorf("%q with %s: got %q, want %q", c.named, c.variables, got, c.want)
		}
	}
}
