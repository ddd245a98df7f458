package state

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// These limit nesting through helmfiles. Twenty files that each list the next one twice would mean a million reads.
const (
	maxNesting    = 50
	maxStateFiles = 5000
)

// tree is all the state files of one environment.
type tree struct {
	// top is the file that was asked for. If that is a folder, top is an empty document with
	// the names of its files' environments.
	top *document
	// docs are in the order of their rollout: each after those that it lists.
	docs []*document
	// unread has an error for each file that was skipped, whose releases are therefore unknown.
	unread []error
	// visited has the files that were read with no values, selectors or keys from outside.
	visited map[string]bool
	// nested counts the files that entries of helmfiles have led to.
	nested int
}

// readTree reads the files of one environment. It returns what it could read even when there are errors.
func (s *State) readTree(ctx context.Context, r *reader, environment string) (*tree, error) {
	newDocument := func(path string) *document {
		doc := &document{path: path, environment: environment, remote: s.remote}
		doc.scope = &scope{environment: environment, assigned: s.assigned, origin: refs.Origin{Dir: filepath.Dir(path)}}
		if len(s.valuesFiles) > 0 {
			doc.overrides = &scope{environment: environment, values: s.valuesFiles, origin: doc.scope.origin}
		}
		return doc
	}
	t := &tree{top: newDocument(s.Path), visited: map[string]bool{}}
	t.top.top = t.top
	var problems errlist.List
	if s.files == nil {
		problems.Add(r.visit(ctx, t, t.top, statefile.HelmfileSpec{}))
	} else {
		t.top.spec.Environments = map[string]statefile.EnvironmentSpec{}
	}
	for _, path := range s.files {
		doc := newDocument(path)
		doc.top = t.top
		problems.Add(r.visit(ctx, t, doc, statefile.HelmfileSpec{}))
		names := doc.spec.EnvironmentNames()
		if len(names) == 0 {
			names = []string{defaultEnvironment}
		}
		for _, name := range names {
			if _, known := t.top.spec.Environments[name]; !known {
				// Environments are ordered by line, so each gets the next one.
				order := strictyaml.Place{}
				order.Line = len(t.top.spec.Environments)
				t.top.spec.Environments[name] = statefile.EnvironmentSpec{Place: order}
			}
		}
	}
	t.numberStages()
	return t, problems.Err()
}

// visit reads a file, and then those that it lists.
func (r *reader) visit(ctx context.Context, t *tree, doc *document, entry statefile.HelmfileSpec) error {
	// A file that two others list in the same way is one set of releases, not two.
	if doc.overrides == nil && doc.scope.assigned == nil && entry.Inherits == nil && doc.filter.Entry == nil {
		if t.visited[doc.path] {
			return nil
		}
		t.visited[doc.path] = true
	}
	var problems errlist.List
	problems.Add(r.readDocument(ctx, doc))
	if doc.skipped {
		r.noteSkipped(t, doc)
		return problems.Err()
	}
	if doc != doc.top {
		problems.Add(helmfile.RefuseTopKeys(&doc.spec, &doc.top.spec))
	}
	if doc.parent != nil {
		problems.Add(helmfile.Nest(&doc.spec, &doc.parent.spec, entry, filepath.Dir(doc.path)))
	}
	problems.Add(r.applyOverrides(doc), helmfile.CheckFile(&doc.spec, r.warner))
	releases, err := helmfile.Releases(&doc.spec, r.warner)
	doc.spec.Releases = releases
	// In a broken file, a template may be unknown only because it could not be read.
	if problems.Len() == 0 {
		problems.Add(err)
	}
	for _, entry := range doc.spec.Helmfiles {
		problems.Add(r.visitEntry(ctx, t, doc, entry))
	}
	t.docs = append(t.docs, doc)
	return problems.Err()
}

func (r *reader) noteSkipped(t *tree, doc *document) {
	why := fmt.Sprintf("%s is passed over, since it has no environment %q", textfile.Display(doc.path), doc.environment)
	t.unread = append(t.unread, errors.New(why+"; declare it there, or list the file only for the environments that it has"))
	// A file with other environments leaves this one out on purpose. A file with none is more likely a mistake.
	if len(doc.spec.Environments) == 0 && doc != doc.top {
		r.warner.Warn(why + "; declare it there to include its releases")
	} else {
		r.log.Debug(why)
	}
}

func (r *reader) visitEntry(ctx context.Context, t *tree, parent *document, entry statefile.HelmfileSpec) error {
	filter, err := parent.filter.Nested(entry, r.overrides.ExplicitSelectors)
	if err != nil {
		return err
	}
	paths, err := r.entryFiles(ctx, t, parent, entry)
	if err != nil {
		return err
	}
	var problems errlist.List
	for _, path := range paths {
		if chain := parent.chainFrom(path); chain != nil {
			problems.Add(entry.Errorf("helmfiles form a cycle: %s -> %s; narrow the path, or remove the entry",
				strings.Join(chain, " -> "), chain[0]))
			continue
		}
		t.nested++
		if t.nested > maxStateFiles {
			// The top file is named so that every entry gives the same error.
			problems.Add(fmt.Errorf("%s: helmfiles lead to more than the limit of %d files; list each file once",
				textfile.Display(t.top.path), maxStateFiles))
			break
		}
		if parent.depth == maxNesting {
			problems.Add(entry.Errorf("helmfiles are nested deeper than the limit of %d levels; list this file nearer to the top",
				maxNesting))
			break
		}
		doc := &document{
			path:        path,
			environment: parent.environment,
			remote:      parent.remote || isRemote(entry.Path),
			top:         parent.top,
			parent:      parent,
			depth:       parent.depth + 1,
			filter:      filter,
			scope:       &scope{environment: parent.environment, origin: refs.Origin{Dir: filepath.Dir(path)}},
		}
		if len(entry.Values) > 0 {
			doc.overrides = &scope{environment: doc.environment, values: entry.Values, origin: parent.scope.origin}
		}
		if helmfile.InheritsEnvironments(entry) {
			doc.scope.parent = parent.scope
			doc.scope.kubeContext = parent.scope.kubeContext
		}
		problems.Add(r.visit(ctx, t, doc, entry))
	}
	return problems.Err()
}

// entryFiles returns the state files of a path, a glob or a folder.
func (r *reader) entryFiles(ctx context.Context, t *tree, parent *document, entry statefile.HelmfileSpec) ([]string, error) {
	if entry.Path == "" {
		return nil, entry.Errorf("an entry of helmfiles needs a path")
	}
	missing := missingPolicy{parent.spec.MissingFileHandler, parent.spec.MissingFiles}
	matches, err := r.paths(ctx, entry.WithValue(entry.Path), "state", missing)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		t.unread = append(t.unread, entry.Errorf("%q matches no state file; correct it or remove it", entry.Path))
	}
	var files []string
	for _, match := range matches {
		if isDir(match) {
			files = append(files, stateFiles(match)...)
		} else {
			files = append(files, match)
		}
	}
	return files, nil
}

// chainFrom returns the files that lead from path to the document, if any do.
func (doc *document) chainFrom(path string) []string {
	if doc == nil {
		return nil
	}
	if sameFile(doc.path, path) {
		return []string{textfile.Display(path)}
	}
	if chain := doc.parent.chainFrom(path); chain != nil {
		return append(chain, textfile.Display(doc.path))
	}
	return nil
}

// numberStages numbers the files that have releases in the order of their rollout, unless there is only one.
func (t *tree) numberStages() {
	withReleases := slices.DeleteFunc(slices.Clone(t.docs), func(doc *document) bool { return len(doc.spec.Releases) == 0 })
	if len(withReleases) > 1 {
		for i, doc := range withReleases {
			doc.stage = i + 1
		}
	}
}

// shareRepositories lets each file use the repositories of the others, the nearest parent's first.
// Helmfile has this effect because it adds them all to Helm's own list.
func (t *tree) shareRepositories() {
	for _, doc := range t.docs {
		var others []*document
		for parent := doc.parent; parent != nil; parent = parent.parent {
			others = append(others, parent)
		}
		for _, other := range append(others, t.docs...) {
			for _, spec := range other.spec.Repositories {
				if _, own := doc.repositories[spec.Name]; !own {
					doc.repositories[spec.Name] = other.repositories[spec.Name]
				}
			}
		}
	}
}
