package state

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// document is the state as one environment sees it, since a .gotmpl file can say
// something else for each.
type document struct {
	environment string
	// spec is the parts merged, with the included files added.
	spec stateSpec
	// scope has the state values of the environment.
	scope        *scope
	repositories map[string]model.Repository
	// templates are the parts that were rendered with state values, as they are written.
	templates []string
}

// part is the text between two `---` lines.
type part struct {
	start place
	text  string
}

func readParts(path string) ([]part, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	start := place{Position: model.Position{File: textfile.Display(path)}, dir: filepath.Dir(path)}
	var parts []part
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		parts = append(parts, part{start, text + "\n"})
		start.Line += strings.Count(text, "\n") + 2
	}
	// The last part ends as the file does.
	last := &parts[len(parts)-1]
	last.text = strings.TrimSuffix(strings.TrimSuffix(last.text, "\n"), "\n") + "\n"
	return parts, nil
}

// readDocument returns what it could read even when there are errors.
func (r *reader) readDocument(ctx context.Context, path, environment string) (*document, error) {
	doc := &document{environment: environment, scope: &scope{environment: environment}}
	parts, err := readParts(path)
	if err != nil {
		return doc, err
	}
	var problems errlist.List
	for _, part := range parts {
		if isTemplateFile(path) {
			// A later template would fail on the values that a broken part did not bring.
			if problems.Len() > 0 {
				return doc, problems.Err()
			}
			if part, err = r.renderPart(ctx, part, doc); err != nil {
				return doc, err
			}
		}
		spec, err := r.parts.Do(part, func() (stateSpec, error) { return decodePart(part, appendState) })
		problems.Add(err)
		if len(spec.Releases) > 0 && len(doc.spec.Releases) > 0 {
			r.warn(fmt.Sprintf("%s: these releases replace those of the earlier part, at %s, as in Helmfile; use include to add releases",
				spec.Releases[0].Position, doc.spec.Releases[0].Position))
		}
		if len(spec.Include) > 0 && len(doc.spec.Include) > 0 {
			r.warn(fmt.Sprintf("%s: this include replaces that of the earlier part, at %s; make them one list", spec.Include[0].Position, doc.spec.Include[0].Position))
		}
		override(&doc.spec, spec)
		doc.scope = doc.scope.withPart(spec)
	}
	seen := map[string]bool{path: true}
	for _, pattern := range doc.spec.Include {
		problems.Add(r.include(ctx, doc, pattern, seen))
	}
	return doc, problems.Err()
}

func (r *reader) renderPart(ctx context.Context, p part, doc *document) (part, error) {
	data, err := r.data(ctx, doc.scope, p.text)
	if err != nil {
		return p, err
	}
	if mayReadValues(p.text) {
		doc.templates = append(doc.templates, p.text)
	}
	data.Environment.KubeContext = doc.spec.Environments[doc.environment].KubeContext.value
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

func appendState(into *stateSpec, more stateSpec) {
	more.Releases = slices.Concat(into.Releases, more.Releases)
	more.Repositories = slices.Concat(into.Repositories, more.Repositories)
	more.Values = slices.Concat(into.Values, more.Values)
	more.Include = slices.Concat(into.Include, more.Include)
	more.IgnoreDifferences = slices.Concat(into.IgnoreDifferences, more.IgnoreDifferences)
	override(into, more)
}

func appendIncluded(into *includeSpec, more includeSpec) {
	into.Releases = slices.Concat(into.Releases, more.Releases)
	into.Repositories = slices.Concat(into.Repositories, more.Repositories)
}

// include adds the files that a pattern matches, except those that were seen already.
func (r *reader) include(ctx context.Context, doc *document, pattern text, seen map[string]bool) error {
	if strings.Contains(pattern.value, "**") {
		// It would act as one *, and leave out the files of every other depth.
		return pattern.Errorf("include %q: ** is not supported; give one pattern for each depth, such as a/*.yaml and a/*/*.yaml", pattern.value)
	}
	paths, err := expand(pattern.place, pattern.value)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		// Going on would make orphans of every release that the files held.
		return pattern.Errorf("include %q matches no file; correct it or remove it", pattern.value)
	}
	var problems errlist.List
	for _, path := range paths {
		if seen[path] {
			continue
		}
		seen[path] = true
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			problems.Add(pattern.Errorf("include takes files, and %s is a folder; match its files with *.yaml", textfile.Display(path)))
			continue
		}
		parts, err := readParts(path)
		problems.Add(err)
		for _, part := range parts {
			if isTemplateFile(path) {
				if part, err = r.renderPart(ctx, part, doc); err != nil {
					problems.Add(err)
					break
				}
			}
			spec, err := r.included.Do(part, func() (includeSpec, error) { return decodePart(part, appendIncluded) })
			problems.Add(err)
			doc.spec.Releases = slices.Concat(doc.spec.Releases, spec.Releases)
			doc.spec.Repositories = slices.Concat(doc.spec.Repositories, spec.Repositories)
		}
	}
	return problems.Err()
}
