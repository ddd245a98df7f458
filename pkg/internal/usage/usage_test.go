package usage

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/values"
)

func tree(t *testing.T, text string) (parsed map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func chartOf(t *testing.T, name, defaults, template string) *chart.Chart {
	t.Helper()
	return &chart.Chart{
		Metadata:  &chart.Metadata{Name: name},
		Values:    tree(t, defaults),
		Templates: []*chart.File{{Name: "templates/all.yaml", Data: []byte(template)}},
	}
}

func spelt(paths []values.Path) string { return strings.Trim(fmt.Sprint(paths), "[]") }

// unreadCase has the keys that a template leaves unread. With no given values, they are {a: {x: 1, z: 2}, b: 3}.
type unreadCase struct{ name, template, defaults, given, want string }

func checkUnread(t *testing.T, cases []unreadCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := Of(chartOf(t, "app", c.defaults, c.template)).Unread(tree(t, cmp.Or(c.given, "{a: {x: 1, z: 2}, b: 3}")))
			if spelt(got) != c.want {
				t.Errorf("got %q, want %q", spelt(got), c.want)
			}
		})
	}
}

func TestValuesAreFollowedThroughExpressions(t *testing.T) {
	checkUnread(t, []unreadCase{
		{name: "a field", template: `{{ .Values.a.x }}`, want: "a.z b"},
		{name: "nothing", template: `text`, want: "a b"},
		{name: "a branch that is off", template: `{{ if false }}{{ .Values.a.x }}{{ else }}{{ .Values.b }}{{ end }}`, want: "a.z"},
		{name: "a free-form map", template: `{{ toYaml .Values.a | indent 2 }}`, want: "b"},
		{name: "all values", template: `{{ toYaml .Values | sha256sum }}`},
		{name: "the whole dot", template: `{{ toJson . }}`},
		{name: "a method", template: `{{ .Values.AsMap.b }}{{ .Values.a.YAML }}`},
		{name: "with and $", template: `{{ with .Values.a }}{{ .x }}{{ $.Values.b }}{{ end }}`, want: "a.z"},
		{name: "a variable that is assigned", template: `{{ $v := dict }}{{ if .Values.b }}{{ $v = .Values.a }}{{ end }}{{ $v.x }}`,
			want: "a.z"},
		{name: "a variable that is hidden", template: `{{ $v := .Values.a }}{{ if 1 }}{{ $v := dict }}{{ end }}{{ $v.x }}`, want: "a.z b"},
		{name: "a loop over a map", template: `{{ range $k, $v := .Values.a }}{{ $k }}{{ end }}`, want: "b"},
		{name: "a loop over a list", template: `{{ range .Values.l }}{{ .host }}{{ end }}`, given: "l: [{host: a}, {hots: b}]",
			want: "l[1].hots"},
		{name: "a loop over names", template: `{{ range list "x" "w" }}{{ index $.Values.a . }}{{ end }}`, want: "a.z b"},
		{name: "a name from a value", template: `{{ index .Values.a .Values.b }}`},
		{name: "a name that is built", template: `{{ get .Values (printf "%s%s" "" "b") }}`, want: "a"},
		{name: "a name in capitals", template: `{{ get .Values.a (lower "X") }}`, want: "b"},
		{name: "dig, pluck and hasKey", template: `{{ dig "a" "x" 0 .Values.AsMap }}{{ pluck "z" .Values.a }}{{ hasKey .Values "b" }}`},
		{name: "pick", template: `{{ pick .Values.a "x" | toYaml }}`, want: "a.z b"},
		{name: "omit", template: `{{ omit .Values.a "x" | toYaml }}`, want: "b"},
		{name: "default", template: `{{ (.Values.c | default .Values.a).x }}`, want: "a.z b"},
		{name: "a merge", template: `{{ (mergeOverwrite (deepCopy .Values.c) .Values.a).x }}`, want: "a.z b"},
		{name: "a copy through YAML", template: `{{ (toYaml .Values | fromYaml).a.x }}`, want: "a.z b"},
		{name: "a merge into the values", template: `{{ .Values.c.z }}{{ $_ := merge .Values.c .Values.a }}`, want: "b"},
		{name: "a table with two names", template: `{{ $d := dict }}{{ $e := $d }}{{ $_ := set $e "k" .Values.a }}{{ $d.k.x }}`,
			want: "a.z b"},
		{name: "a table that holds itself", template: `{{ $d := dict "k" .Values.b }}{{ $_ := set $d "d" $d }}{{ toYaml $d }}`, want: "a"},
	})
}

func TestValuesAreFollowedThroughDefinesAndTexts(t *testing.T) {
	checkUnread(t, []unreadCase{
		{
			name: "a dict for a define", want: "a.z",
			template: `{{ define "d" }}{{ .v.x }}{{ .root.Values.b }}{{ end }}{{ include "d" (dict "v" .Values.a "root" $) }}`,
		},
		{
			name: "a list for a define", want: "a",
			template: `{{ define "d" }}{{ index . 1 }}{{ (first .).Release.Name }}{{ end }}{{ template "d" (list $ .Values.b) }}`,
		},
		{name: "a define that nothing calls", template: `{{ define "d" }}{{ .Values.a }}{{ end }}{{ .Values.b }}`, want: "a"},
		{
			name: "a define with a computed name", want: "b",
			template: `{{ define "m.a" }}{{ .Values.a }}{{ end }}{{ define "n" }}{{ .Values.b }}{{ end }}` +
				`{{ include (print "m." .Values.c) . }}`,
		},
		{
			name: "a define that gives a name", want: "a",
			template: `{{ define "name" }}{{ .key }}{{ end }}{{ index .Values (include "name" (dict "key" "b")) }}`,
		},
		{
			name: "recursion", given: "{a: {p: {p: {p: {p: {x: 1}}}}}, b: 1}", want: "b",
			template: `{{ define "d" }}{{ .v.x }}{{ include "d" (dict "v" .v.p "root" .root) }}{{ end }}` +
				`{{ include "d" (dict "v" .Values.a "root" $) }}`,
		},
		{
			name: "a loop that descends", given: "{a: {p: {m: {k: {x: 1}}}}, b: 1}", want: "b",
			template: `{{ $v := .Values }}{{ range splitList "." "a.p.m.k" }}{{ $v = index $v . }}{{ end }}{{ $v.x }}`,
		},
		{name: "tpl of a given text", template: `{{ tpl .Values.t . }}`, given: "{t: '{{ .Values.a }}', a: 1, b: 2}", want: "b"},
		{name: "tpl of a default", template: `{{ tpl .Values.t $ }}`, defaults: "t: ['{{ .Values.a.x }}']", want: "a.z b"},
		{name: "tpl of pieces", template: `{{ tpl (join "" .Values.t) $ }}`, defaults: "t: ['{{ if .Values.b }}', '{{ end }}']", want: "a"},
		{name: "tpl of what a define prints", want: "a.z b",
			template: `{{ define "d" }}{{ "{{" }} .Values.a.x }}{{ end }}{{ tpl (include "d" .) . }}`},
		{name: "tpl of a text that is built", template: `{{ tpl (print "{{" " .Values.a.x " "}}") . }}`, want: "a.z b"},
		{name: "tpl of a text that is decoded", template: `{{ tpl (b64dec .Values.b) . }}`},
		{name: "too many alternatives",
			template: `{{ $v := .Values.a }}` + strings.Repeat(`{{ $v = default $v.l $v.r }}`, 40) + "{{ $v.x }}", want: "a.z b"},
		{name: "too many steps", template: `{{ $v := . }}` + strings.Repeat(`{{ range $.Values.l }}{{ $v = 1 }}`,
			40) + strings.Repeat("{{ end }}", 40)},
		{name: "a text that no tpl gets", template: `{{ .Values.t }}`, given: "{t: '{{ .Values.a }}', a: 1}", want: "a"},
		{name: "a key that switches its map on", template: `{{ if .Values.m }}{{ .Values.m.port }}{{ end }}`, given: "m: {enabled: true}"},
		{
			name: "a key beside those that switch it on", template: `{{ if .Values.m }}{{ .Values.m.port }}{{ end }}`,
			defaults: "m: {port: 1}", given: "m: {enabled: true}", want: "m.enabled",
		},
		{name: "globals", template: `{{ .Values.global.x }}`, given: "global: {other: 1}"},
		{name: "a template that does not parse", template: `{{ if }}`},
	})
}

func TestSubchartsAndFiles(t *testing.T) {
	app := chartOf(t, "app", "", `{{ include "db.name" .Subcharts.main }}{{ tpl (.Files.Get "conf") . }}{{ include "shared" . }}`)
	app.Files = []*chart.File{{Name: "conf", Data: []byte("{{ .Values.inFile }}")},
		{Name: "README.md", Data: []byte("{{ .Values.inDocs }}")}}
	app.Metadata.Dependencies = []*chart.Dependency{
		{Name: "db", Alias: "main", Condition: "main.enabled, withDB", Tags: []string{"storage"}},
		{Name: "lib"},
	}
	library := chartOf(t, "lib", "", "{{ .Values.neverRendered }}")
	library.Metadata.Type = "library"
	library.Templates = append(library.Templates,
		&chart.File{Name: "templates/_a.tpl", Data: []byte(`{{ define "shared" }}{{ .Values.own }}{{ end }}`)})
	app.AddDependency(chartOf(t, "db", "", `{{ define "db.name" }}{{ .Values.name }}{{ end }}{{ .Values.size }}`), library)

	given := tree(t, `{main: {enabled: false, name: a, size: 1, sise: 2, global: {a: 1}}, db: {size: 1}, withDB: true, own: 1,
  tags: {storage: true, other: true}, inFile: 1, inDocs: 1, lib: {neverRendered: 1}}`)
	if got, want := spelt(Of(app).Unread(given)), "db inDocs lib.neverRendered main.sise tags.other"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNearest(t *testing.T) {
	c := Of(chartOf(t, "app", "{ingress: {enabled: false}, replicaCount: 1, server: {resources: {}, storage: {size: 1}}}",
		`{{ .Values.ingress.enabled }}{{ .Values.replicaCount }}{{ toYaml .Values.server.resources }}{{ .Values.server.storage.size }}`))
	for given, want := range map[string]string{
		"ingres: {enabled: true}":          "ingress",
		"ingress: {Enabled: true}":         "ingress.enabled",
		"ingress.enabled: true":            "ingress.enabled",
		"replicas: 2":                      "replicaCount",
		"resources: {limits: {cpu: 1}}":    "server.resources",
		"server: {persistence: {size: 2}}": "server.storage",
		"metrics: {enabled: true}":         "",
	} {
		ours := tree(t, given)
		if got := c.Nearest(ours, c.Unread(ours)[0]).String(); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestAnUpgradeNamesOnlyTheDefaultsThatAreReliedOn(t *testing.T) {
	const template = `{{ .Values.used }}{{ .Values.ours }}{{ toYaml .Values.resources }}{{ .Values.blank }}
{{ if and .Values.off.enabled .Values.off.size }}{{ .Values.off.image }}{{ end }}
{{ if eq .Values.mode "a" }}{{ .Values.a }}{{ else }}{{ .Values.b }}{{ end }}{{ range .Values.none }}{{ $.Values.perItem }}{{ end }}`
	defaults := func(n int) string {
		return fmt.Sprintf("used: %[1]d, ours: %[1]d, dead: %[1]d, mode: a, a: %[1]d, b: %[1]d, perItem: %[1]d, "+
			"'off': {enabled: false, size: %[1]d, image: %[1]d}", n)
	}
	before := chartOf(t, "app", "{"+defaults(1)+", resources: {}, blank: ''}", template)
	after := chartOf(t, "app", "{"+defaults(2)+", resources: {limits: {cpu: 1}}, blank: null, feature: 1}",
		template+"{{ .Values.feature }}")
	given := tree(t, "ours: 5")
	changes := Of(after).UpgradeFrom(before, after.Values, given).ChangedDefaults(values.Merge(after.Values, given))
	if got, want := fmt.Sprint(changes), "[{a 1 2} {resources.limits.cpu <nil> 1} {used 1 2}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
