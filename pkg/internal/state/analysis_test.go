package state

import (
	"strings"
	"testing"
)

// summary lists the paths that a template names, with "?" after each that is not merely printed.
// It adds "any" if the template may read other values, and "helpers" if it may call them.
func summary(a analysis) string {
	var words []string
	for _, ref := range a.references {
		word := strings.Join(ref.path, ".")
		if !ref.printed {
			word += "?"
		}
		words = append(words, word)
	}
	if a.readsAny {
		words = append(words, "any")
	}
	if a.needsHelpers {
		words = append(words, "helpers")
	}
	return strings.Join(words, " ")
}

type analysisCase struct{ template, want string }

func checkAnalyses(t *testing.T, cases []analysisCase) {
	t.Helper()
	for _, c := range cases {
		if got := summary(analyse(c.template)); got != c.want {
			t.Errorf("%s\n got: %q\nwant: %q", c.template, got, c.want)
		}
	}
}

func TestTemplatesThatReadNoValues(t *testing.T) {
	checkAnalyses(t, []analysisCase{
		{`plain: .Values.a`, ""},
		{`reuseValues: {{ .Release.Name }}`, ""},
		{`{{/* .Values.a, tpl */}}`, ""},
		{`{{ readFile "Values.tpl" }}`, ""},
		{`{{ .Environment.Name }} {{ $.Cluster.Labels | toYaml }}`, ""},
		{`{{ with .Environment }}{{ .Name }}{{ end }}`, ""},
		{`{{ $root := . }}{{ $root.Release.Name }} {{ (.Environment).Name }}`, ""},
		{`{{ range list 1 2 }}{{ if . }}{{ continue }}{{ end }}{{ . }}{{ break }}{{ end }}`, ""},
		{`{{ define "unused" }}{{ . }}{{ end }}`, ""},
		{"{{ `{{ $labels.instance }} {{ . }}` }} {{ `{{ . }}` }} {{ \"{{\" }}", ""},
	})
}

func TestTemplatesThatOnlyPrintValues(t *testing.T) {
	checkAnalyses(t, []analysisCase{
		{`{{ .Values.b.c }} {{- .Values.a -}} {{ .Values.b.c }}`, "b.c a b.c"},
		{`{{ $.Values.a }} {{ .StateValues.b }} {{ .Environment.Values.c }}`, "a b c"},
		{`{{ .Values | get "a.b-c" }} {{ $.Values | getOrNil "d" | quote }}`, "a.b-c d"},
		{`{{ toYaml .Values.a | nindent 4 }}`, "a"},
		{`{{ .Values.a | required "no }} here" | b64enc | squote }}`, "a"},
		{`{{ .Values.extraValues }} {{ .Values.template }} {{ .Values.größe }}`, "extraValues template größe"},
		{`{{ if .Release.Name }}{{ .Values.a }}{{ else }}{{ .Values.b }}{{ end }}`, "a b"},
		{`{{ .Values.a }}{{ define "z" }}{{ .Values.b }}{{ end }}{{ define "y" }}{{ .Values.c }}{{ end }}{{ .Values.d }}`, "a b c d"},
	})
}

func TestTemplatesInWhichAValueMayDecideTheOutput(t *testing.T) {
	checkAnalyses(t, []analysisCase{
		{`{{ if eq .Values.a "x" }}{{ else if .Values.b }}{{ end }}`, "a? b?"},
		{`{{ range .Values.a }}{{ toYaml . }}{{ end }}`, "a?"},
		{`{{ with .Values.a }}{{ .b }}{{ end }}`, "a?"},
		{`{{ $a := .Values.a }}{{ $a.b }}`, "a?"},
		{`{{ $root := . }}{{ $root.Values.a }}`, "a?"},
		{`{{ .Values.a | upper }} {{ .Values.b | get "c" }} {{ (.Values.d).e }}`, "a? b? d?"},
		{`{{ .Values | get "a" "fallback" }} {{ .Values | get "b" .Values.c }}`, "a? b? c?"},
		{`{{ .Values.a | indent .Values.b }}`, "a? b?"},
		{`{{ printf "}}%s" .Values.a }}`, "a?"},
		{"{{ `{{ .Values.a }}` }}", "a?"},
	})
}

func TestTemplatesThatMayReadAnyValue(t *testing.T) {
	checkAnalyses(t, []analysisCase{
		{`{{ toYaml .Values }}`, "any"},
		{`{{ index .Values "a" }}`, "any"},
		{`{{ .Values | get .Release.Name }}`, "any"},
		{`{{ .Values | get "" }}`, "any"},
		{`{{ merge dict .Values | get "a" }}`, "any"},
		{`{{ with .Values }}{{ .a }}{{ end }}`, "any"},
		{`{{ . }}`, "any"},
		{`{{ . | toJson }}`, "any"},
		{`{{ toYaml .Environment }}`, "any"},
		{`{{ range .Values.a }}{{ toYaml $ }}{{ end }}`, "a? any"},
		{`{{ with .Values.a }}{{ else }}{{ toYaml . }}{{ end }}`, "a? any"},
		{`{{ with .Environment }}{{ toYaml . }}{{ end }}`, "any"},
		{`{{ $root := . }}{{ $env := $root.Environment }}{{ toYaml (dict "e" $env) }}`, "any"},
		{`{{ $x := 1 }}{{ range list 1 2 }}{{ toYaml $x }}{{ $x = $ }}{{ end }}`, "any"},
		{"{{ `{{ if .Values.a }}` }}", "any"},
		{`{{ tpl "x" .Release }}`, "any helpers"},
		{`{{ include "x" .Values.a }}`, "a? any helpers"},
		{`{{ template "x" }}`, "any helpers"},
		{`{{ block "x" . }}{{ .Values.a }}{{ end }}`, "a any helpers"},
		{`{{ .Environment.Defaults.a }}`, "any helpers"},
		{"{{ `{{ include \"x\" . }}` }}", "any helpers"},
		// These cannot be parsed.
		{`{{ .Release.Name`, "any helpers"},
		{`{{ if true }}`, "any helpers"},
		{`{{ $undefined }}`, "any helpers"},
	})
}

func TestWhichSecretsATemplateReads(t *testing.T) {
	db := map[string]any{"password": "ENC[1]"}
	encrypted := map[string]any{"db": db, "token": "ENC[2]"}
	for _, c := range []struct {
		template         string
		read             []any
		decides, mayRead bool
	}{
		{template: `{{ .Values.db.host }} {{ if .Values.tokens }}{{ end }}`},
		{template: `{{ .Values.token }} {{ .Values.db.password }}`, read: []any{"ENC[2]", "ENC[1]"}, mayRead: true},
		{template: `{{ toYaml .Values.db }}`, read: []any{db}, mayRead: true},
		{template: `{{ .Values.token.beneath }}`, read: []any{"ENC[2]"}, mayRead: true},
		{template: `{{ if .Values.token }}{{ end }}`, read: []any{"ENC[2]"}, decides: true, mayRead: true},
		{template: `{{ toYaml . }}`, decides: true, mayRead: true},
		{template: `{{ .Values.db.host`, decides: true, mayRead: true},
	} {
		t.Run(c.template, func(t *testing.T) {
			template := analyse(c.template)
			read, decides := template.secretsRead(encrypted)
			equal(t, read, c.read)
			equal(t, decides, c.decides)
			equal(t, template.mayReadSecret(encrypted), c.mayRead)
		})
	}
}
