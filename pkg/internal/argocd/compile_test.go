package argocd

import (
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	shipped "github.com/keelson/keelson/health"
	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/model"
)

const script = "return {status = 'Healthy'}\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bundleOf(folders ...string) []*health.Bundle {
	files := fstest.MapFS{}
	for _, folder := range folders {
		files[folder+"/health.lua"] = &fstest.MapFile{Data: []byte(script)}
	}
	return []*health.Bundle{must(health.Load("mine", files, health.LoadOptions{}))}
}

func locate(string) string { return "values.yaml:3" }

func TestCompile(t *testing.T) {
	pointer := func(group, kind, pointer string) []model.IgnoreRule {
		return []model.IgnoreRule{{Group: group, Kind: kind, JSONPointers: []string{pointer}}}
	}
	usage := []model.Exclusion{{Kinds: []string{"Usage"}}}
	for name, c := range map[string]struct {
		folders []string
		config  model.ArgoCD
		base    Base
		want    map[string]string
	}{
		"exact kinds get split keys": {folders: []string{"example.org/Widget", "ConfigMap"}, want: map[string]string{
			"resource.customizations.health.example.org_Widget": script, "resource.customizations.health.ConfigMap": script,
		}},
		"a wildcard joins the user's legacy key": {
			folders: []string{"_.example.org/_"}, base: Base{Own: map[string]string{LegacyKey: "apps/Deployment: {actions: mine}"}},
			want: map[string]string{LegacyKey: "'*.example.org/*':\n  health.lua: |\n    " +
				script + "apps/Deployment:\n  actions: mine\n"},
		},
		"a rule joins the chart's default": {
			config: model.ArgoCD{IgnoreResourceUpdates: pointer("*", "*", "/spec/seen")},
			base:   Base{Defaults: map[string]string{"resource.customizations.ignoreResourceUpdates.all": "jsonPointers: [/status]"}},
			want:   map[string]string{"resource.customizations.ignoreResourceUpdates.all": "jsonPointers:\n- /status\n- /spec/seen\n"},
		},
		"a split key carries over the legacy field that it replaces": {
			config: model.ArgoCD{IgnoreDifferences: pointer("apps", "Deployment", "/b")},
			base:   Base{Own: map[string]string{LegacyKey: "apps/Deployment: {ignoreDifferences: 'jsonPointers: [/a]'}"}},
			want:   map[string]string{"resource.customizations.ignoreDifferences.apps_Deployment": "jsonPointers:\n- /a\n- /b\n"},
		},
		"managers of a core kind": {
			config: model.ArgoCD{IgnoreDifferences: []model.IgnoreRule{{Kind: "Secret", ManagedFieldsManagers: []string{"rotator"}}}},
			want:   map[string]string{"resource.customizations.ignoreDifferences._Secret": "managedFieldsManagers:\n- rotator\n"},
		},
		"exclusions add up": {
			config: model.ArgoCD{Exclusions: append(usage, usage...)},
			base: Base{Defaults: map[string]string{exclusionsKey: "[{kinds: [Lease]}]"},
				Own: map[string]string{exclusionsKey: "[{kinds: [Mine]}]"}},
			want: map[string]string{exclusionsKey: "- kinds:\n  - Lease\n- kinds:\n  - Mine\n- kinds:\n  - Usage\n"},
		},
		"emptied exclusions stay empty": {
			config: model.ArgoCD{Exclusions: usage},
			base:   Base{Defaults: map[string]string{exclusionsKey: "[{kinds: [Lease]}]"}, Own: map[string]string{exclusionsKey: ""}},
			want:   map[string]string{exclusionsKey: "- kinds:\n  - Usage\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var loaded []*health.Bundle
			if c.folders != nil {
				loaded = bundleOf(c.folders...)
			}
			if diff := cmp.Diff(c.want, must(Compile(loaded, c.config, c.base))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestConflicts(t *testing.T) {
	for want, own := range map[string]map[string]string{
		"    return {}\n  the bundle's mine/example.org/Widget/health.lua:\n" +
			"    return {status": {"resource.customizations.health.example.org_Widget": "return {}"},
		"*.a.example.org/* in configs.cm key resource.customizations " +
			"(values.yaml:3) overlaps": {LegacyKey: "'*.a.example.org/*': {health.lua: return}"},
		`"helth" is not a type`:  {"resource.customizations.helth.Secret": "x"},
		"no wildcard here":       {"resource.customizations.health._.example.org__": "x"},
		"true or false":          {"resource.customizations.useOpenLibs.Secret": "yes"},
		"does not hold the YAML": {exclusionsKey: "kinds: [Lease]"},
	} {
		_, err := Compile(bundleOf("example.org/Widget", "_.example.org/_"), model.ArgoCD{}, Base{Own: own, Locate: locate})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", own, err, want)
		}
	}
}

func TestKeysThatArgoCDLoadsBesideTheOverrides(t *testing.T) {
	for _, c := range []struct {
		key, text string
		fatal     []bool
	}{
		{comparisonKey, "ignoreResourceStatusField: off\nignoreAggregatedRoles: true", nil},
		{comparisonKey, "ignoreAggregatedRoles: sometimes", []bool{true}},
		{comparisonKey, "ignoreAggregateRoles: true", []bool{false}},
		{inclusionsKey, "[{apiGroups: [apps], kinds: ['*']}]", nil},
		{inclusionsKey, "kinds: [Deployment]", []bool{true}},
	} {
		var fatal []bool
		for _, problem := range Parse(map[string]string{c.key: c.text}).Problems {
			fatal = append(fatal, problem.Fatal)
		}
		if diff := cmp.Diff(c.fatal, fatal); diff != "" {
			t.Errorf("%s: %s\n%s", c.key, c.text, diff)
		}
	}
}

func TestOverlap(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"*.upbound.io/*", "*.aws.upbound.io/*"}: true, {"*.upbound.io/*", "*.crossplane.io/*"}: false,
		{"a.*/*", "*.b/Kind"}: true, {"*/A*", "*/B*"}: false, {"*", "a/*"}: true, {"?/A", "ab/*"}: false,
	} {
		if overlap(pair[0], pair[1]) != want || overlap(pair[1], pair[0]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestTheExportedConfigMapGivesEveryFixtureTheSameVerdict(t *testing.T) {
	var originals, reloaded []*health.Bundle
	for _, name := range bundles.Shipped() {
		originals = append(originals, must(bundles.Load(bundles.Ref{Name: name})))
	}
	export := func() string { return ConfigMap(must(Compile(originals, model.ArgoCD{}, Base{})), "") }
	text := export()
	for range 20 {
		if export() != text {
			t.Fatal("two exports differ, and each difference restarts Argo CD")
		}
	}
	var configMap struct{ Data map[string]string }
	if err := yaml.Unmarshal([]byte(text), &configMap); err != nil {
		t.Fatal(err)
	}
	for key := range configMap.Data {
		if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
			t.Errorf("%s: %v", key, problems)
		}
	}
	settings := Parse(configMap.Data)
	if len(settings.Problems)+len(settings.Overlaps()) > 0 {
		t.Fatal(settings.Problems, settings.Overlaps())
	}
	for kind, override := range settings.Overrides {
		if override.OpenLibs {
			t.Errorf("%s needs useOpenLibs", kind)
		}
		if override.Health != "" {
			files := fstest.MapFS{strings.ReplaceAll(kind, "*", "_") + "/health.lua": {Data: []byte(override.Health)}}
			reloaded = append(reloaded, must(health.Load(ConfigMapName, files, health.LoadOptions{})))
		}
	}
	before, after := must(health.NewChecker(originals...)), must(health.NewChecker(reloaded...))
	scripted := 0
	err := fs.WalkDir(shipped.Files(), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(path.Dir(file)) != "testdata" {
			return err
		}
		var object map[string]any
		err = yaml.Unmarshal(must(fs.ReadFile(shipped.Files(), file)), &object)
		want, got := before.Check(t.Context(), object), after.Check(t.Context(), object)
		if got != want {
			t.Errorf("%s: got %v, want %v", file, got, want)
		}
		if want.By == health.ByScript {
			scripted++
		}
		return err
	})
	if err != nil || scripted < 200 {
		t.Fatalf("%d fixtures were judged by a script: %v", scripted, err)
	}
}
