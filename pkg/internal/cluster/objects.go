package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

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

func (m Mode) options() (dryRun []string, validation string) {
	switch m {
	case StrictDryRun:
		return []string{metav1.DryRunAll}, metav1.FieldValidationStrict
	case DryRun:
		return []string{metav1.DryRunAll}, metav1.FieldValidationIgnore
	default:
		return nil, ""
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

func content(object *unstructured.Unstructured, err error) (map[string]any, error) {
	if err != nil {
		return nil, err
	}
	return object.Object, nil
}

// Get returns nil, and no error, for an object that does not exist.
func (c *Client) Get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	client, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	object, err := content(client.Get(ctx, ref.Name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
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
	client, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{FieldManager: FieldManager}
	options.DryRun, options.FieldValidation = mode.options()
	return content(client.Create(ctx, &unstructured.Unstructured{Object: object}, options))
}

// Patch sends a JSON merge patch.
func (c *Client) Patch(ctx context.Context, ref model.Ref, patch []byte, mode Mode) (map[string]any, error) {
	client, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: FieldManager}
	options.DryRun, options.FieldValidation = mode.options()
	return content(client.Patch(ctx, ref.Name, types.MergePatchType, patch, options))
}

// Delete removes an object and, in the background, what it owns. With a uid, it removes
// only that very object. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, ref model.Ref, uid string, mode Mode) error {
	client, err := c.resource(ref)
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	options.DryRun, _ = mode.options()
	if uid != "" {
		options.Preconditions = metav1.NewUIDPreconditions(uid)
	}
	if err := client.Delete(ctx, ref.Name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
