package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// wandering is a release to which anything may happen: to its state, its chart, its objects and its cluster.
type wandering struct {
	*provenStory
	random *rand.Rand
	// values and settings are the release's, as YAML by key.
	values, settings map[string]string
	// others are further releases.
	others []string
}

func TestTheShortWayEqualsTheFullPlan(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("KEELSON_SEEDS"), "2"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	sandbox := ownSandbox(t, "--clusters", "alpha")
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &wandering{provenStory: newProvenStory(t, sandbox), random: rand.New(rand.NewPCG(seed, 19))}
			w.publishVersions()
			events := w.events()
			names := slices.Sorted(maps.Keys(events))
			// Each event comes once right after a proof, and some come on top of another.
			for round, i := range w.random.Perm(len(names)) {
				w.settle(round)
				for _, name := range []string{names[i], w.pick(names...)}[:1+w.random.IntN(2)] {
					t.Log(name)
					events[name]()
					w.writeState()
					w.bothWays(w.pick("diff", "diff", "status"))
				}
				if w.random.IntN(3) == 0 {
					w.run("apply")
					w.bothWays("diff")
				}
			}
		})
	}
}

func (w *wandering) pick(from ...string) string { return from[w.random.IntN(len(from))] }

func (w *wandering) publishVersions() {
	w.create(configMap("outside", "a: one"))
	w.write("charts/app/values.yaml", "{round: 0, text: plain, number: 1, password: none, switch: false}")
	for version, word := range map[string]string{"1.0.0": "first", "1.1.0": "second"} {
		w.chart("app",
			configMap("settings", `round: '{{ .Values.round }}', text: '{{ tpl .Values.text . }}', number: '{{ .Values.number }}'`),
			configMap("cluster", `outside: '{{ dig "data" "a" "none" (lookup "v1" "ConfigMap" .Release.Namespace "outside") }}', `+
				`accounts: '{{ range (lookup "v1" "ServiceAccount" .Release.Namespace "").items }}`+
				`{{ if ne .metadata.name "default" }}x{{ end }}{{ end }}', `+
				`foreign: '{{ .Capabilities.APIVersions.Has "$GROUP/v1/Foreign" }}'`),
			secret("login", "password: '{{ .Values.password }}'"),
			hook(configMap("greeting", "switch: '{{ .Values.switch }}'"), "post-upgrade"),
			annotated(crd("Gadget", "description: "+word), "team: ours"),
		)
		w.write("charts/app/crds/widget.yaml", annotated(crd("Widget", "description: "+word), "team: ours"))
		w.publish(version)
	}
}

func (w *wandering) writeState() {
	spell := func(fields map[string]string) string {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			pairs = append(pairs, key+": "+fields[key])
		}
		return strings.Join(pairs, ", ")
	}
	w.write("values.yaml", "{"+spell(w.values)+"}")
	w.declare(spell(w.settings), w.others...)
}

// settle brings the release back to a plain state, with a fresh proof.
func (w *wandering) settle(round int) {
	w.values = map[string]string{"round": strconv.Itoa(round), "number": "1000000"}
	w.settings = map[string]string{"version": "1.0.0", "wait": "false"}
	if w.random.IntN(2) == 0 {
		w.encrypt("secrets.yaml", "password: the-first-password")
		w.settings["secrets"] = "[secrets.yaml]"
	}
	w.others = nil
	w.writeState()
	w.run("unhold", "-l", "name=app")
	w.ok("apply", "--overwrite-drift", "--take-ownership", "--prune", "--allow-delete")
	_, short := w.onNewMachine("diff")
	w.equal(short, true)
}

func (w *wandering) events() map[string]func() {
	value := func(key string, choices ...string) func() { return func() { w.values[key] = w.pick(choices...) } }
	setting := func(key string, choices ...string) func() { return func() { w.settings[key] = w.pick(choices...) } }
	return map[string]func(){
		"nothing":              func() {},
		"a value":              value("text", "other", "plain"),
		"an impure value":      value("text", `'{{ now | date "2006" }}'`, `'{{ .Release.IsInstall }}'`),
		"a value for a hook":   value("switch", "true"),
		"a misspelt value":     value("txet", "other"),
		"a number's type":      setting("set", "[{name: number, value: 1000000}]"),
		"a chart version":      setting("version", "1.1.0", "^1.0.0"),
		"the Helm version":     setting("helmVersion", "4"),
		"the policy for crds/": setting("crds", "create", "skip"),
		"an ignore rule":       w.addIgnoreRule,
		"a patch":              setting("strategicMergePatches", "[{"+settingsHeader+", data: {patched: 'yes'}}]"),
		"a secret":             w.changeSecret,
		"a shared CRD":         w.addRival(crd("Gadget", "description: first")),
		"a rival":              w.addRival(crd("Widget", "description: other"), configMap("settings", "a: b")),
		"a hand edit":          w.editByHand("ConfigMap/settings", "data: {text: mine}", "metadata: {labels: {by: me}}"),
		"a hand edit to a CRD": w.editByHand(gadgetCRD, "metadata: {labels: {by: me}}", "spec: {names: {listKind: Gadgetry}}"),
		"a hand edit to crds/": w.editByHand(widgetCRD, "metadata: {annotations: {team: mine}}", "spec: {names: {listKind: Widgetry}}"),
		"a deletion":           func() { w.remove(w.pick("ConfigMap/settings", widgetCRD, gadgetCRD)) },
		"a looked-up object":   func() { w.toggle("ConfigMap/outside", configMap("outside", "a: two")) },
		"a looked-up list": func() {
			w.toggle("ServiceAccount/extra", extraAccount)
		},
		"an API": func() { w.toggle("CustomResourceDefinition/foreigns.$GROUP", crd("Foreign", "")) },
		"a revision of Helm's": func() {
			w.helm("helm3", "upgrade", "app", "served/app-1.0.0.tgz", "--reuse-values", "--set", "text=helm")
		},
		"a hold":             func() { w.run("hold", "-l", "name=app", "--reason", "an incident") },
		"the cluster's name": w.renameCluster,
	}
}

const (
	settingsHeader = "apiVersion: v1, kind: ConfigMap, metadata: {name: settings}"
	extraAccount   = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: extra}}"
)

func (w *wandering) addIgnoreRule() {
	w.settings["ignoreDifferences"] = w.pick(
		"[{kind: ConfigMap, jsonPointers: [/data/text, /data/absent]}]",
		"[{group: apiextensions.k8s.io, kind: CustomResourceDefinition, jsonPointers: [/spec/versions/0/schema]}]",
	)
}

func (w *wandering) changeSecret() {
	w.encrypt("secrets.yaml", "password: the-second-password")
	w.settings["secrets"] = "[secrets.yaml]"
}

// addRival declares a release that has one of the same objects, with the same content or another.
func (w *wandering) addRival(choices ...string) func() {
	return func() {
		w.chart("rival", w.pick(choices...))
		w.others = []string{"  - {name: rival, namespace: $NS, chart: ./charts/rival}"}
	}
}

func (w *wandering) renameCluster() {
	newest := fmt.Sprint("Secret/sh.helm.release.v1.app.v", w.run("diff", "--output", "json").target("app").Revision)
	w.edit(newest, "metadata: {annotations: {keelson.dev/cluster: former}}")
}

func (w *wandering) editByHand(name string, patches ...string) func() {
	return func() {
		if w.get(name) != nil {
			w.edit(name, w.pick(patches...))
		}
	}
}

func (w *wandering) remove(name string) {
	if w.get(name) != nil {
		w.delete(name)
		w.eventually(func() bool { return w.get(name) == nil }, "the end of "+name)
	}
}

func (w *wandering) toggle(name, document string) {
	if w.get(name) == nil {
		w.create(document)
	} else {
		w.remove(name)
	}
}
