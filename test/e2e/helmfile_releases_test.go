package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHelmfileReleaseValues(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
releases:
  - name: a
    namespace: x
    chart: ./echo
    valuesPathPrefix: v/a-
    set: [{name: g, value: set}, {name: h, value: set}, {name: comma, value: "a,{b}"},
          {name: list, values: [1, b]}, {name: empty, value: ""}, {name: file, file: note}]
    setString: [{name: i, value: "1"}]
    env: [{name: env, value: FROM_ENV}]
    setTemplate: [{name: f, value: "{{ .Release.Name }}"}, {name: g, value: template}]
    secrets: [one.sops.yaml]
    values: ["one*l.yaml", {c: inline, d: inline}]
    valuesTemplate: [{a: "{{ .Release.Namespace }}", b: template}]
-- v/a-one-plain-l.yaml --
{b: file, c: file}
-- v/a-one.sops.yaml --
{d: hidden-d, e: hidden-e}
-- flag.yaml --
{e: flag, f: flag}
-- note --
text`)
	s.setenv("FROM_ENV", "variable")
	flags := []string{"--values", "flag.yaml", "--set", "h=flag,i=2"}
	ours := s.run(append([]string{"template", "--show-secrets"}, flags...)...).echoes()
	s.equal(ours, s.helmfile(append([]string{"template", "--skip-deps"}, flags...)...).echoes())
	s.equal(spell(ours), "x/a {a:x,b:file,c:inline,comma:a,{b},d:hidden-d,e:flag,env:variable,f:a,file:text,g:set,h:flag,i:1,list:[1,b]}")

	s.write("v/a-one-more-l.yaml", "")
	s.bothExit(1, "template").has("matches 2 files")

	// Helmfile calls directory an alias of chart, and fails on it.
	s.write("helmfile.yaml", "releases: [{name: a, namespace: x, directory: ./echo}]")
	s.helmfile("template").exits(1)
	s.equal(spell(s.ourRender()), "x/a {}")
}

func TestHelmfileInheritance(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
defaultInherit: all
templates:
  all: {namespace: x, chart: ./echo, labels: {all: "yes"}, values: [{order: all, all: 1}]}
  anchored: &anchored {values: [{anchor: 1}], labels: {anchor: "yes"}}
  inner: {version: 0.0.1, labels: {l: inner}, values: [{order: inner}], set: [{name: inner, value: 1}]}
  outer: {inherit: [{template: inner}], version: 1.0.0, values: [{order: outer}]}
releases:
  - {name: a, inherit: [{template: outer}], namespace: "", labels: {own: "yes"}}
  - {name: b, inherit: [{template: outer, except: [set, labels]}], namespace: z, values: [{order: own}]}
  - {<<: *anchored, name: c, values: [{own: 1}]}
`)
	s.agree("x/a {all:1,inner:1,order:outer}; x/c {all:1,order:all,own:1}; z/b {all:1,order:own}")
	s.replace("helmfile.yaml", "inner: {version", "inner: {inherit: [{template: outer}], version")
	s.bothExit(1, "list").has("templates inherit in a cycle: outer -> inner -> outer")

	// In Helmfile a false does not undo a template's true, and one release's number leaks to the next.
	s.write("helmfile.yaml", `
templates: {t: {chart: ./echo, wait: true, installed: true, timeout: 11}}
releases:
  - {name: a, inherit: [{template: t}], wait: false, installed: false, timeout: 22}
  - {name: b, inherit: [{template: t}]}`)
	settings := func(r *result) string {
		releases := r.built().Releases
		return asJSON([]any{releases[0]["wait"], releases[0]["installed"], releases[1]["timeout"]})
	}
	s.equal(settings(s.helmfile("build")), "[true,true,22]")
	s.equal(settings(s.ok("build").has("helmfile.yaml:3: installed: false wins over an inherited true")), "[false,false,11]")
}

func TestHelmfileFieldTemplates(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{suffix: one, "on": true, version: 1.0.0}]
releases:
  - name: "{{ .Release.Labels.app }}-{{ .Values.suffix }} "
    namespace: "{{ .Release.Name }}-ns"
    chart: './{{ "echo" }}'
    version: "{{ .Values.version }}"
    labels: {app: web, env: "{{ .Environment.Name }}"}
    needs: ["x/{{ .Release.Labels.app }}-db"]
    installedTemplate: "{{ .Values.on }}"
    waitTemplate: '{{ eq .Release.Name "web-one" }}'
    verifyTemplate: "false"
    values: ["{{ .Release.Namespace }}.gotmpl", {inline: "{{ .Release.Name }}"}]
    valuesTemplate: [{"{{ .Release.Name }}": ["{{ .Release.ChartVersion }}", 1]}]
    set: [{name: set, value: "{{ x }}"}]
  - {name: web-db, namespace: x, chart: ./echo, installedTemplate: "{{ not .Values.on }}"}
-- web-one-ns.gotmpl --
file: {{ .Release.Namespace }}
`)
	s.agree("web-one-ns/web-one {file:web-one-ns,inline:{{ .Release.Name }},set:{{ x }},web-one:[1.0.0,1]}")
	s.equal(s.ok("build").built().Releases[0]["wait"], s.helmfile("build").built().Releases[0]["wait"])
	// The flag is applied after the fields are rendered, and before the files are.
	s.replace("helmfile.yaml", `needs: ["x/`, `needs: ["`)
	s.agree("z/web-one {file:z,inline:{{ .Release.Name }},set:{{ x }},web-one:[1.0.0,1]}", "-n", "z")

	s.write("helmfile.yaml", "releases: [{name: '{{ .Release.Name }}x', chart: ./echo}]")
	s.bothExit(1, "list").has("in a circle")
}

func TestHelmfileNeeds(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{off: {enabled: false}}]
releases:
  - {name: a, namespace: x, chart: ./echo, needs: [b]}
  - {name: b, namespace: x, chart: ./echo, needs: [z/c]}
  - {name: c, namespace: z, chart: ./echo}
  - {name: d, namespace: x, chart: ./echo, needs: ["off"]}
  - {name: "off", namespace: x, chart: ./echo, condition: off.enabled}
`)
	s.agree("x/a {}", "-l", "name=a")
	s.bothExit(1, "template", "-l", "name=a", "--skip-needs=false").has("helmfile.yaml:3: a needs b, which is not selected")
	render := func(run func(...string) *result, args ...string) string {
		return spell(sortedEchoes(run(append([]string{"template"}, args...)...)))
	}
	const all = "x/a {}; x/b {}; z/c {}"
	s.equal(render(s.helmfile, "-l", "name=a", "--include-transitive-needs", "--skip-deps"), all)
	s.equal(render(s.run, "-l", "name=a", "--include-transitive-needs"), all)

	// Helmfile's --include-needs goes on past the direct needs. Here neither flag enables what is disabled.
	s.equal(render(s.helmfile, "-l", "name=a", "--include-needs", "--skip-deps"), all)
	s.equal(render(s.run, "-l", "name=a", "--include-needs"), "x/a {}; x/b {}")
	s.equal(render(s.run, "-l", "name=d", "--include-transitive-needs"), "x/d {}")

	s.replace("helmfile.yaml", "z/c", "c")
	s.bothExit(1, "template", "-l", "name=a").has(`did you mean "z/c"?`)
}

// contextsUsed returns the contexts that Helmfile hands to a Helm that only notes them.
func (s *story) contextsUsed(args ...string) (contexts []string) {
	s.t.Helper()
	script := filepath.Join(s.dir, "noting-helm")
	s.write("calls", "")
	s.write("noting-helm", "#!/bin/sh\ncase $1 in version) echo v3.19.0;; *) echo \"$@\" >> "+filepath.Join(s.dir, "calls")+";; esac\n")
	s.check(os.Chmod(script, 0o755))
	s.helmfile(append(args, "--helm-binary", script, "sync", "--skip-deps", "--concurrency", "1")...).exits(0)
	for line := range strings.Lines(s.read("calls")) {
		// If the flag is given several times, Helm takes the last.
		if at := strings.LastIndex(line, "--kube-context "); at >= 0 && strings.Contains(line, "upgrade") {
			contexts = append(contexts, strings.Fields(line[at:])[1])
		}
	}
	return contexts
}

func TestHelmfileContextsAndNamespaces(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
environments: {default: {kubeContext: of-environment}}
---
helmfiles: [defaults.yaml]
releases: [{name: c, namespace: x, chart: ./echo, kubeContext: ""}]
-- defaults.yaml --
environments: {default: {kubeContext: of-environment}}
---
helmDefaults: {kubeContext: of-defaults}
releases:
  - {name: a, namespace: x, chart: ./echo, kubeContext: of-release}
  - {name: b, namespace: x, chart: ./echo, kubeContext: ""}
`)
	goes := func(want string, args ...string) {
		t.Helper()
		var listed []struct{ Cluster string }
		var ours []string
		s.ok(append(args, "list", "--output", "json")...).decode(&listed)
		for _, release := range listed {
			ours = append(ours, release.Cluster)
		}
		s.equal(ours, s.contextsUsed(args...))
		s.equal(strings.Join(ours, " "), want)
	}
	goes("of-release of-defaults of-environment")
	goes("flag flag flag", "--kube-context", "flag")
	s.replace("defaults.yaml", "releases:", "kubeContext: top\nnamespace: a-top\nreleases:")
	goes("top top of-environment")
	s.agree("a-top/a {}; a-top/b {}; x/c {}")
	s.bothExit(1, "list", "--kube-context", "flag").has("defaults.yaml:4: kubeContext and --kube-context cannot both be given")
	s.bothExit(1, "list", "-n", "flag").has("namespace and --namespace cannot both be given")
}

func TestHelmfileChartOverride(t *testing.T) {
	s := newHelmfileStory(t,
		"-- helmfile.yaml --\napiVersions: [one/v1]\nreleases: [{name: a, namespace: x, chart: ./echo, apiVersions: [two/v1]}]")
	s.echoChart("other")
	s.renderAlike("x/a {}", "--chart", "./other")
	s.ok("template", "--chart", "./other").has("other-1.0.0", "false true")
	s.replace("helmfile.yaml", "releases:", "chart: ./other\nreleases:")
	s.renderAlike("x/a {}")
	s.ok("template").has("other-1.0.0")
}

func TestHelmfileConditions(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{a: {b: {enabled: true}}, b: {enabled: false}, c: {}, d: {enabled: yes}}]
releases:
  - {name: a, namespace: x, chart: ./echo, condition: a.b.enabled}
  - {name: b, namespace: x, chart: ./echo, condition: b.enabled}
  - {name: c, namespace: x, chart: ./echo, condition: c.enabled}
  - {name: d, namespace: x, chart: ./echo, condition: d.enabled}
  - {name: e, namespace: x, chart: ./echo, installed: no}
`)
	s.agree("x/a {}")
	s.agree("x/a {}; x/b {}", "-l", "namespace=x", "--state-values-set", "b.enabled=true")
	s.ok("list").has("disabled", "d.enabled is not a boolean")
	s.bothExit(3, "template", "-l", "name=b")
	s.replace("helmfile.yaml", "c.enabled", "none.enabled")
	s.bothExit(1, "list").has("helmfile.yaml:5: condition none.enabled", "no map none")
	s.replace("helmfile.yaml", "none.enabled", "c.on")
	s.bothExit(1, "list").has("ends in .enabled")
}

func TestHelmfileScalars(t *testing.T) {
	const scalars = "{a: yes, b: 1.10, c: 0755, d: 0o17, e: 1_000, f: 1e3, g: 1:30, h: 2020-01-02, i: 123456789}"
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{state: `+scalars+`}]
releases:
  - {name: file, namespace: x, chart: ./echo, installed: yes, values: [plain.yaml]}
  - {name: inline, namespace: x, chart: ./echo, values: [`+scalars+`, {j: {80: http}}], set: [{name: k, value: 1.10}]}
  - {name: state, namespace: x, chart: ./echo, values: [state.gotmpl]}
  - {name: version, namespace: x, chart: ./echo, version: 1.10, installed: false}
-- plain.yaml --
`+scalars+`
-- state.gotmpl --
{{ toYaml .Values.state }}
`)
	const same = "b:1.1,c:493,d:15,e:1000,f:1000,g:1:30,h:2020-01-02"
	s.agree("x/file {a:true," + same + ",i:123456789}; x/inline {a:yes," + same + "T00:00:00Z,i:123456789,j:{80:http},k:1.10}; " +
		"x/state {a:yes," + same + "T00:00:00Z,i:123456789}")

	// Helmfile refuses a number as a key of state values, and Keelson takes it as text.
	s.replace("helmfile.yaml", "values: [{state: {", "values: [{state: {80: http, ")
	s.helmfile("list").exits(1)
	s.ok("template", "-l", "name=state").has(`{\"80\":\"http\",`)

	s.setenv("HELMFILE_GO_YAML_V3", "false")
	s.fails("list").has("HELMFILE_GO_YAML_V3=false is not supported")
}

func TestHelmfileBuildAndWriteValues(t *testing.T) {
	s := newHelmfileStory(t, `
-- state/helmfile.yaml --
environments: {default: {values: [{a: 123456789}]}}
---
templates: {t: {chart: ../echo, values: ["{{ .Release.Name }}.gotmpl"], valuesTemplate: [{b: "{{ .Release.Name }}"}]}}
releases:
  - {name: one, namespace: x, inherit: [{template: t}]}
  - {name: gone, namespace: x, chart: ../echo, installed: false}
-- state/one.gotmpl --
a: {{ .Values.a }}
`)
	s.setenv("HELMFILE_FILE_PATH", "state/helmfile.yaml")
	written := func() (path, text string) {
		paths, err := filepath.Glob(filepath.Join(s.dir, "state/helmfile-*/*"))
		s.check(err)
		s.equal(len(paths), 1)
		path = strings.TrimPrefix(paths[0], s.dir+"/")
		defer s.removeFile(path)
		return path, s.read(path)
	}
	s.helmfile("write-values", "--skip-deps").exits(0)
	theirPath, theirText := written()
	s.ok("write-values").has(theirPath)
	_, ourText := written()
	s.equal([]string{ourText, theirText}, []string{"a: 123456789\nb: one\n", "a: 123456789\nb: one\n"})
	s.run("write-values", "--output-file-template", "{{ .Nothing }}").exits(1).has("it has .State")

	ours, theirs := s.ok("build").built(), s.helmfile("build").built()
	s.equal(ours.RenderedValues, theirs.RenderedValues)
	for _, key := range []string{"name", "namespace", "chart", "labels", "values"} {
		s.equal(ours.Releases[0][key], theirs.Releases[0][key])
	}
	for _, flags := range [][]string{nil, {"--embed-values"}} {
		s.write("state/built.yaml", s.ok(append([]string{"build"}, flags...)...).stdout)
		s.agree("x/one {a:123456789,b:one}", "-f", "state/built.yaml")
	}
}

func TestHelmfileSecretsThatAParentPassesOn(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml.gotmpl --
environments: {default: {secrets: [env.sops.yaml]}}
---
helmfiles: [{path: child.yaml, values: [{given: {{ .Values.password }}}]}]
-- env.sops.yaml --
password: correct-horse
-- child.yaml --
releases:
  - {name: uses, namespace: $NS, chart: ./echo, setTemplate: [{name: p, value: "{{ .Values.given }}"}]}
  - {name: plain, namespace: $NS, chart: ./echo}
`)
	for _, command := range []string{"template", "build", "write-values"} {
		s.fails(command).has("--show-secrets").lacks("correct-horse")
	}
	s.ok("diff", "--kube-context", "alpha").has("(hidden)").lacks("correct-horse")
	s.ok("write-values", "-l", "name=plain")
	s.ok("build", "--show-secrets").has("correct-horse")

	s.run("write-values", "--show-secrets", "--output-file-template", "one.yaml").exits(3).has("would both be written to one.yaml")
	s.ok("write-values", "--show-secrets", "--output-file-template", "out/{{ .Release.Name }}.yaml")
	info, err := os.Stat(filepath.Join(s.dir, "out/uses.yaml"))
	s.check(err)
	s.equal([]string{s.read("out/uses.yaml"), info.Mode().String()}, []string{"p: correct-horse\n", "-rw-------"})
}
