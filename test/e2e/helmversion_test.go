package e2e

import (
	"strings"
	"testing"
)

// helmMajor renders as v3 or v4.
const helmMajor = `{{ trunc 2 .Capabilities.HelmVersion.Version }}`

// blockScalars end a document, and so depend on what is cut off there.
const blockScalars = "data:\n  kept: |+\n    text  \n\n"

// chartOfDifferences writes charts/app and v.yaml, with all that both versions render but in different ways.
func (s *story) chartOfDifferences() {
	s.t.Helper()
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
	s.chart("app",
		configMap("values", "all: {{ toJson .Values | quote }}"),
		configMap("about", "helm: "+helmMajor+", chart: {{ toJson .Chart | quote }}, file: {{ .Files.Get `file.txt` | quote }}"),
		head+"block\n"+blockScalars,
		head+"clipped-hook\n  annotations: {helm.sh/hook: pre-install}\ndata:\n  script: |\n    text",
		head+"kept-hook\n  annotations: {helm.sh/hook: pre-install}\n"+blockScalars,
		head+"large\n  annotations: {long: "+strings.Repeat("x", 600)+"}\n"+blockScalars)
	s.write("charts/app/file.txt", "a file")
	s.write("charts/app/values.yaml", "unset: null\nconfig: {level: info, endpoint: null, gone: 1}\noff-by-default: {enabled: false}\n"+
		"---\nconfig: {level: debug}\nlater: true\n")
	s.write("charts/app/Chart.yaml", `{apiVersion: v2, name: app, version: 1.0.0, appVersion: "2", maintainers: [{name: team}],
 dependencies: [
  {name: sub, version: 1.0.0, alias: one, import-values: [shared]},
  {name: sub, version: 1.0.0, alias: two},
  {name: sub, version: 1.0.0, alias: off-by-default, condition: off-by-default.enabled}]}`)
	s.write("charts/app/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	s.write("charts/app/charts/sub/values.yaml", "size: 1\nnone: null\nexports: {shared: {imported: yes}}\n---\nsize: 2\n")
	s.write("charts/app/charts/sub/templates/all.yaml", configMap(`"sub-{{ .Chart.Name }}"`, "all: {{ toJson .Values | quote }}"))
	s.write("v.yaml", "config: {gone: null}\nglobal: {region: eu}\ntwo: {size: 3}\n")
}

func TestEachVersionRendersAsItsHelmDoes(t *testing.T) {
	for _, version := range []string{"3", "4"} {
		t.Run(version, func(t *testing.T) {
			s := newStory(t)
			s.chartOfDifferences()
			s.write("charts/app/templates/order.yaml", widget("one", "size: 1")+"\n---\n"+
				"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}}\n---\n"+
				"{apiVersion: example.org/v1, kind: Anvil, metadata: {name: a}}\n")
			s.write("charts/app/crds/widget.yaml", crd("Widget", ""))
			s.state("app, values: [v.yaml], helmVersion: " + version)
			want := s.helm("helm"+version, "template", "app", "charts/app", "-f", "v.yaml", "--include-crds").stdout
			s.equal(s.ok("template", "--include-crds").has("helm: v"+version).stdout, want)
		})
	}
}

func TestEachVersionInstallsWhatItsHelmDoes(t *testing.T) {
	for _, version := range []string{"3", "4"} {
		t.Run(version, func(t *testing.T) {
			ours := newStory(t)
			theirs := newStoryOn(t, ours.sandbox)
			for _, s := range []*story{ours, theirs} {
				s.chartOfDifferences()
				s.write("charts/app/templates/live.yaml", configMap("live",
					`kube: "{{ .Capabilities.KubeVersion }}", found: "{{ (lookup "v1" "Namespace" "" "default").metadata.name }}"`))
				s.state("app, values: [v.yaml], helmVersion: " + version)
			}
			ours.ok("apply")
			theirs.helm("helm"+version, "install", "app", "charts/app", "-f", "v.yaml", "--create-namespace")
			for _, name := range []string{"values", "about", "block", "clipped-hook", "kept-hook", "large", "live", "sub-one", "sub-two"} {
				ours.equal(ours.alpha().field("ConfigMap/"+name, "data"), theirs.alpha().field("ConfigMap/"+name, "data"))
			}
			for _, part := range []string{"manifest", "hooks"} {
				ours.equal(ours.helm("helm4", "get", part, "app").stdout, theirs.helm("helm4", "get", part, "app").stdout)
			}
			ours.clean()
			theirs.clean()
			ours.helm("helm"+version, "upgrade", "app", "charts/app", "-f", "v.yaml")
			ours.clean()
		})
	}
}

func TestTheFlagWinsOverTheKeysAndTheKeysOverTheVariable(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("a", "app: "+helmMajor))
	s.chart("old", configMap("b", "old: "+helmMajor))
	s.state("app", "old, helmVersion: 3")
	s.ok("template").has("app: v3", "old: v3")
	s.ok("template", "--helm-version", "4").has("app: v4", "old: v4")
	s.setenv("KEELSON_HELM_VERSION", "4")
	s.ok("template").has("app: v4", "old: v3")
	s.ok("template", "--helm-version", "3").has("app: v3", "old: v3")
	s.replace("keelson.yaml", "releases:", "helmDefaults: {helmVersion: 3}\nreleases:")
	s.ok("template").has("app: v3", "old: v3")
	s.setenv("KEELSON_HELM_VERSION", "")
	s.replace("keelson.yaml", "{helmVersion: 3}", `{helmVersion: "4"}`)
	s.ok("template").has("app: v4", "old: v3")

	s.run("template", "--helm-version", "v4").exits(3).has("--helm-version", "choose 3 or 4")
	s.state("app, helmVersion: 5")
	s.fails("template").has("keelson.yaml:5", `helmVersion cannot be "5"; choose from 3, 4`)
	s.setenv("KEELSON_HELM_VERSION", "four")
	s.fails("template").has(`KEELSON_HELM_VERSION cannot be "four"`)
}

func TestAFailureThatIsDueToTheVersionNamesTheSetting(t *testing.T) {
	for _, c := range []struct{ fails, works, data string }{
		{"3", "4", "a: {{ mustToYaml .Values | quote }}"},
		{"4", "3", `a: b{{ if kindIs "map" .Chart }}{{ len 1 }}{{ end }}`},
	} {
		t.Run(c.fails, func(t *testing.T) {
			s := newStory(t)
			s.chart("app", configMap("settings", c.data))
			s.state("app, helmVersion: " + c.fails)
			for _, command := range []string{"template", "validate", "lint", "diff"} {
				s.fails(command).has("set helmVersion: " + c.works)
				s.ok(command, "--helm-version", c.works).lacks("helmVersion")
			}
			s.chart("app", configMap("settings", "a: {{ noSuchFunction }}"))
			for _, command := range []string{"template", "validate", "lint", "diff"} {
				s.fails(command).has("noSuchFunction").lacks("helmVersion")
			}
		})
	}
}

func TestADifferenceThatIsDueToTheVersionNamesTheSetting(t *testing.T) {
	for made, other := range map[string]string{"3": "4", "4": "3"} {
		for _, installer := range []string{"helm", "keelson"} {
			t.Run(installer+made, func(t *testing.T) {
				s := newStory(t)
				s.app(configMap("settings", "all: {{ toJson .Values | quote }}, random: a{{ randAlpha 8 }}, at: a{{ now | unixEpoch }}"))
				s.write("charts/app/values.yaml", "config: {level: info, endpoint: null}\n")
				if installer == "helm" {
					s.helm("helm"+made, "install", "app", "charts/app", "--create-namespace")
				} else {
					s.ok("apply", "--helm-version", made)
				}
				s.clean("--helm-version", made).lacks("helmVersion")
				s.setenv("KEELSON_HELM_VERSION", other)
				s.run("diff", "--detailed-exitcode").exits(2).has("revision 1 was rendered with Helm "+made, "set helmVersion: "+made)
				s.run("diff", "--detailed-exitcode", "--set", "more=1").exits(2).lacks("helmVersion")
				s.ok("apply")
				s.clean()
			})
		}
	}
}

func TestHelm4MergesTheDocumentsOfValuesFiles(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "all: {{ toJson .Values | quote }}"))
	s.write("charts/app/values.yaml", "# a comment\n---\nown: 1\n")
	s.state("app")
	s.equal(s.ok("template").stderr, "")
	s.write("charts/app/values.yaml", "own: 1\n---\nown: 2\n")
	s.ok("template").has("chart app 1.0.0: values.yaml has several YAML documents", "set helmVersion: 4", `\"own\":1`)

	s.write("v.yaml", "a: {b: 1, c: yes}\nlist: [1, 2]\n---\n# nothing\n---\na: {b: 2}\nlist: [3]\ntext: |\n  no line end")
	s.state("app, values: [v.yaml]")
	s.fails("template").has("v.yaml:6", "a second YAML document", "set helmVersion: 4")
	s.setenv("KEELSON_HELM_VERSION", "4")
	s.equal(s.ok("template").stdout, s.helm("helm4", "template", "app", "charts/app", "-f", "v.yaml").stdout)
	s.ok("explain", "app", "a.b").has("v.yaml:6")
	s.ok("explain", "app", "a.c").has("v.yaml:1")
	s.ok("explain", "app", "own").has("values.yaml:3")

	s.write("v.yaml", "a: 1\n---\n- item\n")
	s.fails("template").has("v.yaml:3", "values must be a map")
	s.write("v.yaml", "a: 1\n--- {password: not-for-logs}\n")
	s.fails("template").has("v.yaml", "move them to the next line").lacks("not-for-logs")
	s.write("v.yaml", "a: 1\n")
	s.write("charts/app/values.yaml", "own: 1\n---\n- item\n")
	s.fails("template").has("chart app 1.0.0: values.yaml", "set helmVersion: 3")
}

func TestSecretsAreHiddenUnderHelm4(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings",
		"public: {{ .Values.public }}, derived: {{ mustToYaml .Values.db | sha256sum }}, random: a{{ randAlpha 8 }}, "+
			"later: {{ .Values.token | upper }}"))
	s.write("plain.yaml", "db: {password: first-password}\ntoken: first-token\npublic: one\n")
	s.helm("helm4", "install", "app", "charts/app", "-f", "plain.yaml", "--create-namespace")
	before := s.alpha().field("ConfigMap/settings", "data derived")
	s.encrypt("secrets.yaml", "db: {password: second-password}\n---\ntoken: second-token\n")
	s.state("app, helmVersion: 4, secrets: [secrets.yaml], values: [{public: two}]")
	shown := s.ok("apply")
	s.alpha().is("ConfigMap/settings", "data later", "SECOND-TOKEN")
	after := s.alpha().field("ConfigMap/settings", "data derived")
	shown.has("public: one", "public: two").lacks(before, after, "-TOKEN")
	s.clean()
	s.ok("validate")
	s.fails("template").has("may hold secrets")

	s.chart("app", `{{ tpl (printf "{{ x%s }}" (mustToYaml .Values.db | sha256sum)) . }}`)
	s.fails("template", "--show-secrets").has(after)
	s.fails("template").lacks(after)
}

func TestAPostRendererGetsHooksUnderHelm4(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: before"), hook(configMap("setup", "b: before"), "pre-install"))
	s.script("plugin/render.sh", "sed s/before/after/\nprintf -- '---\\n"+configMap("added", "c: new")+"\\n'\n")
	s.write("plugin/plugin.yaml", "{apiVersion: v1, name: render, version: 1.0.0, type: postrenderer/v1, runtime: subprocess, "+
		"runtimeConfig: {platformCommand: [{command: '${HELM_PLUGIN_DIR}/render.sh'}]}}")
	s.setenv("HELM_PLUGINS", s.dir)
	s.state("app, postRenderer: ./plugin/render.sh")
	s.ok("template").has("a: after", "b: before")
	want := s.helm("helm4", "template", "app", "charts/app", "--post-renderer", "render").stdout
	s.equal(s.ok("template", "--helm-version", "4").has("a: after", "b: after", "c: new").stdout, want)
}

func TestPatchesAndSchemasWorkUnderHelm4(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: {{ mustToYaml .Values.size | quote }}"))
	s.write("charts/app/values.schema.json", `{"properties": {"size": {"type": "integer"}, "name": {"type": "string"}}}`)
	s.write("charts/app/values.yaml", "size: 1\nname: null\n")
	s.state("app, helmVersion: 4, " +
		"strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {b: patched}}]")
	s.ok("apply")
	s.alpha().is("ConfigMap/settings", "data", "map[a:1 b:patched]")
	s.clean()
	s.fails("diff", "--set", "size=large").has("values don't meet the specifications", "/size")
	s.ok("diff", "--set", "size=large", "--skip-schema-validation")
}

func TestBlockScalarsKeepTheirEndInFilesAndInAForcedNamespaceUnderHelm4(t *testing.T) {
	s := newStory(t)
	s.chart("app", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: block}\ndata:\n  kept: |+\n    text\n\n", configMap("last", "a: one"))
	s.state("app, helmVersion: 4")
	s.helm("helm4", "template", "app", "charts/app", "--output-dir", "theirs")
	s.ok("template", "--output-dir-template", "ours")
	const file = "/app/templates/all.yaml"
	s.equal(strings.TrimSpace(s.read("ours"+file)), strings.TrimSpace(s.read("theirs"+file)))
	s.ok("apply")
	s.state("app, helmVersion: 4, forceNamespace: $NS")
	before := s.alpha().field("ConfigMap/block", "data")
	s.ok("apply")
	s.alpha().is("ConfigMap/block", "data", before)
}

func TestLintHasTheRulesOfItsVersion(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.write("charts/app/crds/wrong.yaml", configMap("not-a-crd", "a: one"))
	s.ok("lint")
	theirs := s.startProgram(tool(t, "helm4"), "lint", "charts/app").wait().exits(1).has("[ERROR] crds/wrong.yaml")
	ours := s.fails("lint", "--helm-version", "4")
	for line := range strings.Lines(theirs.stdout) {
		if strings.HasPrefix(line, "[ERROR]") {
			ours.has(strings.TrimSpace(line))
		}
	}
}

func TestASavedPlanIsBoundToTheHelmVersion(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "helm: "+helmMajor))
	s.ok("diff", "--helm-version", "4", "--out", "plan.json")
	s.run("apply", "--plan", "plan.json").exits(3).has("was made with --helm-version")
	s.fails("apply", "--plan", "plan.json", "--helm-version", "3")
	s.alpha().hasNo("ConfigMap/settings")
	s.ok("apply", "--plan", "plan.json", "--helm-version", "4")
	s.alpha().is("ConfigMap/settings", "data helm", "v4")
}

func TestInitFromClusterWritesTheVersionOfEachRecord(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap(`"{{ .Release.Name }}"`, "helm: "+helmMajor))
	s.tool("helm3", "package", "charts/app", "--destination", "repo")
	s.tool("helm3", "repo", "index", "repo")
	s.tool("helm3", "repo", "add", "main", s.serveFolder("repo", "").URL)
	s.helm("helm3", "install", "three", "main/app", "--create-namespace")
	s.helm("helm4", "install", "four", "main/app")
	s.helm("helm4", "install", "client-side", "main/app", "--server-side=false")
	s.helm("helm4", "rollback", "three", "1")
	s.helm("helm4", "upgrade", "client-side", "main/app")
	s.helm("helm3", "rollback", "client-side", "1")
	s.ok(importing()...)
	s.equal(strings.Count(s.read("keelson.yaml"), "helmVersion: 4"), 2)
	s.clean()
}

func TestAChartOfAnotherAPIVersionIsTakenAsEachHelmTakesIt(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.replace("charts/app/Chart.yaml", "apiVersion: v2", "apiVersion: v3")
	for _, version := range []string{"3", "4"} {
		helm := s.startProgram(tool(t, "helm"+version), "template", "charts/app").wait()
		s.run("template", "--helm-version", version).exits(helm.code)
	}
}
