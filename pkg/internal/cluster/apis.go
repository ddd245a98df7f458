package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Resource is how a kind is reached.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
	// Planned is set for a kind that a CRD of this run will add.
	Planned bool
}

// APIs is a snapshot of what a cluster serves. It is never changed.
type APIs struct {
	// Version is the whole text, and Minor the server's own spelling of that part, such as "30+".
	Version, Minor string

	kinds map[schema.GroupVersionKind]Resource
	// preferred is each kind's best served version.
	preferred map[schema.GroupKind]string
	// names are the entries of a chart's .Capabilities.APIVersions.
	names map[string]bool
	// down are the groups whose aggregated server did not answer.
	down map[string]bool
}

// APIs returns the latest snapshot.
func (c *Client) APIs() *APIs { return c.apis.Load() }

// Refresh asks the cluster again, after CRDs have changed.
func (c *Client) Refresh(ctx context.Context) (*APIs, error) { return c.APIsSince(ctx, time.Now()) }

// APIsSince returns what the cluster has served at that time or later. Callers share an answer that is recent enough for them.
func (c *Client) APIsSince(ctx context.Context, since time.Time) (*APIs, error) {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	if c.refreshBegan.After(since) {
		return c.APIs(), nil
	}
	began := time.Now()
	apis, err := c.discover(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the cluster's APIs: %w", err)
	}
	apis.Version = c.APIs().Version
	apis.Minor = c.APIs().Minor
	c.apis.Store(apis)
	c.refreshBegan = began
	return apis, nil
}

func (c *Client) discover(ctx context.Context) (*APIs, error) {
	apis := &APIs{
		kinds: map[schema.GroupVersionKind]Resource{}, preferred: map[schema.GroupKind]string{},
		names: map[string]bool{}, down: map[string]bool{},
	}
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(context.WithValue(ctx, discoveryKey{}, true))
	// When its time runs out, the library reports a partial failure and returns nothing.
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok && len(groups) > 0 && ctx.Err() == nil {
		for version := range partial.Groups {
			apis.down[version.Group] = true
		}
	} else if err != nil {
		return nil, err
	}
	preferred := map[string]string{}
	for _, group := range groups {
		preferred[group.Name] = group.PreferredVersion.Version
		for _, version := range group.Versions {
			apis.names[version.GroupVersion] = true
		}
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			apis.names[list.GroupVersion+"/"+resource.Kind] = true
			if strings.Contains(resource.Name, "/") {
				continue
			}
			kind := version.WithKind(resource.Kind)
			apis.kinds[kind] = Resource{GroupVersionResource: version.WithResource(resource.Name), Namespaced: resource.Namespaced}
			if apis.preferred[kind.GroupKind()] == "" || version.Version == preferred[version.Group] {
				apis.preferred[kind.GroupKind()] = version.Version
			}
		}
	}
	return apis, nil
}

// ValidatesFields reports whether a strict dry run rejects unknown fields, as it does from Kubernetes 1.25.
func (a *APIs) ValidatesFields() bool { return a.isAtLeast(25) }

func (a *APIs) isAtLeast(minor uint) bool {
	served, err := utilversion.ParseGeneric(a.Version)
	return err != nil || served.AtLeast(utilversion.MajorMinor(1, minor))
}

// Names lists the group versions and their kinds, as Helm shows them to a chart.
func (a *APIs) Names() []string { return slices.Sorted(maps.Keys(a.names)) }

// Lacks reports whether the object's API version is served, and is known not to have its kind.
func (a *APIs) Lacks(ref model.Ref) bool {
	_, known := a.Resource(ref)
	return !known && a.names[ref.APIVersion] && !a.Down(ref)
}

// Kinds lists what is served, each kind at its preferred version, sorted.
func (a *APIs) Kinds() []model.Ref {
	var kinds []model.Ref
	for kind, version := range a.preferred {
		kinds = append(kinds, model.Ref{APIVersion: kind.WithVersion(version).GroupVersion().String(), Kind: kind.Kind})
	}
	slices.SortFunc(kinds, func(a, b model.Ref) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

// Resource finds the kind at exactly the object's version.
func (a *APIs) Resource(ref model.Ref) (Resource, bool) {
	resource, ok := a.kinds[schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)]
	return resource, ok
}

func (a *APIs) require(ref model.Ref) (Resource, error) {
	resource, ok := a.Resource(ref)
	if !ok {
		return resource, fmt.Errorf("the cluster does not serve %s in %s", ref.Kind, ref.APIVersion)
	}
	return resource, nil
}

// Reachable is like Served, but fails if the aggregated server of the object's group is down.
// The object may exist then, so it must not be taken for absent.
func (a *APIs) Reachable(ref model.Ref) (served model.Ref, ok bool, err error) {
	served, ok = a.Served(ref)
	if !ok && a.Down(ref) {
		err = fmt.Errorf("the server of the API group %s does not answer; repair it first", ref.Group())
	}
	return served, ok, err
}

// Served returns the object's name at a version that is served now: its own if it is,
// else the preferred one. That is how a manifest is read after its API version is gone.
func (a *APIs) Served(ref model.Ref) (model.Ref, bool) {
	if resource, ok := a.Resource(ref); ok && !resource.Planned {
		return ref, true
	}
	for _, group := range []string{ref.Group(), movedTo(ref)} {
		if version, ok := a.preferred[schema.GroupKind{Group: group, Kind: ref.Kind}]; ok {
			ref.APIVersion = schema.GroupVersion{Group: group, Version: version}.String()
			return ref, true
		}
	}
	return ref, false
}

// movedTo is the group that took a kind over from the removed extensions group.
func movedTo(ref model.Ref) string {
	switch {
	case ref.Group() != "extensions":
		return ref.Group()
	case ref.Kind == "Ingress" || ref.Kind == "NetworkPolicy":
		return "networking.k8s.io"
	default:
		return "apps"
	}
}

// Down reports whether the object's group exists but could not be asked, in which case
// nothing is known about the object.
func (a *APIs) Down(ref model.Ref) bool { return a.down[ref.Group()] }

// With returns the APIs as they will be once the CRDs are established. It returns a
// itself if they add nothing.
func (a *APIs) With(crds []map[string]any) *APIs {
	out := a
	for _, crd := range crds {
		for kind, resource := range KindsOf(crd) {
			if _, ok := out.kinds[kind]; ok {
				continue
			}
			if out == a {
				out = new(*a)
				out.kinds = maps.Clone(a.kinds)
				out.names = maps.Clone(a.names)
			}
			out.kinds[kind] = resource
			out.names[kind.GroupVersion().String()] = true
			out.names[kind.GroupVersion().String()+"/"+kind.Kind] = true
		}
	}
	return out
}

// KindsOf returns what a CRD serves.
func KindsOf(crd map[string]any) map[schema.GroupVersionKind]Resource {
	spec := func(path ...string) string {
		text, _, _ := unstructured.NestedString(crd, append([]string{"spec"}, path...)...)
		return text
	}
	kinds := map[schema.GroupVersionKind]Resource{}
	field, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		if name, ok := version["name"].(string); ok && version["served"] == true {
			groupVersion := schema.GroupVersion{Group: spec("group"), Version: name}
			kinds[groupVersion.WithKind(spec("names", "kind"))] = Resource{
				GroupVersionResource: groupVersion.WithResource(spec("names", "plural")),
				Namespaced:           spec("scope") != "Cluster", Planned: true,
			}
		}
	}
	return kinds
}
