package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manual returns the README, the docs and the examples' pages, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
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

func TestTheReferenceNamesEveryCommand(t *testing.T) {
	reference := manual(t)[filepath.Join("../..", "docs/commands.md")]
	for _, command := range newRoot(newEnvironment(nil, io.Discard, io.Discard)).Commands() {
		if !regexp.MustCompile("(?m)^\\|[^|]*`" + command.Name() + "[` ]").MatchString(reference) {
			t.Errorf("docs/commands.md has no row for %s", command.Name())
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	for path, text := range manual(t) {
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "bin/keelson ", "keelson ")) {
				line, _, _ = strings.Cut(regexp.MustCompile(`\$\(.*?\)`).ReplaceAllString(line, "x"), " #")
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
