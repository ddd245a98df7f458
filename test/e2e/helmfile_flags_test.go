package e2e

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const stampScript = `sed "s/apis: .*/apis: \"$(basename "$0") $*\"/"`

func stamps(objects []echoed) (texts []string) {
	for _, object := range objects {
		texts = append(texts, object.Metadata.Name+": "+strings.TrimSpace(object.Data.APIs))
	}
	return texts
}

func TestHelmfilePostRendererFlags(t *testing.T) {
	s := newHelmfileStory(t, `
-- sub/helmfile.yaml --
helmDefaults: {postRenderer: ./default.sh, postRendererArgs: [usual, "", last]}
releases:
  - {name: plain, chart: $ECHO}
  - {name: program, chart: $ECHO, postRenderer: ./own.sh}
  - {name: words, chart: $ECHO, postRendererArgs: [own]}
-- helmfile.yaml --
releases: [{name: plain, chart: $ECHO}]
`)
	for _, name := range []string{"sub/default.sh", "sub/own.sh", "sub/flag.sh", "here.sh"} {
		s.script(name, stampScript)
	}
	for flags, want := range map[string][]string{
		"":                          {"plain: default.sh usual last", "program: own.sh usual last", "words: default.sh own"},
		"--post-renderer ./flag.sh": {"plain: flag.sh usual last", "program: own.sh usual last", "words: flag.sh own"},
		"--post-renderer-args {{a}} --post-renderer-args b,c": {
			"plain: default.sh {{a}} b,c", "program: own.sh {{a}} b,c", "words: default.sh own",
		},
	} {
		args := append([]string{"-f", "sub/helmfile.yaml", "template"}, strings.Fields(flags)...)
		s.equal(stamps(sortedEchoes(s.helmfile(args...))), want)
		s.equal(stamps(sortedEchoes(s.run(args...))), want)
	}
	s.ok("-f", "sub", "template", "--post-renderer", "./here.sh").has("here.sh usual", "helmfile.yaml:4: this postRenderer wins")
	s.ok("template", "--post-renderer-args", "a").has("--post-renderer-args has no effect")
	s.fails("template", "--post-renderer", "./here.sh", "--no-exec").has("--no-exec forbids")
	s.run("template", "--post-renderer", "").exits(3).has("it is empty")
}

func TestASavedPlanIsBoundToThePostRendererFlags(t *testing.T) {
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: a, namespace: $NS, kubeContext: alpha, chart: ./echo}]\n")
	s.script("stamp.sh", stampScript)
	with := func(word string, args ...string) []string {
		return append(args, "--post-renderer", "./stamp.sh", "--post-renderer-args", word)
	}
	s.ok("diff", "--out", "bare.json")
	s.ok(with("one", "diff", "--out", "plan.json")...)
	s.fails(with("one", "apply", "--plan", "bare.json")...).has("does not cover")
	s.run("apply", "--plan", "plan.json").exits(3).has("was made with --post-renderer")
	s.fails(with("two", "apply", "--plan", "plan.json")...).has("does not cover")
	s.ok(with("one", "apply", "--plan", "plan.json")...)
	s.helm("helm3", "get", "manifest", "a").has("stamp.sh one")
	s.clean(with("one")...)
	s.ok(with("one", "status", "--detailed-exitcode")...)
	s.run("diff", "--detailed-exitcode").exits(2)
}

const partsTree = `
-- helmfile.yaml --
releases: [{name: a, namespace: $NS, kubeContext: alpha, chart: ./echo, values: [{size: big, word: one}], skipSchemaValidation: true}]
-- echo/templates/more/two.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: second}}
-- echo/templates/hook.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}
-- echo/templates/check.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: check, annotations: {helm.sh/hook: test}}, data: {expects: {{ .Values.word }}-tested}}
-- echo/templates/empty.yaml --
-- echo/charts/inner/Chart.yaml --
{apiVersion: v2, name: inner, version: 1.0.0}
-- echo/charts/inner/templates/one.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: inner}}
-- echo/values.schema.json --
{"properties": {"size": {"type": "integer"}}}
`

// printAlike checks that both programs print the same, and returns Keelson's result.
func (s *story) printAlike(args ...string) *result {
	s.t.Helper()
	ours := s.ok(args...)
	s.equal(strings.TrimSpace(ours.stdout), strings.TrimSpace(s.helmfile(append(args, "--skip-deps")...).exits(0).stdout))
	return ours
}

func TestHelmfileTemplatePrintsTheChosenParts(t *testing.T) {
	s := newHelmfileStory(t, partsTree)
	s.printAlike("template", "--no-hooks").has("name: first").lacks("name: hook", "name: check")
	s.printAlike("template", "--skip-tests").has("name: hook").lacks("name: check")
	s.printAlike("template", "--show-only", "templates/more/two.yaml").has("name: first", "name: second").lacks("name: inner")
	s.printAlike("template", "--show-only", "templates/h*", "--show-only", "charts/inner/templates/one.yaml").
		has("name: hook", "name: inner")
	for _, unmatched := range []string{"templates/empty.yaml", "templates/hook.yaml", "echo.yaml", "["} {
		s.bothExit(1, "template", "--skip-deps", "--no-hooks", "--show-only", unmatched).
			has("--show-only " + unmatched + " matches no template")
	}
	s.replace("helmfile.yaml", ", skipSchemaValidation: true", "")
	s.bothExit(1, "template", "--skip-deps")
	s.printAlike("template", "--skip-schema-validation").has("big")
}

func TestIncludeTestsShowsTestsAndRunsNone(t *testing.T) {
	s := newHelmfileStory(t, partsTree)
	s.ok("diff", "--out", "plan.json").lacks("one-tested")
	s.ok("apply", "--plan", "plan.json", "--include-tests").has("test hook", "one-tested")
	s.alpha().hasNo("ConfigMap/check")
	s.clean("--include-tests").lacks("test hook")
	s.ok("diff", "--include-tests", "--set", "word=two").has("one-tested", "two-tested")
	s.encrypt("word.yaml", "word: zanzibar-quokka\n")
	s.replace("helmfile.yaml", "skipSchema", "secrets: [word.yaml], skipSchema")
	s.ok("diff", "--include-tests").has("test hook", "(hidden)").lacks("zanzibar")
}

func TestTemplatePrintsDocumentsThatAreNoObjects(t *testing.T) {
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: a, namespace: $NS, kubeContext: alpha, chart: ./echo}]\n")
	for _, odd := range []struct{ file, text string }{
		{"templates/odd.yaml", "colour: {{ .Release.Name }}"},
		{"templates/odd.yaml", "{kind: ConfigMap, metadata: {name: colour}}"},
		{"templates/odd.yaml", "{apiVersion: v1, kind: ConfigMap, data: {colour: red}}"},
		{"templates/odd.yaml", "{apiVersion: v1, kind: List, items: [{colour: red}]}"},
		{"templates/odd.yaml", "{metadata: {name: colour, annotations: {helm.sh/hook: pre-install}}}"},
		{"crds/odd.yaml", "colour: red"},
	} {
		s.write("echo/"+odd.file, odd.text+"\n")
		s.printAlike("template", "--include-crds").has("colour", "no Kubernetes object")
		for _, command := range [][]string{{"diff"}, {"apply"}, {"validate"}, {"template", "--validate"}} {
			s.fails(command...).has(odd.file)
		}
		s.removeFile("echo/" + odd.file)
	}
	s.write("echo/templates/odd.yaml", "only words\n")
	s.bothExit(1, "template", "--skip-deps")
}

func TestHelmfileShowDAG(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
helmfiles: [first.yaml]
values: [{extra: {enabled: false}}]
releases:
  - {name: web, namespace: front, chart: ./echo, needs: [back/api, cache]}
  - {name: extra, namespace: front, chart: ./echo, condition: extra.enabled}
  - {name: cache, namespace: front, chart: ./echo}
  - {name: api, namespace: back, chart: ./echo, needs: [db]}
  - {name: db, namespace: back, chart: ./echo}
  - {name: old, chart: ./echo, installed: false}
-- first.yaml --
helmDefaults: {kubeContext: alpha}
releases: [{name: two, chart: ./echo, needs: [one]}, {name: one, chart: ./echo}]
`)
	words := func(r *result) string { return strings.Join(strings.Fields(r.exits(0).stdout), " ") }
	for _, args := range [][]string{{"show-dag"}, {"show-dag", "-f", "first.yaml", "-n", "moved"}} {
		s.equal(words(s.run(args...)), words(s.helmfile(args...)))
	}
	s.ok("show-dag").squeezed().has("2 alpha//two alpha//one", "3 front/web back/api, front/cache")
	s.equal(words(s.run("show-dag", "-l", "name=api")), "GROUP RELEASE DEPENDENCIES 1 back/db 2 back/api back/db")
	needs := func(r *result) any { return r.built().Releases[0]["needs"] }
	s.equal(needs(s.run("build", "-f", "first.yaml")), needs(s.helmfile("build", "-f", "first.yaml")))
}

func TestHelmfilePrintEnv(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml.gotmpl --
environments:
  prod: {kubeContext: alpha, values: [{size: 3, list: [a, b]}], secrets: [prod.sops.yaml]}
---
values: [{address: "db://{{ .Values.password | b32enc }}@host", region: north}]
helmfiles: [{path: inner.yaml, values: [{passed: {{ .Values.password | upper }}, open: plain}]}]
-- inner.yaml --
environments: {prod: {}}
-- prod.sops.yaml --
password: zanzibar-quokka
pin: 7
-- bare.yaml --
releases: [{name: a, chart: ./echo}]
`)
	for _, flags := range []string{"-e prod --state-values-set size=4", "-f bare.yaml"} {
		args := append(strings.Fields(flags), "print-env")
		s.equal(s.ok(append(args, "--show-secrets")...).stdout, s.helmfile(args...).exits(0).stdout)
		var ours, theirs any
		s.ok(append(args, "--show-secrets", "--output", "json")...).decode(&ours)
		s.helmfile(append(args, "--output", "json")...).exits(0).decode(&theirs)
		s.equal(ours, theirs)
	}
	var masked []struct{ Values map[string]any }
	s.ok("-e", "prod", "print-env", "--output", "json").decode(&masked)
	s.equal(asJSON(masked), `[{"Values":{"open":"plain","passed":"(hidden)"}},{"Values":{"address":"db://(hidden)@host",`+
		`"list":["a","b"],"password":"(hidden)","pin":"(hidden)","region":"north","size":3}}]`)
	s.ok("-e", "prod", "print-env").has("kubeContext: alpha", "password: (hidden)").lacks("zanzibar", "ZANZIBAR")

	s.encrypt("pin.yaml", "pin: 7\n")
	s.write("bare.yaml", "environments: {default: {secrets: [pin.yaml]}}\n")
	s.ok("-f", "bare.yaml", "print-env").has("pin: (hidden)")
	s.write("token.txt", "tangerine-walrus")
	s.write("stored.yaml.gotmpl", `values: [{token: {{ fetchSecretValue "ref+file://token.txt" | upper }}}]`)
	s.ok("-f", "stored.yaml.gotmpl", "print-env").has("token: (hidden)")
	s.replace("stored.yaml.gotmpl", "| upper", `| eq "tangerine-walrus" | ternary "right" "" | required "wrong"`)
	s.ok("-f", "stored.yaml.gotmpl", "print-env").has("(hidden): (hidden)").lacks("right")
	s.write("bare.yaml", "environments: {default: {values: [checked.yaml.gotmpl]}}\n")
	s.write("checked.yaml.gotmpl",
		`{{ if ne (fetchSecretValue "ref+file://token.txt") "tangerine-walrus" }}{{ fail "no" }}{{ end }}a: right`)
	s.ok("-f", "bare.yaml", "print-env").has("values: (hidden)", "all values are hidden").lacks("right")
}

func TestHelmfileEnforcesInstalledNeeds(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
releases:
  - {name: web, chart: ./echo, needs: [api]}
  - {name: api, chart: ./echo, needs: [db]}
  - {name: db, chart: ./echo, installed: false}
  - {name: other, chart: ./echo}
`)
	s.bothExit(0, "template", "--skip-deps")
	s.bothExit(0, "template", "--skip-deps", "--enforce-needs-are-installed", "-l", "name=other")
	s.bothExit(1, "template", "--skip-deps", "--enforce-needs-are-installed").has("helmfile.yaml:3: api needs db")
	s.fails("template", "--enforce-needs-are-installed", "-l", "name=web").has("api needs db")
}

func TestBadNamesStopOnlyWhatWouldInstallThem(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
helmDefaults: {kubeContext: alpha}
releases:
  - {name: good, namespace: $NS, chart: ./echo}
  - {name: gone, namespace: oldYard, chart: ./echo, installed: false}
  - {name: spaced, namespace: newYard, chart: ./echo}
  - {name: Bad/Name, namespace: $NS, chart: ./echo}
`)
	s.equal(s.run("list", "--output", "json").listing(), s.helmfile("list", "--output", "json").listing())
	s.printAlike("template", "-l", "name=spaced").has("newYard")
	s.bothExit(0, "fetch", "--skip-deps")
	s.ok("apply", "-l", "name=good")
	s.ok("apply", "-l", "name=gone").has("helmfile.yaml:4: no cluster can have a release of this name")
	for _, command := range []string{"diff", "apply", "status", "validate"} {
		s.fails(command).has(`helmfile.yaml:5: "newYard" cannot name a namespace`, `helmfile.yaml:6: "Bad/Name" cannot name a release`)
	}
}

// chartsBeneath returns the folders that hold a chart.
func (s *story) chartsBeneath(dir string) (found []string) {
	s.check(fs.WalkDir(os.DirFS(filepath.Join(s.dir, dir)), ".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "Chart.yaml" {
			found = append(found, filepath.Dir(path))
		}
		return err
	}))
	slices.Sort(found)
	return found
}

func TestHelmfileFetchLayouts(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml.gotmpl --
environments: {default: {values: [{tier: gold}]}}
---
repositories: [{name: hub, url: {{ env "HUB" }}}]
releases:
  - {name: near, namespace: one, kubeContext: alpha, chart: ./folder}
  - {name: far, chart: hub/echo, version: 1.0.0}
-- folder/Chart.yaml --
{apiVersion: v2, name: inside, version: 2.0.0}
`)
	s.tool("helm3", "package", "echo", "--destination", "hub")
	s.tool("helm3", "repo", "index", "hub")
	hub := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(s.dir, "hub"))))
	t.Cleanup(hub.Close)
	s.setenv("HUB", hub.URL)

	const usual = `{{ .OutputDir }}/{{ .Release.Namespace }}/{{ .Release.KubeContext }}/` +
		`{{ .Release.Name }}/{{ .ChartName }}/{{ or .Release.Version "latest" }}`
	s.helmfile("fetch", "--output-dir", filepath.Join(s.dir, "theirs")).exits(0)
	for range 2 {
		s.ok("fetch", "--output-dir", "ours", "--output-dir-template", usual)
	}
	s.equal(s.chartsBeneath("ours"), s.chartsBeneath("theirs"))
	s.ok("fetch", "--output-dir", "default")
	s.equal(s.chartsBeneath("default"), []string{"default/far/1.0.0/echo", "one/near/2.0.0/inside"})
	s.ok("fetch", "--output-dir-template", "tiers/{{ .Environment.Values.tier }}/{{ .Release.Name }}")
	s.equal(s.chartsBeneath("tiers"), []string{"gold/far/echo", "gold/near"})

	s.fails("fetch", "-l", "name=near", "--output-dir-template", "{{ .ChartName }}").has("the chart's own folder")
	s.fails("fetch", "--output-dir-template", `same/{{ if eq .Release.Name "near" }}echo{{ end }}`).has("another chart goes to same/echo")
}

func TestThePostRendererFlagIsAmongAReleasesInputs(t *testing.T) {
	s := newTeam(t).story
	s.echoChart("echo")
	s.write("helmfile.yaml", "helmDefaults: {postRenderer: ./one.sh}\nreleases: [{name: a, chart: ./echo}]\n")
	s.script("flag.sh", stampScript)
	s.git("add", ".")
	s.git("commit", "-m", "Add a release")
	s.replace("helmfile.yaml", "one.sh", "flag.sh")
	s.ok("template", "-f", "helmfile.yaml", "--changed-since", "HEAD").has("flag.sh")
	s.ok("template", "-f", "helmfile.yaml", "--changed-since", "HEAD", "--post-renderer", "./flag.sh").lacks("ConfigMap")
}

func TestHelmfilesFlagsForWaiting(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", widget("db", "size: 1"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.org/hold]}}")
	s.state("app, wait: false")
	k.gatedWidgets("")
	s.ok("apply", "--track-mode", "helm")
	s.ok("sync", "--track-mode", "kubedog", "--wait=false")
	s.fails("sync", "--track-mode", "kubedog", "--timeout", "1").has("not healthy after 1s")
	s.fails("destroy", "--yes", "--deleteWait", "--timeout", "1").has("ConfigMap $NS/held")
	s.ok("destroy", "--yes")
	k.edit("ConfigMap/held", "metadata: {finalizers: null}")
}

func TestOCIPlainHTTPReachesARegistryWithoutTLS(t *testing.T) {
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: a, chart: oci://"+registry.Listener.Addr().String()+"/team/app}]\n")
	s.fails("fetch").has("plainHttp: true")
	s.fails("fetch", "--oci-plain-http").has("check the chart's name")
}
