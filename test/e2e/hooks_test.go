package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func logHook(events, words string) string {
	return `{events: [` + events + `], command: ./log.sh, args: ["{{ .Event.Name }}", "` + words + `"]}`
}

// logged returns what the hooks have logged since the last call.
func (s *story) logged() string {
	s.t.Helper()
	text := s.read("log")
	s.write("log", "")
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", ", ")
}

func TestHooksRunAsInHelmfile(t *testing.T) {
	s := newStory(t)
	s.script("log.sh", `echo "$@" >> log`)
	s.write("log", "")
	s.chart("app", configMap("settings", "a: one"))
	s.write("helmfile.yaml", `
helmDefaults: {kubeContext: alpha}
hooks: [`+logHook("prepare, cleanup", "state {{ .HelmfileCommand }}")+`]
releases:
  - name: app
    namespace: $NS
    chart: ./charts/app
    hooks: [`+logHook("prepare, preapply, presync, preuninstall, postuninstall, postsync, cleanup",
		"{{ .Release.Name }} {{ .Environment.Name }}")+`]
`)
	for _, command := range []string{"template", "lint", "sync"} {
		s.helmfile(command).exits(0)
		want := s.logged()
		s.ok(command)
		s.equal(s.logged(), want)
	}
	around := func(command, between string) string {
		return "prepare state " + command + ", prepare app default, " + between + "cleanup app default, cleanup state " + command
	}
	s.ok("apply")
	s.equal(s.logged(), around("apply", ""))
	s.chart("app", configMap("settings", "a: two"))
	s.ok("diff")
	s.equal(s.logged(), around("diff", ""))
	s.ok("diff", "--no-exec").has("--no-exec: the hook ./log.sh (helmfile.yaml:2) is not run")
	s.fails("apply", "--no-exec").has("--no-exec forbids the hooks of app")
	s.ok("validate")
	s.equal(s.logged(), "")
	s.ok("apply")
	s.equal(s.logged(), around("apply", "preapply app default, presync app default, postsync app default, "))
	s.ok("destroy", "--yes")
	s.equal(s.logged(), around("destroy", "preuninstall app default, postuninstall app default, "))
	s.ok("apply")
	s.replace("helmfile.yaml", "    chart:", "    installed: false\n    chart:")
	s.logged()
	s.ok("apply")
	s.equal(s.logged(),
		"prepare state apply, preapply app default, presync app default, preuninstall app default, "+
			"postuninstall app default, postsync app default, cleanup state apply")
}

func TestAHookThatFails(t *testing.T) {
	s := newStory(t)
	s.script("log.sh", `echo "$@" >> log`)
	s.script("fail.sh", `echo "cannot use $1"; exit 7`)
	s.encrypt("secrets.yaml", "token: correct-horse-battery")
	s.chart("app", configMap("settings", "a: one"))
	s.state(`app, hooks: [{name: check, events: [presync, presynk], command: ./fail.sh, args: ["{{ .Values.token }}"]}, ` +
		logHook("postsync", "{{ if .Event.Error }}failed{{ end }}") + "]")
	s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
	s.fails("apply").has("the presync hook check (keelson.yaml:5) failed: exit status 7", "cannot use", `did you mean "presync"`).
		lacks("horse")
	s.equal(s.logged(), "postsync failed")
	s.replace("keelson.yaml", "presync, presynk", "preapply")
	s.fails("apply").has("the preapply hook check")
	s.equal(s.logged(), "")
	s.alpha().hasNo("Namespace/$NS")
}

// The hooks make the chart and its CRD. A bare helm or kubectl in them reaches the target's cluster.
func TestHooksMayBringWhatAReleaseLacks(t *testing.T) {
	s := newStory(t)
	s.chart("source", widget("mine", "size: 1"))
	s.chart("crds", crd("Widget", ""))
	s.state(`app, hooks: [{events: [prepare], command: cp, args: [-R, charts/source/., charts/app]},
      {events: [presync], showlogs: true, command: "` + tool(t, "helm3") + `", args: [upgrade, --install, --wait, $NS, charts/crds]}]`)
	s.replace("keelson.yaml", "alpha", "beta")
	s.ok("apply").has("presync hook: STATUS: deployed", "1 installed")
	s.on("beta").has("Widget/mine")
	s.alpha().hasNo("CustomResourceDefinition/widgets.$GROUP")
	s.clean()
}

func TestAChartsOwnTests(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"), hook(job("check", "check:1"), "test"))
	s.chart("plain", configMap("plain", "a: one"))
	s.state("app", "plain")
	s.fails("test").has("it is not deployed; apply it first")
	s.ok("apply")
	s.ok("template", "--skip-tests").lacks("kind: Job")
	s.ok("test").squeezed().has("alpha/$NS/app 1 passed", "alpha/$NS/plain 0 no tests")
	s.alpha().has("Job/check")
	s.replace("charts/app/templates/all.yaml", "check:1", "fail-crash")
	s.ok("test", "--cleanup") // it is the deployed revision's that run
	s.alpha().hasNo("Job/check")
	s.ok("apply")
	s.fails("test").has("test hook Job $NS/check", "BackoffLimitExceeded")
}

func TestRepositoriesThatHelmKnows(t *testing.T) {
	s := newStory(t)
	s.chart("web", configMap("web", "a: one"))
	s.tool("helm3", "package", "charts/web", "--destination", "served")
	s.tool("helm3", "repo", "index", "served")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "repo-password" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(filepath.Join(s.dir, "served"))).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.write("helmfile.yaml", "releases: [{name: web, namespace: shop, chart: added/web}]")
	s.fails("template").has(`no repository "added"`)
	s.tool("helm3", "repo", "add", "added", server.URL, "--username", "me", "--password", "repo-password")
	s.ok("fetch", "--output-dir", "out").has("out/shop/web/1.0.0/web")
	s.equal(s.read("out/shop/web/1.0.0/web/templates/all.yaml"), s.read("charts/web/templates/all.yaml"))

	s.write("helmfile.yaml", "repositories:\n  - {name: open, url: '"+server.URL+"'}\n"+
		"  - {name: known, url: '"+server.URL+"', username: me, password: repo-password}")
	s.fails("repos").squeezed().has("known 1 chart", "open failed", "repository open:")
}

func TestTheFlagsOfHelmfilesPipelines(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: visible"), secret("keys", "k: v"))
	s.write("helmfile.yaml", "helmDefaults: {kubeContext: alpha}\nreleases: [{name: app, namespace: $NS, chart: ./charts/app}]")
	s.ok("--concurrency", "1", "--skip-deps", "diff", "--validate", "--suppress-secrets").
		has("a: visible", "Secret $NS/keys").lacks("k:", "warning")
	s.ok("diff", "--skip-diff-on-install", "-b", "helm3", "--color").
		has("ConfigMap $NS/settings", "--helm-binary has no effect", "\x1b[").lacks("visible")
	s.run("diff", "--args", "--force").exits(3).has("--args is not supported")
	s.fails("apply", "-i").has("not confirmed")
	s.equal(s.ok("-q", "apply", "--suppress-diff").lacks("visible").stderr, "")

	const layout = "{{ .OutputDir }}/{{ .State.BaseName }}/{{ .Release.Name }}"
	s.ok("template", "--output-dir", "ours", "--output-dir-template", layout).has("wrote ours/helmfile/app/app/templates/all.yaml")
	s.helmfile("template", "--output-dir", filepath.Join(s.dir, "theirs"), "--output-dir-template", layout).exits(0)
	file := func(dir string) map[string]any {
		return (&result{s: s, stdout: s.read(dir + "/helmfile/app/app/templates/all.yaml")}).manifests()
	}
	s.equal(file("ours"), file("theirs"))

	s.chart("app", configMap("Not_A_Name", "a: one"))
	s.check(os.WriteFile(filepath.Join(s.dir, "charts/app/templates/stray.md"), nil, 0o600))
	s.fails("lint").has("FAIL alpha/$NS/app", "[ERROR] templates/stray.md", "[WARNING]")
}
