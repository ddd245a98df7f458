package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Mode says whether a write is real.
type Mode int

// The modes of a write.
const (
	Real Mode = iota
	DryRun
	// StrictDryRun also rejects fields that the server would drop.
	StrictDryRun
)

func (m Mode) apply(request *rest.Request) *rest.Request {
	request.Param("fieldManager", FieldManager)
	switch m {
	case StrictDryRun:
		return request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict)
	case DryRun:
		return request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationIgnore)
	default:
		return request
	}
}

func (c *Client) resource(ref model.Ref) (dynamic.ResourceInterface, error) {
	switch resource, err := c.APIs().require(ref); {
	case err != nil:
		return nil, err
	case resource.Namespaced:
		return c.dynamic.Resource(resource.GroupVersionResource).Namespace(ref.Namespace), nil
	default:
		return c.dynamic.Resource(resource.GroupVersionResource), nil
	}
}

// List returns the objects of ref's kind in ref's namespace, or in all when it has none.
func (c *Client) List(ctx context.Context, ref model.Ref, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	client, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	return client.List(ctx, options)
}

// ListMetadata is List without the objects' contents.
func (c *Client) ListMetadata(ctx context.Context, ref model.Ref, options metav1.ListOptions) ([]metav1.PartialObjectMetadata, error) {
	resource, err := c.APIs().require(ref)
	if err != nil {
		return nil, err
	}
	list, err := c.Metadata.Resource(resource.GroupVersionResource).Namespace(ref.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Names returns those of all objects that List would return. It fails if there are more than limit.
func (c *Client) Names(ctx context.Context, ref model.Ref, limit int64) (map[string]bool, error) {
	resource, err := c.APIs().require(ref)
	if err != nil {
		return nil, err
	}
	list, err := c.Metadata.Resource(resource.GroupVersionResource).Namespace(ref.Namespace).List(ctx, metav1.ListOptions{Limit: limit})
	if err != nil {
		return nil, err
	}
	if list.Continue != "" {
		return nil, fmt.Errorf("there are more than %d", limit)
	}
	names := make(map[string]bool, len(list.Items))
	for _, item := range list.Items {
		names[item.Name] = true
	}
	return names, nil
}

// Each calls see with every object that List would return. It reads them a page at a time.
func (c *Client) Each(ctx context.Context, ref model.Ref, see func(object map[string]any)) error {
	page := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.List(ctx, ref, options)
	}
	return pager.New(page).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		see(item.(*unstructured.Unstructured).Object)
		return nil
	})
}

// Create returns the object as the server stored it; a dry run may return only its metadata. The
// caller has found the name free, so after a lost answer an object with that name and our annotations is ours.
func (c *Client) Create(ctx context.Context, ref model.Ref, object map[string]any, mode Mode) (stored map[string]any, err error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	post := func() error {
		request, err := c.request("POST", ref)
		if err == nil {
			if mode != Real && ref.IsCRD() {
				request.SetHeader("Accept", acceptMetadata)
			}
			stored, err = c.object(ctx, mode.apply(request).SetHeader("Content-Type", "application/json").Body(text))
		}
		return err
	}
	// A conflict is about another object, such as a ResourceQuota that two writers race for.
	create := func() error { return retry.RetryOnConflict(retry.DefaultRetry, post) }
	if mode != Real || ref.Name == "" { // a generated name cannot be looked for
		err = create()
		return stored, err
	}
	err = RetryUnlessApplied(ctx, create, func() (ours bool, err error) {
		stored, err = c.Get(ctx, ref)
		have := (&unstructured.Unstructured{Object: stored}).GetAnnotations()
		for name, value := range (&unstructured.Unstructured{Object: object}).GetAnnotations() {
			if strings.Contains(name, "helm.sh/") && have[name] != value {
				return false, err
			}
		}
		return stored != nil, err
	})
	return stored, err
}

// Patch sends a JSON merge patch. A real one must name the resource version that it is for:
// if its answer is lost, the repeat then conflicts, and the caller looks at the object again.
func (c *Client) Patch(ctx context.Context, ref model.Ref, patch []byte, mode Mode) (stored map[string]any, err error) {
	send := func() error {
		request, err := c.request("PATCH", ref)
		if err == nil {
			request.Name(ref.Name).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch)
			stored, err = c.object(ctx, mode.apply(request))
		}
		return err
	}
	if mode == Real {
		err = RetryIdempotent(ctx, send)
	} else {
		err = send()
	}
	return stored, err
}

// Delete removes an object and, in the background, what it owns. With a uid, it removes
// only that very object. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, ref model.Ref, uid string, mode Mode) error {
	client, err := c.resource(ref)
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if mode != Real {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if uid != "" {
		options.Preconditions = metav1.NewUIDPreconditions(uid)
	}
	if err := RetryIdempotent(ctx, func() error { return client.Delete(ctx, ref.Name, options) }); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
