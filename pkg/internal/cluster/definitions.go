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

// definition reads a CRD, or returns nil if it does not exist. If ok is false, the caller must read it like any other object.
//
// CRDs have megabytes of schema and seldom change, and encoding them is most of what a diff costs the API server.
// So the server is asked only for the metadata, which holds the uid and the resource version. If that is
// unchanged, the rest comes from the stash. The metadata is never stashed, since an annotation may hold a secret.
func (c *Client) definition(ctx context.Context, ref model.Ref) (object map[string]any, ok bool) {
	name := c.Identity() + " " + ref.APIVersion + " " + ref.Name
	source := func(metadata string) []byte { return []byte(c.APIs().Version + metadata) }
	if c.stash.Has(name) {
		item, ok := c.listOne(ctx, ref, acceptMetadataList)
		if item == "" {
			return nil, ok
		}
		metadata := gjson.Get(item, "metadata").Raw
		if stashed := string(c.stash.Get(name, source(metadata))); stashed != "" {
			return c.decodeItem(ref, splice(stashed, gjson.Get(stashed, "metadata"), metadata))
		}
	}
	item, ok := c.listOne(ctx, ref, "application/json")
	if item == "" {
		return nil, ok
	}
	if metadata := gjson.Get(item, "metadata"); len(item) > largeSpec && metadata.Exists() {
		c.stash.Put(name, source(metadata.Raw), []byte(splice(item, metadata, "null")))
	}
	return c.decodeItem(ref, item)
}

func (c *Client) decodeItem(ref model.Ref, item string) (map[string]any, bool) {
	object, ok := c.decode(item)
	if ok {
		setType(object, ref)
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
