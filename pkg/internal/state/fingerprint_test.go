package state

import (
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Stored digests are made from these lists, so a change to a case here changes them.
func TestFingerprintsListWhatATargetDependsOn(t *testing.T) {
	sopsFile := newAgeKey(t).encrypt(t, "{first: one, second: two}")
	var stored struct{ First, Second string }
	check(t, yaml.Unmarshal([]byte(sopsFile), &stored))
	all := map[string]any{"first": stored.First, "second": stored.Second}
	const helper = `{{ define "h" }}{{ .Values.second }}{{ end }}`

	for name, c := range map[string]struct {
		template, keys string
		ciphertexts    []any
		// These templates are listed before and after the values file, if the target depends on everything.
		before, after []string
		dependsOnAll  bool
	}{
		"a plain value": {template: "a: {{ .Values.app.enabled }}"},
		"printed secrets": {
			template:    "a: {{ .Values.second }}\nb: {{ .Values.first | quote }}",
			ciphertexts: []any{stored.Second, stored.First},
		},
		"arguments and labels that read no secret": {
			template: "a: 1",
			keys:     `, postRenderer: p, postRendererArgs: ['{{ .Values.app.enabled }}'], labels: {l: '{{ .Release.Name }}'}`,
		},
		"a post-renderer's argument": {
			template: "a: 1", keys: `, postRenderer: p, postRendererArgs: ['{{ .Values.first }}']`,
			ciphertexts: []any{stored.First},
		},
		"a label": {
			template: "a: {{ .Release.Labels.l }}", keys: `, labels: {l: '{{ .Values.second }}'}`,
			ciphertexts: []any{stored.Second},
		},
		"a hook's argument, which changes nothing that is deployed": {
			template: "a: 1", keys: `, hooks: [{events: [presync], command: c, args: ['{{ .Values.first }}']}]`,
		},
		"a branch on a secret": {
			template:    "{{ if .Values.first }}a: 1{{ end }}",
			ciphertexts: []any{stored.First, all}, dependsOnAll: true,
		},
		"the whole dot": {
			template:    "a: {{ toJson . | sha256sum }}",
			ciphertexts: []any{all}, dependsOnAll: true,
		},
		"a syntax error": {
			template:    "a: {{ .Values.app",
			ciphertexts: []any{stored.Second, all}, dependsOnAll: true, after: []string{helper},
		},
		"a helper and a condition": {
			template: `a: {{ include "h" . }}`, keys: ", condition: app.enabled",
			ciphertexts: []any{stored.Second, all}, dependsOnAll: true,
			before: []string{`{{ if .Values | get "app.enabled" }}`}, after: []string{helper},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := load(t, files{
				"keelson.yaml": `
environments: {default: {values: [{app: {enabled: true}}], secrets: [sops.yaml]}}
releases: [{name: a, chart: c, values: [a.yaml.gotmpl]` + c.keys + `}]`,
				"sops.yaml": sopsFile, "a.yaml.gotmpl": c.template, "_helpers.tpl": helper,
			}, Options{Keyless: true})
			check(t, l.err)
			got, err := l.Fingerprint(t.Context(), l.Targets[0])
			check(t, err)
			var templates []string
			if c.dependsOnAll {
				templates = slices.Concat(c.before, []string{c.template}, c.after)
			}
			equal(t, got.Ciphertexts, c.ciphertexts)
			equal(t, got.Templates, templates)
			equal(t, got.StateValues != nil, c.dependsOnAll)
		})
	}
}
