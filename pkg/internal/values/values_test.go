package values

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	helmvalues "helm.sh/helm/v3/pkg/cli/values"

	"github.com/keelson/keelson/pkg/internal/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func plain(text string) File { return File{Name: "v.yaml", Text: []byte(text), Written: []byte(text)} }

func inline(text string) *Layer {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		panic(err)
	}
	return must(InlineLayer(document.Content[0], model.Position{File: "state", Line: 10}))
}

func TestMergeAndOverlay(t *testing.T) {
	for _, c := range []struct{ base, over, merged, overlaid string }{
		{"{b: 1}", "{c: 2}", `{"b":1,"c":2}`, `{"b":1,"c":2}`},
		{"{b: 1}", "{}", `{"b":1}`, `{"b":1}`},
		{"{b: 1}", "false", "false", "false"},
		{"1", "null", "null", "1"},
		{"[1, 2]", "[3]", "[3]", "[3]"},
		{"[1, 2]", "[]", "[]", "[]"},
		{"[1, 2, 3]", "[null, 9]", "[null,9]", "[1,9,3]"},
	} {
		base, over := must(DecodeFile(plain("a: "+c.base))), must(DecodeFile(plain("a: "+c.over)))
		equal(t, string(must(json.Marshal(Merge(base, over)["a"]))), c.merged)
		equal(t, string(must(json.Marshal(Overlay(base, over)["a"]))), c.overlaid)
	}
}

func TestScalarsInFilesAndInline(t *testing.T) {
	for text, want := range map[string][2]any{
		"yes": {true, "yes"}, `"yes"`: {"yes", "yes"}, "0755": {493.0, 493.0}, "1.10": {1.1, 1.1}, `"0089"`: {"0089", "0089"},
		"2020-01-02": {"2020-01-02", "2020-01-02T00:00:00Z"}, "{80: x}": {map[string]any{"80": "x"}, map[string]any{"80": "x"}},
	} {
		equal(t, [2]any{must(FileLayer(plain("a: "+text), model.Helm3)).Data["a"], inline("a: " + text).Data["a"]}, want)
	}
}

func TestFilesThatAreRefusedAreNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\nb: hunter2":      "v.yaml:3: a second YAML document",
		"a:\n\u00a0\u00a0b: hunter2": "no-break spaces",
		"a: 1\n...\nb: hunter2":      "remove a ... above it",
		"  a: 1\nb: hunter2":         "indent the first key",
		"a:\u00a0hunter2":            "v.yaml:1: invalid YAML: replace the no-break spaces",
		"a: &hunter2 [*hunter2]":     "v.yaml:1: an alias lies within its own anchor",
		"- hunter2":                  "v.yaml: values must be a map",
		"a: 1\nb: *hunter2":          "v.yaml:2: invalid YAML: an alias has no anchor",
		"a: {{hunter2}}":             "a key is empty, a map or a list",
		"a: {[hunter2]: b}":          "a key is empty, a map or a list",
		"~: hunter2":                 "a key is empty, a map or a list",
		"a: !!int hunter2":           "invalid YAML",
	} {
		if _, err := FileLayer(plain(text), model.Helm3); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	for _, text := range []string{"", "# nothing\n", "# nothing\n...\n", "---\n", "# about\n---\n{}\n---\n"} {
		equal(t, len(must(FileLayer(plain(text), model.Helm3)).Data), 0)
	}
}

func TestLinesOfValues(t *testing.T) {
	rendered := func(written, text string) *Layer {
		return must(FileLayer(File{Name: "v.gotmpl", Written: []byte(written), Text: []byte(text)}, model.Helm3))
	}
	for want, layer := range map[string]*Layer{
		"v.yaml:3":                        must(FileLayer(plain("x: 1\na:\n  b: 2"), model.Helm3)),
		"v.yaml:2":                        must(FileLayer(plain("x: &x\n  b: 2\na:\n  <<: *x"), model.Helm3)),
		"v.yaml:1":                        must(FileLayer(plain("b: 2"), model.Helm3)).Under("a"),
		"state:12":                        inline("x: 1\na:\n  b: 2"),
		"v.gotmpl:3":                      rendered("{{- $x := 2 -}}\na:\n  b: {{ $x }}", "a:\n  b: 2"),
		"v.gotmpl (line 2 of its output)": rendered("{{ toYaml .Values }}", "a:\n  b: 2"),
		"v.gotmpl (line 3 of its output)": rendered(`{{ readFile "mac" }}`, "x: 1\ra:\r  b: 2"),
	} {
		equal(t, layer.Locate(Path{"a", "b"}).String(), want)
	}
}

func randomTree(random *rand.Rand, depth int) map[string]any {
	tree := map[string]any{}
	for range random.IntN(4) {
		leaves := []any{nil, true, 0, 123456789, 1.5, "", "no", "007", []any{}, []any{1, nil}, []any{map[string]any{"a": 1}}}
		value := leaves[random.IntN(len(leaves))]
		if depth > 0 && random.IntN(2) == 0 {
			value = randomTree(random, depth-1)
		}
		tree[string(rune('a'+random.IntN(3)))] = value
	}
	return tree
}

func TestRandomStacksEqualHelms(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(5, 6)), t.TempDir()
	for range 500 {
		var stack Stack
		var options helmvalues.Options
		var before []map[string]any
		for i := range 1 + random.IntN(3) {
			text, path := must(yaml.Marshal(randomTree(random, 2))), filepath.Join(dir, fmt.Sprint(i))
			equal(t, os.WriteFile(path, text, 0o644), nil)
			layer := must(FileLayer(plain(string(text)), model.Helm3))
			if random.IntN(2) == 0 {
				layer = inline(string(text))
			}
			stack.Add(layer)
			options.ValueFiles, before = append(options.ValueFiles, path), append(before, deepCopy(layer.Data))
		}
		options.Values = []string{[]string{"a=1", "a.b=null", "b[1]=x", "c[0].a=2", "c.c={1,2}"}[random.IntN(5)]}
		err := stack.Set(options.Values[0], false, model.Position{})
		want, helmErr := options.MergeValues(nil)
		equal(t, err != nil, helmErr != nil)
		if err != nil {
			continue
		}
		equal(t, stack.Final, want)
		for i, data := range before {
			equal(t, stack.layers[i].Data, data)
		}
		Walk(stack.Final, func(path Path, leaf any) {
			// Only the nulls that --set pads a list with come from nowhere.
			if origins := stack.Origins(path); leaf != nil {
				equal(t, origins[0].Value, leaf)
			}
		})
	}
}
