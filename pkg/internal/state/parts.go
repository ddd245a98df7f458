package state

import (
	"context"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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

var (
	nativeKey       = regexp.MustCompile(`(?m)^(name|clusters|health|include|defaultBranch):`)
	escapedTemplate = regexp.MustCompile("(?m)^[^#\n]*\\{\\{-?\\s*`")
	topLevelKey     = regexp.MustCompile(`^([A-Za-z]+):`)
	releasesKey     = regexp.MustCompile(`(?m)^releases:`)
	environmentsKey = regexp.MustCompile(`(?m)^environments:`)
)

// isNative reports whether a file was written for Keelson, so that Helmfile's quirks need not hold for it.
func isNative(path string, data []byte) bool {
	return strings.HasPrefix(filepath.Base(path), "keelson.") || nativeKey.Match(data)
}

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

// appendState adds a document to those before it in the same part, where lists add up.
func appendState(into *stateSpec, more stateSpec) {
	health := more.Health
	earlier, later := reflect.ValueOf(*into), reflect.ValueOf(&more).Elem()
	for i := range later.NumField() {
		if list := later.Field(i); list.Kind() == reflect.Slice && earlier.Field(i).Len() > 0 {
			list.Set(reflect.AppendSlice(earlier.Field(i), list))
		}
	}
	more.Health = health
	overrideState(into, more)
}

// overrideState is override, except that a template replaces its namesake whole.
func overrideState(into *stateSpec, over stateSpec) {
	templates := into.Templates
	extend(&templates, over.Templates)
	override(into, over)
	into.Templates = templates
}
