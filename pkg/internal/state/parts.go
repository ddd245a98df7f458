package state

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// part is the text between two `---` lines.
type part struct {
	start place
	text  string
}

// splitParts divides a file, whose paths are relative to dir.
func splitParts(data []byte, path, dir string) []part {
	start := place{Position: model.Position{File: textfile.Display(path)}, dir: dir}
	var parts []part
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		parts = append(parts, part{start, text + "\n"})
		start.Line += strings.Count(text, "\n") + 2
	}
	// The last part ends as the file does.
	last := &parts[len(parts)-1]
	last.text = strings.TrimSuffix(strings.TrimSuffix(last.text, "\n"), "\n") + "\n"
	return parts
}

var nativeKey = regexp.MustCompile(`(?m)^(name|clusters|health|include|defaultBranch):`)

// isNative reports whether a file was written for Keelson, so that Helmfile's quirks need not hold for it.
func isNative(path string, data []byte) bool {
	return strings.HasPrefix(filepath.Base(path), "keelson.") || nativeKey.Match(data)
}

func (r *reader) renderPart(ctx context.Context, p part, doc *document, values *scope) (part, error) {
	data, err := r.data(ctx, values, p.text)
	if err != nil {
		return p, err
	}
	if mayReadValues(p.text) {
		doc.renderings = append(doc.renderings, rendering{values, r.withHelpers(p.text, p.start.dir)})
	}
	data.Namespace = r.overrides.Namespace
	// The padding is a comment, so template errors count lines from the top of the file.
	padding := "{{/*" + strings.Repeat("\n", p.start.Line) + "*/}}"
	rendered, err := r.render(ctx, tmpl.Source{Name: p.start.File, Dir: p.start.dir, Text: padding + p.text}, data)
	if strings.Count(rendered, "\n") != strings.Count(p.text, "\n") {
		p.start.File += " (as rendered)"
	}
	p.text = rendered
	return p, err
}

// decodePart decodes a part's documents, of which there are several where a separator
// has a comment or a space after it.
func decodePart[T any](p part, add func(into *T, more T)) (T, error) {
	var all T
	roots, err := yamlfile.Documents([]byte(p.text), p.start.Position)
	if err != nil {
		return all, err
	}
	var problems errlist.List
	for _, root := range roots {
		var one T
		decode(root, &one, p.start, &problems)
		add(&all, one)
	}
	return all, problems.Err()
}
