package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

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
	switch request.Param("fieldManager", FieldManager); m {
	case StrictDryRun:
		return request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict)
	case DryRun:
		return request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationIgnore)
	default:
		return request
	}
}

func (c *Client) resource(ref model.Ref) (dynamic.ResourceInterface, error) {
	resource, ok := c.APIs().Resource(ref)
	switch {
	case !ok:
		return nil, fmt.Errorf("the cluster does not serve %s in %s", ref.Kind, ref.APIVersion)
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

// Create returns the object as the server stored it, or would store it.
func (c *Client) Create(ctx context.Context, ref model.Ref, object map[string]any, mode Mode) (map[string]any, error) {
	request, err := c.request("POST", ref)
	text, encodeErr := json.Marshal(object)
	if err = cmp.Or(err, encodeErr); err != nil {
		return nil, err
	}
	return c.object(ctx, mode.apply(request).SetHeader("Content-Type", "application/json").Body(text))
}

// Patch sends a JSON merge patch.
func (c *Client) Patch(ctx context.Context, ref model.Ref, patch []byte, mode Mode) (map[string]any, error) {
	request, err := c.request("PATCH", ref)
	if err != nil {
		return nil, err
	}
	return c.object(ctx, mode.apply(request).Name(ref.Name).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch))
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
	if err := client.Delete(ctx, ref.Name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
