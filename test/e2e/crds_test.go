package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	sizeOnly      = "properties: {size: {type: integer}}"
	sizeAndColour = "properties: {size: {type: integer}, colour: {type: string}}"
	widgets       = "CustomResourceDefinition/widgets.$GROUP"
	widgetFields  = "spec versions 0 schema openAPIV3Schema properties spec properties"
)

func TestACRDAndItsInstanceOnAnEmptyCluster(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"crds/widget.yaml", "templates/widget.yaml"} {
		t.Run(place, func(t *testing.T) {
			s := newStory(t)
			requests := s.alpha().record()
			s.chart("operator", widget("own", "size: 1"))
			s.write("charts/operator/"+place, crd("Widget", sizeOnly))
			s.chart("user", widget("small", "size: 1"))
			s.chart("curious", `{{ if .Capabilities.APIVersions.Has "$GROUP/v1/Widget" }}`+"\n"+widget("optional", "size: 1")+"\n{{ end }}")
			s.state("user, needs: [operator]", "curious", "operator")

			out := s.ok("diff", "--output", "json")
			s.equal(out.target("user").changes(), []string{"create Widget/small"})
			s.equal(out.target("curious").changes(), []string{"create Widget/optional"})
			s.equal(out.target("user").Provisional, true)
			s.equal(requests.writes(), []string(nil))
			s.ok("apply").has("waits for $NS/operator").lacks("planned again at its turn, and differs")
			s.alpha().has("Widget/own", "Widget/small", "Widget/optional")
			s.clean()
		})
	}
}

func TestAnUnknownKindIsAnErrorUnlessANeedMayBringIt(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("operator", hook(job("installer", "never-ready"), "pre-install"))
	s.chart("user", widget("small", "size: 1"))
	s.state("user", "operator")
	s.fails("diff").has("does not know the kind Widget", "under needs")

	// This operator installs its CRD itself.
	s.state("user, needs: [operator]", "operator")
	s.ok("diff")
	apply := s.start("apply").awaitText("running the pre-install hook")
	k.create(crd("Widget", sizeOnly))
	s.eventually(func() bool { return k.exists("Job/installer") }, "the hook")
	k.finishJob("installer")
	apply.wait().exits(0)
	k.has("Widget/small")
}

// finishJob lets the pod of a Job with a never-ready image succeed.
func (k *kube) finishJob(name string) {
	k.t.Helper()
	var pod string
	k.eventually(func() bool {
		pod = k.podOf(name)
		return pod != "" && k.field(pod, "status phase") == "Running"
	}, "the Job's pod")
	k.edit(pod, "status: {phase: Succeeded}", "status")
}

func TestCRDPolicies(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", configMap("settings", "a: one"))
	s.write("charts/app/crds/widget.yaml", crd("Widget", sizeOnly))
	s.state("app, crds: skip")
	s.ok("apply")
	k.hasNo(widgets)
	s.state("app, crds: create")
	s.ok("apply").has("+ CustomResourceDefinition widgets.$GROUP")
	s.write("charts/app/crds/widget.yaml", crd("Widget", sizeAndColour))
	s.clean()

	// The instance uses the field that the same upgrade adds.
	s.state("app")
	s.chart("app", widget("painted", "colour: red"))
	s.ok("apply").has("~ CustomResourceDefinition widgets.$GROUP", "colour:")
	k.is("Widget/painted", "spec colour", "red")
	s.clean()

	s.ok("destroy", "--yes")
	k.has(widgets)
}

func TestANeedsNewCRDFieldCanBeUsedInTheSameRun(t *testing.T) {
	s := newStory(t)
	s.chart("operator", crd("Widget", sizeOnly))
	s.chart("user", widget("small", "size: 1"))
	s.state("operator", "user, needs: [operator]")
	s.ok("apply")
	s.chart("user", widget("small", "size: 1, colour: red"))
	s.fails("diff").has(`unknown field "spec.colour"`)
	s.chart("operator", crd("Widget", sizeAndColour))
	s.ok("apply")
	s.alpha().is("Widget/small", "spec colour", "red")
	s.clean()
}

func TestACRDTooLargeForKubectlApply(t *testing.T) {
	s := newStory(t)
	var fields []string
	for i := range 300 {
		fields = append(fields, fmt.Sprintf("f%d: {type: string, description: %s}", i, strings.Repeat("x", 1000)))
	}
	s.app(configMap("settings", "a: one"))
	s.write("charts/app/crds/widget.yaml", crd("Widget", "properties: {"+strings.Join(fields, ", ")+"}"))
	s.ok("apply")
	s.write("charts/app/crds/widget.yaml", crd("Widget", "properties: {"+strings.Join(fields[1:], ", ")+"}"))
	s.ok("apply").has("f0:")
	s.alpha().is(widgets, widgetFields+" f0", "")
	s.clean()
}

func TestACRDMovesBetweenTemplatesAndCRDs(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(crd("Widget", sizeOnly))
	s.ok("apply")
	k.create(widget("precious", "size: 1"))

	s.chart("app", configMap("settings", "a: one"))
	s.write("charts/app/crds/widget.yaml", crd("Widget", sizeOnly))
	s.ok("apply").has("it has moved to the chart's crds/")
	s.clean()
	s.chart("app", crd("Widget", sizeAndColour))
	s.write("charts/app/crds/widget.yaml", "")
	s.ok("apply")
	s.clean()
	k.has("Widget/precious")
}

func TestAHandEditToACRDUnderCRDsSurvives(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"))
	s.write("charts/app/crds/widget.yaml", crd("Widget", sizeOnly))
	s.ok("apply")
	k.edit(widgets, "spec: {versions: [{name: v1, served: true, storage: true, "+
		"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}")
	s.chart("app", configMap("settings", "a: two"))
	s.ok("apply").has("drift: spec.versions was changed by kubectl-edit")
	k.is(widgets, widgetFields, "")
	s.write("charts/app/crds/widget.yaml", crd("Widget", sizeAndColour))
	s.fails("apply").has("--overwrite-drift")
	s.ok("apply", "--overwrite-drift")
	s.clean()
}

func TestTwoChartsShareACRD(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("one", crd("Widget", sizeOnly))
	s.chart("two", crd("Widget", sizeOnly))
	s.state("one", "two")
	s.ok("apply")
	s.clean()

	s.chart("two", crd("Widget", sizeAndColour))
	s.fails("apply", "--take-ownership").has("rendered twice")
	s.chart("one", crd("Widget", sizeAndColour))
	s.ok("apply")
	s.clean()

	s.state("one, installed: false", "two")
	s.ok("apply")
	k.has(widgets)
	s.clean()
}

func TestDifferentCopiesUnderCRDsDoNotUndoEachOther(t *testing.T) {
	s := newStory(t)
	for name, schema := range map[string]string{"newer": sizeAndColour, "older": sizeOnly} {
		s.chart(name, configMap(name, "a: one"))
		s.write("charts/"+name+"/crds/widget.yaml", crd("Widget", schema))
	}
	s.state("newer", "older")
	s.ok("apply").has("differs from the one of $NS/newer, which is used")
	s.clean()
	s.clean("-l", "name=older")
	s.alpha().is(widgets, widgetFields+" colour type", "string")
}
