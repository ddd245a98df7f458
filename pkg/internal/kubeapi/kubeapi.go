// Package kubeapi knows in which release of Kubernetes each built-in API comes, is deprecated, and goes.
package kubeapi

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
)

// API is one kind at one version, with its lifecycle.
type API struct {
	schema.GroupVersionKind
	Introduced, Deprecated, Removed Minor
	// Instead is what to use where no API takes its place.
	Instead string

	// successor is the kind whose versions replace it. Most often that is its own.
	successor schema.GroupKind
}

// APIVersion is spelt as in a manifest.
func (a API) APIVersion() string { return a.GroupVersion().String() }

func (a API) String() string { return a.APIVersion() + " " + a.Kind }

// RemovedIn reports whether a release no longer has the API.
func (a API) RemovedIn(m Minor) bool { return a.Removed != 0 && a.Removed <= m }

// DeprecatedIn reports whether a release still has the API, but warns of it.
func (a API) DeprecatedIn(m Minor) bool {
	return a.Deprecated != 0 && a.Deprecated <= m && !a.RemovedIn(m)
}

func (a API) existsIn(m Minor) bool { return a.Introduced <= m && !a.RemovedIn(m) }

func isStable(version string) bool {
	return !strings.Contains(version, "alpha") && !strings.Contains(version, "beta")
}

// Catalog has the built-in APIs.
type Catalog struct {
	apis   map[schema.GroupVersionKind]API
	groups map[string]bool
}

// Load asks the types of the Kubernetes libraries, which are linked in for other uses, for their lifecycles.
func Load() *Catalog {
	c := &Catalog{apis: map[schema.GroupVersionKind]API{}, groups: map[string]bool{}}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		c.addType(kind, reflect.New(goType).Interface())
	}
	const crd = "CustomResourceDefinition"
	c.addType(apiextensionsv1.SchemeGroupVersion.WithKind(crd), &apiextensionsv1.CustomResourceDefinition{})
	c.addType(apiextensionsv1beta1.SchemeGroupVersion.WithKind(crd), &apiextensionsv1beta1.CustomResourceDefinition{})
	for _, api := range missingFromLibraries() {
		c.add(api)
	}
	return c
}

func (c *Catalog) addType(kind schema.GroupVersionKind, object any) {
	introduced, dated := object.(interface{ APILifecycleIntroduced() (int, int) })
	if _, isObject := object.(metav1.Object); !isObject || !dated || kind.Version == runtime.APIVersionInternal {
		return
	}
	minor := func(_, minor int) Minor { return Minor(minor) }
	api := API{GroupVersionKind: kind, Introduced: minor(introduced.APILifecycleIntroduced())}
	if o, ok := object.(interface{ APILifecycleDeprecated() (int, int) }); ok {
		api.Deprecated = minor(o.APILifecycleDeprecated())
	}
	if o, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		api.Removed = minor(o.APILifecycleRemoved())
	}
	// Only the replacement's kind is taken: the version that it names may since have gone too. That of IngressClass names its list.
	if o, ok := object.(interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}); ok {
		replacement := o.APILifecycleReplacement()
		api.successor = schema.GroupKind{Group: replacement.Group, Kind: strings.TrimSuffix(replacement.Kind, "List")}
	}
	c.add(api)
}

func (c *Catalog) add(api API) {
	api.successor = cmp.Or(api.successor, api.GroupKind())
	c.apis[api.GroupVersionKind] = api
	c.groups[api.Group] = true
}

// Find returns the API of a manifest's object, if it is a built-in one whose lifecycle is known.
func (c *Catalog) Find(apiVersion, kind string) (API, bool) {
	api, ok := c.apis[schema.FromAPIVersionAndKind(apiVersion, kind)]
	return api, ok
}

// Undated reports whether an object has an alpha or beta version of a built-in group, and no known lifecycle.
// Any release may lack such an API.
func (c *Catalog) Undated(apiVersion, kind string) bool {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	_, known := c.apis[gvk]
	return !known && c.groups[gvk.Group] && !isStable(gvk.Version)
}

// Replacements returns the APIs that a release has in the place of one, the most stable first.
func (c *Catalog) Replacements(old API, in Minor) (found []API) {
	for _, api := range c.apis {
		// The date matters too: autoscaling/v1 is more stable than v2beta2, and cannot replace it.
		isNewer := api.GroupKind() != old.GroupKind() ||
			version.CompareKubeAwareVersionStrings(api.Version, old.Version) > 0 && api.Introduced >= old.Introduced
		if api.GroupKind() == old.successor && isNewer && api.existsIn(in) {
			found = append(found, api)
		}
	}
	slices.SortFunc(found, func(a, b API) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	return found
}

// Changes returns what a cluster stops serving and starts to serve, if it goes from one release to another.
func (c *Catalog) Changes(from, to Minor) (removed, added []schema.GroupVersionKind) {
	for kind, api := range c.apis {
		switch {
		case api.RemovedIn(to) || api.existsIn(from) && !api.existsIn(to):
			removed = append(removed, kind)
		case api.existsIn(to) && !api.existsIn(from) && c.ServedByDefault(api):
			added = append(added, kind)
		}
	}
	return removed, added
}

// betasOffFrom is the release from which a kind that is new in beta has to be turned on.
const betasOffFrom Minor = 24

// ServedByDefault reports whether a server has an API without being told to.
func (c *Catalog) ServedByDefault(api API) bool {
	if !strings.Contains(api.Version, "beta") {
		return isStable(api.Version)
	}
	for _, other := range c.apis {
		if other.GroupKind() == api.GroupKind() && strings.Contains(other.Version, "beta") && other.Introduced < betasOffFrom {
			return true
		}
	}
	return false
}
