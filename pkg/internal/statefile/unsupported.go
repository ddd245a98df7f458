package statefile

import "github.com/keelson/keelson/pkg/internal/strictyaml"

// The types in this file hold Helmfile's keys that Keelson does not have. An `idle` tag says why a key
// has no effect. A `refused` tag marks a key that cannot safely be ignored, and gives the remedy.
// Neither applies if the value is false, empty or the one in the `usual` tag.

// UnsupportedState has the keys at the top level.
type UnsupportedState struct {
	HelmBinary      strictyaml.Text `key:"helmBinary" usual:"helm" idle:"Helm is built in"`
	KustomizeBinary strictyaml.Text `key:"kustomizeBinary" usual:"kustomize" idle:"kustomize is built in"`
	LLM             strictyaml.Text `key:"llm" idle:"nothing is sent to a language model"`
	FilePath        strictyaml.Text `key:"filepath" idle:"it is a remark of build"`
	RenderedValues  strictyaml.Text `key:"renderedvalues" idle:"it is a remark of build"`
}

// UnsupportedRepository has the keys of a repository.
type UnsupportedRepository struct {
	Managed        strictyaml.Text `key:"managed" refused:"log in with helm registry login, and declare the registry with oci: true"`
	RegistryConfig strictyaml.Text `key:"registryConfig" idle:"logins are read from HELM_REGISTRY_CONFIG"`
}

// UnsupportedSettings has the keys of helmDefaults and of a release.
type UnsupportedSettings struct {
	ReuseValues strictyaml.Text `key:"reuseValues" refused:"copy what helm get values prints into the state, and remove it"`

	EnableDNS strictyaml.Text `key:"enableDNS" refused:"charts cannot look up host names; pass the address as a value, and remove it"`
	Cascade   strictyaml.Text `key:"cascade" usual:"background" idle:"dependents are deleted in the background"`

	Force strictyaml.Text `key:"force" idle:"replacing an object takes --allow-delete, and undoing a hand edit --overwrite-drift"`

	ForceConflicts    strictyaml.Text `key:"forceConflicts" idle:"undoing a hand edit takes --overwrite-drift"`
	ServerSide        strictyaml.Text `key:"serverSide" usual:"auto" idle:"objects are applied client-side"`
	RecreatePods      strictyaml.Text `key:"recreatePods" idle:"pods restart when their template changes"`
	SkipRefresh       strictyaml.Text `key:"skipRefresh" idle:"an index is fetched only when the cache cannot answer"`
	WaitRetries       strictyaml.Text `key:"waitRetries" idle:"a wait lasts until the timeout"`
	DeleteTimeout     strictyaml.Text `key:"deleteTimeout" usual:"300" idle:"timeout covers deletions too"`
	HelmStuckGrace    strictyaml.Text `key:"helmStuckGrace" idle:"there is no helm process to get stuck"`
	SyncReleaseLabels strictyaml.Text `key:"syncReleaseLabels" idle:"labels serve only selectors"`
	DiffArgs          strictyaml.Text `key:"diffArgs" idle:"the diff is not helm-diff's"`
	SuppressLines     strictyaml.Text `key:"suppressOutputLineRegex" idle:"the diff shows every change; see ignoreDifferences"`
	NoKubeVersion     strictyaml.Text `key:"disableAutoDetectedKubeVersionForDiff" idle:"the diff renders for the cluster, as apply does"`
}

// UnsupportedRelease has the keys of a release alone.
type UnsupportedRelease struct {
	Adopt          strictyaml.Text `key:"adopt" idle:"taking over an object takes takeOwnership or --take-ownership"`
	UpdateStrategy strictyaml.Text `key:"updateStrategy" idle:"replacing an object takes --allow-delete"`
	ChartPath      strictyaml.Text `key:"chartPath" idle:"chart alone says where the chart is"`
	ForceGoGetter  strictyaml.Text `key:"forceGoGetter" idle:"the form of chart says how it is fetched"`
	Description    strictyaml.Text `key:"description" idle:"revisions get Helm's usual descriptions"`
	SuppressDiff   strictyaml.Text `key:"suppressDiff" idle:"the diff shows every change, with secrets masked"`
	UnitTests      strictyaml.Text `key:"unitTests" idle:"there is no unittest command"`

	TrackTimeout     strictyaml.Text `key:"trackTimeout" idle:"timeout bounds the health gate"`
	TrackLogs        strictyaml.Text `key:"trackLogs" idle:"the health gate stands in for kubedog"`
	TrackFailedLogs  strictyaml.Text `key:"trackFailedLogs" idle:"the health gate stands in for kubedog"`
	TrackFailOnError strictyaml.Text `key:"trackFailOnError" idle:"a failed health gate always fails the release"`
	TrackKinds       strictyaml.Text `key:"trackKinds" idle:"the health gate covers all but ignoreHealth"`
	SkipKinds        strictyaml.Text `key:"skipKinds" idle:"the health gate covers all but ignoreHealth"`
	TrackResources   strictyaml.Text `key:"trackResources" idle:"the health gate covers all but ignoreHealth"`
	KubedogQPS       strictyaml.Text `key:"kubedogQPS" idle:"the health gate stands in for kubedog"`
	KubedogBurst     strictyaml.Text `key:"kubedogBurst" idle:"the health gate stands in for kubedog"`
}
