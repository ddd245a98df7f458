package e2e

import (
	"strings"
	"testing"
)

func TestHelmfileDiscovery(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.d/20-b.yml --
environments: {prod: {}}
---
releases: [{name: b, namespace: x, chart: ../echo}]
-- helmfile.d/10-a.yaml.gotmpl --
releases: [{name: {{ "a" }}, namespace: x, chart: ../echo}]
-- helmfile.d/deeper/30-c.yaml --
releases: [{name: c, namespace: x, chart: $ECHO}]
-- helmfile.d/notes.txt --
not: a state
`)
	s.agree("x/a {}; x/b {}")
	s.agree("x/c {}", "-f", "helmfile.d/deeper")
	s.setenv("HELMFILE_ENVIRONMENT", "prod")
	s.agree("x/b {}")
	s.ok("list").has(`10-a.yaml.gotmpl is passed over, since it has no environment "prod"`)
	s.bothExit(3, "list", "-e", "nowhere").has(`no environment "nowhere"`)

	s.write("helmfile.yaml", "releases: []")
	s.bothExit(1, "list").has("both helmfile.yaml and helmfile.d exist")
	s.setenv("HELMFILE_FILE_PATH", "helmfile.d/20-b.yml")
	s.renderAlike("x/b {}")
}

func TestHelmfileParts(t *testing.T) {
	s := newHelmfileStory(t, strings.ReplaceAll(`
-- helmfile.yaml.gotmpl --
values: [{top: 1}]
commonLabels: {a: first, b: first}
environments: {default: {kubeContext: alpha, values: [{env: 2}]}}
---
environments: {default: {values: [{next: {{ add .Values.env .StateValues.top }}}]}}
commonLabels: {b: second}
---
releases: [{name: replaced, chart: ./echo}]
---
releases:
  - name: a
    namespace: x
    chart: ./echo
    values: [{env: {{ toJson .Environment.Values }}, context: {{ .Environment.KubeContext }},
              flag: "{{ .Namespace }}", helper: {{ include "next" . }}}]
--- # the same part
releases: [{name: b, namespace: x, chart: ./echo}]
---
releases: []
-- _helpers.tpl --
{{ define "next" }}{{ .Values.next | add1 }}{{ end }}
`, "]\n---\n", "]\r\n---\r\n"))
	s.agree("x/a {context:alpha,env:{env:2,next:3},flag:,helper:4}; x/b {}")
	s.renderAlike("z/a {context:alpha,env:{env:2,next:3},flag:z,helper:4}; z/b {}", "-n", "z")

	for state, want := range map[string]string{
		"values: [{a: 1}]\nnamespace: {{ .Values.a }}":     `no entry for key "a"`,
		"releases: []\nreleases: []":                       "is given twice",
		"templates: {a: &a {}}\n---\nreleases: [{<<: *a}]": "an alias has no anchor",
	} {
		s.write("helmfile.yaml.gotmpl", state)
		s.bothExit(1, "list").has(want)
	}
}

func TestHelmfileBases(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml.gotmpl --
bases: [common/one.yaml, common/two.yaml.gotmpl]
environments: {default: {values: [{c: own}]}}
commonLabels: {from: own}
---
bases: [common/releases.yaml.gotmpl]
releases: [{name: own, namespace: x, chart: ./echo, inherit: [{template: t}]}]
-- common/one.yaml --
environments: {default: {values: [one.yaml], secrets: [one.sops.yaml]}}
commonLabels: {from: base, base: one}
templates: {t: {version: 9.9.9, values: [{lost: true}]}}
-- common/two.yaml.gotmpl --
environments: {default: {values: [{b: two, c: two, sibling: {{ .Values | get "a" "unseen" }}}]}}
templates: {t: {values: [all.gotmpl]}}
-- common/releases.yaml.gotmpl --
releases: [{name: base, namespace: x, chart: ./echo, values: [{file: {{ readFile "note" }}, a: {{ .Values.a }}}]}]
-- one.yaml --
{a: one, b: one, c: one}
-- one.sops.yaml --
d: hidden-word
-- note --
beside-the-state
-- all.gotmpl --
{{ toYaml .Values }}
`)
	s.agree("x/base {a:one,file:beside-the-state}; x/own {a:one,b:two,c:own,d:hidden-word,sibling:unseen}")
	s.write("common/one.yaml", "bases: [common/releases.yaml.gotmpl]")
	s.bothExit(1, "list").has("common/one.yaml:1: a base cannot have bases")
	s.removeFile("common/one.yaml")
	s.bothExit(1, "list").has("helmfile.yaml.gotmpl:1: the base common/one.yaml does not exist")
}

const nestedTree = `
-- helmfile.yaml.gotmpl --
environments: {default: {values: [{parent: 1}]}, prod: {}}
---
helmfiles:
  - apps/*/helmfile.yaml
  - {path: given.yaml, values: [given-values.yaml, {b: inline}]}
releases: [{name: parent, namespace: x, chart: ./echo, values: [all.gotmpl]}]
-- apps/b/helmfile.yaml --
environments: {default: {}, prod: {values: [{own: prod}]}}
---
releases: [{name: b, namespace: x, chart: ../../echo, values: [../../all.gotmpl]}]
-- apps/a/helmfile.yaml --
releases: [{name: a, namespace: x, chart: ../../echo, values: [../../all.gotmpl]}]
-- given.yaml --
values: [{a: own, b: own, c: own}]
releases: [{name: given, namespace: x, chart: ./echo, values: [all.gotmpl]}]
-- given-values.yaml --
{a: file, b: file}
-- all.gotmpl --
{{ toYaml .Values }}
`

func TestHelmfileNestedStates(t *testing.T) {
	s := newHelmfileStory(t, nestedTree)
	s.agree("x/a {}; x/b {}; x/given {a:file,b:inline,c:own}; x/parent {flag:1,parent:1}", "--state-values-set", "flag=1")
	s.agree("z/b {own:prod}; z/given {a:file,b:inline,c:own}; z/parent {}", "-e", "prod", "-n", "z")
	s.equal(spell(s.ok("template").echoes()), spell(s.helmfile("template", "--skip-deps").echoes()))
	s.ok("graph").has("1     x/a", "2     x/b", "3     x/given", "4     x/parent")
	s.ok("graph", "--output", "mermaid").has("c0s2 --> c0s3")
}

// Values from outside lose to an environment in the last part, which is where bases put it.
func TestHelmfileOverridesAndTheLastPart(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
helmfiles: [{path: child.yaml, values: [{a: parent, b: parent}]}]
-- child.yaml --
bases: [environments.yaml]
releases: [{name: a, namespace: x, chart: ./echo, values: [all.gotmpl]}]
-- environments.yaml --
environments: {default: {values: [{a: own}]}}
-- all.gotmpl --
{{ toYaml .Values }}
`)
	s.renderAlike("x/a {a:own,b:parent}")
	s.ok("template").has("environments.yaml:1: these values win over those from helmfile.yaml:1", "put ---")
	s.replace("child.yaml", "releases:", "---\nreleases:")
	s.renderAlike("x/a {a:parent,b:parent}")
}

func TestHelmfileSelectors(t *testing.T) {
	child := func(name string) string {
		return "-- " + name + ".yaml --\ncommonLabels: {file: " + name + "}\nreleases:\n" +
			"  - {name: " + name + "1, namespace: x, chart: ./echo, labels: {tier: web, file: own, name: own}}\n" +
			"  - {name: " + name + "2, namespace: x, chart: ./echo}\n"
	}
	s := newHelmfileStory(t, `
-- helmfile.yaml --
helmfiles:
  - a.yaml
  - {path: b.yaml, selectorsInherited: true}
  - {path: c.yaml, selectors: []}
  - {path: d.yaml, selectors: [tier=web]}
`+child("a")+child("b")+child("c")+child("d"))
	lists := func(want string, args ...string) {
		t.Helper()
		args = append(args, "list", "--output", "json")
		ours := s.run(args...).listing()
		s.equal(ours, s.helmfile(append(args, "--skip-charts")...).listing())
		var names []string
		for _, row := range ours {
			names = append(names, row[len("{Name:"):][:2])
		}
		s.equal(strings.Join(names, " "), want)
	}
	lists("a1 a2 b1 b2 c1 c2 d1")
	lists("a2 b1 c1 c2 d1", "-l", "file=a,tier!=web", "-l", "name=b1,chart=echo")
	lists("c1 c2", "-l", "tier=db")
	s.ok("list", "-l", "name=a1").has("helmfile.yaml:4: this entry's selectors replace -l")
	s.setenv("HELMFILE_EXPERIMENTAL", "explicit-selector-inheritance")
	lists("a1 a2 b1 c1 c2 d1", "-l", "name=b1")

	s.write("helmfile.yaml", "helmfiles: [{path: a.yaml, selectors: [a=b], selectorsInherited: true}]")
	s.bothExit(1, "list").has("exclude each other")
}

func TestHelmfileStateValues(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{a: top, b: top, c: top, d: top, e: top, f: top, kept: top, list: [1, 2, 3]}]
environments:
  default: {values: ["env/*.yaml", sees.yaml.gotmpl], secrets: [env.sops.yaml]}
  first: {mergeStrategy: fallback, values: [env/1.yaml, env/2.yaml, sees.yaml.gotmpl]}
---
environments: {default: {values: [{d: part, e: part, f: part, kept: null, list: [null, 9]}]}}
---
releases: [{name: a, namespace: x, chart: ./echo, values: [all.gotmpl]}]
-- env/1.yaml --
{b: one, c: one}
-- env/2.yaml --
{b: two, only: two}
-- sees.yaml.gotmpl --
saw: {{ .Values | get "only" "nothing" }}
-- env.sops.yaml --
{c: hidden-c, d: hidden-d}
-- over.yaml --
{e: file, f: file}
-- all.gotmpl --
{{ toYaml .Values }}
types: {{ range .Values | get "t" list }}{{ kindOf . }}-{{ end }}
`)
	s.agree("x/a {a:top,b:two,c:hidden-c,d:part,e:file,f:flag,g.h:1,kept:top,list:[1,9,7],"+
		"only:two,saw:nothing,t:[1,1.5,007,true],types:int-string-string-bool-}",
		"--state-values-file", "over.yaml", "--state-values-set", "f=flag,kept=null,list[2]=7,t[0]=1,t[1]=1.5,t[2]=007,t[3]=TRUE",
		"--state-values-set-string", `g\.h=1`)
	s.renderAlike("x/a {a:top,b:one,c:one,d:top,e:top,f:top,kept:top,list:[1,2,3],only:two,saw:two,types:null}", "-e", "first")

	// Helmfile's manual describes defaults, and Helmfile refuses them.
	s.replace("helmfile.yaml", "first: {", "first: {defaults: [{a: beneath, b: beneath}], ")
	s.helmfile("list").exits(1)
	s.ok("template", "-e", "first").has(`\"a\":\"beneath\",\"b\":\"one\"`)
}

func TestHelmfileOlderStyle(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
environments: {default: {values: [{names: [a, b]}]}}
---
releases:
{{- range .Values.names }}
  - {name: {{ . }}, namespace: x, chart: ./echo, values: ["{{´{{ .Release.Name }}´}}.yaml"]}
{{- end }}
-- a.yaml --
v: a
-- b.yaml --
v: b
`)
	// Helmfile needs to be told; Keelson sees that the file is no YAML, and says so.
	s.helmfile("list").exits(1)
	s.ok("list").has("helmfile.yaml is rendered as a template")
	untold := spell(s.ourRender())
	s.setenv("HELMFILE_RENDER_YAML", "true")
	s.agree(untold)
	s.equal(untold, "x/a {v:a}; x/b {v:b}")
	s.ok("list").lacks("warning")

	// Helmfile 1 no longer takes environments beside releases, where they saw their own values.
	s.replace("helmfile.yaml", "---\n", "")
	s.helmfile("list").exits(1)
	s.equal(spell(s.ourRender()), untold)

	s.setenv("HELMFILE_RENDER_YAML", "false")
	s.fails("list").has("invalid YAML")
}

func TestHelmfileTemplateFunctions(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{a: {b: 1}}]
releases: [{name: a, namespace: x, chart: ./echo, version: 1.0.0, labels: {l: m}, values: [values/all.gotmpl]}]
-- values/all.gotmpl --
dir: {{ readDir "files" | toJson }}
entries: {{ range readDirEntries "files" }}{{ .Name }}={{ .IsDir }}.{{ end }}
exec: {{ "in" | exec "cat" (list) }}{{ envExec (dict "V" "w") "printenv" (list "V") }}
helper: {{ template "name" . }}{{ tpl "{{ include \"name\" . }}" . }}
is: {{ isFile "files/one" }}{{ isDir "files/one" }}
release: {{ toJson .Release }}
set: {{ fromYaml "c: {d: 1}" | setValueAtPath "c.e" (get "a.b" .StateValues) | toJson }}
top: "{{ .Namespace }}|{{ .Chart }}|{{ .KubeContext }}|{{ toJson .Environment.Defaults | len }}"
-- values/_a.tpl --
{{ define "name" }}{{ .Release.Name | upper }}{{ end }}
-- values/files/one --
-- values/files/sub/two --
`)
	s.agree("x/a {dir:[files/one],entries:one=false.sub=true.,exec:inw,helper:AA,is:truefalse," +
		"release:{Chart:./echo,ChartVersion:1.0.0,KubeContext:,Labels:{chart:echo,l:m,name:a,namespace:x},Name:a,Namespace:x}," +
		"set:{c:{d:1,e:1}},top:|||13}")
	s.setenv("HELMFILE_DISABLE_INSECURE_FEATURES", "true")
	s.bothExit(1, "template").has("values/all.gotmpl:1", "forbids reading files")
}

func TestHelmfileMissingFiles(t *testing.T) {
	const release = "\n---\nreleases: [{name: a, namespace: x, chart: ./echo"
	for name, c := range map[string]struct {
		state string
		code  int
	}{
		"release values":           {"missingFileHandler: Warn" + release + ", values: [none.yaml]}]", 0},
		"release secrets":          {"missingFileHandler: Warn" + release + ", secrets: [none.yaml]}]", 1},
		"the release's own":        {"commonLabels: {}" + release + ", missingFileHandler: Info, secrets: [none.yaml]}]", 0},
		"environment values":       {"missingFileHandler: Warn\nenvironments: {default: {values: [none.yaml]}}" + release + "}]", 1},
		"the environment's own":    {"environments: {default: {missingFileHandler: Warn, values: [none.yaml]}}" + release + "}]", 0},
		"environment secrets":      {"missingFileHandler: Warn\nenvironments: {default: {secrets: [none.yaml]}}" + release + "}]", 0},
		"a nested state":           {"helmfiles: [none.yaml]" + release + "}]", 1},
		"a nested state, with one": {"missingFileHandler: Warn\nhelmfiles: [none.yaml]" + release + "}]", 0},
		"top-level values":         {"missingFileHandler: Warn\nvalues: [none.yaml]" + release + "}]", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHelmfileStory(t, "-- helmfile.yaml --\n"+c.state)
			s.bothExit(c.code, "template").has("none.yaml does not exist")
		})
	}
}

func TestHelmfileExitCodes(t *testing.T) {
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: a, namespace: x, chart: ./echo}]")
	for _, args := range [][]string{{"-l", "name=b"}, {"-e", "prod"}} {
		s.bothExit(3, append(args, "template")...)
		s.bothExit(0, append(args, "template", "--allow-no-matching-release")...).has("warning")
	}
	s.bothExit(3, "template", "--no-such-flag")
	s.bothExit(3, "no-such-command")
	s.run("template", "-l", "no selector", "--allow-no-matching-release").exits(3)
	// A state that declares no environment accepts any environment's name once it gets values from outside.
	s.renderAlike("x/a {}", "-e", "prod", "--state-values-set", "a=1")
}

func TestHelmfileLockFiles(t *testing.T) {
	s := newHelmfileStory(t, "")
	for _, version := range []string{"1.0.0", "1.1.0"} {
		s.tool("helm3", "package", "echo", "--version", version, "--destination", "repo")
	}
	s.tool("helm3", "repo", "index", "repo")
	url := s.serveFolder("repo", "").URL
	lock := "version: 1.5.2\ndependencies: [{name: echo, repository: 'https://elsewhere.invalid', version: 1.0.0}]\n"
	s.writeTree(strings.ReplaceAll(`
-- helmfile.yaml --
helmfiles: [locked.yaml.gotmpl, named.yaml, free.yaml]
-- locked.yaml.gotmpl --
repositories: [{name: main, url: $URL}]
releases: [{name: locked, namespace: x, chart: main/echo, version: ^1.0.0}]
-- named.yaml --
lockFilePath: other.lock
repositories: [{name: main, url: $URL}]
releases: [{name: named, namespace: x, chart: main/echo}]
-- free.yaml --
releases: [{name: free, namespace: x, chart: main/echo, version: ^1.0.0}]
-- locked.lock --
`+lock+"-- other.lock --\n"+lock, "$URL", url))
	s.helmfile("repos").exits(0)
	s.agree("x/free {}; x/locked {}; x/named {}")
	var charts []string
	for _, object := range s.ourRender() {
		charts = append(charts, object.Data.Chart)
	}
	s.equal(charts, []string{"echo-1.1.0", "echo-1.0.0", "echo-1.0.0"})

	s.replace("locked.yaml.gotmpl", "^1.0.0", "^1.1.0")
	s.bothExit(1, "template").has("locked.lock has no entry")
	s.ok("deps").has("locked.lock locks 1 chart", "other.lock locks 1 chart").lacks("free.lock")
	s.agree("x/free {}; x/locked {}; x/named {}")
}
