package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual returns the README, the docs and the examples' pages, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(filepath.Join("../..", pattern))
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

// row is a line of a Markdown table.
type row struct {
	page, heading string
	header, cells []string
}

// rows returns the rows of a page of docs/reference whose table has the given first column.
func rows(t *testing.T, page, first string) (found []row) {
	t.Helper()
	r := row{page: "docs/reference/" + page}
	for line := range strings.Lines(manual(t)[filepath.Join("../..", r.page)]) {
		cells := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), `\|`, "/"), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case strings.HasPrefix(line, "##"):
			r.heading = strings.Trim(line, "# \n")
		case !strings.HasPrefix(line, "|"):
			r.header = nil
		case r.header == nil:
			r.header = cells[1:]
		case r.header[0] == first && !strings.HasPrefix(line, "|-"):
			r.cells = cells[1:]
			found = append(found, r)
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s has no table whose first column is %s", r.page, first)
	}
	return found
}

var codeSpan = regexp.MustCompile("`([^`\n]+)`")

// spans returns what a text has in backticks.
func spans(text string) (found []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// agree compares what the code has with what the manual says of it.
func agree(t *testing.T, what string, code, documented []string) {
	t.Helper()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(code, documented)))) {
		if !slices.Contains(documented, name) {
			t.Errorf("%s: the manual lacks %s", what, name)
		} else if !slices.Contains(code, name) {
			t.Errorf("%s: the manual has %s, which does not exist", what, name)
		}
	}
}

// The end-to-end tests run most of these. This also covers the examples' pages, and needs no cluster.
func TestTheManualsCommandsParse(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	for path, text := range manual(t) {
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "bin/keelson ", "keelson ")) {
				line, _, _ = strings.Cut(regexp.MustCompile(`\$\(.*?\)`).ReplaceAllString(line, "x"), " #")
				line, _, _ = strings.Cut(line, " &&")
				if match := invocation.FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "docker ") {
					if _, err := parseExample(match[1]); err != nil {
						t.Errorf("%s: %q: %v", path, line, err)
					}
				}
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, links, notInAnchor := manual(t), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w -]`)
	for path, text := range pages {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			found := link[2] == ""
			for line := range strings.Lines(pages[target]) {
				heading := strings.ToLower(strings.TrimSpace(notInAnchor.ReplaceAllString(line, "")))
				found = found || strings.HasPrefix(line, "#") && strings.ReplaceAll(heading, " ", "-") == link[2]
			}
			if _, err := os.Stat(target); err != nil || !found {
				t.Errorf("%s: the link %s leads nowhere", path, link[0])
			}
		}
	}
}

func TestTheIndexHasEveryPage(t *testing.T) {
	docs := os.DirFS("../../docs")
	index := manual(t)[filepath.FromSlash("../../docs/README.md")]
	err := fs.WalkDir(docs, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") && path != "README.md" && !strings.Contains(index, "]("+path+")") {
			t.Errorf("docs/README.md has no link to %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
