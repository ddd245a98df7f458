// Package statefile is the format of a state file: one struct for each map, and one field for each key.
// The decoder and the JSON Schema both follow from these types. Package strictyaml explains the struct
// tags, except `extend`, which package helmfile reads when it merges.
//
// A key that chooses clusters or branches has an `empty` tag. If its items were commented out and that
// counted as leaving the key out, releases would go to other clusters.
package statefile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// StateSpec is the top level of a state file or of a base.
type StateSpec struct {
	strictyaml.Place

	Name               strictyaml.Text            `key:"name"`
	DefaultBranch      strictyaml.Text            `key:"defaultBranch"`
	Clusters           map[string]ClusterSpec     `key:"clusters" empty:"declare some, or remove the key to use the kubeconfig's contexts"`
	Environments       map[string]EnvironmentSpec `key:"environments"`
	Values             []strictyaml.PathOrMap     `key:"values"`
	Health             []BundleSpec               `key:"health"`
	Hooks              []HookSpec                 `key:"hooks"`
	Include            []strictyaml.Text          `key:"include"`
	Repositories       []RepositorySpec           `key:"repositories"`
	Releases           []ReleaseSpec              `key:"releases"`
	HelmDefaults       Settings                   `key:"helmDefaults"`
	CommonLabels       map[string]strictyaml.Text `key:"commonLabels"`
	KubeContext        strictyaml.Text            `key:"kubeContext"`
	KubeVersion        strictyaml.Text            `key:"kubeVersion"`
	APIVersions        []string                   `key:"apiVersions"`
	LockFilePath       strictyaml.Text            `key:"lockFilePath"`
	MissingFileHandler string                     `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	IgnoreDifferences  []IgnoreSpec               `key:"ignoreDifferences"`
	IgnoreHealth       []MatchSpec                `key:"ignoreHealth"`

	Bases          []strictyaml.Text      `key:"bases"`
	Helmfiles      []HelmfileSpec         `key:"helmfiles"`
	Templates      map[string]ReleaseSpec `key:"templates"`
	DefaultInherit []strictyaml.Text      `key:"defaultInherit" single:"true"`
	Namespace      strictyaml.Text        `key:"namespace"`
	Chart          strictyaml.Text        `key:"chart"`
	MissingFiles   *MissingSpec           `key:"missingFileHandlerConfig"`
	Unsupported    UnsupportedState       `key:",inline"`
}

// EnvironmentNames returns the names of the environments in the order of their declaration.
func (s *StateSpec) EnvironmentNames() []string {
	return inWrittenOrder(s.Environments, func(e EnvironmentSpec) strictyaml.Place { return e.Place })
}

// ClusterNames returns the names of the clusters in the order of their declaration.
func (s *StateSpec) ClusterNames() []string {
	return inWrittenOrder(s.Clusters, func(c ClusterSpec) strictyaml.Place { return c.Place })
}

func inWrittenOrder[T any](specs map[string]T, placeOf func(T) strictyaml.Place) []string {
	names := slices.Sorted(maps.Keys(specs))
	slices.SortStableFunc(names, func(a, b string) int {
		first, second := placeOf(specs[a]), placeOf(specs[b])
		return cmp.Or(first.Line-second.Line, first.Column-second.Column)
	})
	return names
}

// IncludeSpec is the top level of an included file.
type IncludeSpec struct {
	strictyaml.Place
	Repositories []RepositorySpec `key:"repositories"`
	Releases     []ReleaseSpec    `key:"releases"`
}

// MissingSpec is missingFileHandlerConfig.
type MissingSpec struct {
	strictyaml.Place
	IgnoreMissingGitBranch bool `key:"ignoreMissingGitBranch"`
}

// ClusterSpec is an entry of clusters.
type ClusterSpec struct {
	strictyaml.Place
	Context    string                 `key:"context"`
	Kubeconfig string                 `key:"kubeconfig"`
	UID        string                 `key:"uid"`
	Labels     map[string]string      `key:"labels"`
	Values     []strictyaml.PathOrMap `key:"values"`
	Secrets    []strictyaml.Text      `key:"secrets"`
}

// EnvironmentSpec is an entry of environments.
type EnvironmentSpec struct {
	strictyaml.Place
	Clusters []strictyaml.Text `key:"clusters" extend:"replace"`
	Branches []strictyaml.Text `key:"branches" extend:"replace" empty:"name some, or leave it out for the default branch alone"`

	After               []strictyaml.Text `key:"after"`
	MaxParallelClusters int               `key:"maxParallelClusters"`
	ClaimExpiry         strictyaml.Text   `key:"claimExpiry"`
	Rollout             *RolloutSpec      `key:"rollout" null:"write rollout: {} to stop after the first failure, or remove it"`

	KubeContext        strictyaml.Text        `key:"kubeContext"`
	Values             []strictyaml.PathOrMap `key:"values"`
	Secrets            []strictyaml.Text      `key:"secrets"`
	MissingFileHandler string                 `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	MissingFiles       *MissingSpec           `key:"missingFileHandlerConfig"`
	Defaults           []strictyaml.PathOrMap `key:"defaults"`
	MergeStrategy      string                 `key:"mergeStrategy" enum:"override fallback"`
}

// RolloutSpec is an environment's rollout.
type RolloutSpec struct {
	strictyaml.Place
	Waves       []strictyaml.Text `key:"waves" empty:"list some, or leave it out for one wave"`
	Soak        strictyaml.Text   `key:"soak"`
	MaxFailures strictyaml.Text   `key:"maxFailures"`
	OnFailure   string            `key:"onFailure" enum:"stop rollback"`
}

// FirstValueWins reports whether an earlier entry of values wins over a later one.
func (e EnvironmentSpec) FirstValueWins() bool { return e.MergeStrategy == "fallback" }

// RepositorySpec is an entry of repositories.
type RepositorySpec struct {
	strictyaml.Place
	Unsupported UnsupportedRepository `key:",inline"`

	Name            string `key:"name"`
	URL             string `key:"url"`
	OCI             bool   `key:"oci"`
	Username        string `key:"username"`
	Password        string `key:"password"`
	PassCredentials bool   `key:"passCredentials"`
	CAFile          string `key:"caFile"`
	CertFile        string `key:"certFile"`
	KeyFile         string `key:"keyFile"`
	SkipTLSVerify   bool   `key:"skipTLSVerify"`
	PlainHTTP       bool   `key:"plainHttp"`
	Verify          bool   `key:"verify"`
	Keyring         string `key:"keyring"`
}

// HelmfileSpec is an entry of helmfiles.
type HelmfileSpec struct {
	strictyaml.Place
	Path               string                 `key:"path"`
	Values             []strictyaml.PathOrMap `key:"values"`
	Selectors          []strictyaml.Text      `key:"selectors"`
	SelectorsInherited bool                   `key:"selectorsInherited"`
	Inherits           []strictyaml.Text      `key:"inherits"`
}

// SetName reads an entry that is only a path.
func (h *HelmfileSpec) SetName(path string) { h.Path = path }
