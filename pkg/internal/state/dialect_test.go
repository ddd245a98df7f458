package state

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestKeysWithAnEquivalent(t *testing.T) {
	for defaults, change := range map[string]func(*model.Options){
		"skipCRDs: true":                   func(o *model.Options) { o.CRDs = model.CRDsSkip },
		"skipCRDs: true, crds: create":     func(o *model.Options) { o.CRDs = model.CRDsCreate },
		"rollbackOnFailure: true":          func(o *model.Options) { o.Atomic, o.Wait = true, true },
		"disableOpenAPIValidation: true":   func(o *model.Options) { o.DisableValidation = true },
		"takeOwnership: true":              func(o *model.Options) { o.TakeOwnership = true },
		"deleteWait: true":                 func(o *model.Options) { o.DeleteWait = true },
		"trackMode: kubedog":               func(o *model.Options) { o.Wait = true },
		"force: true, forceConflicts: yes": func(*model.Options) {},
		"timeout: 5, args: [--timeout, 2m, --wait --history-max=3], syncArgs: [--create-namespace=false]": func(o *model.Options) {
			o.Timeout, o.Wait, o.HistoryMax, o.CreateNamespace = 2*time.Minute, true, 3, false
		},
		"templateArgs: ['--api-versions=a,b', --kube-version 1.30.0, --wait]": func(o *model.Options) {
			o.APIVersions, o.KubeVersion = []string{"a", "b"}, "1.30.0"
		},
	} {
		want := loadSound(t, "releases: [{name: a, chart: c}]").Targets[0].Options
		change(&want)
		equal(t, loadSound(t, "helmDefaults: {"+defaults+"}\nreleases: [{name: a, chart: c}]").Targets[0].Options, want)
	}
}

func TestAnIdleKeyIsOneWarning(t *testing.T) {
	l := loadSound(t, `
helmBinary: helm
helmDefaults: {force: false, verify: true, cascade: background, diffArgs: [], waitRetries: 0, serverSide: "false"}
releases:
  - {name: a, chart: c, verify: false, force: true, trackKinds: [Job]}
  - {name: b, chart: c, verify: no, force: true}
  - {name: c, chart: c, condition: "false", reuseValues: true}`)
	equal(t, l.warnings, []string{
		"keelson.yaml:4: force has no effect: replacing an object takes --allow-delete, and undoing a hand edit --overwrite-drift",
		"keelson.yaml:4: trackKinds has no effect: the health gate covers all but ignoreHealth",
	})
}

func TestMistakesInHelmfilesDialect(t *testing.T) {
	const release = "releases:\n  - name: a\n    chart: c\n    "
	for _, c := range []struct{ state, other, want string }{
		{release + "verifyTemplate: maybe", "", ":4: verifyTemplate must give true or false"},
		{"helmDefaults: {args: [--keyring]}\n" + release, "", "--keyring cannot take that value"},
		{release + "enableDNS: true", "", `:4: "enableDNS" is not supported`},
		{release + "cascade: orphan", "", `:4: "cascade: orphan" is not supported`},
		{"helmDefaults: {args: [--set a=hidden]}\n" + release, "", `:1: --set in "args" is not supported`},
		{"helmDefaults: {args: [hidden]}\n" + release, "", ":1: a word that is no flag"},
		{"helmDefaults: {args: [--timeout soon]}\n" + release, "", "--timeout cannot take that value"},
		{"repositories: [{name: a, url: 'https://a.invalid', managed: acr}]", "", `:1: "managed" is not supported`},
		{"repositories: [{name: a, url: 'https://a.invalid', password: 'ref+vault://hidden'}]", "", ":1: repository a: a ref+ value"},
		{"environments: {default: {values: [a.hcl], missingFileHandler: Warn}}\n" + release + "condition: a.enabled", "",
			":1: a.hcl: HCL is not supported"},
		{"helmfiles: ['s3://bucket/a.yaml']\nmissingFileHandler: Warn", "", ":1: a file from s3:// is not supported"},
		{release + "installedTemplate: maybe", "", ":4: installedTemplate must give true or false"},
		{release + "inherit: [{template: bas}]\ntemplates: {base: {}}", "", `:4: there is no template "bas"; did you mean "base"?`},
		{release + "inherit: {template: t, except: [needs]}\ntemplates: {t: {}}", "", `:4: except cannot name "needs"`},
		{release + "inherit: [{except: [set]}]", "", ":4: an entry of inherit needs a template"},
		{"templates: {t: {chrat: c}}\nreleases: [{name: a, inherit: [{template: t}]}]", "", `:1: unknown key "chrat"`},
		{"helmfiles: [{values: [{}]}]", "", ":1: an entry of helmfiles needs a path"},
		{"helmfiles: [{path: other.yaml, selectors: [a]}]", "", `:1: "a" is not a selector`},
		{"helmfiles: [{path: other.yaml, inherits: [hooks]}]", "", `:1: inherits cannot name "hooks"`},
		{"helmfiles: [other.yaml]", "helmfiles: [helmfile.yaml]",
			"other.yaml:1: helmfiles form a cycle: helmfile.yaml -> other.yaml -> helmfile.yaml"},
		{"helmfiles: [other.yaml]", "name: mine", "other.yaml:1: name holds for the whole state"},
		{"helmfiles: [other.yaml]", "clusters: {a: {}}", "other.yaml:1: a cluster holds for the whole state"},
		{"helmfiles: [other.yaml]\n" + release, release, "default/a is defined twice"},
		{"helmfiles: [other.yaml]\n" + release, "releases: [{name: b, chart: c, needs: [a]}]",
			"other.yaml:1: b needs a, whose file comes later"},
		{"helmfiles: [other.yaml]\n" + release,
			"releases: [{name: c, chart: c, needs: [b]}, {name: b, chart: c, needs: [a], condition: 'false'}]",
			"c needs a, whose file comes later"},
	} {
		t.Run(c.want, func(t *testing.T) {
			err := load(t, files{"helmfile.yaml": c.state, "other.yaml": c.other}, Options{}).err
			onlyError(t, err, c.want)
			equal(t, strings.Contains(err.Error(), "hidden"), false)
		})
	}
}

func TestANestedStateInheritsWhatItsEntryNames(t *testing.T) {
	l := load(t, files{
		"helmfile.yaml": `
environments: {test: {kubeContext: there, values: [{v: parent}]}}
---
commonLabels: {a: parent, b: parent}
helmDefaults: {timeout: 7, wait: true}
kubeVersion: 1.29.0
templates: {t: {chart: c, values: [values.gotmpl]}}
helmfiles:
  - path: sub/child.yaml
    inherits: [environments, commonLabels, helmDefaults, kubeVersion, templates, repositories, apiVersions]`,
		"sub/child.yaml":    "commonLabels: {b: child}\nhelmDefaults: {wait: false}\nreleases: [{name: a, inherit: [{template: t}]}]",
		"sub/values.gotmpl": "v: {{ .Values.v }}",
	}, Options{Environment: "test"})
	check(t, l.err)
	target := l.Targets[0]
	values, err := l.Values(t.Context(), target)
	check(t, err)
	equal(t, target.ID.String(), "there/default/a")
	equal(t, []string{target.Labels["a"], target.Labels["b"]}, []string{"parent", "child"})
	equal(t, []any{target.Options.Timeout, target.Options.Wait, target.Options.KubeVersion}, []any{7 * time.Second, false, "1.29.0"})
	equal(t, values.Final["v"], "parent")
}

func TestNestedStatesGoToTheTopFilesClusters(t *testing.T) {
	l := load(t, files{
		"keelson.yaml": "bases: [fleet.yaml]\nhelmfiles: [a.yaml, b.yaml, a.yaml]\nignoreHealth: [{kind: Job}]",
		"fleet.yaml":   "clusters: {x: {values: [{v: cluster}]}, y: {}}\nenvironments: {test: {clusters: [x, y]}}",
		"a.yaml": "bases: [fleet.yaml]\ntemplates: {t: {clusters: [y]}}\n" +
			"releases: [{name: a, chart: c, clusters: [x], inherit: [{template: t}], version: '{{ .Values.v }}'}]",
		"b.yaml": "environments: {test: {}}\nreleases: [{name: b, chart: c}]",
	}, Options{})
	check(t, l.err)
	equal(t, ids(l.Targets), "x/default/a x/default/b y/default/b")
	ref, _, _ := l.Chart(l.Targets[0])
	last := l.Targets[2]
	equal(t, ref.Version, "cluster")
	equal(t, []int{l.Targets[0].Stage, last.Stage}, []int{1, 2})
	equal(t, []any{last.Options.Wait, len(last.Options.IgnoreHealth)}, []any{true, 1})
	check(t, l.Incomplete("x"))
}

func TestTheOldLayoutBuildsOnItsOwnValues(t *testing.T) {
	l := load(t, files{"helmfile.yaml": `
environments:
  default:
    values:
      - a: one
      - b: {{ .Values.a }}-two
releases:
  - {name: {{ .Values.a }}, chart: c, namespace: "{{` + "`{{ .Values.b }}`" + `}}"}`}, Options{})
	check(t, l.err)
	equal(t, ids(l.Targets), "current/one-two/one")
}

func TestAlternativesMayShareAName(t *testing.T) {
	l := loadSound(t, "releases: [{name: a, chart: old, conditionTemplate: '{{ false }}'}, {name: a, chart: new, condition: 'True'}]")
	equal(t, []any{len(l.Targets), l.Targets[0].Labels["chart"], l.Elsewhere[0].Disabled}, []any{1, "new", true})
}

func TestOverridesAreOverAClustersValues(t *testing.T) {
	state := files{
		"keelson.yaml": "clusters: {x: {values: [{v: cluster}]}}\nreleases: [{name: '{{ .Values.v }}', chart: c}]",
		"over.yaml":    "v: file",
	}
	equal(t, ids(load(t, state, Options{Overrides: Overrides{StateFiles: []string{"over.yaml"}}}).Targets), "x/default/file")
	equal(t, ids(load(t, state, Options{Overrides: Overrides{StateSet: []string{"v=flag"}}}).Targets), "x/default/flag")
	onlyError(t, load(t, state, Options{Overrides: Overrides{KubeContext: "x"}}).err, "--kube-context: a state that declares clusters")
	_, usage := errors.AsType[*NoMatchError](load(t, state, Options{Overrides: Overrides{StateSet: []string{"v"}}}).err)
	equal(t, usage, true)
}

func TestAStateOnStandardInput(t *testing.T) {
	l := load(t, files{"v.yaml": "a: 1"}, Options{File: "-", Text: []byte("releases: [{name: a, chart: c, values: [v.yaml]}]\r\n")})
	check(t, l.err)
	values, err := l.Values(t.Context(), l.Targets[0])
	check(t, err)
	equal(t, values.Final, map[string]any{"a": 1.0})
}
