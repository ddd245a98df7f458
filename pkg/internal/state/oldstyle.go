package state

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

var (
	escapedTemplate = regexp.MustCompile("(?m)^[^#\n]*\\{\\{-?\\s*`")
	topLevelKey     = regexp.MustCompile(`^([A-Za-z]+):`)
	releasesKey     = regexp.MustCompile(`(?m)^releases:`)
	environmentsKey = regexp.MustCompile(`(?m)^environments:`)
)

// renders reports whether a state file is a template. Before version 1, Helmfile rendered every
// one. A plain file may also hold templates for later, so only one that makes no sense as it
// stands is taken to be of that age.
func (r *reader) renders(path string, data []byte, parts []part) bool {
	switch forced := r.overrides.RenderYAML; {
	case isTemplateFile(path):
		return true
	case isNative(path, data) || !strings.Contains(string(data), "{{"):
		return false
	case forced != nil:
		return *forced
	}
	old, _ := r.oldStyle.Do(path, func() (bool, error) {
		old := escapedTemplate.Match(data) || slices.ContainsFunc(parts, func(p part) bool {
			roots, err := yamlfile.Documents([]byte(p.text), p.start.Position)
			return err != nil || slices.ContainsFunc(roots, holdsTemplate)
		})
		return old, nil
	})
	if old {
		if _, repeated := r.idle.LoadOrStore("rendered", true); !repeated {
			r.warn(textfile.Display(path) + " is rendered as a template, as before Helmfile 1, and so is any other state file that is not plain YAML; " +
				"end their names with .gotmpl, or set HELMFILE_RENDER_YAML to true or false")
		}
	}
	return old
}

func holdsTemplate(node *yaml.Node) bool {
	return isTemplate(node) || slices.ContainsFunc(node.Content, holdsTemplate)
}

// isOldLayout recognises a part with both environments and releases, which Helmfile 1 refuses.
func (p part) isOldLayout() bool {
	return environmentsKey.MatchString(p.text) && releasesKey.MatchString(p.text)
}

// valueBlocks returns a part with only its environments and values, each on the line where it was.
func (p part) valueBlocks() part {
	var kept strings.Builder
	keep := false
	for line := range strings.Lines(p.text) {
		if m := topLevelKey.FindStringSubmatch(line); m != nil {
			keep = m[1] == "environments" || m[1] == "values"
		}
		if !keep {
			line = "\n"
		}
		kept.WriteString(line)
	}
	// An action that opens just before the next key belongs to that key.
	p.text = trailingActions.ReplaceAllString(kept.String(), "$1")
	return p
}

var trailingActions = regexp.MustCompile(`(?m)(?:^\{\{-?\s*(?:if|range|with|\$)[^\n]*\n)+(\n|\z)`)

// ownValues returns the scope for a part of the old layout, which saw its own environments: as
// much of them as could be rendered without their own values. Where they cannot be read apart
// from the rest, it sees what any other part does.
func (r *reader) ownValues(ctx context.Context, p part, doc *document, before *scope) *scope {
	whole := p.valueBlocks()
	start := whole
	start.text = fromFirstValue.ReplaceAllString(whole.text, "")
	for _, blocks := range []part{whole, start} {
		blocks, err := r.renderPart(ctx, blocks, doc, before)
		if err != nil {
			continue
		}
		if spec, err := decodePart(blocks, appendState); err == nil {
			return before.withPart(spec).withOverrides(doc.overrides)
		}
	}
	return before
}

var fromFirstValue = regexp.MustCompile(`(?s)[^\n]*\{\{[^\n]*Values.*`)
