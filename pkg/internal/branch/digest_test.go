package branch

import (
	"reflect"
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/model"
)

func everyInput() Inputs {
	rule := model.IgnoreRule{
		Group: "apps", Kind: "Deployment", Name: "web", Namespace: "shop",
		JSONPointers: []string{"/spec/replicas"}, JQPathExpressions: []string{".spec"}, ManagedFieldsManagers: []string{"hpa"},
	}
	bundle := model.BundleRef{Name: "own", Dir: "/checkout/own", Groups: []string{"example.org", ""}, OpenLibs: true}
	exclusion := model.Exclusion{APIGroups: []string{"a"}, Kinds: []string{"B"}, Clusters: []string{"*"}}
	match := health.Match{Group: "example.org", Kind: "Database"}
	return Inputs{
		Installed: true,
		Needs:     []model.ID{{Cluster: "test", Namespace: "data", Name: "db"}},
		Options: model.Options{
			Wait: true, WaitForJobs: true, Timeout: 5 * time.Minute, TimeoutForced: true, Atomic: true, CleanupOnFail: true,
			CreateNamespace: true, DeleteWait: true, HistoryMax: 10,
			DisableValidation: true, DisableValidationOnInstall: true, SkipSchemaValidation: true,
			KubeVersion: "1.30.0", APIVersions: []string{"example.org/v1"},
			OverwriteDrift: true, TakeOwnership: true, AllowDelete: []string{"Secret/*"}, CRDs: model.CRDsCreate,
			IgnoreDifferences: []model.IgnoreRule{rule, {}},
			IgnoreHealth:      []model.ObjectMatch{{Group: "batch", Kind: "Job", Namespace: "shop", Name: "seed"}},
			Bundles:           []model.BundleRef{bundle},
			ArgoCD: &model.ArgoCD{
				Bundles: []model.BundleRef{bundle}, Exclusions: []model.Exclusion{exclusion},
				IgnoreDifferences: []model.IgnoreRule{rule}, IgnoreResourceUpdates: []model.IgnoreRule{rule},
			},
		},
		Chart:        ChartIdentity{Repository: "https://charts.example.org", Location: "web", Version: "1.0.0", Digest: "sha256:aa"},
		Dependencies: []ChartIdentity{{Digest: "sha256:bb", Alias: "cache"}},
		Bundles: []*health.Bundle{{
			Checks: []health.Check{{
				Group: "example.org", Kind: "Database", Path: "db/health.lua", Source: "a < b \xff\xfe", OpenLibs: true,
			}},
			Protect:    []health.Match{match},
			Timeouts:   []health.Timeout{{Match: match, Timeout: time.Hour, Grace: time.Second}},
			Exclusions: []health.Exclusion{health.Exclusion(exclusion)},
			IgnoreDifferences: []health.IgnoreRule{{
				Group: "g", Kind: "K",
				JSONPointers: []string{"/a"}, JQPathExpressions: []string{".b"}, ManagedFieldsManagers: []string{"c"},
			}},
		}},
		Shape: model.Shape{
			Manifests: map[string]string{"extra.yaml": "kind: ConfigMap", "empty.yaml": ""},
			Namespace: "shop", DeclaredNamespace: "shop",
			Patches:      []model.Patch{{Target: map[string]string{"kind": "Service"}, Text: "[]"}},
			Transformers: []string{"kind: LabelTransformer"},
			PostRenderer: &model.Command{Name: "sed", Program: "sed", Args: []string{"-e", ""}, Dir: "/checkout", ShowOutput: true},
		},
		Hooks:       []string{"presync", "echo"},
		Values:      map[string]any{"replicas": 2.0, "debug": false, "tag": ""},
		Ciphertexts: []any{map[string]any{"password": "ENC[...]"}},
		Templates:   []string{"{{ .Values.password }}"},
		StateValues: map[string]any{"region": "eu"},
	}
}

// The wanted digests are those that the encoder of commit e558cfb gives.
func TestDigestsAreThoseThatClaimsHold(t *testing.T) {
	empty := Inputs{
		Installed: true,
		Options:   model.Options{ArgoCD: &model.ArgoCD{}, AllowDelete: []string{}},
		Bundles:   []*health.Bundle{{}},
		Shape:     model.Shape{PostRenderer: &model.Command{}},
		Values:    map[string]any{},
	}
	for name, c := range map[string]struct {
		inputs Inputs
		want   string
	}{
		"every field":    {everyInput(), "sha256:6bd922e2347b99e3f53eca4f825b4509ba6141b15c4c98822e686ea7027468a1"},
		"not installed":  {Inputs{}, "sha256:9318536c7a8f9758f3329da9580904b7e529bae5172d5307049f3bb2fb782486"},
		"empty settings": {empty, "sha256:c8ca87445d61051dffba11d72954a7f95b77ed6c667a63c567c016f0853781a9"},
	} {
		if got, err := c.inputs.Digest(); got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

// An option that the encoding forgets would let a branch change a release without claiming it.
func TestEveryOptionIsInTheDigest(t *testing.T) {
	all := everyInput()
	all.Options.HelmVersion = model.Helm4 // the first release had no such option
	whole, _ := all.Digest()
	for i := range reflect.TypeFor[model.Options]().NumField() {
		inputs := all
		options := reflect.ValueOf(&inputs.Options).Elem()
		options.Field(i).SetZero()
		if digest, _ := inputs.Digest(); digest == whole {
			t.Errorf("the digest does not depend on %s; add it to encodeOptions, and test it", options.Type().Field(i).Name)
		}
	}
}
