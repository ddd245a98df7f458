package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// dice makes the random choices of one history.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) oneOf(options ...string) string { return options[d.IntN(len(options))] }

// maybe returns the text half of the time.
func (d dice) maybe(text string) string { return d.oneOf(text, "") }

// someOf keeps each option with the given chance, and at least one.
func (d dice) someOf(percent int, options ...string) []string {
	kept := slices.DeleteFunc(slices.Clone(options), func(string) bool { return !d.chance(percent) })
	if len(kept) == 0 {
		return []string{d.oneOf(options...)}
	}
	return kept
}

// stringMap returns the lines of a map whose keys come and go, change, or have no value.
func (d dice) stringMap(indent int, keys ...string) (lines string) {
	for _, key := range keys {
		if d.chance(60) {
			value := d.oneOf("one", "two", "one", "two", `""`, "", "null", "{{ .Values.unset }}", "{{ .Values.word }}")
			lines += fmt.Sprintf("\n%s%s: %s", strings.Repeat(" ", indent), key, value)
		}
	}
	return lines
}

// blockScalar returns a last field for a document, whose value depends on how the document's end is cut.
func (d dice) blockScalar(key string) string {
	style := d.oneOf("|", "|-", "|+", ">", ">-")
	return d.maybe("\n  " + key + ": " + style + "\n    first line\n    second line" + d.oneOf("", "\n", "\n\n"))
}

// expression returns a template action, quoted, that reads what a chart can know of its release and its cluster.
func (d dice) expression() string {
	if d.chance(1) { // Helm fails where the whole group is absent
		return `{{ lookup "absent.example.org/v1" "Thing" .Release.Namespace "absent" | toJson | quote }}`
	}
	return "{{ " + d.oneOf(
		".Release.Revision", ".Release.IsInstall", ".Release.IsUpgrade", "list .Release.Name .Release.Namespace .Release.Service",
		".Chart.Version", ".Template.Name", "toJson .Values", "toYaml .Values.tree", ".Values.number", `.Files.Get "files/motd.txt"`,
		`tpl "{{ .Release.Name }}" .`, `include "app.name" .`, `substr 0 2 .Capabilities.HelmVersion.Version`,
		".Capabilities.KubeVersion.Version", ".Capabilities.KubeVersion.Minor", `.Capabilities.APIVersions.Has "apps/v1/Deployment"`,
		`.Capabilities.APIVersions.Has "$GROUP/v1/Widget"`, `.Capabilities.APIVersions.Has "absent.example.org/v1"`,
		`lookup "v1" "Secret" .Release.Namespace "absent" | toJson`,
		`lookup "v1" "Secret" .Release.Namespace "password" | dig "data" "made-by" "nothing"`,
		`lookup "v1" "Secret" "absent" "" | dig "items" list | len`,
		`lookup "$GROUP/v1" "Widget" .Release.Namespace "absent" | toJson`,
		`lookup "$GROUP/v1" "Widget" .Release.Namespace "" | dig "items" list | len`,
		`lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.$GROUP" | dig "spec" "names" "kind" "nothing"`,
		`lookup "v1" "AbsentKind" .Release.Namespace "absent" | toJson`,
	) + " | quote }}"
}

// kindRule says how to draw the objects of one kind.
type kindRule struct {
	apiVersion, kind string
	// body draws what follows the metadata.
	body func(d dice, name string) string
	// hookOnly is set for a kind that cannot be changed in place.
	hookOnly bool
}

func kindRules() []kindRule {
	return []kindRule{
		{apiVersion: "v1", kind: "ConfigMap", body: drawConfigMap},
		{apiVersion: "v1", kind: "ConfigMap", body: drawConfigMap},
		{apiVersion: "v1", kind: "Secret", body: drawSecret},
		{apiVersion: "v1", kind: "ServiceAccount", body: drawServiceAccount},
		{apiVersion: "v1", kind: "Service", body: drawService},
		{apiVersion: "v1", kind: "LimitRange", body: drawLimitRange},
		{apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", body: drawRole},
		{apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", body: drawRole},
		{apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", body: drawNetworkPolicy},
		{apiVersion: "apps/v1", kind: "Deployment", body: drawDeployment},
		{apiVersion: "$GROUP/v1", kind: "Widget", body: drawWidget},
		{apiVersion: "batch/v1", kind: "Job", body: func(dice, string) string { return jobBody("ok") }, hookOnly: true},
		{apiVersion: "v1", kind: "Pod", body: func(dice, string) string { return podBody("ok") }, hookOnly: true},
	}
}

func drawConfigMap(d dice, _ string) string {
	return d.maybe("binaryData:\n  bytes: "+d.oneOf("AAEC", "AwQF", "")+"\n") +
		"data:\n  first: " + d.expression() + d.maybe("\n  second: "+d.expression()) + d.stringMap(2, "a", "b") + d.blockScalar("text")
}

// staleKey is the one key that comes and goes in a Secret's stringData.
const staleKey = "user-text"

func drawSecret(d dice, _ string) string {
	return d.maybe("type: Opaque\n") + d.maybe("data:\n  token: "+d.oneOf("b25l", "dHdv", "", `""`)+"\n") +
		"stringData:\n  user: " + d.oneOf("admin", "guest", d.expression()) + d.blockScalar(staleKey)
}

func drawServiceAccount(d dice, _ string) string {
	return "automountServiceAccountToken: " + d.oneOf("true", "false", "") +
		d.maybe("\nimagePullSecrets: "+d.oneOf("[{name: one}]", "[{name: two}, {name: one}]", "[]", ""))
}

func drawService(d dice, name string) string {
	return "spec:\n  selector:\n    app: " + name + d.stringMap(4, "tier") +
		"\n  ports:\n  - {name: " + d.oneOf("http, port: 80", "other, port: 8080") + d.maybe(", targetPort: http") + "}" +
		d.maybe("\n  - {name: metrics, port: 9090, protocol: "+d.oneOf("TCP", "null")+"}") +
		d.maybe("\n  publishNotReadyAddresses: "+d.oneOf("true", "false", ""))
}

func drawLimitRange(d dice, _ string) string {
	return "spec:\n  limits:\n  - type: PersistentVolumeClaim\n    max: {storage: 9Gi}\n" +
		"    min: {storage: " + d.oneOf("1Mi", "1024Ki", "2Mi", "null") + "}"
}

func drawRole(d dice, _ string) string {
	rule := func(resource string) string {
		return fmt.Sprintf("\n- {apiGroups: [\"\"], resources: [%s], verbs: [%s]}", resource, d.oneOf("get", "get, list", "list, get"))
	}
	return "rules:" + d.maybe(rule("pods")) + d.maybe(rule("services"))
}

func drawNetworkPolicy(d dice, _ string) string {
	return "spec:\n  policyTypes: [Ingress]\n  podSelector:\n    matchLabels:\n      app: web" + d.stringMap(6, "tier") +
		d.maybe("\n  ingress:\n  - from:\n    - namespaceSelector:\n        matchLabels:\n          team: one"+d.stringMap(10, "trusted"))
}

func drawDeployment(d dice, name string) string {
	// Pods that no node fits would keep an atomic upgrade waiting.
	replicas, nodeSelector := "1", ""
	if d.chance(50) {
		replicas, nodeSelector = "0", "\n      nodeSelector:"+d.stringMap(8, "zone", "example.org/edge")
	}
	variable := func(name string) string {
		return d.maybe("\n        - name: " + name + "\n          value: " + d.oneOf("one", "two", "", d.expression()))
	}
	return "spec:\n  replicas: " + replicas + d.maybe("\n  revisionHistoryLimit: "+d.oneOf("0", "3", "")) +
		"\n  selector: {matchLabels: {app: " + name + "}}\n  template:\n    metadata:\n      annotations:" + d.stringMap(8, "note") +
		"\n      labels:\n        app: " + name + d.stringMap(8, "tier") + "\n    spec:" + nodeSelector +
		"\n      containers:\n      - name: main\n        image: " + d.oneOf("web:1", "web:2") +
		d.maybe("\n        args: "+d.oneOf("[serve]", "[serve, --verbose]", "[]", "")) +
		"\n        resources:\n          requests: {cpu: " + d.oneOf("1m", "0.002", "null") + ", memory: 1Mi}" +
		"\n        env:" + variable("FIRST") + variable("SECOND") + d.maybe("\n      - {name: sidecar, image: proxy}")
}

func drawWidget(d dice, _ string) string {
	return d.maybe("settings: {mode: "+d.oneOf("one", "two")+"}\n") + "spec:\n  size: " + d.oneOf("1", "2", "0", "1.5") +
		d.maybe("\n  values:\n    fixed: one"+d.stringMap(4, "a", "b")) +
		d.maybe("\n  sources:\n  - name: one"+d.stringMap(4, "path")+d.maybe("\n  - name: two")) + d.blockScalar("text")
}

func jobBody(image string) string {
	return "spec:\n  backoffLimit: 0\n  template:\n    spec: {restartPolicy: Never, containers: [{name: main, image: " + image + "}]}"
}

func podBody(image string) string {
	return "spec:\n  restartPolicy: Never\n  automountServiceAccountToken: false\n  containers: [{name: main, image: " + image + "}]"
}

// definition returns a CRD whose objects may have any field. It differs from one edition to the next.
func definition(kind, annotations string, edition int) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.$GROUP, annotations: { %[3]s }}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: %[2]s, plural: %[1]s}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, description: edition %[4]d, x-kubernetes-preserve-unknown-fields: true}`,
		strings.ToLower(kind)+"s", kind, annotations, edition)
}

// part is one object of a generated chart.
type part struct {
	rule kindRule
	name string
	// file is its template, and metadata and body are its text.
	file, metadata, body string
	// events are those of a hook.
	events []string
	// listed puts the object into a List.
	listed bool
	// wasKept is set once it has had a resource policy. It then never becomes a hook, which would delete it under Helm.
	wasKept bool
}

func (d dice) newPart(number int) part {
	rules := kindRules()
	p := part{rule: rules[d.IntN(len(rules))], name: fmt.Sprintf("%s%d", d.oneOf("a", "b"), number)}
	if p.rule.kind == "ClusterRole" {
		p.name += "-$NS"
	}
	p.file = d.oneOf("templates/a.yaml", "templates/b.yaml", "templates/deep/c.yml")
	return d.redraw(p, d.chance(35))
}

// redraw keeps only a part's kind, name and file.
func (d dice) redraw(p part, asHook bool) part {
	p.events = nil
	p.body = p.rule.body(d, p.name)
	p.listed = d.chance(10)
	annotations := d.stringMap(4, "note", "example.org/owner")
	if asHook && !p.wasKept || p.rule.hookOnly {
		p.listed = false
		p.events = d.someOf(30, "pre-install", "post-install", "pre-upgrade", "post-upgrade",
			"pre-rollback", "post-rollback", "pre-delete", "post-delete", "test")
		annotations += d.hookAnnotations(p.events)
	} else if d.chance(15) {
		annotations += "\n    helm.sh/resource-policy: " + d.oneOf("keep", "keep", "retain")
		p.wasKept = true
	}
	p.metadata = "\n  labels:" + d.stringMap(4, "tier", "example.org/team") + "\n  annotations:" + annotations
	if p.rule.kind != "ClusterRole" {
		p.metadata += d.maybe("\n  namespace: " + d.oneOf("{{ .Release.Namespace }}", ""))
	}
	return p
}

func (d dice) hookAnnotations(events []string) string {
	policies := d.someOf(50, "before-hook-creation", "hook-succeeded", "hook-failed")
	return "\n    helm.sh/hook: " + strings.Join(events, d.oneOf(",", ", ")) +
		d.maybe("\n    helm.sh/hook-weight: "+d.oneOf(`"-5"`, `"0"`, `"1"`, `"10"`, `"2"`, "heavy")) +
		d.maybe("\n    helm.sh/hook-delete-policy: "+strings.Join(policies, ","))
}

func (p part) text() string {
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s%s\n%s", p.rule.apiVersion, p.rule.kind, p.name, p.metadata, p.body)
	if p.listed {
		return "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(text, "\n", "\n  ")
	}
	return text
}

// joinDocuments puts between documents what charts put there.
func (d dice) joinDocuments(documents []string) string {
	text := d.maybe("---\n")
	for i, document := range documents {
		if i > 0 {
			text += d.oneOf("\n---\n", "\n---\n", "\n\n---\n\n", "\n---\n---\n", "\n---\n# nothing here\n---\n", "\n--- \n",
				"\n---\n{{- if false }}\nkind: Never\n{{- end }}\n---\n")
		}
		text += document
	}
	return text + d.oneOf("\n", "\n", "", "\n---\n", "\n\n")
}
