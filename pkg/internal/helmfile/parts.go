package helmfile

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// Part is the text between two `---` lines. Each part is rendered with the values of those before it.
type Part struct {
	// Start is the place of the line before the part's first.
	Start strictyaml.Place
	Text  string
}

// SplitParts divides a file, whose paths are relative to dir.
func SplitParts(data []byte, path, dir string) []Part {
	start := strictyaml.Place{Position: model.Position{File: textfile.Display(path)}, Dir: dir}
	var parts []Part
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		parts = append(parts, Part{start, text + "\n"})
		start.Line += strings.Count(text, "\n") + 2
	}
	// The file's own final newline must not be doubled.
	last := &parts[len(parts)-1]
	last.Text = strings.TrimSuffix(strings.TrimSuffix(last.Text, "\n"), "\n") + "\n"
	return parts
}

// DecodeState decodes a part of a state file or of a base.
func (p Part) DecodeState() (statefile.StateSpec, error) { return decode(p, appendState) }

// DecodeInclude decodes a part of an included file.
func (p Part) DecodeInclude() (statefile.IncludeSpec, error) {
	return decode(p, func(into *statefile.IncludeSpec, more statefile.IncludeSpec) {
		into.Releases = slices.Concat(into.Releases, more.Releases)
		into.Repositories = slices.Concat(into.Repositories, more.Repositories)
	})
}

// decode joins a part's YAML documents with add. A part has several where a `---` has a comment
// or a space after it.
func decode[T any](p Part, add func(into *T, more T)) (T, error) {
	var all T
	roots, err := yamlfile.Documents([]byte(p.Text), p.Start.Position)
	if err != nil {
		return all, err
	}
	var problems errlist.List
	for _, root := range roots {
		var one T
		problems.Add(strictyaml.Decode(root, &one, p.Start))
		add(&all, one)
	}
	return all, problems.Err()
}
