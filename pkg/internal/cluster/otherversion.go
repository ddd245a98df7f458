package cluster

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// At returns the APIs as another version of Kubernetes would serve them, which lacks some kinds and has others.
// The added kinds count as planned, since nothing can be read from them.
func (a *APIs) At(version, minor string, removed, added []schema.GroupVersionKind) *APIs {
	out := &APIs{
		Version: version, Minor: minor,
		kinds: maps.Clone(a.kinds), preferred: a.preferred, names: maps.Clone(a.names), down: a.down,
	}
	emptied := map[string]bool{}
	for _, kind := range removed {
		delete(out.kinds, kind)
		delete(out.names, kind.GroupVersion().String()+"/"+kind.Kind)
		emptied[kind.GroupVersion().String()] = true
	}
	for _, kind := range added {
		if _, served := out.kinds[kind]; !served {
			out.kinds[kind] = Resource{Planned: true}
			out.names[kind.GroupVersion().String()] = true
			out.names[kind.GroupVersion().String()+"/"+kind.Kind] = true
		}
	}
	for kind := range out.kinds {
		delete(emptied, kind.GroupVersion().String())
	}
	// An API version goes with its last kind, and takes the kinds of its subresources along.
	maps.DeleteFunc(out.names, func(name string, _ bool) bool {
		return emptied[name] || emptied[name[:max(0, strings.LastIndex(name, "/"))]]
	})
	return out
}

// HasVersion reports whether any kind is served at an API version.
func (a *APIs) HasVersion(apiVersion string) bool { return a.names[apiVersion] }
