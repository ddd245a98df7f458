package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// drawnChart is a generated chart, which changes from one step of a history to the next.
type drawnChart struct {
	dice
	version int
	parts   []part
	// named counts the parts that it has ever had.
	named int
	// crdEdition is that of all its CRDs.
	crdEdition int
	// extras are the optional documents of extraDocuments that it has.
	extras map[string]bool
}

func newDrawnChart(d dice) *drawnChart {
	c := &drawnChart{dice: d, extras: map[string]bool{}}
	for range 3 + d.IntN(4) {
		c.addPart()
	}
	for _, name := range slices.Sorted(maps.Keys(c.extraDocuments())) {
		c.extras[name] = d.chance(25)
	}
	return c
}

func (c *drawnChart) addPart() {
	c.named++
	c.parts = append(c.parts, c.newPart(c.named))
}

// change makes the chart's next version.
func (c *drawnChart) change() {
	c.version++
	if c.version == 1 {
		return
	}
	for i, p := range c.parts {
		switch wasHook := p.events != nil; {
		case c.chance(8):
			c.parts[i] = c.redraw(p, !wasHook)
		case c.chance(50):
			c.parts[i] = c.redraw(p, wasHook)
		}
	}
	c.parts = slices.DeleteFunc(c.parts, func(part) bool { return c.chance(12) })
	for c.chance(40) {
		c.addPart()
	}
	if c.chance(20) {
		c.crdEdition++
	}
	if c.chance(25) {
		name := c.oneOf(slices.Sorted(maps.Keys(c.extras))...)
		c.extras[name] = !c.extras[name]
	}
}

// readsItself reports whether the chart looks up its own objects, so that it renders otherwise once they are there.
func (c *drawnChart) readsItself() bool {
	return slices.ContainsFunc(c.parts, func(p part) bool {
		return strings.Contains(p.body, `.Release.Namespace "password"`) || strings.Contains(p.body, `.Release.Namespace ""`)
	})
}

// scalesAnnotation makes the test do what a hook's container would: scale the named Deployment to zero.
const scalesAnnotation = "example.org/scales-down"

// extraDocuments are the patterns that take more than one object, or a fixed name.
func (c *drawnChart) extraDocuments() map[string][]string {
	scaler := func(name, events string) string {
		return annotated(job(name, "ok"), fmt.Sprintf("helm.sh/hook: %q, %s: server", events, scalesAnnotation))
	}
	return map[string][]string{
		"a CRD in the templates": {definition("Gadget", "", c.crdEdition)},
		"a CRD as a hook":        {definition("Gizmo", `helm.sh/hook: "pre-install,pre-upgrade"`, c.crdEdition)},
		"a password that is made once": {`apiVersion: v1
kind: Secret
metadata: {name: password}
data:
  made-by: {{ lookup "v1" "Secret" .Release.Namespace "password" | dig "data" "made-by" (b64enc .Chart.Version) }}`},
		"hooks that scale down": {
			deployment("server", 1, "image: server"),
			scaler("stop", "pre-upgrade"),
			scaler("pause", c.oneOf("post-upgrade", "post-install")),
		},
		"a List as a hook": {`apiVersion: v1
kind: List
metadata: {annotations: {helm.sh/hook: "pre-install,post-upgrade", helm.sh/hook-weight: "3"}}
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: listed, annotations: {helm.sh/hook: listed}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed, annotations: {helm.sh/hook: listed}}}`},
		"a hook for no known event": {hook(configMap("never", "a: one"), "crd-install")},
		"a claim":                   {claim("data")},
	}
}

// lastWritten is an object that sorts after all others, and that differs in every version of the chart.
const lastWritten = "zz-last"

// renderedAsUpgrade is in the manifest of every revision that was.
const renderedAsUpgrade = "upgrade: true"

// write replaces the files of the chart and its values. The documents are added for this version only.
func (c *drawnChart) write(s *story, documents ...string) {
	s.check(os.RemoveAll(filepath.Join(s.dir, "charts/app")))
	files := map[string][]string{"templates/once.yaml": documents}
	for _, p := range c.parts {
		files[p.file] = append(files[p.file], p.text())
	}
	extras := c.extraDocuments()
	for _, name := range slices.Sorted(maps.Keys(extras)) {
		if c.extras[name] {
			files["templates/extras.yaml"] = append(files["templates/extras.yaml"], extras[name]...)
		}
	}
	files["templates/z.yaml"] = []string{widget(lastWritten, "version: {{ quote .Chart.Version }}, upgrade: {{ .Release.IsUpgrade }}")}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.write("charts/app/"+name, c.joinDocuments(files[name]))
	}
	for name, text := range map[string]string{
		"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: app\nversion: 1.%d.0\n", c.version) +
			"dependencies: [{name: inner, version: 1.0.0, alias: sub, condition: sub.enabled}]\n",
		"values.yaml": "word: one\nnumber: 1000000\ntree: {kept: one, removed: two, empty: null}\n" +
			"sub: {enabled: false}\n",
		"crds/widgets.yaml":              definition("Widget", "", c.crdEdition),
		"templates/first.yaml":           configMap("first", "a: one"), // so an install that fails at its last write has made something
		"files/motd.txt":                 "Welcome.\n",
		"templates/_helpers.tpl":         `{{ define "app.name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}`,
		"templates/NOTES.txt":            "Revision {{ .Release.Revision }} is out.\n",
		"charts/inner/Chart.yaml":        "apiVersion: v2\nname: inner\nversion: 1.0.0\n",
		"charts/inner/values.yaml":       "colour: red\nshape: null\n",
		"charts/inner/templates/cm.yaml": configMap("sub", "values: {{ toJson .Values | quote }}"),
	} {
		s.write("charts/app/"+name, text)
	}
	s.write("values.yaml", "global: {region: north}"+c.maybe("\nword: two")+c.maybe("\ntree: {removed: null, added: [1, null]}")+
		c.maybe("\nsub: {enabled: true"+c.maybe(", colour: "+c.oneOf("blue", "null"))+"}"))
}
