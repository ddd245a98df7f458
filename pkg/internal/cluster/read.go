package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/keelson/keelson/pkg/internal/jsontree"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

// specs has each large spec that a run has read, by its digest. A fleet holds the same CRDs, of
// megabytes each, on every cluster. Objects are never changed, so they can share one.
type specs = memo.Map[[sha256.Size]byte, any]

const largeSpec = 16 << 10

// request addresses the collection that ref is in.
func (c *Client) request(verb string, ref model.Ref) (*rest.Request, error) {
	resource, err := c.APIs().require(ref)
	if err != nil {
		return nil, err
	}
	prefix := "/apis/" + resource.Group
	if resource.Group == "" {
		prefix = "/api"
	}
	return c.rest.Verb(verb).
		AbsPath(prefix, resource.Version).
		NamespaceIfScoped(ref.Namespace, resource.Namespaced).
		Resource(resource.Resource), nil
}

// object sends a request whose answer is one object.
func (c *Client) object(ctx context.Context, request *rest.Request) (map[string]any, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	text, _ := result.Raw() // its error is the one above
	object, ok := c.decode(string(text))
	if !ok || object["kind"] == nil {
		return nil, errors.New("the server's answer is not a whole object")
	}
	return object, nil
}

// decode parses an object. A large spec is parsed only once in a run, and then shared.
func (c *Client) decode(text string) (object map[string]any, ok bool) {
	var spec any
	if found, large := findLargeSpec(text); large {
		raw := []byte(found.Raw)
		var err error
		spec, err = c.specs.Do(sha256.Sum256(raw), func() (any, error) { return jsontree.Decode(raw) })
		if err != nil {
			return nil, false
		}
		text = splice(text, found, "null")
	}
	value, _ := jsontree.Decode([]byte(text)) // it is nil after an error
	object, ok = value.(map[string]any)
	if ok && spec != nil {
		object["spec"] = spec
	}
	return object, ok
}

func findLargeSpec(text string) (spec gjson.Result, large bool) {
	if len(text) > largeSpec {
		spec = gjson.Get(text, "spec")
	}
	return spec, len(spec.Raw) > largeSpec && spec.Index > 0
}

// splice returns a JSON text with other JSON in the place of a value that was found in it.
func splice(text string, found gjson.Result, replacement string) string {
	return text[:found.Index] + replacement + text[found.Index+len(found.Raw):]
}

// setType gives an item of a list the apiVersion and kind that the server leaves off.
func setType(item map[string]any, ref model.Ref) {
	item["apiVersion"] = ref.APIVersion
	item["kind"] = ref.Kind
}

// named is the field selector for one object.
func named(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }

// Get returns nil, and no error, for an object that does not exist.
func (c *Client) Get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	if ref.IsCRD() {
		if object, ok := c.definition(ctx, ref); ok {
			return object, nil
		}
	}
	request, err := c.request("GET", ref)
	if err != nil {
		return nil, err
	}
	object, err := c.object(ctx, request.Name(ref.Name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// ListUpTo returns, by name, up to limit of the objects of ref's kind and namespace that have
// the labels. An object that is not in the result may still exist.
func (c *Client) ListUpTo(ctx context.Context, ref model.Ref, selector string, limit int) (map[string]map[string]any, error) {
	request, err := c.request("GET", ref)
	if err != nil {
		return nil, err
	}
	list, err := c.object(ctx, request.Param("labelSelector", selector).Param("limit", strconv.Itoa(limit)))
	items, _ := list["items"].([]any)
	objects := make(map[string]map[string]any, len(items))
	for _, item := range items {
		object, _ := item.(map[string]any)
		metadata, _ := object["metadata"].(map[string]any)
		if name, named := metadata["name"].(string); named {
			setType(object, ref)
			objects[name] = object
		}
	}
	return objects, err
}
