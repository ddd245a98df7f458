package state

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/git"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// ErrPlaceholder is in an error that may have come only because a reference was not fetched.
var ErrPlaceholder = errors.New("a placeholder stood for a ref+ value here, which may be the cause")

// fetched says what some templates or values have taken from secret stores, or would have.
type fetched struct {
	// references are as they are written, and files are those that they read.
	references, files []string
	// secrets are the texts of the results. Placeholders and stand-ins are not among them.
	secrets []string
	// deciding are the templates that did more with a placeholder than print it. With the
	// real result, they may write something else.
	deciding []analysis
}

func (f fetched) plus(more fetched) fetched {
	return fetched{
		references: slices.Concat(f.references, more.references),
		files:      slices.Concat(f.files, more.files),
		secrets:    slices.Concat(f.secrets, more.secrets),
		deciding:   slices.Concat(f.deciding, more.deciding),
	}
}

func (f fetched) any() bool { return len(f.references) > 0 }

// fetchLog gathers what is fetched for one piece of work. The references of a map are fetched at once, hence the lock.
type fetchLog struct {
	origin refs.Origin
	mu     sync.Mutex
	fetched
	// placeholderUses counts the templates that got a placeholder, by fetching or among the state's values.
	placeholderUses int
}

// lookup returns the function by which this reader answers references.
func (r *reader) lookup(ctx context.Context, log *fetchLog) refs.Lookup {
	origin := log.origin
	origin.Kubeconfig = r.overrides.Kubeconfig
	return func(reference *refs.Reference) (any, error) {
		result, secrets, err := r.resolve(ctx, reference, origin)
		log.mu.Lock()
		defer log.mu.Unlock()
		log.references = append(log.references, reference.String())
		log.files = append(log.files, reference.Files(origin)...)
		log.secrets = append(log.secrets, secrets...)
		return result, err
	}
}

func (r *reader) resolve(ctx context.Context, reference *refs.Reference, origin refs.Origin) (result any, secrets []string, err error) {
	switch {
	case r.stores == nil:
		return reference.Placeholder(), nil, reference.Check()
	case r.standIn != nil:
		result, err = r.standInFor(reference, origin)
		return result, nil, err
	}
	result, err = r.stores.Resolve(ctx, reference, origin)
	secrets = refs.Texts(result)
	r.redactor.Add(secrets...)
	return result, secrets, err
}

// standInFor gives a twin the real result's form or, if its own reference differs from the real one, a text.
func (r *reader) standInFor(reference *refs.Reference, origin refs.Origin) (any, error) {
	result, found, err := r.stores.Find(reference, origin)
	if !found {
		result = reference.Placeholder()
	}
	return values.MapAt(result, func(path values.Path, leaf any) any { return r.standIn(reference.String()+path.String(), leaf) }), err
}

// templateRefs are fetchSecretValue and expandSecretRefs.
type templateRefs refs.Lookup

func (t templateRefs) Text(text string) (string, error) {
	result, err := refs.Expand(text, refs.Lookup(t))
	text, isText := result.(string)
	if err == nil && !isText {
		err = errors.New("the result is not a text; expandSecretRefs takes references of any type")
	}
	return text, err
}

// Map also changes the map that it is given, as in Helmfile. Each template has its own copy of the values.
func (t templateRefs) Map(tree map[string]any) (map[string]any, error) {
	results, errs := refs.ExpandAll(refs.Uses(tree), refs.Lookup(t))
	if err := errlist.Join(errs...); err != nil {
		return nil, errlist.Split(err)[0]
	}
	next := 0
	expanded := refs.Replace(tree, func(refs.Use) (any, bool) {
		next++
		return results[next-1], true
	})
	if next > 0 {
		clear(tree)
		maps.Copy(tree, values.Map(expanded, func(leaf any) any { return leaf })) // results are shared
	}
	return tree, nil
}

// notePlaceholders records how a template has used placeholders. Calls says whether it has asked for any itself.
func (r *reader) notePlaceholders(source tmpl.Source, data templateData, calls bool) {
	if r.stores != nil || !calls && len(data.placeholders) == 0 {
		return
	}
	template, log := r.analyse(source.Text), data.fetches
	read, decides := template.secretsRead(data.placeholders)
	reads := len(data.placeholders) > 0 && (len(read) > 0 || decides)
	if calls || reads {
		log.placeholderUses++
	}
	if reads && decides || calls && (template.unprintedFetches > 0 || template.needsHelpers) {
		log.deciding = append(log.deciding, r.withHelpers(template, source.Dir)...)
	}
}

// excusing runs some work, and marks its errors with ErrPlaceholder if a template got a placeholder meanwhile.
func (log *fetchLog) excusing(work func() error) error {
	before := log.placeholderUses
	err := work()
	if log.placeholderUses == before {
		return err
	}
	var problems errlist.List
	for _, problem := range errlist.Split(err) {
		if !errors.Is(problem, ErrPlaceholder) && !errors.Is(problem, refs.ErrMalformed) {
			problem = errlist.Reword(errors.Join(problem, ErrPlaceholder), problem.Error()+" ("+ErrPlaceholder.Error()+")")
		}
		problems.Add(problem)
	}
	return problems.Err()
}

// withPlaceholders returns the part of a tree that holds placeholders.
func withPlaceholders(tree map[string]any) map[string]any {
	var part map[string]any
	for key, value := range tree {
		if inner, isMap := value.(map[string]any); isMap {
			value = withPlaceholders(inner)
			if len(value.(map[string]any)) == 0 {
				continue
			}
		} else if !refs.HasPlaceholder(value) {
			continue
		}
		if part == nil {
			part = map[string]any{}
		}
		part[key] = value
	}
	return part
}

// allFetched returns what was fetched for the document, and for the files that led to it.
func (doc *document) allFetched() (all fetched) {
	for ; doc != nil; doc = doc.parent {
		all = all.plus(doc.fetched)
	}
	return all
}

// warnOfPlaceholders is for a state that was read without fetching.
func (s *State) warnOfPlaceholders(failed bool) {
	for _, doc := range s.docs {
		doubtful := len(doc.fetched.deciding) > 0 || failed && doc.fetched.any()
		for _, target := range s.Targets {
			doubtful = doubtful || s.sources[target].doc == doc && len(s.sources[target].fetched.deciding) > 0
		}
		if doubtful {
			s.reader.warner.Once("placeholders", s.File+" is read with placeholders for what its templates fetch, "+
				"so a run that fetches may find other releases")
		}
	}
}

// localContents returns the content of the files that references read, for a fingerprint. One that
// git ignores is left out: no commit has it, and it may be a secret that a digest must not let anyone guess.
func (r *reader) localContents(ctx context.Context, paths []string) (contents []any) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		content, _ := r.referenced.Do(path, func() ([]byte, error) {
			path, err := filepath.EvalSymlinks(path) // an exported commit links to the ignored files of the work tree
			if err != nil {
				return nil, err
			}
			if _, err := git.Run(ctx, filepath.Dir(path), nil, "check-ignore", "--quiet", "--", path); err == nil {
				return nil, nil
			}
			return textfile.ReadRaw(path) // one that cannot be read counts as empty, and stops the run that fetches it
		})
		contents = append(contents, content)
	}
	return contents
}
