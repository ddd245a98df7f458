package state

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// isTemplate reports whether a state file is rendered before it is read.
func (r *reader) isTemplate(path string, data []byte, parts []helmfile.Part) bool {
	switch {
	case isTemplateFile(path):
		return true
	case !helmfile.MayBeOldTemplate(path, data):
		return false
	case r.overrides.RenderYAML != nil:
		return *r.overrides.RenderYAML
	}
	needed, _ := r.needsRendering.Do(path, func() (bool, error) { return helmfile.NeedsRendering(parts), nil })
	if needed {
		r.warner.Once("rendered", textfile.Display(path)+" is rendered as a template, as before Helmfile 1, "+
			"and so is any other state file that is not plain YAML; "+
			"end their names with .gotmpl, or set HELMFILE_RENDER_YAML to true or false")
	}
	return needed
}

// renderPart renders a part with the values of a scope.
func (r *reader) renderPart(ctx context.Context, p helmfile.Part, doc *document, visible *scope) (helmfile.Part, error) {
	data, err := r.data(ctx, visible, p.Text)
	if err != nil {
		return p, err
	}
	if template := r.analyse(p.Text); template.readsValues() {
		doc.renderings = append(doc.renderings, rendering{visible, r.withHelpers(template, p.Start.Dir)})
	}
	data.Namespace = r.overrides.Namespace
	// A comment stands in for the earlier parts, so that errors count lines from the top of the file.
	padding := "{{/*" + strings.Repeat("\n", p.Start.Line) + "*/}}"
	rendered, err := r.render(ctx, tmpl.Source{Name: p.Start.File, Dir: p.Start.Dir, Text: padding + p.Text}, data)
	doc.fetched = doc.fetched.plus(data.fetchedForValues).plus(data.fetches.fetched)
	if strings.Count(rendered, "\n") != strings.Count(p.Text, "\n") {
		p.Start.File += " (as rendered)"
	}
	p.Text = rendered
	return p, err
}

// oldLayoutScope returns the scope for a part that has both environments and releases. Before
// Helmfile 1 such a part saw its own values. If they cannot be read apart from the rest of it,
// it sees only those of the earlier parts.
func (r *reader) oldLayoutScope(ctx context.Context, p helmfile.Part, doc *document, before *scope) *scope {
	for _, blocks := range p.ValueBlocks() {
		rendered, err := r.renderPart(ctx, blocks, doc, before)
		if err != nil {
			continue
		}
		if spec, err := rendered.DecodeState(); err == nil {
			return before.withPart(spec).withOverrides(doc.overrides)
		}
	}
	return before
}

// include adds the files that a pattern matches, except those that were seen already.
func (r *reader) include(ctx context.Context, doc *document, pattern strictyaml.Text, seen map[string]bool) error {
	if strings.Contains(pattern.Value, "**") {
		// filepath.Glob reads ** as *, which would silently leave out the files at other depths.
		return pattern.Errorf("include %q: ** is not supported; give one pattern for each depth, such as a/*.yaml and a/*/*.yaml",
			pattern.Value)
	}
	paths, err := glob(pattern)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		// If the files were moved by mistake, going on would make orphans of all their releases.
		return pattern.Errorf("include %q matches no file; correct it or remove it", pattern.Value)
	}
	var problems errlist.List
	for _, path := range paths {
		switch {
		case seen[path]:
		case isDir(path):
			problems.Add(pattern.Errorf("include takes files, and %s is a folder; match its files with *.yaml", textfile.Display(path)))
		default:
			problems.Add(r.includeFile(ctx, doc, path))
		}
		seen[path] = true
	}
	return problems.Err()
}

func (r *reader) includeFile(ctx context.Context, doc *document, path string) error {
	data, err := r.read(path)
	if err != nil {
		return err
	}
	var problems errlist.List
	for _, part := range helmfile.SplitParts(data, path, filepath.Dir(path)) {
		if isTemplateFile(path) {
			part, err = r.renderPart(ctx, part, doc, doc.scope)
			if err != nil {
				problems.Add(err)
				break
			}
		}
		spec, err := r.included.Do(part, part.DecodeInclude)
		problems.Add(err)
		doc.spec.Releases = slices.Concat(doc.spec.Releases, spec.Releases)
		doc.spec.Repositories = slices.Concat(doc.spec.Repositories, spec.Repositories)
	}
	return problems.Err()
}
