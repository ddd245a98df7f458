package starter

import (
	"io/fs"
	"regexp"
	"strings"

	"github.com/keelson/keelson/examples/pipelines"
)

// CISystems are those that there is a pipeline for.
func CISystems() []string { return []string{"github", "gitlab", "gitea"} }

// Pipeline is what an example pipeline must be told about a state.
type Pipeline struct {
	System string
	// First is the environment that branches share, and Last the one that a rollback is for by default.
	First, Last   string
	DefaultBranch string
	// Version is the Keelson to install, or empty for the newest.
	Version string
}

var (
	howToCopy   = regexp.MustCompile(`(?m)^# (Copy to|For Gitea and Forgejo, copy it) .*\n`)
	mainBranch  = regexp.MustCompile(`\bmain\b`)
	environment = regexp.MustCompile(`(?m)^ +environment: production\n`)
)

// Files returns the examples for the CI system, with the state's names in them. The CI system's own environments
// keep theirs: they stand for three sets of credentials, whatever the clusters are called.
func (p Pipeline) Files() (files []File) {
	examples := map[string][][2]string{
		"github": {{"github.yaml", ".github/workflows/platform.yaml"}, {"github-rollback.yaml", ".github/workflows/rollback.yaml"}},
		"gitlab": {{"gitlab.yaml", ".gitlab-ci.yml"}},
		"gitea":  {{"gitea.yaml", ".gitea/workflows/platform.yaml"}, {"github-rollback.yaml", ".gitea/workflows/rollback.yaml"}},
	}[p.System]
	names := strings.NewReplacer(
		"--env infra-test", "--env "+p.First,
		"default: production}", "default: "+scalar(p.Last)+"}",
		"{ENVIRONMENT: production}", "{ENVIRONMENT: "+scalar(p.Last)+"}",
		"docs/reference/branches.md", "Keelson's docs/reference/branches.md",
	)
	for _, example := range examples {
		data, _ := fs.ReadFile(pipelines.Files(), example[0]) // it is embedded
		text := mainBranch.ReplaceAllLiteralString(howToCopy.ReplaceAllString(string(data), ""), p.DefaultBranch)
		if p.System == "gitea" {
			text = environment.ReplaceAllString(text, "")
		}
		if p.Version != "" {
			text = strings.ReplaceAll(text, "latest # pin it", p.Version)
		}
		files = append(files, File{Path: example[1], Text: []byte(names.Replace(text))})
	}
	return files
}
