package planner

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// lookups remembers what a chart has read from the cluster, so that its twins make no request.
type lookups struct {
	mu      sync.Mutex
	objects map[model.Ref]map[string]any
	// secretData is set once a Secret's data was among it.
	secretData bool
}

// foreseen is what the cluster will have by the time that Helm would render the chart.
type foreseen struct {
	apis *cluster.APIs
	// kindsMayCome is set if a release that goes first may bring any kind.
	kindsMayCome bool
	// ownCRDs returns the chart's crds/, which Helm installs before it renders.
	ownCRDs func() []helm.Object
}

func (s *scope) lookupIn(ctx context.Context, ahead foreseen) helm.Lookup {
	return func(ref model.Ref) (map[string]any, error) { return s.lookup(ctx, ref, ahead) }
}

// sightings notes the state in which a render has found each object and list.
type sightings struct {
	mu   sync.Mutex
	seen []helm.Sighting
}

func (s *sightings) watch(lookup helm.Lookup) helm.Lookup {
	return func(ref model.Ref) (map[string]any, error) {
		found, err := lookup(ref)
		s.mu.Lock()
		defer s.mu.Unlock()
		if sighting := sightingOf(ref, found); !slices.Contains(s.seen, sighting) {
			s.seen = append(s.seen, sighting)
		}
		return found, err
	}
}

func (s *sightings) all() []helm.Sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func sightingOf(ref model.Ref, found map[string]any) helm.Sighting {
	if found == nil {
		return helm.Sighting{Ref: ref}
	}
	hash := sha256.New()
	for _, object := range objectsIn(ref, found) {
		fmt.Fprintln(hash, cluster.VersionOf(object))
		// An object can change under one version, as when its CRD gains a default. A Secret cannot, and its data must stay out.
		if !ref.Is("", "Secret") {
			fmt.Fprintln(hash, object)
		}
	}
	return helm.Sighting{Ref: ref, Version: fmt.Sprintf("%x", hash.Sum(nil))}
}

// lookup reads an object or a list for a chart. What a Secret holds is a secret of the release from then on.
func (s *scope) lookup(ctx context.Context, ref model.Ref, ahead foreseen) (map[string]any, error) {
	// The chart may have made the name from a secret, and no twin can tell that yet.
	if s.hasSecrets() {
		ctx = cluster.WithSecretPaths(ctx)
	}
	found, err := s.fetchForChart(ctx, ref, ahead)
	if err != nil || found == nil {
		return nil, err
	}
	l := &s.masking.lookups
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.objects == nil {
		l.objects = map[model.Ref]map[string]any{}
	}
	l.objects[ref] = runtime.DeepCopyJSON(found) // the chart may change what it gets
	for _, object := range objectsIn(ref, found) {
		held := diff.SecretValues(object)
		l.secretData = l.secretData || len(held) > 0
		if object["type"] != helm.RecordType {
			s.masking.filter.Add(held...)
		}
	}
	return found, nil
}

func (s *scope) fetchForChart(ctx context.Context, ref model.Ref, ahead foreseen) (map[string]any, error) {
	resource, known := ahead.apis.Resource(ref)
	// Helm finds nothing for these two, and fails only where the whole API version is missing.
	futile := ahead.apis.Lacks(ref) || resource.Namespaced && ref.Namespace == "" && ref.Name != ""
	switch {
	case resource.Planned && ref.Name == "":
		return map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind + "List", "items": []any{}}, nil
	case resource.Planned || !known && ahead.kindsMayCome || futile:
		return nil, nil
	case ref.Name != "":
		object, err := s.planner.client.Get(ctx, ref)
		if object != nil || err != nil || !ref.IsCRD() || s.options.CRDs == model.CRDsSkip {
			return object, err
		}
		for _, crd := range ahead.ownCRDs() {
			if crd.Ref.IsCRD() && crd.Ref.Name == ref.Name {
				return runtime.DeepCopyJSON(crd.Body), nil
			}
		}
		return nil, nil
	}
	list, err := s.planner.client.List(ctx, ref, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.UnstructuredContent(), nil
}

// objectsIn returns the object that a lookup found, or the items of the list.
func objectsIn(ref model.Ref, found map[string]any) (objects []map[string]any) {
	if ref.Name != "" {
		return []map[string]any{found}
	}
	items, _ := found["items"].([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// sawSecret takes a nil, which is for a render without a cluster.
func (l *lookups) sawSecret() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.secretData
}

// found returns what the lookups have found. A list's reference has no name.
func (l *lookups) found() map[model.Ref]map[string]any {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.objects)
}

// replay answers a twin's lookups, with a stand-in for each value of a Secret.
func (l *lookups) replay(standIn func(place string, secret any) any) helm.Lookup {
	return func(ref model.Ref) (map[string]any, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		found := runtime.DeepCopyJSON(l.objects[ref])
		if found == nil || !ref.Is("", "Secret") {
			return found, nil
		}
		for _, secret := range objectsIn(ref, found) {
			unstructured.RemoveNestedField(secret, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
			data, _ := secret["data"].(map[string]any)
			for key, encoded := range data {
				plain, _ := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)) // the server wrote it
				replaced := standIn(diff.Meta(secret, "name")+" "+key, string(plain))
				data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, replaced))
			}
		}
		return found, nil
	}
}
