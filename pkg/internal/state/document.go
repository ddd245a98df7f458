package state

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// document is a state file as one environment sees it, since a .gotmpl file can say
// something else for each.
type document struct {
	path, environment string
	// top is the document that names the state and its clusters, and parent the one that
	// lists this under helmfiles.
	top, parent *document
	// depth is the number of parents.
	depth int
	// native is set for a file that was written for Keelson, and remote for one from git.
	native, remote bool
	// spec is the parts merged, with the bases and included files added.
	spec stateSpec
	// scope has the state values of the environment, and overrides those from outside the file.
	scope, overrides *scope
	repositories     map[string]model.Repository
	// renderings are the parts that were rendered with state values.
	renderings []rendering
	picking    picking
	// skipped is set when the file does not have the environment.
	skipped bool
	stage   int
}

// rendering is a template as it is written, with its helpers, and the values that it saw.
type rendering struct {
	scope     *scope
	templates []string
}

// layer is a state file or one of its bases, as far as it has been read.
type layer struct {
	doc    *document
	isBase bool
	spec   stateSpec
	scope  *scope
	// yields is set when the last part has environments, which Helmfile puts over the overrides.
	yields bool
}

// readDocument fills in what it can read even when there are errors.
func (r *reader) readDocument(ctx context.Context, doc *document) error {
	var problems errlist.List
	own := &layer{doc: doc, scope: doc.scope}
	given := doc.overrides != nil || doc.scope.parent != nil || doc.scope.assigned != nil
	problems.Add(r.readLayer(ctx, own, doc.path))
	doc.spec, doc.scope = own.spec, own.scope.withOverrides(doc.overrides)
	if doc.overrides != nil && own.yields && !doc.native {
		doc.scope.yieldsTo = doc.spec.Environments[doc.environment].Position
	}
	if problems.Len() == 0 && len(doc.spec.Environments) == 0 && !given && doc.followsHelmfile() {
		doc.skipped = true
	}
	if doc.skipped {
		return problems.Err()
	}
	seen := map[string]bool{doc.path: true}
	for _, pattern := range doc.spec.Include {
		problems.Add(r.include(ctx, doc, pattern, seen))
	}
	return problems.Err()
}

// followsHelmfile reports whether the file is passed over where it lacks the environment.
// A native state's own environments are checked once all of it has been read.
func (doc *document) followsHelmfile() bool {
	return doc.environment != defaultEnvironment && (doc != doc.top || !doc.native)
}

func (r *reader) readLayer(ctx context.Context, l *layer, path string) error {
	data, err := r.read(path)
	if err != nil {
		return err
	}
	doc := l.doc
	if !l.isBase {
		doc.native = isNative(path, data)
	}
	// The paths in a base are relative to the file that lists it.
	parts := splitParts(data, path, filepath.Dir(doc.path))
	renders := r.renders(path, data, parts)
	var problems errlist.List
	for _, part := range parts {
		before, oldLayout := l.scope.withOverrides(doc.overrides), !doc.native && part.isOldLayout()
		if renders {
			// A later template would fail on the values that a broken part did not bring.
			if problems.Len() > 0 {
				break
			}
			sees := before
			if oldLayout && mayReadValues(part.text) {
				sees = r.ownValues(ctx, part, doc, before)
			}
			if part, err = r.renderPart(ctx, part, doc, sees); err != nil {
				return err
			}
		}
		spec, err := r.parts.Do(part, func() (stateSpec, error) { return decodePart(part, appendState) })
		problems.Add(err)
		if len(spec.Bases) > 0 && l.isBase {
			problems.Add(spec.Bases[0].Errorf("a base cannot have bases; list them in %s", textfile.Display(doc.path)))
		} else if len(spec.Bases) > 0 {
			spec, err = r.withBases(ctx, doc, spec, before)
			problems.Add(err)
		}
		r.addPart(l, spec, before)
		_, declared := l.spec.Environments[doc.environment]
		_, l.yields = spec.Environments[doc.environment]
		l.yields = l.yields && !oldLayout
		if !l.isBase && !declared && len(l.spec.Environments) > 0 && problems.Len() == 0 && doc.followsHelmfile() {
			doc.skipped = true
			break
		}
	}
	return problems.Err()
}

func (r *reader) addPart(l *layer, spec stateSpec, before *scope) {
	if len(spec.Releases) > 0 && len(l.spec.Releases) > 0 {
		r.warn(fmt.Sprintf("%s: these releases replace those of the earlier part, at %s, as in Helmfile; use include to add releases",
			spec.Releases[0].Position, l.spec.Releases[0].Position))
	}
	if len(spec.Include) > 0 && len(l.spec.Include) > 0 {
		r.warn(fmt.Sprintf("%s: this include replaces that of the earlier part, at %s; make them one list", spec.Include[0].Position, l.spec.Include[0].Position))
	}
	if l.doc.native = l.doc.native || spec.Name.value != "" || len(spec.Clusters) > 0; !l.doc.native {
		spec = withoutEmpties(spec)
	}
	overrideState(&l.spec, spec)
	if l.isBase {
		// The file that lists the base reads the values of its last part only.
		maps.Copy(l.spec.Environments, spec.Environments)
	}
	l.scope = before.withPart(spec)
	l.scope.nullDefaults = !l.doc.native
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
		data, err := r.read(path)
		if err != nil {
			problems.Add(err)
			continue
		}
		for _, part := range splitParts(data, path, filepath.Dir(path)) {
			if isTemplateFile(path) {
				if part, err = r.renderPart(ctx, part, doc, doc.scope); err != nil {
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
