package state

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestDefaultsAndOverrides(t *testing.T) {
	plain := model.Options{Timeout: 5 * time.Minute, CreateNamespace: true, HistoryMax: 10, CRDs: model.CRDsUpgrade}
	for state, change := range map[string]func(*model.Options){
		"releases: [{name: a, chart: c}]":                    func(*model.Options) {},
		"clusters: {a: {}}\nreleases: [{name: a, chart: c}]": func(o *model.Options) { o.Wait, o.WaitForJobs = true, true },
		"releases: [{name: a, chart: c, atomic: yes}]":       func(o *model.Options) { o.Wait, o.Atomic = true, true },
		"helmDefaults: {wait: true, timeout: 9, historyMax: 3, drift: overwrite, crds: skip}\n" +
			"releases: [{name: a, chart: c, wait: false, historyMax: 0, crds: create}]": func(o *model.Options) {
			o.Timeout, o.HistoryMax, o.OverwriteDrift, o.CRDs = 9*time.Second, 0, true, model.CRDsCreate
		},
		"kubeVersion: 1.29.0\napiVersions: [a]\n" +
			"releases: [{name: a, chart: c, kubeVersion: 1.30, apiVersions: [b]}]": func(o *model.Options) {
			o.KubeVersion, o.APIVersions = "1.30", []string{"a", "b"}
		},
	} {
		want := plain
		change(&want)
		equal(t, loadSound(t, state).Targets[0].Options, want)
	}
}

func TestWhichEnvironmentsARunCovers(t *testing.T) {
	const (
		clusters = "clusters: {a: {}, b: {}}\n"
		named    = clusters + "environments:\n  z: {clusters: [a]}\n  y: {clusters: [b]}"
		helmfile = "environments: {z: {}}"
	)
	for _, c := range []struct {
		state   string
		options Options
		want    string
	}{
		{clusters, Options{}, "default"},
		{named, Options{}, "z y"},
		{named, Options{Environment: "y"}, "y"},
		{named, Options{Environment: "default"}, ""},
		{strings.Replace(named, "y:", "default:", 1), Options{}, "default"},
		{strings.Replace(named, "y:", "default:", 1), Options{Every: true}, "z default"},
		{helmfile, Options{}, "default"},
		{helmfile, Options{Environment: "z"}, "z"},
		{helmfile, Options{Environment: "x"}, ""},
	} {
		l := load(t, files{"keelson.yaml": c.state}, c.options)
		if _, noMatch := errors.AsType[*NoMatchError](l.err); c.want == "" {
			equal(t, noMatch, true)
			continue
		}
		check(t, l.err)
		equal(t, strings.Join(l.Environments, " "), c.want)
	}
}

func TestPartsReplaceListsAndSaySo(t *testing.T) {
	l := loadSound(t, "releases: [{name: a, chart: c}]\n---\nreleases: [{name: b, chart: c}]")
	equal(t, ids(l.Targets), "current/default/b")
	onlyError(t, errors.New(strings.Join(l.warnings, "")),
		"keelson.yaml:3: these releases replace those of the earlier part, at keelson.yaml:1")

	l = loadSound(t, "releases: [{name: a, chart: c}]\n--- # more\nreleases: [{name: b, chart: c}]")
	equal(t, ids(l.Targets), "current/default/a current/default/b")

	l = load(t, files{"keelson.yaml": "include: [a.yaml]\n---\ninclude: [b.yaml]", "b.yaml": ""}, Options{})
	check(t, l.err)
	onlyError(t, errors.New(strings.Join(l.warnings, "")), "this include replaces")
}

func TestAFileIsIncludedOnce(t *testing.T) {
	l := load(t, files{
		"keelson.yaml": "include: [b.yaml, '*.yaml']",
		"a.yaml":       "releases: [{name: a, chart: c}]\n---\nreleases: [{name: c, chart: c}]",
		"b.yaml":       "releases: [{name: b, chart: c}]",
	}, Options{})
	check(t, l.err)
	equal(t, ids(l.Targets), "current/default/b current/default/a current/default/c")
}

func TestChartSources(t *testing.T) {
	for chart, want := range map[string]model.ChartSource{
		"main/app": model.ChartRepository, "main/here": model.ChartLocal, "./main/here": model.ChartLocal,
		"oci://host.invalid/app": model.ChartOCI, "https://host.invalid/app.tgz": model.ChartURL,
		"git::https://host.invalid/a@b": model.ChartGit, "s3::https://host.invalid/a": "", "other/app": "", "./none": "",
	} {
		l := load(t, files{
			"keelson.yaml": "repositories: [{name: main, url: 'https://host.invalid'}]\n" +
				"releases: [{name: a, chart: '" + chart + "'}]",
			"main/here/Chart.yaml": "",
		}, Options{})
		ref, _, err := l.Chart(l.Targets[0])
		equal(t, []any{chart, ref.Source, err != nil}, []any{chart, want, want == ""})
	}
}

func TestLayersOfStateValues(t *testing.T) {
	l := load(t, files{
		"keelson.yaml": `
values: [{a: top, b: top, c: top, d: top, e: top}]
clusters: {x: {values: [{d: cluster}]}}
environments: {test: {clusters: [x], values: ["env/*.yaml", none.yaml], missingFileHandler: Warn}}
---
environments: {test: {values: [{c: part, d: part, e: null}]}}
releases: [{name: a, chart: c, values: [change.gotmpl, all.gotmpl]}]`,
		"env/1.yaml": "{b: first, c: first}", "env/2.yaml": "b: second",
		"change.gotmpl": `{{ $_ := set .Values "a" "changed" }}`, "all.gotmpl": "{{ toJson .Values }}",
	}, Options{})
	check(t, l.err)
	values, err := l.Values(t.Context(), l.Targets[0])
	check(t, err)
	text, err := json.Marshal(values.Final)
	check(t, err)
	equal(t, string(text), `{"a":"top","b":"second","c":"part","d":"cluster","e":"top"}`)
	equal(t, l.warnings, []string{"keelson.yaml:3: the values file none.yaml does not exist; going on without it"})
}

func TestWhichTemplatesReadOnlyPlainValues(t *testing.T) {
	encrypted := map[string]any{"token": "x", "db": map[string]any{"password": "x"}}
	for template, want := range map[string]bool{
		"{{ .Values.version }}":                                   true,
		"{{ $.StateValues.db.host }}-{{ .Environment.Values.a }}": true,
		`{{ .Values | get "db.host" "x" }}`:                       true,

		"{{ .Values.token }}":                      false,
		"{{ .Values.token.a }}":                    false,
		"{{ .Values.db }}":                         false,
		"{{ .Values.a }}{{ .Values.db.password }}": false,
		`{{ index .Values "a" }}`:                  false,
		`{{ .Values | get "token" }}`:              false,
		"{{ tpl .Values.a . }}":                    false,
		"{{ toYaml .Values }}":                     false,
	} {
		equal(t, []any{template, !analyse(template).mayReadSecret(encrypted)}, []any{template, want})
	}
}

func TestClustersKeepTheirOrderOnOneLineToo(t *testing.T) {
	l := loadSound(t, "clusters: {test: {}, live: {},\n  eu: {}}\nreleases: [{name: a, chart: c}]")
	equal(t, ids(l.Targets), "test/default/a live/default/a eu/default/a")
}
