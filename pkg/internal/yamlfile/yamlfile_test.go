package yamlfile

import (
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestErrorsGiveThePlaceAndARemedy(t *testing.T) {
	for text, want := range map[string][2]string{
		"a:\n\tb: 1":           {"f.yaml:12", "not tabs"},
		"a:\n  b: 1\n  \tc: 2": {"f.yaml:1", "not tabs"},
		"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n": {"f.yaml:12", "merge conflict"},
		"a: 1\nb: {{ .x }}-y\n":                     {"f.yaml:1", ".gotmpl"},
		"a: 1\n\nb: *none\n":                        {"f.yaml:13", "quote a value that starts with *"},
		"a: 1\nb:\u00a02\nc: 3\n":                   {"f.yaml:12", "no-break spaces"},
		"```yaml\na: 1\n```\n":                      {"f.yaml:11", "Markdown fences"},
		"a: b: c\n":                                 {"f.yaml", "mapping values are not allowed"},
	} {
		_, err := Documents([]byte(text), model.Position{File: "f.yaml", Line: 10})
		if err == nil || !strings.HasPrefix(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPairsFollowMergeKeys(t *testing.T) {
	for text, want := range map[string]string{
		"{<<: {a: 1, b: 1}, a: 2}":           "a=2 b=1 ",
		"{<<: [{a: 1}, {a: 2, <<: {b: 3}}]}": "a=1 b=3 ",
		"{a: 1, a: 2}":                       "a=1 a=2 ",
		"&self {a: 1, <<: *self}":            "a=1 ",
		"---\n---\n{a: &x 1, b: *x}":         "a=1 b=1 ",
	} {
		roots, err := Documents([]byte(text), model.Position{})
		if err != nil || len(roots) != 1 {
			t.Fatalf("%s: %d documents, %v", text, len(roots), err)
		}
		got := ""
		for _, pair := range Pairs(roots[0]) {
			got += pair.Key.Value + "=" + pair.Value.Value + " "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
