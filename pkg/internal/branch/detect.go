// Package branch knows which branch a run is for, what that branch has changed, and which
// targets of a shared environment it may write.
package branch

import (
	"cmp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// build is what a CI system says that it is building.
type build struct {
	branch, tag string
	// request is set for a pull request, to its number if that is known.
	request string
	fork    bool
}

// name keeps a pull request from passing for a branch of ours that it is merely named like.
func (b build) name(defaultBranch string) string {
	switch {
	case b.request != "" && (b.fork || b.branch == "" || b.branch == defaultBranch):
		return strings.TrimSuffix("pull/"+b.request+"/"+b.branch, "/")
	case b.request == "" && b.tag != "":
		return model.TagPrefix + b.tag
	default:
		return b.branch
	}
}

// Given returns the branch that the user named, else the one that the CI system does, else "".
func Given(named, defaultBranch string, getenv func(string) string) string {
	named, ci := strings.TrimPrefix(named, "refs/heads/"), detect(getenv)
	// Passing a pull request's own branch along must not make it that branch of ours.
	if named == "" || ci.request != "" && named == ci.branch {
		return ci.name(defaultBranch)
	}
	return named
}

const unnumbered = "request"

func detect(getenv func(string) string) build {
	switch {
	case getenv("GITHUB_ACTIONS")+getenv("GITEA_ACTIONS")+getenv("FORGEJO_ACTIONS") != "":
		return fromActions(getenv)
	case getenv("GITLAB_CI") != "":
		return fromGitLab(getenv)
	case getenv("CI") == "woodpecker" || getenv("CI_SYSTEM_NAME") == "woodpecker":
		// For a pull request, CI_COMMIT_BRANCH is the branch that it is to be merged into.
		if strings.HasPrefix(getenv("CI_PIPELINE_EVENT"), "pull_request") || getenv("CI_COMMIT_PULL_REQUEST") != "" {
			return build{branch: getenv("CI_COMMIT_SOURCE_BRANCH"), request: cmp.Or(getenv("CI_COMMIT_PULL_REQUEST"), unnumbered)}
		}
		return build{branch: getenv("CI_COMMIT_BRANCH"), tag: getenv("CI_COMMIT_TAG")}
	case getenv("JENKINS_URL")+getenv("JENKINS_HOME") != "":
		return fromJenkins(getenv)
	default:
		return build{}
	}
}

func fromGitLab(getenv func(string) string) build {
	source := getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")
	return build{
		branch:  cmp.Or(source, getenv("CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME"), getenv("CI_COMMIT_BRANCH")),
		tag:     getenv("CI_COMMIT_TAG"),
		request: cmp.Or(getenv("CI_MERGE_REQUEST_IID"), getenv("CI_EXTERNAL_PULL_REQUEST_IID"), ifSet(source)),
		fork: differ(getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID"), getenv("CI_MERGE_REQUEST_PROJECT_ID")) ||
			differ(getenv("CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY"), getenv("CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY")),
	}
}

func fromJenkins(getenv func(string) string) build {
	source := getenv("CHANGE_BRANCH")
	if request := cmp.Or(getenv("CHANGE_ID"), getenv("ghprbPullId"), ifSet(source)); request != "" {
		return build{branch: cmp.Or(source, getenv("ghprbSourceBranch")), request: request, fork: getenv("CHANGE_FORK") != ""}
	}
	checkedOut := getenv("GIT_BRANCH")
	for _, prefix := range []string{"refs/heads/", "refs/remotes/", "origin/"} {
		checkedOut = strings.TrimPrefix(checkedOut, prefix)
	}
	return build{branch: cmp.Or(getenv("BRANCH_NAME"), getenv("GIT_LOCAL_BRANCH"), checkedOut), tag: getenv("TAG_NAME")}
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func ifSet(source string) string {
	if source == "" {
		return ""
	}
	return unnumbered
}
