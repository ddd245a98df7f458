package e2e

import (
	"strings"
	"testing"
)

func TestAValueThatTheChartDoesNotReadGetsAWarning(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", `host: "{{ if .Values.ingress.enabled }}{{ .Values.ingress.host }}{{ end }}", `+
		`labels: "{{ keys .Values.labels | sortAlpha }}", password: "{{ .Values.password | len }}"`))
	s.write("charts/app/values.yaml", "{ingress: {enabled: false}, labels: {}, password: x, forgotten: 1}")
	s.write("app.yaml", `
x-team: &team {team: a}
labels: *team
ingres:
  enabled: true
ingress: {host: off.example.org}
global: {region: eu}
forgotten: 2
`)
	s.encrypt("app.sops.yaml", "pasword: correct-horse-battery\n")
	s.write("keelson.yaml", `
name: $NS
clusters: {alpha: {}, beta: {}}
releases:
  - name: app
    namespace: $NS
    chart: ./charts/app
    values: [app.yaml]
    secrets: [app.sops.yaml]
    set: [{name: legacy.mode, value: old}]
`)
	warnings := []string{
		"$NS/app on alpha, beta: app.yaml:3: app 1.0.0 does not read the value ingres; did you mean ingress?",
		"app.yaml:7: app 1.0.0 does not read the value forgotten, although its values.yaml has it",
		"app.sops.yaml:1: app 1.0.0 does not read the value pasword; did you mean password?",
		"keelson.yaml:9: app 1.0.0 does not read the value legacy; remove it, or list it in the release's acknowledge.unusedValues",
	}
	for _, command := range []string{"validate", "lint", "diff", "apply", "diff"} {
		r := s.ok(command).has(warnings...).lacks("correct-horse")
		s.equal(strings.Count(r.stdout+r.stderr, "does not read"), len(warnings))
	}
	var planned struct{ Warnings []string }
	s.clean("--output", "json").decode(&planned)
	s.equal(len(planned.Warnings), len(warnings))
	s.fails("validate", "--strict").has("keelson.yaml has 4 warnings, which --strict does not allow").lacks("is valid")

	s.replace("keelson.yaml", "    set:", "    acknowledge: {unusedValues: [legacy, forgotten, pasword, ingres]}\n    set:")
	s.ok("validate", "--strict").has("is valid")
	s.clean().lacks("does not read")

	s.replace("keelson.yaml", "    acknowledge: {unusedValues: [legacy, ",
		"    inherit: [{template: old}]\n    acknowledge: {unusedValues: [")
	s.write("keelson.yaml", s.read("keelson.yaml")+"templates: {old: {acknowledge: {unusedValues: [legacy]}}}\n")
	s.ok("validate", "--strict")

	s.replace("app.yaml", "forgotten: 2", "")
	s.fails("validate", "--strict").has(`keelson.yaml:10: acknowledge.unusedValues lists "forgotten", but no unused value is there`)
}

func TestARevisionRemembersThatAllItsValuesAreRead(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: {{ .Values.a }}"))
	s.state("app, values: [{a: one}]")
	s.ok("apply")
	s.alpha().is("Secret/sh.helm.release.v1.app.v1", "metadata labels keelson.dev/values-read", "v1-1")
	s.clean().lacks("does not read")

	s.state("app, values: [{a: one, b: two}]") // it changes nothing, and so makes no revision
	s.clean().has("does not read the value b")
	s.state("app, values: [{a: three, b: two}]")
	s.ok("apply")
	s.clean().has("does not read the value b")
}

func TestAnUnusedKeyThatIsMadeOfASecretIsHidden(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: b"))
	s.encrypt("env.sops.yaml", "tenant: zq7\n")
	s.write("app.yaml.gotmpl", "{{ .Values.tenant | upper }}: 1\n")
	s.write("keelson.yaml", `
name: $NS
clusters: {alpha: {secrets: [env.sops.yaml]}}
releases: [{name: app, namespace: $NS, chart: ./charts/app, values: [app.yaml.gotmpl]}]
`)
	s.ok("diff").has("does not read the value", "(hidden)").lacks("ZQ7")
	s.ok("validate", "--strict") // it cannot know the key
}

func TestValidateSaysWhereItCannotFindUnusedValues(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", `sum: "{{ toYaml .Values | sha256sum }}"`))
	s.state("app, values: [{anything: 1}]")
	s.ok("validate", "--strict").has("The chart app passes its values on as a whole")
}

func TestAReleaseThatSkipsAnEnvironmentCanBeAcknowledged(t *testing.T) {
	s := newStory(t)
	s.chart("hub", configMap("settings", "a: b"))
	s.write("keelson.yaml", `
name: $NS
clusters: {alpha: {}, beta: {}}
environments:
  test: {clusters: [alpha]}
  production: {clusters: [beta], after: [test]}
releases:
  - {name: hub, namespace: $NS, chart: ./charts/hub, clusters: [beta]}
`)
	s.fails("validate", "--strict").has("hub reaches production without passing through test", "acknowledge: {skipsEnvironments: true}")
	s.replace("keelson.yaml", "clusters: [beta]}", "clusters: [beta], acknowledge: {skipsEnvironments: true}}")
	s.ok("validate", "--strict").lacks("warning")
}

func TestANewChartVersionIsComparedWithTheValues(t *testing.T) {
	for _, installer := range []string{"keelson", "helm3"} {
		t.Run(installer, func(t *testing.T) {
			s := newStory(t)
			version := func(number, sizeKey, defaults string) {
				s.chart("app", configMap("settings", `size: "{{ .Values.`+sizeKey+`.size }}", level: "{{ .Values.level }}", `+
					`port: "{{ .Values.port }}", metrics: "{{ if .Values.metrics.enabled }}{{ .Values.metrics.path }}{{ end }}"`))
				s.write("charts/app/Chart.yaml",
					"{apiVersion: v2, name: app, version: "+number+", dependencies: [{name: db, version: 1.0.0}]}")
				s.write("charts/app/values.yaml", defaults)
			}
			database := func(key string, connections string) {
				s.chart("app/charts/db", configMap("db", `user: "{{ .Values.`+key+` }}", connections: "{{ .Values.connections }}"`))
				s.write("charts/app/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
				s.write("charts/app/charts/db/values.yaml", "{"+key+": admin, connections: "+connections+"}")
			}
			version("1.0.0", "persistence", "{persistence: {size: 1Gi}, level: info, port: 80, metrics: {enabled: false, path: /a}}")
			database("user", "10")
			s.write("app.yaml", "port: 8080\npersistence:\n  size: 50Gi\ndb: {user: app}\nnever: read\n")
			s.state("app, values: [app.yaml]")
			if installer == "keelson" {
				s.ok("apply").lacks("no longer reads", "relies on")
			} else {
				s.helm(installer, "install", "app", "charts/app", "-f", "app.yaml", "--create-namespace")
			}

			version("2.0.0", "storage", "{storage: {size: 1Gi}, level: warn, port: 81, metrics: {enabled: false, path: /b}}")
			database("username", "20")
			s.ok("diff").has(
				"app.yaml:2: version 2.0.0 no longer reads persistence, which 1.0.0 did; its new name may be storage",
				"app.yaml:4: version 2.0.0 no longer reads db.user, which 1.0.0 did; its new name may be db.username",
				`it relies on the default of level, which changes from "info" to "warn"`,
				"it relies on the default of db.connections, which changes from 10 to 20",
				"app 2.0.0 does not read the value never",
			).lacks("no longer reads never", "default of port", "default of metrics")
		})
	}
}

func TestValuesThatHelmHasReusedAreNotShownAsDefaults(t *testing.T) {
	s := newStory(t)
	s.chart("app", secret("login", `password: "x{{ .Values.password }}{{ .Values.token }}"`),
		configMap("settings", "level: {{ .Values.level }}"))
	s.write("charts/app/values.yaml", `{password: "", token: "", level: info}`)
	s.helm("helm3", "install", "app", "charts/app", "--create-namespace", "--set", "password=former-password,token=former-token")
	s.helm("helm3", "upgrade", "app", "charts/app", "--reuse-values", "--set", "token=null")
	s.replace("charts/app/Chart.yaml", "1.0.0", "2.0.0")
	s.replace("charts/app/values.yaml", "info", "warn")
	s.state("app")
	s.ok("diff").has(`it relies on the default of level, which changes to "warn"`).lacks("former-", "default of password")
}

func TestAValueThatOnlyAPatchReadsIsUsed(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "tag: '{{ .Values.image.tag }}'"))
	s.write("charts/app/values.yaml", "image: {tag: one}\n")
	s.write("patch.yaml.gotmpl", configMap("settings", "team: '{{ .Values.team.name }}'"))
	s.write("app.yaml", "team: {name: red}\n")
	s.state("app, values: [app.yaml], strategicMergePatches: [patch.yaml.gotmpl]")
	s.ok("validate", "--strict")
	s.write("app.yaml", "team: {name: red}\nimage.tag: two\n")
	s.fails("validate", "--strict").has("has 1 warning", "did you mean image.tag? A dot within a key does not nest it")
}
