package e2e

import (
	"strings"
	"testing"
)

func TestHelmfileAndKeelsonTakeTurns(t *testing.T) {
	s := newHelmfileStory(t, nestedTree)
	s.replace("helmfile.yaml.gotmpl", "helmfiles:", "helmDefaults: {historyMax: 2, force: true, recreatePods: false}\nhelmfiles:")
	flags := []string{"--kube-context", "alpha", "-n", "$NS"}
	s.helmfile(append(flags, "sync", "--skip-deps")...).exits(0)
	out := s.clean(flags...).has("helmfile.yaml.gotmpl:3: force has no effect").lacks("recreatePods")
	s.equal(strings.Count(out.stderr, "warning"), 1)

	// helmDefaults hold for their own file only.
	s.ok(append(flags, "sync")...)
	s.helmfile(append(flags, "sync", "--skip-deps")...).exits(0)
	s.ok(append(flags, "sync")...)
	s.equal(strings.Count(s.alpha().revisions("parent"), " ")+1 < strings.Count(s.alpha().revisions("a"), " ")+1, true)
	s.clean(flags...)
}

func TestHelmfileFilesRollOutInOrder(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.d/1.yaml --
helmDefaults: {kubeContext: alpha, args: [--wait, --timeout 3s]}
releases: [{name: first, namespace: $NS, chart: ../charts/app, set: [{name: image, value: never-ready}]}]
-- helmfile.d/2.yaml --
releases:
  - {name: second, namespace: $NS, chart: ../echo, kubeContext: alpha}
  - {name: apart, namespace: $NS, chart: ../echo, kubeContext: beta}
-- helmfile.d/3.yaml --
releases: [{name: third, namespace: $NS, chart: ../echo, kubeContext: alpha}]
`)
	s.chart("app", deployment("app", 1, "image: {{ .Values.image }}"))
	s.fails("apply").has("$NS/first comes first, by the order of the state's files")
	s.alpha().hasNo("ConfigMap/second", "ConfigMap/third")
	s.on("beta").has("ConfigMap/apart")

	s.replace("helmfile.d/1.yaml", "never-ready", "one")
	s.replace("helmfile.d/1.yaml", "timeout 3s", "timeout 3m")
	s.equal(s.ok("diff", "--output", "json").target("third").Provisional, false)
	s.ok("apply").inOrder("first  upgraded", "second  starting", "second  installed", "third  starting")
	s.ok("destroy", "--yes", "--cluster", "alpha").
		inOrder("third  uninstalled", "second  starting", "second  uninstalled", "first  starting")
}

func TestHelmfileLeavesWhatIsDisabledOrUnread(t *testing.T) {
	s := newHelmfileStory(t, `
-- keelson.yaml --
name: $NS
clusters: {alpha: {}}
environments: {test: {clusters: [alpha]}}
missingFileHandler: Warn
helmfiles: [{path: a.yaml, selectors: [name!=none]}, b.yaml]
-- a.yaml --
environments: {test: {values: [{off: {enabled: true}}]}}
---
releases:
  - {name: stays, namespace: $NS, chart: ./echo}
  - {name: switched, namespace: $NS, chart: ./echo, condition: off.enabled}
  - {name: deselected, namespace: $NS, chart: ./echo}
-- b.yaml --
environments: {test: {}}
---
releases: [{name: unread, namespace: $NS, chart: ./echo}]
`)
	prune := []string{"apply", "--env", "test", "--prune"}
	s.ok(prune...)
	s.replace("a.yaml", "enabled: true", "enabled: false")
	s.replace("keelson.yaml", "name!=none", "name!=deselected")
	s.ok(prune...).lacks("orphan")
	s.fails(append(prune, "-n", "$NS-other")...).has("--namespace moves every release")

	s.replace("b.yaml", "test:", "other:")
	s.fails(prune...).has("cannot tell whether there are orphans", `b.yaml is passed over, since it has no environment "test"`)
	s.removeFile("b.yaml")
	s.fails(prune...).has(`keelson.yaml:5: "b.yaml" matches no state file`)
	s.alpha().has("ConfigMap/unread")

	s.replace("keelson.yaml", ", b.yaml", "")
	s.ok(prune...)
	s.ok("destroy", "--env", "test", "--yes")
	s.alpha().hasNo("ConfigMap/unread", "ConfigMap/stays")
	s.alpha().has("ConfigMap/switched", "ConfigMap/deselected")
}

func TestHelmfileTakeOwnershipLiftsOnlyItsGuard(t *testing.T) {
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: app, namespace: $NS, chart: ./charts/app, force: true}]")
	s.chart("app", claim("data"))
	kubeconfig := []string{"--kube-context", "alpha", "--kubeconfig", s.sandbox.kubeconfig}
	s.setenv("KUBECONFIG", "none")
	s.ok(append(kubeconfig, "apply")...)
	s.alpha().create(configMap("theirs", "v: theirs"))

	s.chart("app", claim("data"), configMap("theirs", "v: ours"))
	s.fails(append(kubeconfig, "apply")...).has("--take-ownership")
	s.replace("helmfile.yaml", "force: true", "force: true, takeOwnership: true")
	s.ok(append(kubeconfig, "apply")...)
	s.alpha().is("ConfigMap/theirs", "data v", "ours")

	s.chart("app", configMap("theirs", "v: ours"))
	s.fails(append(kubeconfig, "apply")...).has("--allow-delete")
}

func TestHelmfileChangesThroughNestedStates(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.d/main.yaml.gotmpl --
environments: {default: {secrets: [../env.sops.yaml], values: [{switch: {enabled: false}}]}}
---
helmfiles: [{path: ../child.yaml, values: [{given: {{ .Values.password }}}]}]
releases:
  - {name: flagged, namespace: x, chart: ../echo, valuesTemplate: [{v: "{{´{{ .Values.flag }}{{ .Values.file }}´}}"}]}
  - {name: switched, namespace: x, chart: ../echo, condition: switch.enabled}
-- child.yaml --
releases: [{name: child, namespace: x, chart: ./echo, values: [child.gotmpl]}]
-- child.gotmpl --
v: {{ include "v" . }}
-- _v.tpl --
{{ define "v" }}{{ if eq .Values.given "one-password" }}a{{ end }}{{ end }}
-- env.sops.yaml --
password: one-password
-- over.yaml --
file: one
`)
	s.git("init", "--quiet")
	s.introduce("someone")
	changed := func(want string, change func()) {
		t.Helper()
		s.git("add", "--all")
		s.git("commit", "--quiet", "--allow-empty", "--message", "before")
		change()
		var listed []struct{ Name string }
		s.ok("list", "--changed-since", "HEAD", "--output", "json", "--state-values-set", "flag=1", "--state-values-file", "over.yaml").
			decode(&listed)
		s.equal(asJSON(listed), want)
	}
	changed(`[]`, func() {})
	changed(`[{"Name":"child"}]`, func() { s.replace("_v.tpl", "}}a{{", "}}b{{") })
	changed(`[{"Name":"child"},{"Name":"flagged"}]`, func() { s.encrypt("env.sops.yaml", "password: another-password") })
	// Where a parent hands on a secret, all of its values count as the child's inputs.
	changed(`[{"Name":"child"},{"Name":"flagged"}]`, func() { s.write("over.yaml", "file: two") })
	s.replace("helmfile.d/main.yaml.gotmpl", "{{ .Values.password }}", "plain")
	changed(`[{"Name":"switched"}]`, func() { s.replace("helmfile.d/main.yaml.gotmpl", "enabled: false", "enabled: true") })
}
