package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const monorepoState = `
clusters: {alpha: {}, beta: {}}
environments:
  test: {clusters: [alpha], values: [test.yaml], secrets: [test.sops.yaml]}
  live: {clusters: [beta], values: [live.yaml], secrets: [live.sops.yaml]}
repositories: [{name: remote, url: "http://127.0.0.1:1"}]
releases:
  - {name: web, namespace: a, chart: ../charts/web, values: [shared.yaml, web.yaml.gotmpl]}
  - {name: db, namespace: a, chart: ../charts/db, values: [shared.yaml, db.yaml.gotmpl], secrets: [db.sops.yaml], clusters: [beta]}
  - {name: proxy, namespace: a, chart: remote/proxy, version: ^1.0.0, values: [ignored.yaml], clusters: [alpha]}
`

func lockOfProxy(version string) string {
	return "version: 1.5.2\ndependencies:\n  - {name: proxy, repository: 'http://127.0.0.1:1', version: " + version + "}\n"
}

func TestChangedSinceSelectsByResolvedInputs(t *testing.T) {
	s := newTeam(t).story
	s.chart("web", configMap("web", "a: one"))
	s.chart("db", configMap("db", "a: one"))
	s.write("charts/_shared.tpl", "")
	s.check(os.Symlink("../../_shared.tpl", filepath.Join(s.dir, "charts/db/templates/_shared.tpl")))
	for path, text := range map[string]string{
		"keelson.yaml": monorepoState, "keelson.lock": lockOfProxy("1.0.0"), "shared.yaml": "a: one",
		"ignored.yaml": "a: one", ".gitignore": "ignored.yaml",
		"test.yaml": "{size: 1, unused: 1}", "live.yaml": "{size: 1, unused: 1}",
		"web.yaml.gotmpl": "size: {{ .Values.size }}\ntoken: {{ .Values.token | quote }}\n",
		"db.yaml.gotmpl":  "{{ if eq .Values.mode \"fast\" }}\ncache: 1\n{{ end }}\n",
	} {
		s.write("platform/"+path, text)
	}
	s.encrypt("platform/test.sops.yaml", "{token: first-token, other: first-other, mode: fast}")
	s.encrypt("platform/live.sops.yaml", "{token: first-token, other: first-other, mode: fast}")
	s.encrypt("platform/db.sops.yaml", "{password: first-password, tls: true}")
	s.push()
	keyless := *s
	keyless.env = slices.Concat(s.env, []string{"SOPS_AGE_KEY="})
	selects := func(want string) {
		t.Helper()
		var listed []struct{ Cluster, Name string }
		keyless.ok("list", "-f", "platform", "--changed-since", "HEAD", "--output", "json").decode(&listed)
		var got []string
		for _, l := range listed {
			got = append(got, l.Cluster+"/"+l.Name)
		}
		s.equal(strings.Join(got, " "), want)
		s.push()
	}
	selects("")
	for _, c := range []struct{ file, old, edited, want string }{
		{"platform/keelson.yaml", "releases:", "# a comment\nreleases:", ""},
		{"platform/shared.yaml", "a: one", "# a comment\r\na:   one\r\n", ""},
		{"platform/shared.yaml", "one", "two", "beta/db alpha/web beta/web"},
		{"platform/test.yaml", "size: 1", "size: 2", "alpha/web"},
		{"platform/test.yaml", "unused: 1", "unused: 2", ""},
		{"platform/db.yaml.gotmpl", "cache: 1", "cache: 2", "beta/db"}, // a secret decides whether that line is written
		{"platform/keelson.lock", "1.0.0", "1.1.0", "alpha/proxy"},
		{"platform/keelson.yaml", "name: db,", "name: db, timeout: 60,", "beta/db"},
		{"charts/web/templates/all.yaml", "one", "two", "alpha/web beta/web"},
		{"charts/_shared.tpl", "", "{{/* shared */}}", "beta/db"},
	} {
		s.replace(c.file, c.old, c.edited)
		selects(c.want)
	}
	for _, c := range []struct{ file, key, value, want string }{
		{"test", "token", `"second-token"`, "alpha/web"}, {"test", "other", `"second-other"`, ""}, {"db", "tls", "false", "beta/db"},
	} {
		s.tool("sops", "set", "platform/"+c.file+".sops.yaml", `["`+c.key+`"]`, c.value)
		selects(c.want)
	}
	const all = "beta/db alpha/proxy alpha/web beta/web"
	s.write("platform/checks/example.org/Widget/health.lua", widgetCheck)
	s.replace("platform/keelson.yaml", "releases:", "health: [./checks]\nreleases:")
	selects(all)
	s.write("platform/checks/example.org/Widget/health_test.yaml", "tests: []")
	selects("")
	s.replace("platform/checks/example.org/Widget/health.lua", "no word", "nothing")
	selects(all)

	s.fails("list", "-f", "platform", "--changed-since", "absent").has("--changed-since absent: this clone has no such commit")
	s.fails("list", "-f", "platform", "--changed-since", strings.Repeat("0", 40)).has("a new branch")
	s.run("list", "--changed-since", "").exits(3)
	s.ok("list", "-f", "platform", "--changed-since", s.git("rev-list", "--max-parents=0", "HEAD")).has("web", "db", "proxy")
}

func TestChangedSinceInADiff(t *testing.T) {
	team := newTeam(t, "db", "web")
	team.ok("apply", "--changed-since", "HEAD").has("selects 0 of 4 releases", "nothing to do")
	team.run("diff", "--changed-since", "HEAD", "-l", "name=absent").exits(3)
	team.branch("feature")
	team.set("web", "two")
	team.push()
	other := team.clone()
	other.set("db", "two")
	other.push()
	team.git("fetch")
	team.equal(len(team.ok("diff", "--env", "production", "--changed-since", "origin/main", "--output", "json").targets()), 2)
	team.ok("diff", "--env", "production", "--changed-since", "origin/main...").has("1 to install").lacks("$NS/db")
}

func TestChangedSinceInAGitHook(t *testing.T) {
	s := newTeam(t, "web").story
	s.write("platform/keelson.yaml", teamState+"  - {name: db, namespace: $NS, chart: ../charts/app}\n")
	s.push()
	s.setenv("GIT_DIR", filepath.Join(s.dir, ".git"))
	s.ok("list", "-f", "platform", "--changed-since", "HEAD").lacks("db")
}

func TestLineEndingsThatGitConvertsAreNoChange(t *testing.T) {
	s := newTeam(t, "web").story
	const template = "charts/app/templates/all.yaml"
	s.git("config", "core.autocrlf", "true")
	s.ok("list", "--changed-since", "HEAD").lacks("web")
	s.replace(template, "\n", "\r\n")
	s.ok("list", "--changed-since", "HEAD").lacks("web")
	s.git("config", "core.autocrlf", "input")
	s.ok("list", "--changed-since", "HEAD").lacks("web")
	s.git("config", "core.autocrlf", "false")
	s.ok("list", "--changed-since", "HEAD").has("web")
	s.git("config", "core.autocrlf", "true")
	s.replace(template, "v: ", "w: ")
	s.ok("list", "--changed-since", "HEAD").has("web")
}

func TestAChangeToAReleaseThatASecretDeclares(t *testing.T) {
	t.Parallel()
	for name, release := range map[string]string{
		"declared":  "{{ if eq .Values.mode \"extended\" }}\n" + teamRelease("extra") + "{{ end }}\n",
		"installed": strings.Replace(teamRelease("extra"), "]}", `], installed: {{ eq .Values.mode "extended" }} }`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			s := newTeam(t).story
			s.git("rm", "keelson.yaml")
			s.encrypt("mode.sops.yaml", "mode: extended")
			s.write("keelson.yaml.gotmpl",
				"clusters: {alpha: {}}\nenvironments:\n  test: {clusters: [alpha], secrets: [mode.sops.yaml]}\n---\nreleases:\n"+release)
			s.set("extra", "one")
			s.push()
			s.ok("list", "--changed-since", "HEAD").lacks("extra")
			s.set("extra", "two")
			s.ok("list", "--changed-since", "HEAD").has("extra")
		})
	}
}
