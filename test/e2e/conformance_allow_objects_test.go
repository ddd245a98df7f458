package e2e

import (
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// This file allows for the deliberate differences that concern CRDs, kept objects and keys with no value.

func (c *comparison) widgets() string { return c.expand("CustomResourceDefinition/widgets.$GROUP") }

// takeBackEarlyCRDs is for a chart that fails to render, whose crds/ Helm has installed by then.
func takeBackEarlyCRDs(c *comparison) {
	if c.keelsonRun.code != 0 && !c.recorded() && c.got.Objects[c.widgets()] == nil && c.want.Objects[c.widgets()] != nil {
		address := c.addressOf(c.widgets())
		created := c.keelson.send(http.MethodPost, path.Dir(address)+"?fieldManager=helm", c.want.Objects[c.widgets()])
		c.got.Objects[c.widgets()] = withoutAllocations(created)
		c.keelson.known[address] = c.helm.known[address]
		c.want.forget("create", c.widgets())
	}
}

func upgradeCRDs(c *comparison) {
	if c.step.action == "up" && (c.recorded() || c.step.atomic && strings.Contains(c.keelsonRun.String(), "atomic:")) {
		wanted := c.documents(c.read("charts/app/crds/widgets.yaml"))[c.widgets()]
		c.patchOnHelm(c.widgets(), wanted, wanted)
	}
}

// takeAdoptedObjects is for an object that was there before the chart had it, as a hook or because it was kept. Helm leaves
// more of its old fields than Keelson does. So Helm's side gets Keelson's object, and the chart must then change nothing in it.
func takeAdoptedObjects(c *comparison) {
	for _, revision := range c.newRevisions() {
		for object := range c.documents(revision.Manifest) {
			before := &unstructured.Unstructured{Object: c.before.Objects[object]}
			wasWritten := c.exists() && !c.neverDeployed() && c.documents(c.applied()[0].Manifest)[object] != nil && !isHook(before)
			isUnwritten := stoppedAtPreHook(revision) || strings.HasSuffix(object, lastWritten)
			if before.Object == nil || wasWritten || isUnwritten || c.got.Objects[object] == nil || c.want.Objects[object] == nil {
				continue
			}
			c.copyToHelm(object)
			if wanted := c.documents(c.got.last().Manifest)[object]; wanted != nil {
				asHook := map[string]any{"metadata": map[string]any{"annotations": map[string]any{"helm.sh/hook": "any"}}}
				c.mergeRevision(object, asHook, withoutNulls(wanted).(map[string]any))
			}
		}
	}
}

// withoutNulls copies a tree without its keys that have no value, which a patch would take for removals.
func withoutNulls(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, field := range tree {
			if field != nil {
				fields[name] = withoutNulls(field)
			}
		}
		return fields
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = withoutNulls(item)
		}
		return items
	}
	return tree
}

func dropStaleData(c *comparison) {
	for object, written := range c.documents(c.got.last().Manifest) {
		has := func(tree map[string]any, field string) bool {
			_, found, _ := unstructured.NestedFieldNoCopy(tree, field, staleKey)
			return found
		}
		if has(c.want.Objects[object], "data") && !has(c.got.Objects[object], "data") && !has(written, "stringData") {
			patch := map[string]any{"data": map[string]any{staleKey: nil}}
			c.want.Objects[object] = withoutAllocations(c.helm.send(http.MethodPatch, c.addressOf(object)+"?fieldManager=helm", patch))
		}
	}
}

func keepByEitherPolicy(c *comparison) {
	for object, body := range c.got.Objects {
		keptByLive := c.step.action == "down" && policyOf(body) != ""
		if c.want.Objects[object] == nil && !isHook(&unstructured.Unstructured{Object: body}) && (keptByLive || c.keptByChart(object)) {
			c.copyToHelm(object)
			c.want.forget("delete", object)
		}
	}
}

func (c *comparison) keptByChart(object string) bool {
	return slices.ContainsFunc(c.applied(), func(r storedRevision) bool {
		policy := policyOf(c.documents(r.Manifest)[object])
		return policy == "keep" || policy != "" && (c.step.action == "down" || c.step.atomic)
	})
}

func policyOf(object map[string]any) string {
	return (&unstructured.Unstructured{Object: object}).GetAnnotations()["helm.sh/resource-policy"]
}

// keepBlanks is for the empty values that an install makes of nulls, and that Helm's next upgrade removes.
func keepBlanks(c *comparison) {
	var manifests []map[string]map[string]any
	for _, record := range c.newRevisions() {
		manifests = append(manifests, c.documents(record.Manifest))
	}
	for object, got := range c.got.Objects {
		want := c.want.Objects[object]
		if want == nil || c.before.Objects[object] == nil && !c.step.atomic || reflect.DeepEqual(got, want) {
			continue
		}
		got, want = runtime.DeepCopyJSON(got), runtime.DeepCopyJSON(want)
		for _, documents := range manifests {
			withoutBlanks(got, documents[object])
			withoutBlanks(want, documents[object])
		}
		if reflect.DeepEqual(got, want) {
			c.copyToHelm(object)
		}
	}
}

// withoutBlanks removes from a live tree the empty values that are null in the written one, and the maps that are empty then.
func withoutBlanks(live, written any) any {
	switch live := live.(type) {
	case map[string]any:
		fields, _ := written.(map[string]any)
		for name, value := range live {
			field, named := fields[name]
			inner, isMap := withoutBlanks(value, field).(map[string]any)
			if named && field == nil && (value == "" || value == "0" || value == nil) || isMap && len(inner) == 0 {
				delete(live, name)
			}
		}
	case []any:
		items, _ := written.([]any)
		for i := range min(len(live), len(items)) {
			withoutBlanks(live[i], items[i])
		}
	}
	return live
}
