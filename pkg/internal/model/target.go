package model

import (
	"strings"
	"time"
)

// ID is a target's identity.
type ID struct {
	Cluster   string
	Namespace string
	Name      string
}

// String gives cluster/namespace/name. The cluster is left out when there is none
// to name: a Helmfile state, read on a machine with no kubeconfig.
func (id ID) String() string {
	return strings.TrimPrefix(id.Cluster+"/"+id.Namespace+"/"+id.Name, "/")
}

// Release gives namespace/name.
func (id ID) Release() string { return id.Namespace + "/" + id.Name }

// Selector gives what -l takes to select the release.
func (id ID) Selector() string { return "namespace=" + id.Namespace + ",name=" + id.Name }

// Compare orders identities by their names.
func (id ID) Compare(other ID) int { return strings.Compare(id.String(), other.String()) }

// Cluster is a named API server.
type Cluster struct {
	Name    string
	Context string
	// Kubeconfig is an absolute path, or empty for the usual search.
	Kubeconfig string
	// UID, when set, is the UID that the kube-system namespace must have.
	UID string
	// Declared is set for a cluster that the state names, rather than one found by a release's context.
	Declared bool
	Labels   map[string]string
	Position Position
}

// Target is one release on one cluster.
type Target struct {
	ID          ID
	Environment string
	Cluster     *Cluster
	Position    Position
	// Labels are what selectors match, the automatic name, namespace and chart included.
	Labels    map[string]string
	Installed bool
	// Disabled is set for a release that the state declares and leaves alone: it is neither
	// written nor uninstalled, and is no orphan.
	Disabled bool
	Needs    []ID
	// RenamedFrom is the release whose place this one takes on its cluster, or the zero value.
	RenamedFrom ID
	// Stage, unless it is 0, puts the target after those of its cluster and environment that have a lower one.
	Stage   int
	Options Options
}

// CRDPolicy says what happens to a chart's crds/ folder.
type CRDPolicy string

// The CRD policies.
const (
	CRDsUpgrade CRDPolicy = "upgrade"
	CRDsCreate  CRDPolicy = "create"
	CRDsSkip    CRDPolicy = "skip"
)

// Options are a target's settings with every default filled in. A new one must also be added to
// branch.Inputs.Digest, so that a branch that changes it deploys the release.
type Options struct {
	Wait        bool
	WaitForJobs bool
	Timeout     time.Duration
	// TimeoutForced is set when Timeout comes from the command line, and beats the bundles'.
	TimeoutForced   bool
	Atomic          bool
	CleanupOnFail   bool
	CreateNamespace bool
	// DeleteWait makes an uninstall wait even without Wait.
	DeleteWait bool
	// HistoryMax is the number of revisions kept; 0 keeps all.
	HistoryMax int

	DisableValidation          bool
	DisableValidationOnInstall bool
	SkipSchemaValidation       bool
	HelmVersion                HelmVersion
	// KubeVersion and APIVersions describe the cluster to a render that has none.
	KubeVersion string
	APIVersions []string

	OverwriteDrift    bool
	TakeOwnership     bool
	AllowDelete       []string
	CRDs              CRDPolicy
	IgnoreDifferences []IgnoreRule
	IgnoreHealth      []ObjectMatch
	Bundles           []BundleRef
	// ArgoCD is set on a release of the argo-cd chart whose argocd-cm is compiled.
	ArgoCD *ArgoCD
}

// ArgoCD is what goes into argocd-cm.
type ArgoCD struct {
	Bundles                                  []BundleRef
	IgnoreDifferences, IgnoreResourceUpdates []IgnoreRule
	Exclusions                               []Exclusion
	Position                                 Position
}

// Exclusion names kinds that Argo CD does not watch.
type Exclusion struct{ APIGroups, Kinds, Clusters []string }

// Graph is the order of a rollout.
type Graph struct {
	Targets  []*Target
	Needs    map[ID][]ID
	Pipeline Pipeline
}

// BundleRef is an entry of the state's health list: a shipped bundle by Name, or a folder.
type BundleRef struct {
	Name     string
	Dir      string
	Groups   []string
	OpenLibs bool
	Position Position
}

// ObjectMatch picks objects by globs. An empty field matches any.
type ObjectMatch struct{ Group, Kind, Namespace, Name string }

// Matches reports whether the object is picked.
func (m ObjectMatch) Matches(ref Ref) bool {
	matches := func(pattern, text string) bool { return pattern == "" || Match(pattern, text) }
	return matches(m.Group, ref.Group()) && matches(m.Kind, ref.Kind) && matches(m.Namespace, ref.Namespace) && matches(m.Name, ref.Name)
}

// IgnoreRule names fields that are neither shown nor written over. Group and Kind
// are globs; an empty Name or Namespace matches any.
type IgnoreRule struct {
	Group                 string
	Kind                  string
	Name                  string
	Namespace             string
	JSONPointers          []string
	JQPathExpressions     []string
	ManagedFieldsManagers []string
}
