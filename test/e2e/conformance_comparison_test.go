package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// comparison is one step on both sides. The deliberate differences work on it.
type comparison struct {
	*trial
	step                  step
	helmArgs, keelsonArgs []string
	helmRun, keelsonRun   *result
	// want is Helm's side after the step, and got is Keelson's.
	want, got snapshot
	// parted is set when the two sides can no longer be compared, which ends the history.
	parted bool
}

// allow gives each deliberate difference its turn, before the step or after it.
func (c *comparison) allow(moment func(difference) func(*comparison)) {
	for _, d := range deliberateDifferences() {
		if allowance := moment(d); allowance != nil && !c.step.byHelm {
			allowance(c)
		}
	}
}

// applied returns the revisions whose objects may have been in the cluster before the step.
func (c *comparison) applied() []storedRevision {
	records := c.before.Records
	for i, record := range slices.Backward(records) {
		switch record.Info.Status {
		case "deployed":
			return records[i:]
		case "uninstalled", "superseded":
			return records[i+1:]
		}
	}
	return records
}

// neverDeployed reports whether the step follows an install that failed.
func (c *comparison) neverDeployed() bool {
	return c.step.action == "up" && c.exists() && c.applied()[0].Info.Status != "deployed"
}

// recorded reports whether Keelson got as far as a new revision, though atomic may have removed it again.
func (c *comparison) recorded() bool {
	return c.got.last().Version > c.before.last().Version || len(c.got.Journal) > 0
}

// newRevisions returns those that Keelson has made in an install or an upgrade.
func (c *comparison) newRevisions() []storedRevision {
	isOld := func(r storedRevision) bool { return c.step.action != "up" || r.Version <= c.before.last().Version }
	return slices.DeleteFunc(slices.Clone(c.got.Records), isOld)
}

// stoppedAtPreHook reports whether a hook kept the revision from writing its objects.
func stoppedAtPreHook(r storedRevision) bool {
	return r.Info.Status == "failed" && slices.ContainsFunc(r.Hooks, func(h storedHook) bool {
		return h.LastRun.Phase == "Failed" && slices.Contains(h.Events, "pre-upgrade")
	})
}

// documents returns the objects of a manifest by "Kind/name".
func (c *comparison) documents(manifest string) map[string]map[string]any {
	found := map[string]map[string]any{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return found
		}
		c.check(err)
		items, isList := document["items"].([]any)
		if !isList && document != nil {
			items = []any{document}
		}
		for _, item := range items {
			object := &unstructured.Unstructured{Object: item.(map[string]any)}
			found[object.GetKind()+"/"+object.GetName()] = object.Object
		}
	}
}

func (e entry) object() string { return e.Kind + "/" + e.Name }

// forget takes the last create or delete of an object out of a journal.
func (s *snapshot) forget(verb, object string) {
	for i, e := range slices.Backward(s.Journal) {
		if e.Verb == verb && e.object() == object {
			s.Journal = slices.Delete(s.Journal, i, i+1)
			return
		}
	}
}

// addressOf returns the path of an object that either tool has created.
func (c *comparison) addressOf(object string) string {
	for _, side := range []*side{c.keelson, c.helm} {
		for address, created := range side.known {
			if created.object() == object {
				return address
			}
		}
	}
	c.t.Fatalf("neither tool has created %s", object)
	return ""
}

// copyToHelm makes an object on Helm's side what it is on Keelson's, so that the history can go on.
func (c *comparison) copyToHelm(object string) {
	address, body := c.addressOf(object), c.got.Objects[object]
	if c.helm.send(http.MethodDelete, address+"?propagationPolicy=Background", nil) != nil {
		c.eventually(func() bool { return c.helm.send(http.MethodGet, address, nil) == nil }, object+" to go")
	}
	delete(c.want.Objects, object)
	if body != nil {
		c.want.Objects[object] = withoutAllocations(c.helm.send(http.MethodPost, path.Dir(address)+"?fieldManager=helm", body))
		c.helm.known[address] = c.keelson.known[address]
	}
}

// allowInRecords lets Keelson's records differ from Helm's in what change does to them. Helm's side then gets Keelson's.
func (c *comparison) allowInRecords(change func(want *storedRevision, got storedRevision)) {
	for i, got := range c.got.Records[:min(len(c.got.Records), len(c.want.Records))] {
		want := c.want.Records[i]
		want.Hooks = slices.Clone(want.Hooks)
		if want.Version != got.Version || len(want.Hooks) != len(got.Hooks) {
			continue
		}
		change(&want, got)
		if !reflect.DeepEqual(want, c.want.Records[i]) {
			c.want.Records[i] = want
			name := fmt.Sprint("Secret/sh.helm.release.v1.app.v", got.Version)
			c.helm.edit(name, fmt.Sprintf("{metadata: {labels: {status: %s}}, data: {release: %q}}",
				got.Info.Status, c.keelson.field(name, "data release")))
		}
	}
}

// patchOnHelm takes an object on Helm's side from one version to another, by Kubernetes' own three-way merge.
func (c *comparison) patchOnHelm(object string, from, to map[string]any) {
	address := c.addressOf(object)
	live := c.helm.send(http.MethodGet, address, nil)
	if live == nil {
		return
	}
	spell := func(version map[string]any) []byte {
		version = (&unstructured.Unstructured{Object: version}).DeepCopy().Object
		unstructured.RemoveNestedField(version, "metadata", "namespace")
		for _, field := range []string{"labels", "annotations"} { // a null here would take Helm's own marks along
			if marks, _, _ := unstructured.NestedFieldNoCopy(version, "metadata", field); marks == nil {
				c.check(unstructured.SetNestedMap(version, map[string]any{}, "metadata", field))
			}
		}
		text, err := json.Marshal(version)
		c.check(err)
		return text
	}
	current, err := live.MarshalJSON()
	c.check(err)
	kind := types.MergePatchType
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(spell(from), spell(to), current)
	if typed, unknown := scheme.Scheme.New(live.GroupVersionKind()); unknown == nil {
		fields, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
		kind = types.StrategicMergePatchType
		patch, err = strategicpatch.CreateThreeWayMergePatch(spell(from), spell(to), current, fields, true)
	}
	c.check(err)
	c.want.Objects[object] = withoutAllocations(c.helm.sendText(http.MethodPatch, address+"?fieldManager=helm", string(kind), patch))
}
