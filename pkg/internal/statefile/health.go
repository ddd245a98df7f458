package statefile

import "github.com/keelson/keelson/pkg/internal/strictyaml"

// BundleSpec is an entry of health.
type BundleSpec struct {
	strictyaml.Place
	Bundle      string   `key:"bundle"`
	Groups      []string `key:"groups"`
	UseOpenLibs bool     `key:"useOpenLibs"`
}

// SetName reads an entry that is only a bundle's name or path.
func (b *BundleSpec) SetName(name string) { b.Bundle = name }

// MatchSpec is an entry of ignoreHealth.
type MatchSpec struct {
	strictyaml.Place
	Group     string `key:"group"`
	Kind      string `key:"kind"`
	Name      string `key:"name"`
	Namespace string `key:"namespace"`
}

// IgnoreSpec is an entry of ignoreDifferences.
type IgnoreSpec struct {
	strictyaml.Place
	Group                 string            `key:"group"`
	Kind                  string            `key:"kind"`
	Name                  string            `key:"name"`
	Namespace             string            `key:"namespace"`
	JSONPointers          []strictyaml.Text `key:"jsonPointers"`
	JQPathExpressions     []strictyaml.Text `key:"jqPathExpressions"`
	ManagedFieldsManagers []string          `key:"managedFieldsManagers"`
}

// ArgoSpec is a release's argocd.
type ArgoSpec struct {
	strictyaml.Place
	Health                []BundleSpec    `key:"health"`
	IgnoreDifferences     []ArgoRuleSpec  `key:"ignoreDifferences"`
	IgnoreResourceUpdates []ArgoRuleSpec  `key:"ignoreResourceUpdates"`
	Exclusions            []ExclusionSpec `key:"exclusions"`
}

// ArgoRuleSpec is an ignore rule under argocd, or the name of a ready-made one.
type ArgoRuleSpec struct {
	strictyaml.Place
	Rule   IgnoreSpec `key:",inline"`
	Preset string
}

// SetName reads an entry that is only a name.
func (r *ArgoRuleSpec) SetName(name string) { r.Preset = name }

// BareName is the reverse of SetName.
func (r ArgoRuleSpec) BareName() string { return r.Preset }

// ExclusionSpec is an entry of exclusions, or the name of a ready-made one.
type ExclusionSpec struct {
	strictyaml.Place
	APIGroups []string `key:"apiGroups"`
	Kinds     []string `key:"kinds"`
	Clusters  []string `key:"clusters"`
	Preset    string
}

// SetName reads an entry that is only a name.
func (e *ExclusionSpec) SetName(name string) { e.Preset = name }

// BareName is the reverse of SetName.
func (e ExclusionSpec) BareName() string { return e.Preset }
