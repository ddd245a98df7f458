package state

import (
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/values"
)

// The types in this file are Helmfile's keys that have no counterpart here. An `idle` tag says
// why a key has no effect, and a `refused` tag gives the remedy for one whose absence would
// change the result. Neither applies where the value is false, empty or the one in `usual`.

type foreignState struct {
	HelmBinary      text `key:"helmBinary" usual:"helm" idle:"Helm is built in"`
	KustomizeBinary text `key:"kustomizeBinary" usual:"kustomize" idle:"kustomize is built in"`
	LLM             text `key:"llm" idle:"nothing is sent to a language model"`
	FilePath        text `key:"filepath" idle:"it is a remark of build"`
	RenderedValues  text `key:"renderedvalues" idle:"it is a remark of build"`
}

type foreignRepository struct {
	Verify         text `key:"verify" refused:"signatures are not checked; remove it, and pin the charts' digests with keelson deps"`
	Managed        text `key:"managed" refused:"log in with helm registry login, and declare the registry with oci: true"`
	Keyring        text `key:"keyring" idle:"it serves only verify"`
	RegistryConfig text `key:"registryConfig" idle:"logins are read from HELM_REGISTRY_CONFIG"`
}

type foreignSettings struct {
	Verify      text `key:"verify" refused:"signatures are not checked; remove it, and pin the charts' digests with keelson deps"`
	ReuseValues text `key:"reuseValues" refused:"a release gets only the state's values; copy what helm get values prints into the state, and remove it"`
	EnableDNS   text `key:"enableDNS" refused:"charts cannot look up host names; pass the address as a value, and remove it"`
	Cascade     text `key:"cascade" usual:"background" idle:"dependents are deleted in the background"`

	Force             text `key:"force" idle:"replacing an object takes --allow-delete, and undoing a hand edit --overwrite-drift"`
	ForceConflicts    text `key:"forceConflicts" idle:"undoing a hand edit takes --overwrite-drift"`
	ServerSide        text `key:"serverSide" usual:"auto" idle:"objects are applied client-side"`
	RecreatePods      text `key:"recreatePods" idle:"pods restart when their template changes"`
	Keyring           text `key:"keyring" idle:"it serves only verify"`
	SkipRefresh       text `key:"skipRefresh" idle:"an index is fetched only when the cache cannot answer"`
	WaitRetries       text `key:"waitRetries" idle:"a wait lasts until the timeout"`
	DeleteTimeout     text `key:"deleteTimeout" usual:"300" idle:"timeout covers deletions too"`
	HelmStuckGrace    text `key:"helmStuckGrace" idle:"there is no helm process to get stuck"`
	SyncReleaseLabels text `key:"syncReleaseLabels" idle:"labels serve only selectors"`
	DiffArgs          text `key:"diffArgs" idle:"the diff is not helm-diff's"`
	SuppressLines     text `key:"suppressOutputLineRegex" idle:"the diff shows every change; see ignoreDifferences"`
	NoKubeVersion     text `key:"disableAutoDetectedKubeVersionForDiff" idle:"the diff renders for the cluster, as apply does"`
}

type foreignRelease struct {
	Adopt          text `key:"adopt" idle:"taking over an object takes takeOwnership or --take-ownership"`
	UpdateStrategy text `key:"updateStrategy" idle:"replacing an object takes --allow-delete"`
	ChartPath      text `key:"chartPath" idle:"chart alone says where the chart is"`
	ForceGoGetter  text `key:"forceGoGetter" idle:"the form of chart says how it is fetched"`
	Description    text `key:"description" idle:"revisions get Helm's usual descriptions"`
	SuppressDiff   text `key:"suppressDiff" idle:"the diff shows every change, with secrets masked"`
	UnitTests      text `key:"unitTests" idle:"there is no unittest command"`

	TrackTimeout     text `key:"trackTimeout" idle:"timeout bounds the health gate"`
	TrackLogs        text `key:"trackLogs" idle:"the health gate stands in for kubedog"`
	TrackFailedLogs  text `key:"trackFailedLogs" idle:"the health gate stands in for kubedog"`
	TrackFailOnError text `key:"trackFailOnError" idle:"a failed health gate always fails the release"`
	TrackKinds       text `key:"trackKinds" idle:"the health gate covers all but ignoreHealth"`
	SkipKinds        text `key:"skipKinds" idle:"the health gate covers all but ignoreHealth"`
	TrackResources   text `key:"trackResources" idle:"the health gate covers all but ignoreHealth"`
	KubedogQPS       text `key:"kubedogQPS" idle:"the health gate stands in for kubedog"`
	KubedogBurst     text `key:"kubedogBurst" idle:"the health gate stands in for kubedog"`
}

func isForeign(field reflect.StructField) bool {
	return field.Tag.Get("idle") != "" || field.Tag.Get("refused") != ""
}

// checkForeign warns of the idle keys that one of the structs above has, and refuses the others.
func (r *reader) checkForeign(keys any) error {
	var problems errlist.List
	value := reflect.ValueOf(keys)
	if value.IsZero() {
		return nil
	}
	for field, value := range value.Fields() {
		given, key := value.Interface().(text), field.Tag.Get("key")
		switch {
		case slices.Contains([]string{"", "false", "no", "off", "0", field.Tag.Get("usual")}, strings.ToLower(given.value)):
		case key == "cascade" && given.value == "orphan":
			problems.Add(given.Errorf(`"cascade: orphan" is not supported; an uninstall would delete the pods that it is meant to keep, so remove it`))
		case field.Tag.Get("refused") != "":
			problems.Add(given.Errorf("%q is not supported: %s", key, field.Tag.Get("refused")))
		default:
			r.warnIdle(given.place, key, field.Tag.Get("idle"))
		}
	}
	return problems.Err()
}

// warnIdle speaks of a key once, at the first place that has it.
func (r *reader) warnIdle(at place, key, reason string) {
	if _, repeated := r.idle.LoadOrStore(key, true); !repeated {
		r.warn(at.Errorf("%s has no effect: %s", key, reason).Error())
	}
}

// refuseRefs keeps a reference to a secret from being sent as the secret.
func (spec repositorySpec) refuseRefs() error {
	if slices.ContainsFunc([]string{spec.URL, spec.Username, spec.Password}, values.IsRef) {
		return spec.Errorf("repository %s: ref+ values are not supported; give its credentials in the variables NAME_USERNAME and NAME_PASSWORD", spec.Name)
	}
	return nil
}
