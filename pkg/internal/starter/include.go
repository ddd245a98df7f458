package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// IncludedPath returns a free path for a new file beneath a state's folder. If it can, it is one that the state's patterns
// cover, so that the state need not be edited.
func IncludedPath(dir string, patterns []string) (path string, covered bool) {
	for n := 1; ; n++ {
		name := "imported"
		if n > 1 {
			name = fmt.Sprintf("imported-%d", n)
		}
		path = name + ".yaml"
		for _, pattern := range slices.Backward(patterns) {
			folder, base := filepath.Split(pattern)
			if !filepath.IsLocal(pattern) || strings.ContainsAny(folder, "*?[") {
				continue
			}
			for _, extension := range []string{".yml", ".yaml"} {
				if matches, _ := filepath.Match(base, name+extension); matches && strings.Contains(base, "*") {
					path, covered = filepath.Join(folder, name+extension), true
				}
			}
		}
		if _, err := os.Lstat(filepath.Join(dir, path)); err != nil {
			return filepath.ToSlash(path), covered
		}
		covered = false
	}
}

// includeKey finds the key up to the end of its line, what may lie between that and its list, and the start of the list.
// The state may be a template, so it is not parsed.
var includeKey = regexp.MustCompile(
	`(?:\A\x{feff}?|[\r\n])["']?include["']?[ \t]*:(?:\s|#[^\r\n]*[\r\n])*?(?:(\[)\s*(\])?|[\r\n]([ \t]*)-\s)`)

// Include returns the edit that makes a state include one more file. It only inserts text. The caller must load
// the state to see that the edit does what it should.
func Include(state *textfile.Verbatim, path string) textfile.Edit {
	text, end := state.Text, state.LineEnd()
	// A blank line before it would become part of a block scalar that keeps its line ends.
	at, insert := len(text), "include: ["+scalar(path)+"]"+end
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		insert = end + insert
	}
	if all := includeKey.FindAllStringSubmatchIndex(text, -1); len(all) > 0 {
		// Of a file's parts, the last that has the key decides.
		const open, closed, indent = 2, 4, 6
		switch match := all[len(all)-1]; {
		case match[closed] >= 0:
			at, insert = match[open+1], scalar(path)
		case match[open] >= 0:
			at, insert = match[open+1], scalar(path)+", "
		default:
			at, insert = match[indent], text[match[indent]:match[indent+1]]+"- "+scalar(path)+end
		}
	}
	return state.Edit(text[:at] + insert + text[at:])
}
