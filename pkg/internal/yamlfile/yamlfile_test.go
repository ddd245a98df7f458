package yamlfile

import (
	"fmt"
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
		"a: 1\n```\n":                               {"f.yaml:12", "Markdown fences"},
		"\na:\u00a01\n":                             {"f.yaml:12", "no-break spaces"},
		"a: 1\nb: \x1b[1m2\n":                       {"f.yaml:12", "colour codes"},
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
		strings.Repeat("{<<: ", 30) + "{a: 1}" + strings.Repeat("}", 30): "a=1 ",
		"---\n---\n{a: &x 1, b: *x}":                                     "a=1 b=1 ",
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

func TestCommentsAloneAreNoDocument(t *testing.T) {
	for _, text := range []string{"", "# a", "# a\n\n  # b\n...\n", "...", "---\n# a\n... # b\n"} {
		if roots, err := Documents([]byte(text), model.Position{}); err != nil || len(roots) > 0 {
			t.Errorf("%q: %d documents, %v", text, len(roots), err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	repeated := func(times int) string {
		return "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", times) + "]"
	}
	multiplied := "a0: &a0 []\n"
	for i := range 64 {
		multiplied += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"as deep as allowed":     {nested(maxDepth, "1"), ""},
		"too deep":               {nested(maxDepth+1, "1"), "f.yaml:1: maps and lists are nested deeper than the limit of 200"},
		"too deep by an alias":   {"- &a " + nested(150, "1") + "\n- " + nested(150, "*a"), "f.yaml:2: maps and lists are nested"},
		"as much as allowed":     {repeated(32), ""},
		"a large text, repeated": {repeated(33), "f.yaml:2: aliases expand to more than the limit"},
		"aliases of aliases":     {multiplied, "f.yaml:22: aliases expand"},
		"too many values":        {"[" + strings.Repeat("1,", maxValues) + "]", "f.yaml:1: the file has more than the limit of 2000000"},
		"a cycle":                {"a: 1\n---\n&self {<<: *self}", "f.yaml:3: an alias lies within its own anchor"},
	} {
		err := CheckLimits([]byte(c.text), "f.yaml")
		if (err == nil) != (c.want == "") || !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
