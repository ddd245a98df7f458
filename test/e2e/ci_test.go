package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// The example pipelines' own scripts run here. The CI system is a folder beside the team's origin:
// it holds the artifacts, and the answers of its API under their paths. These two scripts stand in
// for the programs that would ask that API.
const (
	curlStandIn = `
while [ $# -gt 1 ]; do
  case $1 in --output) output=$2 ;; --upload-file) upload=$2 ;; esac
  shift
done
if [ -n "$upload" ]; then mkdir -p "${1%/*}"; cp "$upload" "$1"; else cp "$1" "$output"; fi`
	ghStandIn = `
case "$1 $2" in
  "api "*) jq -r "$4" "$CI_FOLDER/$2" ;;
  "run list")
    while [ $# -gt 0 ]; do
      case $1 in --commit) commit=$2 ;; --jq) filter=$2 ;; esac
      shift
    done
    { cat "$CI_FOLDER/runs-of/$commit" 2>/dev/null || echo '[]'; } | jq -r "$filter" ;;
  "run download") cp "$CI_FOLDER/runs/$3/$5/"* . ;;
  "pr create")
    while [ "$1" != --body-file ]; do shift; done
    cp "$2" "$CI_FOLDER/pull-request" ;;
  *) exit 2 ;;
esac`
)

// ci returns the CI system's folder, as a story so that files can be read and written there.
func (t *team) ci() *story {
	folder := *t.story
	folder.dir = filepath.Join(filepath.Dir(t.origin), "ci")
	return &folder
}

// folderWithJQ returns a folder for the PATH.
func (s *story) folderWithJQ() string {
	s.t.Helper()
	dir := s.t.TempDir()
	s.check(os.Symlink(tool(s.t, "jq"), filepath.Join(dir, "jq")))
	return dir
}

// pipeline reads an example, or the file at an absolute path.
func (t *team) pipeline(file string, into any) {
	t.t.Helper()
	if !filepath.IsAbs(file) {
		file = filepath.Join(world.root, "examples/pipelines", file)
	}
	text, err := os.ReadFile(file)
	t.check(err)
	t.check(yaml.Unmarshal(text, into))
}

// runner is a fresh clone on a detached head, as CI systems make for each job.
func (t *team) runner(ref string, variables ...string) *story {
	t.t.Helper()
	runner, ci := t.clone(), t.ci()
	runner.git("checkout", "--detach", "origin/"+ref)
	ci.script("bin/curl", curlStandIn)
	ci.script("bin/gh", ghStandIn)
	runner.setPath(filepath.Dir(world.keelson), filepath.Join(ci.dir, "bin"), t.folderWithJQ())
	commit := runner.git("rev-parse", "HEAD")
	common := []string{"CI=true", "CI_FOLDER=" + ci.dir, "GITHUB_SHA=" + commit, "CI_COMMIT_SHA=" + commit}
	runner.env = slices.Concat(runner.env, common, variables)
	return runner
}

type workflowStep struct {
	ID, Run, Uses string
	With          struct{ Name, Path string }
}

func (t *team) workflowStep(file, id string) workflowStep {
	t.t.Helper()
	var workflow struct {
		Jobs map[string]struct{ Steps []workflowStep }
	}
	t.pipeline(file, &workflow)
	for _, job := range workflow.Jobs {
		if i := slices.IndexFunc(job.Steps, func(step workflowStep) bool { return step.ID == id }); i >= 0 {
			return job.Steps[i]
		}
	}
	t.t.Fatalf("%s has no step %s", file, id)
	return workflowStep{}
}

// actions runs the steps of a workflow that have the IDs, which spaces separate, as one job.
func (t *team) actions(file, ids, ref string, variables ...string) *result {
	t.t.Helper()
	runner := t.runner(ref, append([]string{
		"GITHUB_ACTIONS=true", "GITHUB_REF=refs/heads/" + ref, "GITHUB_EVENT_NAME=push", "GITHUB_RUN_ID=1",
		"GITHUB_SERVER_URL=" + t.ci().dir, "GITHUB_REPOSITORY=team/platform", "GITHUB_REPOSITORY_OWNER=team",
	}, variables...)...)
	var script []string
	for id := range strings.FieldsSeq(ids) {
		step := t.workflowStep(file, id)
		artifact := `"$CI_FOLDER/runs/$GITHUB_RUN_ID/` + step.With.Name + `/"`
		switch action, _, _ := strings.Cut(step.Uses, "@"); action {
		case "actions/upload-artifact":
			script = append(script, "mkdir -p "+artifact, "cp "+step.With.Path+" "+artifact)
		case "actions/download-artifact":
			script = append(script, "cp "+artifact+"* .")
		default:
			script = append(script, step.Run)
		}
	}
	return runner.startProgram("sh", "-ec", strings.Join(script, "\n")).wait()
}

func (t *team) github(ids, ref string, variables ...string) *result {
	t.t.Helper()
	return t.actions("github.yaml", ids, ref, variables...)
}

func (t *team) gitea(ids, ref string, variables ...string) *result {
	t.t.Helper()
	return t.actions("gitea.yaml", ids, ref, append(variables, "GITEA_ACTIONS=true")...)
}

// gitlab runs a job of the example pipeline, with the artifacts of the jobs that it needs.
func (t *team) gitlab(name, ref string, variables ...string) *result {
	t.t.Helper()
	var jobs map[string]struct {
		Script, Needs []string
		Artifacts     struct{ Paths []string }
	}
	t.pipeline("gitlab.yaml", &jobs)
	job := jobs[name]
	if len(job.Script) == 0 {
		t.t.Fatalf("the pipeline has no job %s", name)
	}
	ci := t.ci()
	runner := t.runner(ref, append([]string{
		"GITLAB_CI=true", "CI_DEFAULT_BRANCH=main", "CI_COMMIT_BRANCH=" + ref, "CI_REPOSITORY_URL=" + t.origin,
		"CI_PIPELINE_SOURCE=push", "CI_API_V4_URL=" + ci.dir, "CI_PROJECT_ID=1",
	}, variables...)...)
	if request := runner.getenv("CI_MERGE_REQUEST_IID"); request != "" {
		ref = "refs%2Fmerge-requests%2F" + request + "%2Fhead"
	}
	artifact := func(job, path string) string {
		return "projects/1/jobs/artifacts/" + ref + "/raw/" + path + "?job=" + job
	}

	for _, need := range job.Needs {
		for _, path := range jobs[need].Artifacts.Paths {
			runner.write(path, ci.read(artifact(need, path)))
		}
	}
	out := runner.startProgram("sh", "-ec", strings.Join(job.Script, "\n")).wait()
	if out.code == 0 {
		for _, path := range job.Artifacts.Paths {
			ci.write(artifact(name, path), runner.read(path))
		}
	}
	return out
}

// cameFrom tells GitHub and GitLab which pull requests the commit at the tip of main belongs to, as a JSON list.
func (t *team) cameFrom(requests string) {
	t.t.Helper()
	commit := t.git("--git-dir", t.origin, "rev-parse", "main")
	t.ci().write("repos/team/platform/commits/"+commit+"/pulls", requests)
	t.ci().write("projects/1/repository/commits/"+commit+"/merge_requests", requests)
}

// promoteOnGitHub runs and approves the jobs that follow a push to main with no pull request. Its
// result has the output of both applies.
func (t *team) promoteOnGitHub() *result {
	t.t.Helper()
	t.cameFrom("[]")
	first := t.github("test", "main").exits(0)
	t.github("review hand-over", "main").exits(0)
	return first.followedBy(t.github("receive promote", "main"))
}

func (t *team) promoteOnGitLab() *result {
	t.t.Helper()
	t.cameFrom("[]")
	first := t.gitlab("test", "main").exits(0)
	t.gitlab("review", "main").exits(0)
	return first.followedBy(t.gitlab("promote", "main"))
}

func (r *result) followedBy(next *result) *result {
	both := *next
	both.stdout = r.stdout + next.stdout
	both.stderr = r.stderr + next.stderr
	return &both
}
