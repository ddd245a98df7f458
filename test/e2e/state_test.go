package e2e

import (
	"slices"
	"strings"
	"testing"
)

// listedTarget is an entry of the JSON that list prints.
type listedTarget struct {
	Name, Namespace, Labels, Chart, Version, Environment, Cluster string
	Enabled, Installed                                            bool
}

// selects checks what a selection lists, as sorted "cluster/name" words.
func (s *story) selects(want string, args ...string) {
	s.t.Helper()
	var listed []listedTarget
	s.ok(append([]string{"list", "--output", "json"}, args...)...).decode(&listed)
	var got []string
	for _, t := range listed {
		got = append(got, t.Cluster+"/"+t.Name)
	}
	slices.Sort(got)
	s.equal(strings.Join(got, " "), want)
}

// twoEnvironments writes a state with test on alpha and live on beta, whose releases are in includes.
func (s *story) twoEnvironments() {
	s.t.Helper()
	s.chart("app", configMap("{{ .Release.Name }}", "colour: {{ .Values.colour | quote }}"))
	s.write("keelson.yaml", `
clusters:
  alpha: {labels: {tier: test, region: eu}}
  beta: {labels: {tier: live, region: eu}}
environments:
  test: {clusters: [alpha]}
  live: {clusters: [tier=live]}
commonLabels: {owner: platform}
include: [releases/*.yaml]
`)
	s.write("releases/db.yaml",
		"releases:\n  - {name: db, namespace: $NS, chart: ../charts/app, labels: {layer: data}, values: [db/values.yaml]}\n")
	s.write("releases/db/values.yaml", "colour: grey\n")
	s.write("releases/web.yaml", `
releases:
  - {name: api, namespace: $NS, chart: ../charts/app, labels: {layer: front}, needs: [db], clusters: [region=eu]}
  - {name: web, namespace: $NS, chart: ../charts/app, labels: {layer: front}, needs: [api]}
  - {name: git, namespace: $NS, chart: ../charts/app, clusters: ["region=eu,tier!=test"]}
`)
}

func TestEnvironmentsClustersAndSelectorsNarrowARun(t *testing.T) {
	s := newStory(t)
	s.twoEnvironments()
	s.selects("alpha/api alpha/db alpha/web beta/api beta/db beta/git beta/web")
	s.selects("alpha/api alpha/db alpha/web", "--env", "test")
	s.selects("beta/api beta/db beta/git beta/web", "--environment", "live")
	s.selects("beta/api beta/db beta/git beta/web", "--cluster", "tier=live")
	s.selects("alpha/db beta/db", "--cluster", "alpha", "--cluster", "beta", "-l", "layer=data")
	s.selects("alpha/api", "-e", "test", "-l", "layer=front,name!=web")
	s.selects("alpha/db beta/db beta/git", "-l", "name=git", "-l", "name=db")
	s.selects("beta/db beta/git", "-e", "live", "-l", "layer!=front,owner=platform,chart=app,namespace=$NS")
	s.ok("template", "-e", "test", "-l", "name=db").has(`colour: "grey"`)
}

func TestASelectorLeavesNeedsValidAndOut(t *testing.T) {
	s := newStory(t)
	s.twoEnvironments()
	web := []string{"-e", "test", "-l", "name=web"}
	s.selects("alpha/web", web...)
	s.selects("alpha/api alpha/web", append(web, "--include-needs")...)
	s.selects("alpha/api alpha/db alpha/web", append(web, "--include-transitive-needs")...)

	s.ok(slices.Concat([]string{"apply", "--include-needs"}, web)...)
	s.alpha().has("ConfigMap/web", "ConfigMap/api")
	s.alpha().hasNo("ConfigMap/db")

	s.replace("releases/web.yaml", "needs: [db]", "needs: [dc]")
	s.fails(append([]string{"diff"}, web...)...).has(`releases/web.yaml:2: api needs "dc", which is not defined; did you mean "db"?`)
}

func TestStateValuesAndTemplatedPaths(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "all: {{ toJson .Values | squote }}"))
	s.write("keelson.yaml", `
values: [{size: tiny, zone: none, keep: base}]
clusters:
  alpha: {labels: {tier: test}, values: [{zone: a}]}
  beta: {labels: {tier: live}}
environments:
  all: {clusters: [alpha, beta], values: [{size: small, zone: any}]}
releases:
  - name: "app-{{ .Cluster.Labels.tier }}"
    namespace: $NS
    chart: ./charts/app
    values:
      - "size/{{ .Values.size }}.yaml"
      - "env/{{ .Environment.Name }}.yaml"
      - "release/{{ .Release.Name }}.yaml"
      - "cluster/{{ .Cluster.Name }}.yaml"
      - more.yaml.gotmpl
`)
	for path, text := range map[string]string{
		"size/small.yaml": "a: small", "env/all.yaml": "b: all", "release/app-test.yaml": "c: test", "release/app-live.yaml": "c: live",
		"cluster/alpha.yaml": "d: alpha", "cluster/beta.yaml": "d: beta",
		"more.yaml.gotmpl": "e: {{ .Values.zone }}-{{ .StateValues.keep }}-{{ .Release.Namespace }}",
	} {
		s.write(path, text)
	}
	s.ok("template", "--cluster", "alpha").has(`{"a":"small","b":"all","c":"test","d":"alpha","e":"a-base-$NS"}`)
	s.ok("template", "--cluster", "beta").has(`{"a":"small","b":"all","c":"live","d":"beta","e":"any-base-$NS"}`)
	s.ok("template").has("# Target: alpha/$NS/app-test", "# Target: beta/$NS/app-live")
}

func TestALaterPartOfATemplatedStateSeesEarlierValues(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("keelson.yaml.gotmpl", `
clusters: {alpha: {}, beta: {}}
environments:
  test: {clusters: [alpha], values: [{teams: [red]}]}
  live: {clusters: [beta], values: [{teams: [red, blue]}]}
---
releases:
{{- range .Values.teams }}
  - {name: {{ . }}-{{ $.Environment.Name }}, namespace: $NS, chart: ./charts/app}
{{- end }}
`)
	s.selects("alpha/red-test beta/blue-live beta/red-live")
	s.selects("alpha/red-test", "-e", "test")
	s.replace("keelson.yaml.gotmpl", ".Values.teams", ".Values.taems")
	s.fails("list").has("keelson.yaml.gotmpl:7:", `"taems"`).lacks("problems")
}

func TestHelmfilesNamesAndContexts(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("kubeconfig", "{current-context: current, contexts: [{name: current, context: {namespace: usual}}]}")
	s.setenv("KUBECONFIG", "kubeconfig")
	const release = "releases: [{name: app, chart: ./charts/app}]\n"
	const environments = "environments: {default: {kubeContext: of-environment}}\n---\n"
	s.write("helmfile.yaml", release)
	s.selects("current/app")
	s.ok("explain", "current/usual/app")
	s.write("helmfile.yaml", environments+release)
	s.selects("of-environment/app")
	s.write("helmfile.yaml", environments+"helmDefaults: {kubeContext: of-defaults}\n"+release)
	s.selects("of-defaults/app")
	s.replace("helmfile.yaml", "name: app", "name: app, kubeContext: of-release")
	s.selects("of-release/app")
	s.replace("helmfile.yaml", "helmDefaults:", "kubeContext: of-state\nhelmDefaults:")
	s.selects("of-state/app")

	s.write("helmfile.yaml.gotmpl", `releases: [{name: {{ "templated" }}, chart: ./charts/app}]`)
	s.fails("list").has("both helmfile.yaml and helmfile.yaml.gotmpl exist")
	s.removeFile("helmfile.yaml")
	s.selects("current/templated")
	s.write("keelson.yaml", release)
	s.selects("current/app")
}

func TestAHelmfileStateIsAppliedToItsContext(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("helmfile.yaml", "releases: [{name: app, namespace: $NS, chart: ./charts/app, kubeContext: beta}]")
	s.ok("apply")
	s.on("beta").has("ConfigMap/settings")
	s.alpha().hasNo("ConfigMap/settings")
}

func TestOnlyTheSelectionsInputsAreLoaded(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.chart("locked", configMap("locked", "a: one"))
	s.encrypt("foreign.sops.yaml", "password: foreign-secret\n")
	s.useAnotherKey()
	s.state("app", "nochart, values: [missing.yaml]", "locked, secrets: [foreign.sops.yaml]")
	s.selects("alpha/app alpha/locked alpha/nochart")
	s.ok("template", "-l", "name=app")
	s.ok("apply", "-l", "name=app")
	s.clean("-l", "name=app")
	s.fails("diff").has("missing.yaml", "charts/nochart", "foreign.sops.yaml")
}

func TestATemplatedFieldNeedsAKeyOnlyIfItReadsASecret(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.encrypt("live.sops.yaml", "app: {password: live-secret}\n")
	s.useAnotherKey()
	s.write("keelson.yaml", `
values: [{app: {name: plain, password: none}}]
clusters: {alpha: {}, beta: {}}
environments:
  test: {clusters: [alpha]}
  live: {clusters: [beta], secrets: [live.sops.yaml]}
releases:
  - {name: "{{ .Values.app.name }}", namespace: $NS, chart: ./charts/app}
`)
	s.selects("alpha/plain beta/plain")
	s.ok("diff", "--cluster", "alpha")
	s.fails("diff", "--cluster", "beta").has("live.sops.yaml: no key")
	s.replace("keelson.yaml", ".Values.app.name", ".Values.app.password")
	s.fails("list").has("live.sops.yaml: no key")
	s.selects("alpha/none", "-e", "test")
}
