package cluster

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// CRDs have megabytes of schema and seldom change, and encoding them is most of what a full plan costs the API server.

// acceptMetadata asks for an object without its body, where the server can do that.
const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json"

// definition reads a CRD, or returns nil if it does not exist. If ok is false, the caller must read it like any other object.
// A list is as fresh as a read by name, but from Kubernetes 1.31 it is served from memory, at half the cost.
func (c *Client) definition(ctx context.Context, ref model.Ref) (object map[string]any, ok bool) {
	request, err := c.request("GET", ref)
	if err != nil || c.cannotListCRDs.Load() {
		return nil, false
	}
	result := request.Param("fieldSelector", named(ref.Name)).Do(ctx)
	if Denied(result.Error()) {
		c.cannotListCRDs.Store(true)
	}
	text, err := result.Raw()
	if err != nil || !gjson.ValidBytes(text) {
		return nil, false
	}
	items := gjson.Get(string(text), "items")
	item := items.Get("0").Raw
	if item == "" {
		return nil, items.Exists()
	}
	object, ok = c.decode(item)
	if ok {
		setType(object, ref)
	}
	return object, ok
}

// VersionOf names one state of an object: any write changes it, to a label or the status too. It is empty for nil.
func VersionOf(object map[string]any) string {
	if object == nil {
		return ""
	}
	return versionOf(&unstructured.Unstructured{Object: object})
}

func versionOf(object metav1.Object) string {
	return fmt.Sprintf("%s %s %d", object.GetUID(), object.GetResourceVersion(), object.GetGeneration())
}

// minDefinitionsToList is from how many CRDs one list of them all is cheaper than a request for each.
const minDefinitionsToList = 3

// ListsAllDefinitions reports whether that is how to learn the versions of so many CRDs. A server that is older than 1.31
// would read every schema from its database for it.
func (a *APIs) ListsAllDefinitions(wanted int) bool {
	return wanted >= minDefinitionsToList && a.isAtLeast(31)
}

// DefinitionVersions returns the VersionOf the CRD with that name, or for "" of all, by name. It reads only their metadata.
func (c *Client) DefinitionVersions(ctx context.Context, name string) (map[string]string, error) {
	var options metav1.ListOptions
	if name != "" {
		options.FieldSelector = named(name)
	}
	items, err := c.ListMetadata(ctx, model.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}, options)
	versions := make(map[string]string, len(items))
	for _, item := range items {
		versions[item.Name] = versionOf(&item)
	}
	return versions, err
}

// Outline returns a CRD without its bulk. What is left says which kinds it defines, whose it is, and how healthy.
func Outline(crd map[string]any) map[string]any {
	crd = diff.Fields("metadata", "managedFields").Set(crd, nil)
	crd = diff.Fields("metadata", "annotations", corev1.LastAppliedConfigAnnotation).Set(crd, nil)
	path := diff.Fields("spec", "versions")
	versions, _ := path.Get(crd).([]any)
	outlines := make([]any, len(versions))
	for i, item := range versions {
		version, _ := item.(map[string]any)
		outlines[i] = map[string]any{"name": version["name"], "served": version["served"]}
	}
	return path.Set(crd, outlines)
}
