package cluster

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Accept headers that ask for objects without their bodies, where the server can do that.
const (
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json"
)

// definition reads a CRD. They have megabytes of schema and seldom change, and encoding them is
// most of what a diff costs the API server. So the server is asked for the metadata, which holds
// the uid and the resource version, and a copy from an earlier run stands in for the rest if all
// of that is as it was. With ok unset, the caller must read the CRD like any other object.
func (c *Client) definition(ctx context.Context, ref model.Ref) (object map[string]any, ok bool) {
	name := c.Identity() + " " + ref.APIVersion + " " + ref.Name
	source := func(item string) []byte { return []byte(c.APIs().Version + gjson.Get(item, "metadata").Raw) }
	var text string
	if c.stash.Has(name) {
		item, ok := c.listOne(ctx, ref, acceptMetadataList)
		if item == "" {
			return nil, ok
		}
		text = string(c.stash.Get(name, source(item)))
	}
	if text == "" {
		if text, ok = c.listOne(ctx, ref, "application/json"); text == "" {
			return nil, ok
		}
		if len(text) > largeSpec {
			c.stash.Put(name, source(text), []byte(text))
		}
	}
	if object, ok = c.decode(text); ok {
		object["apiVersion"], object["kind"] = ref.APIVersion, ref.Kind // a list leaves the type off its items
	}
	return object, ok
}

// listOne returns the object's JSON, or "" if there is none. A list is as fresh as a read by name,
// but from Kubernetes 1.31 it is served from memory, at half the cost.
func (c *Client) listOne(ctx context.Context, ref model.Ref, accept string) (item string, ok bool) {
	request, err := c.request("GET", ref)
	if err != nil || c.cannotListCRDs.Load() {
		return "", false
	}
	result := request.Param("fieldSelector", named(ref.Name)).SetHeader("Accept", accept).Do(ctx)
	if Denied(result.Error()) {
		c.cannotListCRDs.Store(true)
	}
	text, err := result.Raw()
	if err != nil || !gjson.ValidBytes(text) {
		return "", false
	}
	items := gjson.Get(string(text), "items")
	return items.Get("0").Raw, items.Exists()
}
