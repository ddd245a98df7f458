package model

import (
	"strings"
)

// Ref names a Kubernetes object.
type Ref struct {
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
}

// Key is an object's identity in a cluster, which does not depend on the API version.
type Key struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}

// Group is the API group; it is empty for core kinds.
func (r Ref) Group() string {
	group, _, found := strings.Cut(r.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Key drops the version.
func (r Ref) Key() Key {
	return Key{Group: r.Group(), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Is reports whether the object is of the given group and kind.
func (r Ref) Is(group, kind string) bool { return r.Kind == kind && r.Group() == group }

// IsCRD reports whether the object is a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}
