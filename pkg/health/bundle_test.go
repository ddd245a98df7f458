package health

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
)

type files map[string]string

func (f files) load(name string, options LoadOptions) (*Bundle, error) {
	fsys := fstest.MapFS{}
	for path, text := range f {
		fsys[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return Load(name, fsys, options)
}

func (f files) bundle(t *testing.T, name string, groups ...string) *Bundle {
	t.Helper()
	b, err := f.load(name, LoadOptions{Groups: groups})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func checkerOf(t *testing.T, bundles ...*Bundle) *Checker {
	t.Helper()
	checker, err := NewChecker(bundles...)
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

func says(message string) string {
	return fmt.Sprintf("return {status = 'Healthy', message = %q}", message)
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

func TestPrecedence(t *testing.T) {
	checker := checkerOf(t,
		files{"_.example.org/_/health.lua": says("wildcard"), "Service/health.lua": "\ufeff\r\n" + says("core")}.bundle(t, "a"),
		files{
			"x.example.org/Exact/health.lua": says("exact"), "x.example.org/lower/health.lua": "",
			"x.example.org/Exact/actions/x/health.lua": "not Lua",
			"x.example.org/Typo/health.lua":            "\nreturn {status = 'healthy'}",
			"x.example.org/Clock/health.lua":           "return {status = 'Missing', message = tostring(require('os').time() > 1e9)}",
		}.bundle(t, "b"),
		&Bundle{Name: "built", Checks: []Check{{Kind: "Secret", Source: says("built")}}})
	var group sync.WaitGroup
	for text, want := range map[string]Result{
		"apiVersion: x.example.org/v1, kind: Exact, metadata: {deletionTimestamp: now}": {
			Progressing, "Pending deletion", ByDeletion,
		},
		"apiVersion: x.example.org/v1, kind: Exact, metadata: {deletionTimestamp: now, " +
			"finalizers: [argocd.argoproj.io/hook-finalizer]}": {Healthy, "exact", ByScript},

		"apiVersion: x.example.org/v2, kind: Exact":   {Healthy, "exact", ByScript},
		"apiVersion: y.x.example.org/v1, kind: Exact": {Healthy, "wildcard", ByScript},
		"apiVersion: example.org/v1, kind: Exact":     {},
		"apiVersion: v1, kind: Service":               {Healthy, "core", ByScript},
		"apiVersion: v1, kind: Secret":                {Healthy, "built", ByScript},
		"apiVersion: x.example.org/v1, kind: Clock":   {Missing, "true", ByScript},
		"apiVersion: x.example.org/v1, kind: Typo": {Unknown,
			`b/x.example.org/Typo/health.lua:2: the script returned the invalid status "healthy"; did you mean "Healthy"?`, ByScript},

		"apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound}":            {Healthy, "", ByRule},
		"apiVersion: a/v1, kind: A, status: {conditions: [{type: Ready, status: True}]}": {Healthy, "", ByKstatus},
	} {
		object := parse(t, text)
		for range 4 {
			group.Go(func() {
				if got := checker.Check(t.Context(), object); got != want {
					t.Errorf("%s: got %+v, want %+v", text, got, want)
				}
			})
		}
	}
	group.Wait()
}

func TestOverlaps(t *testing.T) {
	for _, test := range []struct {
		a, b     string
		conflict bool
	}{
		{"a.io/A", "a.io/A", true},
		{"a.io/A", "a.io/_", false},
		{"_.a.io/_", "_.x.a.io/_", true},
		{"_.a.io/_", "_.b.io/_", false},
		{"_.a.io/_", "a.io/_", false},
		{"_.a.io/_", "x._/_", true},
		{"a_x_.io/_", "a_y_.io/_", true},
		{"a.io/Kafka_", "a.io/_Topic", true},
		{"a.io/Kafka_", "_/Topic", false},
		{"a.io/A_", "a.io/B_", false},
		{"_/_", "_", false},
		{"Config_", "_Map", true},
	} {
		a, b := files{test.a + "/health.lua": ""}.bundle(t, "a"), files{test.b + "/health.lua": ""}.bundle(t, "b")
		for _, bundles := range [][]*Bundle{{a, b}, {b, a}} {
			if _, err := NewChecker(bundles...); test.conflict {
				wantError(t, err, "a/"+test.a+"/health.lua", "b/"+test.b+"/health.lua")
			} else if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	b := files{"_.a.io/_/health.lua": "return {status = ('Healthy'):sub(1)}", "bundle.yaml": `
description: Things
useOpenLibs: true
groupsUse: _.a.io/_
protect: [{group: "*.a.io", kind: "*"}, {kind: Secret}]
timeouts:
  - {group: db.a.io, kind: Cluster, timeout: 1h}
  - {group: "*.a.io", kind: "*", timeout: 30m, grace: 60s}
  - {group: "*", kind: "*", timeout: 1m}
ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/a], jqPathExpressions: [.b], managedFieldsManagers: [c]}]
exclusions: [{apiGroups: [a], kinds: [B], clusters: ["*"]}]
`}.bundle(t, "b", "mine.org", "mine.org", "covered.a.io")
	got := []any{b.Description, len(b.Checks), b.Checks[1].Group, b.Checks[1].Kind, b.IgnoreDifferences, b.Exclusions}
	want := []any{"Things", 2, "mine.org", "*",
		[]IgnoreRule{{"apps", "Deployment", []string{"/a"}, []string{".b"},
			[]string{"c"}}}, []Exclusion{{[]string{"a"}, []string{"B"}, []string{"*"}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	checker := checkerOf(t, b)
	for kind, want := range map[Match]Policy{
		{"db.a.io", "Cluster"}: {true, true, time.Hour, time.Minute},
		{"mine.org", "App"}:    {true, true, 30 * time.Minute, time.Minute},
		{"apps", "Deployment"}: {Gated: true, Timeout: time.Minute},
		{"", "Secret"}:         {Protected: true, Timeout: time.Minute},
	} {
		if got := checker.Policy(kind.Group, kind.Kind); got != want {
			t.Errorf("%v: got %+v, want %+v", kind, got, want)
		}
	}
	if got := checker.Check(t.Context(), parse(t, "apiVersion: mine.org/v1, kind: App")); got.Status != Healthy {
		t.Error(got)
	}
}

func TestLoadErrors(t *testing.T) {
	_, err := files{
		"a.io/A/health.lua": "\nif then", "a.io/health.lua": "", "x/a.io/B/health.lua": "",
		"a.io/C/health_test.yaml": "", "configmap/health.lua": "",
		"bundle.yaml": `descriptiom: x
useOpenLibs: maybe
groupsUse: a.io/B
protect: [{group: apps/v1, kind: A}, {group: a.io}]
timeouts: [{kind: A, timeout: 30}, {kind: B}]
orderMatters: a.io/A
ignoreDifferences: [{kind: A, jsonPointers: [spec], jqPathExpressions: [".["]}]
exclusions: [{}]
exclusions: []
`}.load("b", LoadOptions{})
	wantError(t, err, "b/a.io/A/health.lua:2: invalid Lua", "b/a.io/health.lua: a script belongs",
		"b/x/a.io/B/health.lua: a script belongs",
		"b/configmap/health.lua: a script belongs", "b/a.io/C/health_test.yaml: there is no health.lua",
		`b/bundle.yaml:1: unknown key "descriptiom"; did you mean "description"?`,
		":2: useOpenLibs must be", `:3: groupsUse names "a.io/B"`,
		`:4: "apps/v1" is not an API group`, ":4: an entry of protect needs kind",
		":5: timeout must be a duration", ":5: an entry of timeouts needs timeout",
		":6: orderMatters must be a list", `:7: "spec" is not a JSON pointer`, ":7: invalid jq",
		":8: an entry of exclusions needs", ":9: exclusions is set twice")

	_, err = files{"README.md": ""}.load("b", LoadOptions{})
	wantError(t, err, "b: there is no health.lua")
	_, err = files{"A/health.lua": ""}.load("b", LoadOptions{Groups: []string{"a.io"}})
	wantError(t, err, "takes no groups")
	_, err = files{"A/health.lua": "", "bundle.yaml": "groupsUse: A"}.load("b", LoadOptions{Groups: []string{"a.io/v1"}})
	wantError(t, err, "not an API group")
}

const firstCondition = `return {status = obj.status.conditions[1].status == "True" and "Healthy" or "Degraded"}`

func tested(script, entry, object string) files {
	return files{
		"a.io/A/health.lua": script, "a.io/A/health_test.yaml": "tests:\n  - {" + entry + "}",
		"a.io/A/testdata/a.yaml": "{apiVersion: a.io/v1, " + object + "}",
	}
}

func TestFixtures(t *testing.T) {
	const healthy = "inputPath: testdata/a.yaml, healthStatus: {status: Healthy}"
	conditions := func(good int) string {
		return "kind: A, status: {conditions: [" + strings.Repeat(`{type: Ready, status: "True"}, `, good) +
			`{type: Synced, status: "False"}]}`
	}
	exempt := tested(firstCondition, healthy, conditions(1))
	exempt["bundle.yaml"] = "orderMatters: [a.io/A]"
	for name, test := range map[string]struct {
		files   files
		options TestOptions
		want    string
	}{
		"deletion is skipped": {files: tested(says(""), healthy, "kind: A, metadata: {deletionTimestamp: now}")},
		"clock": {files: tested("return {status = require('os').time() == 60 and 'Healthy'}",
			healthy+", now: 1970-01-01T00:01:00Z", "kind: A")},
		"no permutation": {files: tested(firstCondition, healthy, conditions(1)), options: TestOptions{NoPermute: true}},
		"order matters":  {files: exempt},
		"order": {files: tested(firstCondition, healthy, conditions(1)),
			want: "[Ready=True, Synced=False] gives Healthy \"\"\n[Synced=False, Ready=True] gives Degraded"},
		"sampled order": {files: tested(firstCondition, healthy, conditions(20)), want: "depends on the order"},
		"message":       {files: tested(says("other"), healthy, "kind: A"), want: "health_test.yaml:2: the verdict differs"},
		"other kind":    {files: tested(says(""), healthy, "kind: B"), want: "no script for the fixture's kind, a.io/B"},
		"no kind":       {files: tested(says(""), healthy, ""), want: "an apiVersion and a kind"},
		"missing": {files: tested(says(""), "inputpath: b.yaml, healthStatus: {status: Healthy}", ""),
			want: "b/a.io/A/b.yaml does not exist"},
		"empty status": {files: tested("return {}", "inputPath: testdata/a.yaml, healthStatus: {status: Unknown}", "kind: A"),
			want: "empty status"},
	} {
		t.Run(name, func(t *testing.T) {
			results, err := test.files.bundle(t, "b").Test(t.Context(), test.options)
			if err != nil || len(results) != 1 {
				t.Fatal(results, err)
			}
			if test.want != "" {
				wantError(t, results[0].Err, test.want)
			} else if results[0].Err != nil {
				t.Error(results[0].Err)
			}
		})
	}
}

func TestEveryOrderIsTried(t *testing.T) {
	seen := map[string]bool{}
	for order := range orders([]byte("abcdefg")) {
		seen[string(order)] = true
	}
	if len(seen) != 5040 {
		t.Errorf("%d orders", len(seen))
	}
}

func TestValidate(t *testing.T) {
	const entry = "inputPath: testdata/a.yaml, healthStatus: {status: Healthy}"
	const loops = " then while true do end end"
	if err := tested(firstCondition, entry, "kind: A").bundle(t, "b").Validate(t.Context()); err != nil {
		t.Errorf("a script that only raises: %v", err)
	}
	for want, broken := range map[string]files{
		"(on an object with no status)":              tested("if not obj.status"+loops, entry, "kind: A"),
		"(on an object with an empty status)":        tested("if obj.status"+loops, entry, "kind: A"),
		"(on b/a.io/A/testdata/a.yaml)":              tested("if obj.big"+loops, entry, "kind: A, big: 1"),
		"health.lua:1: the script ran past its time": tested("while true do end", entry, "kind: A"),
		"health_test.yaml:2: the fixture":            tested("", "inputPath: none.yaml, healthStatus: {status: Healthy}", ""),
		"stays inside the bundle":                    tested("", "inputPath: ../../../a.yaml, healthStatus: {status: Healthy}", ""),
		`did you mean "Healthy"?`:                    tested("", "inputPath: a, healthStatus: {status: Helthy}", ""),
		"needs healthStatus":                         tested("", "inputPath: a", ""),
		"now must be a time":                         tested("", entry+", now: today", ""),
		"a.yaml: invalid YAML":                       tested("", entry, "["),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			wantError(t, broken.bundle(t, "b").Validate(t.Context()), want)
		})
	}
}

func TestABundleHoweverItWasSaved(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"BOM and CRLF": func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16": func(text string) string {
			return "\xff\xfe" + strings.Join(strings.Split(crlf(text), ""), "\x00") + "\x00"
		},
		"end marker": func(text string) string { return text + "\n...\n" },
	} {
		b := files{
			"bundle.yaml":                save("# about\ndescription: Services"),
			"Service/health.lua":         says("fine"),
			"Service/health_test.yaml":   save("tests:\n- {inputPath: testdata/a b.yaml, healthStatus: {status: Healthy, message: fine}}"),
			"Service/testdata/a b.yaml":  save("apiVersion: v1\nkind: Service"),
			"ConfigMap/health.lua":       says("fine"),
			"ConfigMap/health_test.yaml": save("# none yet"),
		}.bundle(t, "mes données")
		fixtures, err := b.fixtures()
		err = errors.Join(err, b.Validate(t.Context()))
		if err != nil || len(fixtures) != 1 || b.Description != "Services" {
			t.Errorf("%s: %d fixtures, description %q, %v", name, len(fixtures), b.Description, err)
		}
	}
}
