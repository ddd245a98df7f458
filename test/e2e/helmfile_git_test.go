package e2e

import (
	"strings"
	"testing"
)

func TestHelmfileFilesFromGit(t *testing.T) {
	s := newHelmfileStory(t, `
-- states/child.yaml --
releases: [{name: child, namespace: x, chart: ../echo, values: [all.gotmpl]}]
-- states/all.gotmpl --
{{ toYaml .Values }}
-- base.yaml --
commonLabels: {from: git}
-- values.yaml --
v: committed
`)
	s.git("init", "--quiet", "--initial-branch", "main")
	s.introduce("someone")
	s.git("add", "--all")
	s.git("commit", "--quiet", "--message", "shared files")
	s.write("values.yaml", "v: edited")
	s.write("helmfile.yaml", strings.ReplaceAll(`
bases: ["$GIT@base.yaml?ref=main"]
helmfiles: [{path: "$GIT@states/child.yaml?ref=main", values: [{v: given}]}]
releases:
  - name: own
    namespace: x
    chart: ./echo
    values: ["$GIT@values.yaml?ref=main"]
`, "$GIT", "git::file://"+s.dir))
	s.equal(spell(s.ourRender()), "x/child {v:given}; x/own {v:committed}")
	s.ok("list").has("from:git")
	s.ok("list", "-f", "git::file://"+s.dir+"@states/child.yaml?ref=main").has("child")

	s.replace("helmfile.yaml", `values.yaml?ref=main"]`, `values.yaml?ref=none"]`+"\n    missingFileHandler: Warn")
	s.fails("template").has("helmfile.yaml:7", "has no branch or tag none")
	s.replace("helmfile.yaml", "releases:", "missingFileHandlerConfig: {ignoreMissingGitBranch: true}\nreleases:")
	s.ok("template").has("@values.yaml?ref=none does not exist; going on without it")

	s.setenv("HELMFILE_DISABLE_INSECURE_FEATURES", "true")
	s.fails("list").has("helmfile.yaml:1: HELMFILE_DISABLE_INSECURE_FEATURES forbids fetching")
}

func TestHelmfileHooksOfTemplatesAndParents(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
hooks: [{events: [prepare], command: touch, args: ["ran-parent-{{ .Namespace }}"]}]
helmfiles: [sub/child.yaml]
-- sub/child.yaml --
templates: {t: {hooks: [{events: [prepare], command: touch, args: ["ran-{{ .Release.Name }}"]}]}}
releases: [{name: a, chart: ../echo, inherit: [{template: t}]}]
`)
	for _, render := range []func(...string) []echoed{s.theirRender, s.ourRender} {
		s.equal(spell(render("-n", "x")), "x/a {}")
		s.removeFile("ran-parent-x")
		s.removeFile("sub/ran-a")
	}
	s.setenv("HELMFILE_DISABLE_HOOKS", "true")
	s.fails("write-values").has("helmfile.yaml:1: HELMFILE_DISABLE_HOOKS forbids hooks")
}
