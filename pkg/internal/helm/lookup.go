package helm

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Lookup answers a chart's `lookup`: an object, a list when the name is empty, or nil
// when there is none.
type Lookup func(ref model.Ref) (map[string]any, error)

// GetClientFor makes Lookup an engine.ClientProvider.
func (l Lookup) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookupClient{lookup: l, ref: model.Ref{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// lookupClient has the three methods that the engine calls. The rest are absent on
// purpose: a template must never write.
type lookupClient struct {
	dynamic.ResourceInterface
	lookup Lookup
	ref    model.Ref
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.ref.Namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.ref.Name = name
	object, err := c.lookup(c.ref)
	if err == nil && object == nil {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: c.ref.Kind}, name)
	}
	return &unstructured.Unstructured{Object: object}, err
}

func (c lookupClient) List(ctx context.Context, _ metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	object, err := c.Get(ctx, "", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return object.ToList()
}
