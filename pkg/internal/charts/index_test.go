package charts

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const blockIndex = `apiVersion: v1
entries:
  empty: []
  app:
  - annotations:
      changes: |
        - version: 9.9.9

        other:
    # a comment
    digest: abc
    urls:
    - app-1.10.tgz
    version: 1.10
  - {version: 0.1.0, urls: []}
  - {version: 0.2.0, urls: [gone.tgz], removed: true}
  - null
  other:
  - urls: [other.tgz]
    version: 2.0.0
generated: "2026-01-01T00:00:00Z"
`

func TestIndexLayouts(t *testing.T) {
	const entry = `{version: "1.10", digest: abc, urls: [app-1.10.tgz]}`
	for _, c := range []struct {
		name, text string
		fast       bool
	}{
		{"as Helm writes it", blockIndex, true},
		{"BOM, CRLF and markers", "\ufeff---\r\n" + strings.ReplaceAll(blockIndex, "\n", "\r\n") + "...\r\n", true},
		{"indented lists", "entries:\n    \"app\":\n        - " + entry + "\napiVersion: v1", true},
		{"JSON", "{\n\t\"entries\": {\"app\": [{\"version\": \"1.10\", \"digest\": \"abc\", \"urls\": [\"app-1.10.tgz\"]}]}}", false},
		{"flow style", "entries: {app: [" + entry + "]}", false},
		{"flow list", "entries:\n  app: [" + entry + "]", false},
		{"alias", "entries:\n  other:\n  - &e " + entry + "\n  app:\n  - *e", false},
		{"text that wraps too far left", "entries:\n  other:\n  - description: \"a\nb\"\n  app:\n  - " + entry, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			idx := newIndex([]byte(c.text))
			if diff := cmp.Diff([]indexEntry{{Version: "1.10", Digest: "abc", URLs: []string{"app-1.10.tgz"}}},
				must(idx.entries("app"))); diff != "" {
				t.Error(diff)
			}
			if _, fast := idx.parsePieces("app"); fast != c.fast {
				t.Errorf("read in pieces: %v", fast)
			}
			if len(must(idx.entries("absent"))) > 0 || len(idx.names()) == 0 {
				t.Errorf("names: %v", idx.names())
			}
		})
	}
}

// bigIndex is about 25 MB, spread over the given number of charts.
func bigIndex(charts int) []byte {
	out := bytes.NewBufferString("apiVersion: v1\nentries:\n")
	detail := strings.Repeat("    - email: someone@example.org\n      name: Some One\n", 14)
	for c := range charts {
		fmt.Fprintf(out, "  chart-%d:\n", c)
		for v := range 26000 / charts {
			fmt.Fprintf(out, "  - apiVersion: v2\n    digest: %064d\n    maintainers:\n%s    name: chart-%d\n", v, detail, c)
			fmt.Fprintf(out, "    urls:\n    - https://example.org/chart-%d-1.%d.0.tgz\n    version: 1.%d.0\n", c, v, v)
		}
	}
	return out.Bytes()
}

func BenchmarkBigIndex(b *testing.B) {
	for _, charts := range []int{100, 1} {
		b.Run(fmt.Sprintf("%d charts", charts), func(b *testing.B) {
			data := bigIndex(charts)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if got := len(must(newIndex(data).entries("chart-0"))); got != 26000/charts {
					b.Fatalf("got %d versions", got)
				}
			}
		})
	}
}

// FuzzIndex holds the cutter to the parser that it saves the work of.
func FuzzIndex(f *testing.F) {
	f.Add(blockIndex)
	f.Fuzz(func(t *testing.T, text string) {
		idx := newIndex([]byte(text))
		got, isCut := idx.parsePieces("app")
		if whole, err := idx.whole(); isCut && err == nil && !cmp.Equal(whole["app"], got, cmpopts.EquateEmpty()) {
			t.Fatalf("in pieces: %+v\nwhole: %+v", got, whole["app"])
		}
	})
}
