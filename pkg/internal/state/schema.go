// Package state turns a state file and what it includes into validated targets.
// Helmfile's dialect lives here and in tmpl, and nowhere else.
package state

import (
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
)

// The types in this file are the state's format. A `key` tag names a field's key, and
// an `enum` tag its values. An `empty` tag refuses a key with nothing under it, and gives the
// remedy: with its items commented out, such a key would send releases to other clusters.
// A `null` tag does the same for a key that may be an empty map.
// A `single` tag lets one item stand for a list of it.

// place is where something was written. The decoder fills it in.
type place struct {
	model.Position
	// dir is what relative paths are relative to.
	dir string
	// column orders what is written on one line.
	column int
}

func (p place) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

// text is a scalar as it was spelt, so that version 1.10 does not become 1.1.
type text struct {
	place
	value string
}

// valuesEntry is a file's path or a map of values.
type valuesEntry struct {
	text
	inline *yaml.Node
}

type stateSpec struct {
	place

	Name               text                       `key:"name"`
	DefaultBranch      text                       `key:"defaultBranch"`
	Clusters           map[string]clusterSpec     `key:"clusters" empty:"declare some, or remove the key to use the kubeconfig's contexts"`
	Environments       map[string]environmentSpec `key:"environments"`
	Values             []valuesEntry              `key:"values"`
	Health             []bundleSpec               `key:"health"`
	Hooks              []hookSpec                 `key:"hooks"`
	Include            []text                     `key:"include"`
	Repositories       []repositorySpec           `key:"repositories"`
	Releases           []releaseSpec              `key:"releases"`
	HelmDefaults       settings                   `key:"helmDefaults"`
	CommonLabels       map[string]text            `key:"commonLabels"`
	KubeContext        text                       `key:"kubeContext"`
	KubeVersion        text                       `key:"kubeVersion"`
	APIVersions        []string                   `key:"apiVersions"`
	LockFilePath       text                       `key:"lockFilePath"`
	MissingFileHandler string                     `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	IgnoreDifferences  []ignoreSpec               `key:"ignoreDifferences"`
	IgnoreHealth       []matchSpec                `key:"ignoreHealth"`

	Bases          []text                 `key:"bases"`
	Helmfiles      []helmfileSpec         `key:"helmfiles"`
	Templates      map[string]releaseSpec `key:"templates"`
	DefaultInherit []text                 `key:"defaultInherit" single:"true"`
	Namespace      text                   `key:"namespace"`
	Chart          text                   `key:"chart"`
	MissingFiles   *missingSpec           `key:"missingFileHandlerConfig"`
	Foreign        foreignState           `key:",inline"`
}

type missingSpec struct {
	place
	IgnoreMissingGitBranch bool `key:"ignoreMissingGitBranch"`
}

// includeSpec is what an included file may hold.
type includeSpec struct {
	place
	Repositories []repositorySpec `key:"repositories"`
	Releases     []releaseSpec    `key:"releases"`
}

type clusterSpec struct {
	place
	Context    string            `key:"context"`
	Kubeconfig string            `key:"kubeconfig"`
	UID        string            `key:"uid"`
	Labels     map[string]string `key:"labels"`
	Values     []valuesEntry     `key:"values"`
	Secrets    []text            `key:"secrets"`
}

type environmentSpec struct {
	place
	Clusters            []text        `key:"clusters" extend:"replace"`
	Branches            []text        `key:"branches" extend:"replace" empty:"name some, or leave it out for the default branch alone"`
	After               []text        `key:"after"`
	MaxParallelClusters int           `key:"maxParallelClusters"`
	ClaimExpiry         text          `key:"claimExpiry"`
	KubeContext         text          `key:"kubeContext"`
	Values              []valuesEntry `key:"values"`
	Secrets             []text        `key:"secrets"`
	MissingFileHandler  string        `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	MissingFiles        *missingSpec  `key:"missingFileHandlerConfig"`
	Defaults            []valuesEntry `key:"defaults"`
	MergeStrategy       string        `key:"mergeStrategy" enum:"override fallback"`
}

type repositorySpec struct {
	place
	Foreign foreignRepository `key:",inline"`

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
}

// settings are the keys that both helmDefaults and a release take.
type settings struct {
	place

	Foreign foreignSettings `key:",inline"`
	offline offlineCluster

	TakeOwnership *bool `key:"takeOwnership"`
	DeleteWait    *bool `key:"deleteWait"`
	// These are Helmfile's ways to say what the keys below do.
	RollbackOnFailure        *bool  `key:"rollbackOnFailure"`
	DisableOpenAPIValidation *bool  `key:"disableOpenAPIValidation"`
	SkipCRDs                 *bool  `key:"skipCRDs"`
	TrackMode                string `key:"trackMode" enum:"helm helm-legacy kubedog"`
	Args                     []text `key:"args"`
	SyncArgs                 []text `key:"syncArgs"`
	TemplateArgs             []text `key:"templateArgs"`

	KubeContext           text   `key:"kubeContext"`
	Wait                  *bool  `key:"wait"`
	WaitForJobs           *bool  `key:"waitForJobs"`
	Timeout               *int   `key:"timeout"`
	Atomic                *bool  `key:"atomic"`
	CleanupOnFail         *bool  `key:"cleanupOnFail"`
	CreateNamespace       *bool  `key:"createNamespace"`
	HistoryMax            *int   `key:"historyMax"`
	Devel                 *bool  `key:"devel"`
	SkipDeps              *bool  `key:"skipDeps"`
	PlainHTTP             *bool  `key:"plainHttp"`
	InsecureSkipTLSVerify *bool  `key:"insecureSkipTLSVerify"`
	DisableValidation     *bool  `key:"disableValidation"`
	SkipSchemaValidation  *bool  `key:"skipSchemaValidation"`
	PostRenderer          text   `key:"postRenderer"`
	PostRendererArgs      []text `key:"postRendererArgs"`
	Drift                 string `key:"drift" enum:"keep overwrite"`
	CRDs                  string `key:"crds" enum:"upgrade create skip"`
}

type releaseSpec struct {
	place

	// faulty is set when the decoder reported one of the release's own keys, so that what
	// follows from that is not reported too.
	faulty bool

	Settings settings       `key:",inline"`
	Foreign  foreignRelease `key:",inline"`

	Name                       text             `key:"name"`
	Namespace                  text             `key:"namespace"`
	Chart                      text             `key:"chart"`
	Version                    text             `key:"version"`
	Clusters                   []text           `key:"clusters" extend:"replace" empty:"name some, leave it out for all of them, or set installed: false"`
	Labels                     map[string]text  `key:"labels"`
	Needs                      []text           `key:"needs"`
	Installed                  *bool            `key:"installed"`
	Values                     []valuesEntry    `key:"values"`
	Secrets                    []text           `key:"secrets"`
	Set                        []setSpec        `key:"set"`
	SetString                  []setSpec        `key:"setString"`
	MissingFileHandler         string           `key:"missingFileHandler" enum:"Error Warn Info Debug"`
	DisableValidationOnInstall *bool            `key:"disableValidationOnInstall"`
	KubeVersion                text             `key:"kubeVersion"`
	APIVersions                []string         `key:"apiVersions"`
	Hooks                      []hookSpec       `key:"hooks"`
	Dependencies               []dependencySpec `key:"dependencies"`
	StrategicMergePatches      []valuesEntry    `key:"strategicMergePatches"`
	JSONPatches                []valuesEntry    `key:"jsonPatches"`
	Transformers               []valuesEntry    `key:"transformers"`
	ForceNamespace             string           `key:"forceNamespace"`
	ArgoCD                     *argoSpec        `key:"argocd" null:"write argocd: {} to compile the state's bundles, or remove it"`
	AllowDelete                []text           `key:"allowDelete"`
	IgnoreDifferences          []ignoreSpec     `key:"ignoreDifferences"`
	IgnoreHealth               []matchSpec      `key:"ignoreHealth"`

	Inherit           []inheritSpec `key:"inherit" single:"true"`
	Directory         text          `key:"directory"`
	Condition         text          `key:"condition"`
	ConditionTemplate text          `key:"conditionTemplate"`
	InstalledTemplate text          `key:"installedTemplate"`
	WaitTemplate      text          `key:"waitTemplate"`
	VerifyTemplate    text          `key:"verifyTemplate"`
	ValuesTemplate    []valuesEntry `key:"valuesTemplate"`
	SetTemplate       []setSpec     `key:"setTemplate"`
	Env               []setSpec     `key:"env"`
	ValuesPathPrefix  string        `key:"valuesPathPrefix"`
	MissingFiles      *missingSpec  `key:"missingFileHandlerConfig"`
}

type setSpec struct {
	place
	Name   string   `key:"name"`
	Value  string   `key:"value"`
	Values []string `key:"values"`
	File   string   `key:"file"`
}

type ignoreSpec struct {
	place
	Group                 string   `key:"group"`
	Kind                  string   `key:"kind"`
	Name                  string   `key:"name"`
	Namespace             string   `key:"namespace"`
	JSONPointers          []text   `key:"jsonPointers"`
	JQPathExpressions     []text   `key:"jqPathExpressions"`
	ManagedFieldsManagers []string `key:"managedFieldsManagers"`
}
