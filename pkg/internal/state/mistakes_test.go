package state

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/errlist"
)

func TestOneMistakeIsOneError(t *testing.T) {
	const (
		two     = "clusters: {a: {}, b: {}}\n"
		release = two + "releases:\n  - name: web\n    chart: c\n    "
	)
	for _, c := range []struct{ state, want string }{
		{"- a", ":1: the file must be a map, not a list"},
		{"relases: []", `:1: unknown key "relases"; did you mean "releases"?`},
		{"bases: [a]", ":1: the base a does not exist"},
		{"name: a\nname: b", `:2: "name" is given twice, here and at keelson.yaml:1`},
		{"name: my platform", `:1: name "my platform" cannot label releases`},
		{"name: a\n---\nname: b\n\n---\nnme: c", `:6: unknown key "nme"`},
		{"name: a\n---\nname: b\n  c: d", ":4: invalid YAML"},
		{"releases:\n  name: a", `:2: releases must be a list, not a map; start each item with "- "`},
		{"releases:\n  -\n", ":2: an item of releases is empty"},
		{"releases: [{chart: c}]", ":1: this release has no name"},
		{"releases: [{name: a, chrat: c}, {name: b, chart: c, needs: [a]}]", `did you mean "chart"?`},
		{"releases: [{name: a, chart: c, namspace: x}, {name: b, chart: c, needs: [x/a]}]", `did you mean "namespace"?`},
		{"releases: [{name: ../web, chart: c}]", `"../web" cannot name a release`},
		{"releases: [{name: a, chart: c, clusters: [x]}]", "the state declares no clusters"},
		{"clusters:\n#  a: {}\nreleases: [{name: a, chart: c}]", ":1: clusters is empty"},
		{"clusters: {a/b: {}}", `"a/b" cannot name a cluster`},
		{two + "kubeContext: a", ":2: kubeContext cannot be used"},
		{two + "environments: {test: {}}", `:2: environment "test" does not say which clusters`},
		{two + "environments: {test: {clusters: [tier=x]}}", ":2: no cluster has the labels tier=x"},
		{two + "environments: {x: {clusters: [a]}, y: {clusters: [a]}}\nreleases: [{name: a, chart: c}]",
			"by environment x (keelson.yaml:3) and by environment y"},
		{"environments: {default: {secrets: [{a: b}]}}\nreleases: [{name: '{{ .Values | get \"a\" \"b\" }}', chart: c}]",
			":1: an item of secrets must be a single value"},
		{"include: [none/*.yaml]", `:1: include "none/*.yaml" matches no file`},
		{"include: ['**/*.yaml']", "** is not supported"},
		{"include: [.]", "is a folder"},
		{"repositories: [{name: a, url: example.org}]", "must start with https://"},
		{"repositories: [{name: a, url: 'https://example.org', oci: true}]", "with no scheme"},
		{"repositories:\n- {name: a, url: 'https://a.invalid'}\n- {name: a, url: 'https://b.invalid'}",
			`:3: repository "a" is declared differently at keelson.yaml:2`},
		{release + "clusters:\n    # - a", ":5: clusters is empty"},
		{release + "clusters: []", ":5: clusters is empty"},
		{release + "clusters: [[a]]", ":5: an item of clusters must be a single value"},
		{release + "values: a.yaml", `:5: values must be a list, not "a.yaml"; put it in brackets`},
		{release + "wait: maybe", `:5: wait must be true or false, not "maybe"`},
		{release + `wait: "true"`, `not the text "true"; remove the quotes`},
		{release + "timeout: -1", "whole number of seconds"},
		{release + "timeout: 99999999999999", "whole number of seconds"},
		{release + "drift: revert", `:5: drift cannot be "revert"; choose from keep, overwrite`},
		{release + "version: {{ .Values.v }}", ":5: version must be a single value, not a template; quote it"},
		{release + "version: '{{ .Values.v }}'", `:5: <.Values.v>: map has no entry for key "v"`},
		{release + "version: '{{ .Cluster.Nme }}'", `there is no field Nme; did you mean "Name"?`},
		{release + "version: '{{ .Release.ChartVersion }}x'", "in a circle"},
		{release + "namespace: ..", `:5: ".." cannot name a namespace`},
		{release + "kubeVersion: new", `:5: kubeVersion "new" is not a version`},
		{release + "allowDelete: [data]", ":5: allowDelete takes Kind/name"},
		{release + "allowDelete: [[a]]", ":5: an item of allowDelete"},
		{release + "set: [{value: 1}]", ":5: a set entry needs a name"},
		{release + "set: [a=1]", ":5: an item of set must be a map"},
		{release + "ignoreDifferences: [{kind: X, jsonPointers: [spec]}]", "must start with a slash"},
		{release + "ignoreDifferences: [{kind: X, jqPathExpressions: ['.a[']}]", "is not a jq path"},
		{release + "needs: [web]", ":3: needs form a cycle: default/web -> default/web"},
		{release + "needs: [db]\n  - {name: db, namespace: data, chart: c}", `did you mean "data/db"?`},
		{release + "needs: [db]\n  - {name: db, chart: c, clusters: [a]}",
			`does not run on cluster b; add that cluster to it, or name its cluster: "a/default/db"`},
		{release + "needs: [nothing]\n  - {name: db, chart: c, clusters: [a]}", `:5: web needs "nothing", which is not defined`},
		{release + "needs: *shared", ":5: invalid YAML: an alias has no anchor"},
	} {
		t.Run(c.want, func(t *testing.T) {
			onlyError(t, load(t, files{"keelson.yaml": c.state}, Options{}).err, c.want)
		})
	}
}

func TestMistakesInValuesEntries(t *testing.T) {
	for keys, want := range map[string]string{
		"values: ['*.txt']":              "matches 2 files",
		"values: ['']":                   "the path of a values file is empty",
		"values: [c.yaml]":               `did you mean "c.yaml.gotmpl"?`,
		"values: [c.yaml.gotmpl]":        "c.yaml.gotmpl (as rendered):3: invalid YAML",
		"values: [a.txt]":                "a.txt: values must be a map",
		"values: [{a: 'ref+vault://x'}]": "a: ref+vault://x is too short",
		"values: [{a: {{ .Values.a }}}]": "keelson.yaml:1: invalid YAML: a key is empty, a map or a list; " +
			"quote a value that holds {{",
		"values: [{a: text}], set: [{name: a.b, value: 1}]":   "cannot set a.b: an earlier value on that path",
		"set: [{name: a, file: none}]":                        "cannot read none for a",
		"secrets: [none.yaml], values: [{a: '{{ as is }}'}] ": "the secrets file none.yaml does not exist",
	} {
		t.Run(want, func(t *testing.T) {
			l := load(t, files{
				"keelson.yaml": "releases: [{name: a, chart: c, " + keys + "}]", "a.txt": "a:1", "b.txt": "",
				"c.yaml.gotmpl": `{{ "a: 1\nb: 2\nc: d: e" }}`,
			}, Options{})
			check(t, l.err)
			_, err := l.Values(t.Context(), l.Targets[0])
			onlyError(t, err, want)
		})
	}
}

func TestATemplatedStateHasNoRelease(t *testing.T) {
	l := load(t, files{"keelson.yaml.gotmpl": "name: a\n---\nname: {{ .Release.Name }}"}, Options{})
	onlyError(t, l.err, "keelson.yaml.gotmpl:3:")
	onlyError(t, l.err, "<.Release.Name>: there is no release here")
}

func TestEveryErrorAboutADamagedStateHasAPlace(t *testing.T) {
	const sound = `name: platform
clusters:
  a:
    labels:
      tier: test
    values:
      - v: 1
environments:
  test:
    clusters:
      - tier=test
    secrets:
repositories:
  - name: main
    url: https://charts.invalid
releases:
  - &db
    name: db
    chart: main/db
    version: "{{ .Values.v }}"
    timeout: 60
    allowDelete:
      - Secret/a
    ignoreDifferences:
      - kind: Secret
        jsonPointers:
          - /data
  - <<: *db
    name: web
    needs:
      - db
    set:
      - name: a
        value: b`
	loadSound(t, sound)
	junk := []string{"", "~", "[]", "{}", "[[a]]", "[{a: b}]", "[~]", "{a: [b]}", "a", "-1", "'{{'", "{{ a }}", "*db", "''"}
	value, placed := regexp.MustCompile(`(: |:$|- ).*`), regexp.MustCompile(`^keelson\.yaml(:\d+)?: `)
	random, failed := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		lines := strings.Split(sound, "\n")
		i := random.IntN(len(lines))
		lines[i] = value.ReplaceAllString(lines[i], "$1 "+junk[random.IntN(len(junk))])
		for _, err := range errlist.Split(load(t, files{"keelson.yaml": strings.Join(lines, "\n")}, Options{}).err) {
			failed++
			if !placed.MatchString(err.Error()) {
				t.Fatalf("line %d as %q: %v", i+1, lines[i], err)
			}
		}
	}
	equal(t, failed > 100, true)
}
