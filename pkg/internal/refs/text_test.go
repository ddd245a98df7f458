package refs

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/helmfile/vals/pkg/expansion"
)

// brackets answers a reference with its own address, so that a result shows how the text was cut.
func brackets(r *Reference) (any, error) {
	rest, err := r.rest.join(brackets)
	return "<" + r.scheme + "=" + rest + ">", err
}

func TestWhereAReferenceEnds(t *testing.T) {
	for source, want := range map[string]string{
		"no reference, ref+ or ref+a:/bc":      "no reference, ref+ or ref+a:/bc",
		"ref+a://bc?d=e#/f":                    "<a=bc?d=e#/f>",
		"secretref+a://bc":                     "<a=bc>",
		"pre-ref+a://bc+-post+":                "pre-<a=bc>-post+",
		"ref+a://bc ref+a://de\nref+a://fg":    "<a=bc> <a=de>\n<a=fg>",
		`{"k": "ref+a://bc", "l": 1}`:          `{"k": "<a=bc>", "l": 1}`,
		"ref+a://user+:ref+a://password+@host": "<a=user>:<a=password>@host",
		"ref+a://ref+b://cd/ef":                "<a=<b=cd/ef>>",
		"ref+a://x/ref+b://cd+/y#/z+ tail":     "<a=x/<b=cd>/y#/z> tail",
		"ref+a://bc+,ref+a://de":               "<a=bc>,<a=de>",
	} {
		if got, err := Expand(source, brackets); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestTextsThatHelmfileWouldGarbleAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		"ref+a://b":                           "too short",
		"ref+a:// bc":                         "too short",
		"ref+a://bc,ref+a://de":               "end it with a +",
		strings.Repeat("ref+a://", 11) + "bc": "nested more than 10 deep",
	} {
		if _, err := Expand(source, brackets); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", source, err, want)
		}
	}
}

func TestTextsAreCutAsValsCutsThem(t *testing.T) {
	theirs := expansion.ExpandRegexMatch{Target: expansion.DefaultRefRegexp, Lookup: func(address string) (any, error) {
		return "<" + strings.Replace(address, "://", "=", 1) + ">", nil
	}}
	pieces := []string{"ref+a://xy", "secretref+b://xy", "+", "+", " ", "\n", "/p", "?o=1", "#/k", "-", "@", ":", `" `, ", "}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var source strings.Builder
		for range 1 + random.IntN(9) {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		want, wantErr := theirs.InValue(source.String())
		if got, err := Expand(source.String(), brackets); got != want || err != nil || wantErr != nil {
			t.Fatalf("%q gives %q, %v; vals gives %q, %v", source.String(), got, err, want, wantErr)
		}
	}
}

func TestAResultStaysText(t *testing.T) {
	asked := 0
	got, err := Expand("ref+a://bc+ref+a://de", func(*Reference) (any, error) {
		asked++
		return "ref+exec://rm", nil
	})
	if got != "ref+exec://rmref+exec://rm" || asked != 2 || err != nil {
		t.Errorf("got %q, %v, after %d look-ups", got, err, asked)
	}
}

func TestReplaceLeavesItsTreeAlone(t *testing.T) {
	tree := func() map[string]any {
		return map[string]any{
			"list":       []any{1, "ref+a://item"},
			"map":        map[string]any{"ref+a://entries": map[string]any{}, "kept": true, "beside": 1},
			"ref+a://no": "a key counts only with a map as its value",
		}
	}
	given := tree()
	got := Replace(given, func(use Use) (any, bool) {
		if use.isKey {
			return map[string]any{"beside": 2}, true
		}
		return use.Path.String(), true
	})
	want := tree()
	want["list"], want["map"] = []any{1, "list[1]"}, map[string]any{"kept": true, "beside": 2}
	if diff := cmp.Diff(want, got) + cmp.Diff(tree(), given); diff != "" {
		t.Error(diff)
	}
}
