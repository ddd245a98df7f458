package e2e

import "testing"

func (s *story) valuesFromEverywhere() {
	s.t.Helper()
	s.chart("app", configMap("settings", "a: one"))
	s.write("charts/app/Chart.yaml",
		"apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: redis, alias: cache, version: 2.0.0}]\n")
	s.write("charts/app/values.yaml", "image:\n  name: web\n  tag: latest\ncache:\n  size: 2\n")
	s.write("charts/app/charts/redis/Chart.yaml", "apiVersion: v2\nname: redis\nversion: 2.0.0\n")
	s.write("charts/app/charts/redis/values.yaml", "port: 6379\nsize: 1\n")
	s.write("base.yaml", "# Shared.\nimage:\n  tag: v1\nreplicas: 1\npassword: changeme\nhosts:\n  - a.example.org\n")
	s.write("more.yaml.gotmpl", "{{- /* Two lines\nof comment. */ -}}\nzone: {{ .Cluster.Name }}\n")
	s.encrypt("secret.sops.yaml", "pin: 42\npassword: the-real-password\n")
	s.write("keelson.yaml", `
clusters: {alpha: {}}
releases:
  - name: app
    namespace: $NS
    chart: ./charts/app
    values:
      - base.yaml
      - more.yaml.gotmpl
      - labels:
          example.org/team: blue
        replicas: 2
    secrets: [secret.sops.yaml]
    set:
      - {name: replicas, value: 3}
`)
}

func TestExplainGivesEachValuesFileAndLine(t *testing.T) {
	s := newStory(t)
	s.valuesFromEverywhere()
	s.equal(s.ok("explain", "app").squeezed().stdout, `KEY VALUE FROM
hosts[0] "a.example.org" base.yaml:7
image.tag "v1" base.yaml:3
labels."example.org/team" "blue" keelson.yaml:10
password (hidden) secret.sops.yaml:2
overrides "changeme" base.yaml:5
pin (hidden) secret.sops.yaml:1
replicas 3 keelson.yaml:14
overrides 2 keelson.yaml:11
overrides 1 base.yaml:4
zone "alpha" more.yaml.gotmpl:3`)
	s.ok("explain", "alpha/$NS/app", "password", "--show-secrets").has(`"the-real-password"`)
	s.ok("explain", "app", "-o", "json").lacks("the-real-password", "42")

	type setting struct {
		Key, File string
		Value     any
		Line      int
		Overrides []setting
	}
	var explained []setting
	s.ok("explain", "$NS/app", "replicas", "-o", "json").decode(&explained)
	s.equal(explained, []setting{{Key: "replicas", Value: 3.0, File: "keelson.yaml", Line: 14, Overrides: []setting{
		{Value: 2.0, File: "keelson.yaml", Line: 11}, {Value: 1.0, File: "base.yaml", Line: 4},
	}}})
}

func TestExplainWithAKeyShowsTheChartsDefaults(t *testing.T) {
	s := newStory(t)
	s.valuesFromEverywhere()
	s.equal(s.ok("explain", "app", "image").squeezed().stdout, `KEY VALUE FROM
image.name "web" chart app 1.0.0: values.yaml:2
image.tag "v1" base.yaml:3
overrides "latest" chart app 1.0.0: values.yaml:3`)
	s.equal(s.ok("explain", "app", "cache").squeezed().stdout, `KEY VALUE FROM
cache.port 6379 chart redis 2.0.0: values.yaml:1
cache.size 2 chart app 1.0.0: values.yaml:5
overrides 1 chart redis 2.0.0: values.yaml:2`)
	for _, key := range []string{"labels.example.org/team", `labels."example.org/team"`, `labels.example\.org/team`} {
		s.ok("explain", "app", key).has(`"blue"`)
	}
	s.run("explain", "app", "imag").exits(3).has(`did you mean "image"?`)
}

func TestExplainNeedsOneTarget(t *testing.T) {
	s := newStory(t)
	s.twoEnvironments()
	s.run("explain", "db").exits(3).has("names 2 targets", "alpha/$NS/db", "beta/$NS/db", "--env")
	s.run("explain", "wbe").exits(3).has(`did you mean "web"?`)
	s.ok("explain", "db", "--cluster", "beta").has("releases/db/values.yaml:1")
	s.ok("explain", "git").has("sets no values")
}

func TestExplainHidesASecretThatWasOverridden(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.encrypt("secret.sops.yaml", "pin: wxyz\n")
	s.write("values.yaml.gotmpl", "pin: {{ .Values.pin }}\n")
	s.write("keelson.yaml", `
clusters: {alpha: {secrets: [secret.sops.yaml]}}
releases: [{name: app, namespace: $NS, chart: ./charts/app, values: [values.yaml.gotmpl, {pin: none}]}]
`)
	for _, format := range []string{"text", "json"} {
		s.ok("explain", "app", "-o", format).has("(hidden)").lacks("wxyz")
	}
}
