package statefile

import "github.com/keelson/keelson/pkg/internal/strictyaml"

// ReleaseSpec is an entry of releases or of templates.
type ReleaseSpec struct {
	strictyaml.Place

	// Faulty is set once a mistake in the release has been reported, so that its consequences are not reported too.
	Faulty bool

	Settings    Settings           `key:",inline"`
	Unsupported UnsupportedRelease `key:",inline"`

	Name      strictyaml.Text `key:"name"`
	Namespace strictyaml.Text `key:"namespace"`
	Chart     strictyaml.Text `key:"chart"`
	Version   strictyaml.Text `key:"version"`

	Clusters []strictyaml.Text `key:"clusters" extend:"replace" empty:"name some, leave it out for all of them, or set installed: false"`

	Labels    map[string]strictyaml.Text `key:"labels"`
	Needs     []strictyaml.Text          `key:"needs"`
	Installed *bool                      `key:"installed"`

	RenamedFrom strictyaml.Text `key:"renamedFrom"`

	Values                     []strictyaml.PathOrMap `key:"values"`
	Secrets                    []strictyaml.Text      `key:"secrets"`
	Set                        []SetSpec              `key:"set"`
	SetString                  []SetSpec              `key:"setString"`
	MissingFileHandler         string                 `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	DisableValidationOnInstall *bool                  `key:"disableValidationOnInstall"`
	KubeVersion                strictyaml.Text        `key:"kubeVersion"`
	APIVersions                []string               `key:"apiVersions"`

	Hooks                 []HookSpec             `key:"hooks"`
	Dependencies          []DependencySpec       `key:"dependencies"`
	StrategicMergePatches []strictyaml.PathOrMap `key:"strategicMergePatches"`
	JSONPatches           []strictyaml.PathOrMap `key:"jsonPatches"`
	Transformers          []strictyaml.PathOrMap `key:"transformers"`
	ForceNamespace        string                 `key:"forceNamespace"`

	ArgoCD *ArgoSpec `key:"argocd" null:"write argocd: {} to compile the state's bundles, or remove it"`

	AllowDelete       []strictyaml.Text `key:"allowDelete"`
	IgnoreDifferences []IgnoreSpec      `key:"ignoreDifferences"`
	IgnoreHealth      []MatchSpec       `key:"ignoreHealth"`
	Acknowledge       AcknowledgeSpec   `key:"acknowledge"`

	Inherit           []InheritSpec          `key:"inherit" single:"true"`
	Directory         strictyaml.Text        `key:"directory"`
	Condition         strictyaml.Text        `key:"condition"`
	ConditionTemplate strictyaml.Text        `key:"conditionTemplate"`
	InstalledTemplate strictyaml.Text        `key:"installedTemplate"`
	WaitTemplate      strictyaml.Text        `key:"waitTemplate"`
	VerifyTemplate    strictyaml.Text        `key:"verifyTemplate"`
	ValuesTemplate    []strictyaml.PathOrMap `key:"valuesTemplate"`
	SetTemplate       []SetSpec              `key:"setTemplate"`
	Env               []SetSpec              `key:"env"`
	ValuesPathPrefix  string                 `key:"valuesPathPrefix"`
	MissingFiles      *MissingSpec           `key:"missingFileHandlerConfig"`
}

// MarkFaulty is called by the decoder.
func (r *ReleaseSpec) MarkFaulty() { r.Faulty = true }

// Settings are the keys that both helmDefaults and a release take.
type Settings struct {
	strictyaml.Place

	Unsupported UnsupportedSettings `key:",inline"`

	TakeOwnership *bool `key:"takeOwnership"`
	DeleteWait    *bool `key:"deleteWait"`

	// These are Helmfile's synonyms for the keys below. helmfile.MergeSettings translates them.
	RollbackOnFailure        *bool             `key:"rollbackOnFailure"`
	DisableOpenAPIValidation *bool             `key:"disableOpenAPIValidation"`
	SkipCRDs                 *bool             `key:"skipCRDs"`
	TrackMode                string            `key:"trackMode" enum:"helm helm-legacy kubedog"`
	Args                     []strictyaml.Text `key:"args"`
	SyncArgs                 []strictyaml.Text `key:"syncArgs"`
	TemplateArgs             []strictyaml.Text `key:"templateArgs"`

	KubeContext           strictyaml.Text   `key:"kubeContext"`
	Wait                  *bool             `key:"wait"`
	WaitForJobs           *bool             `key:"waitForJobs"`
	Timeout               *int              `key:"timeout"`
	Atomic                *bool             `key:"atomic"`
	CleanupOnFail         *bool             `key:"cleanupOnFail"`
	CreateNamespace       *bool             `key:"createNamespace"`
	HistoryMax            *int              `key:"historyMax"`
	Devel                 *bool             `key:"devel"`
	SkipDeps              *bool             `key:"skipDeps"`
	PlainHTTP             *bool             `key:"plainHttp"`
	InsecureSkipTLSVerify *bool             `key:"insecureSkipTLSVerify"`
	Verify                *bool             `key:"verify"`
	Keyring               strictyaml.Text   `key:"keyring"`
	DisableValidation     *bool             `key:"disableValidation"`
	SkipSchemaValidation  *bool             `key:"skipSchemaValidation"`
	HelmVersion           string            `key:"helmVersion" enum:"3 4"`
	PostRenderer          strictyaml.Text   `key:"postRenderer"`
	PostRendererArgs      []strictyaml.Text `key:"postRendererArgs"`
	Drift                 string            `key:"drift" enum:"keep overwrite"`
	CRDs                  string            `key:"crds" enum:"upgrade create skip"`
}

// AcknowledgeSpec names the warnings that a release is not to get.
type AcknowledgeSpec struct {
	strictyaml.Place
	UnusedValues      []strictyaml.Text `key:"unusedValues"`
	SkipsEnvironments *bool             `key:"skipsEnvironments"`
}

// SetSpec is an entry of set, setString, setTemplate or env.
type SetSpec struct {
	strictyaml.Place
	Name   string   `key:"name"`
	Value  string   `key:"value"`
	Values []string `key:"values"`
	File   string   `key:"file"`
}

// InheritSpec is an entry of inherit.
type InheritSpec struct {
	strictyaml.Place
	Template string            `key:"template"`
	Except   []strictyaml.Text `key:"except"`
}

// DependencySpec is an entry of a release's dependencies.
type DependencySpec struct {
	strictyaml.Place
	Chart   strictyaml.Text `key:"chart"`
	Version strictyaml.Text `key:"version"`
	Alias   string          `key:"alias"`
}

// HookSpec is an entry of hooks.
type HookSpec struct {
	strictyaml.Place
	Name         string            `key:"name"`
	Events       []strictyaml.Text `key:"events"`
	Command      strictyaml.Text   `key:"command"`
	Args         []strictyaml.Text `key:"args"`
	ShowLogs     bool              `key:"showlogs"`
	KubectlApply *KubectlSpec      `key:"kubectlApply"`
}

// KubectlSpec is a hook's kubectlApply.
type KubectlSpec struct {
	strictyaml.Place
	Filename  strictyaml.Text `key:"filename"`
	Kustomize strictyaml.Text `key:"kustomize"`
}
