package helm

import (
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/releaseutil"
	releaseutil4 "helm.sh/helm/v4/pkg/release/v1/util"
)

func randomText(random *rand.Rand, pieces []string) string {
	var text strings.Builder
	for range random.IntN(10) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestDocumentsAreSplitAsHelmSplitsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		text := randomText(random, []string{"---", "\n", "\n---", "\n---\n", " ", "\r\n", "a", "-", "\v", "\u00a0"})
		var want []string
		for byKey := releaseutil.SplitManifests(text); len(want) < len(byKey); {
			want = append(want, byKey[fmt.Sprint("manifest-", len(want))])
		}
		if diff := cmp.Diff(want, splitDocuments(text)); diff != "" {
			t.Fatalf("%q: %s", text, diff)
		}
	}
}

func TestDocumentsAreSplitAsHelm4SplitsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 50_000 {
		text := randomText(random, []string{"---", "\n", "\n---", "\n---\n", " ", "\t", "\r\n", "a", "-", "\v", "\u00a0"})
		var want []string
		for byKey := releaseutil4.SplitManifests(text); len(want) < len(byKey); {
			want = append(want, byKey[fmt.Sprint("manifest-", len(want))])
		}
		if diff := cmp.Diff(want, splitUntrimmed(text)); diff != "" {
			t.Fatalf("%q: %s", text, diff)
		}
	}
}

func TestFilesAreSortedAsHelmSortsThem(t *testing.T) {
	object := func(kind, metadata string) string {
		return "\n---\napiVersion: v1\nkind: " + kind + "\nmetadata: {name: a, " + metadata + "}\n" +
			"long: " + strings.Repeat("x", standInSize) + "\n"
	}
	pieces := []string{
		object("Service", ""), object("Widget", "annotations: {a: b}"),
		object("Namespace", "annotations: null"), object("Secret", "annotations: {a: 1}"),
		object("Job", "annotations: {helm.sh/hook: pre-install}"), object("Job", "annotations: {helm.sh/hook: unknown}"),
		"\n---\n", "# a comment\n", "  \n", "\u00a0",
		"\n---\nkind: List\napiVersion: v1\nitems: [{apiVersion: v1, kind: Namespace, metadata: {name: a}}]\n", "\n---\nkind: Secret\n",
		"\n---\n{kind: List, apiVersion: v1, items: [{apiVersion: v1, kind: Namespace, metadata: {name: a}}]}\n",
	}
	log.SetOutput(io.Discard) // Helm logs each unknown hook
	random, engine := rand.New(rand.NewPCG(3, 4)), NewEngine(0)
	for range 1000 {
		files := map[string]string{
			"a.yaml": randomText(random, pieces),
			"b.yaml": randomText(random, pieces),
			"_c.tpl": randomText(random, pieces),
		}
		for _, by := range []sorter{helm3{}, helm4{}} {
			wantHooks, documents, wantErr := by.sort(maps.Clone(files))
			var want strings.Builder
			for _, document := range documents {
				writeDocument(&want, document.source, document.text)
			}
			hooks, got, err := engine.sortFiles(maps.Clone(files), by)
			if (err != nil) != (wantErr != nil) {
				t.Fatalf("%q: got %v, want %v", files, err, wantErr)
			}
			if diff := cmp.Diff([]any{want.String(), wantHooks}, []any{got, hooks}); diff != "" && err == nil {
				t.Fatalf("%q: %s", files, diff)
			}
		}
	}
}
