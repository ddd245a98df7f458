package state

import (
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"a=b", "a!=b, c=d", "=", "a=b,", "a==b", "é=\x00", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := parseSelector(text)
		if err != nil {
			return
		}
		var spelt []string
		for _, term := range terms {
			spelt = append(spelt, term.key+map[bool]string{false: "=", true: "!="}[term.negated]+term.value)
		}
		equal(t, strings.Join(spelt, ","), strings.Join(strings.Fields(text), ""))
	})
}

func FuzzNeed(f *testing.F) {
	for _, seed := range []string{"db", "data/db", "arn:aws:eks:cluster/prod/data/db", "prod//db", "/", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		from := model.ID{Cluster: "here", Namespace: "own", Name: "web"}
		id := parseNeed(text, from)
		equal(t, parseNeed(id.Cluster+"/"+id.Namespace+"/"+id.Name, from), id)
	})
}

func FuzzParts(f *testing.F) {
	for _, seed := range []string{"a: 1\n---\nreleases: [{name: a}]", "---\n---\n", "values: &a [*a]", "releases:\n- <<: *b", "--- \n...\n", "clusters: {a: {labels: [}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for _, p := range splitParts([]byte(text), "state.yaml", ".") {
			if first, _, _ := strings.Cut(p.text, "\n"); first != "" && lines[p.start.Line] != first {
				t.Fatalf("a part starts with %q, and is placed at %q", first, lines[p.start.Line])
			}
			if _, err := decodePart(p, appendState); err != nil && !strings.Contains(err.Error(), "state.yaml") {
				t.Fatalf("the error names no place: %v", err)
			}
		}
	})
}
