package helmfile

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// This file is about states that were written before Helmfile 1. Its patterns work on lines, since
// their input need be neither valid YAML nor a whole template.
var (
	escapedTemplate = regexp.MustCompile("(?m)^[^#\n]*\\{\\{-?\\s*`")
	topLevelKey     = regexp.MustCompile(`^([A-Za-z]+):`)
	releasesKey     = regexp.MustCompile(`(?m)^releases:`)
	environmentsKey = regexp.MustCompile(`(?m)^environments:`)
	trailingActions = regexp.MustCompile(`(?m)(?:^\{\{-?\s*(?:if|range|with|\$)[^\n]*\n)+(\n|\z)`)
	fromFirstValue  = regexp.MustCompile(`(?s)[^\n]*\{\{[^\n]*Values.*`)
)

// MayBeOldTemplate reports whether a state file without .gotmpl could be a template. Before
// version 1, Helmfile rendered every state file.
func MayBeOldTemplate(path string, data []byte) bool {
	return !Detect(path, data).native && strings.Contains(string(data), "{{")
}

// NeedsRendering reports whether such a file makes no sense unless it is rendered. A "{{" alone
// does not show that, because a plain file may hold quoted templates for its releases' fields.
func NeedsRendering(parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool {
		if escapedTemplate.MatchString(p.Text) {
			return true
		}
		roots, err := yamlfile.Documents([]byte(p.Text), p.Start.Position)
		return err != nil || slices.ContainsFunc(roots, holdsTemplate)
	})
}

func holdsTemplate(node *yaml.Node) bool {
	return strictyaml.IsTemplate(node) || slices.ContainsFunc(node.Content, holdsTemplate)
}

// ValueBlocks returns the texts to try, in order, to learn the values of a part with the old layout.
// The first has only the part's environments and values, each on the line where it was. The second
// also ends before the first line that reads a value.
func (p Part) ValueBlocks() []Part {
	var kept strings.Builder
	keep := false
	for line := range strings.Lines(p.Text) {
		if m := topLevelKey.FindStringSubmatch(line); m != nil {
			keep = m[1] == "environments" || m[1] == "values"
		}
		if !keep {
			line = "\n"
		}
		kept.WriteString(line)
	}
	// An action that opens just before the next key belongs to that key.
	whole := trailingActions.ReplaceAllString(kept.String(), "$1")
	return []Part{{p.Start, whole}, {p.Start, fromFirstValue.ReplaceAllString(whole, "")}}
}
