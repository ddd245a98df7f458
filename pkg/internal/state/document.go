package state

import (
	"context"
	"maps"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// document is a state file as one environment sees it. A .gotmpl file can say something else for each.
type document struct {
	path        string
	environment string
	dialect     helmfile.Dialect
	// remote is set for a file that came from git.
	remote bool

	// top is the document that names the state and its clusters.
	top *document
	// parent lists this document under helmfiles, and depth counts the documents above it.
	parent *document
	depth  int
	filter helmfile.Filter

	// spec is the file's parts, bases and included files, merged.
	spec         statefile.StateSpec
	repositories map[string]model.Repository
	// scope has the environment's state values, and overrides has those from the command line or the parent.
	scope, overrides *scope
	// renderings are the parts that were rendered with state values.
	renderings []rendering
	// fetched is what the file's templates took from stores, or could see among the state values.
	fetched fetched

	// skipped is set when the file does not have the environment.
	skipped bool
	// stage is the file's position in the order of the rollout. It is 0 if all releases are in one file.
	stage int
}

// rendering records that a template was rendered with the values of a scope.
type rendering struct {
	scope *scope
	// templates are the template itself, and then its helper files.
	templates []analysis
}

// hasClusters reports whether the state declares its clusters. If not, it uses the kubeconfig's contexts.
func (doc *document) hasClusters() bool { return len(doc.top.spec.Clusters) > 0 }

// mayBeSkipped reports whether the file is skipped if it lacks the environment, as in Helmfile.
// For the top file of a Keelson state that is an error, which chooseEnvironments reports.
func (doc *document) mayBeSkipped() bool {
	return doc.environment != defaultEnvironment && (doc != doc.top || !doc.dialect.ChecksEnvironment())
}

// layer is a state file or one of its bases, as far as it has been read.
type layer struct {
	doc    *document
	isBase bool
	spec   statefile.StateSpec
	scope  *scope
	// endsWithEnvironment is set when the last part declares the environment and does not have the old layout.
	endsWithEnvironment bool
}

// readDocument reads a file with its bases and included files. It fills in what it can even when there are errors.
func (r *reader) readDocument(ctx context.Context, doc *document) error {
	givenValues := doc.overrides != nil || doc.scope.parent != nil || doc.scope.assigned != nil
	own := &layer{doc: doc, scope: doc.scope}
	var problems errlist.List
	problems.Add(r.readLayer(ctx, own, doc.path))
	doc.spec = own.spec
	doc.scope = own.scope.withOverrides(doc.overrides)
	if doc.overrides != nil && own.endsWithEnvironment && doc.dialect.LastPartBeatsOverrides() {
		doc.scope.overruledBy = doc.spec.Environments[doc.environment].Position
	}
	if problems.Len() == 0 && len(doc.spec.Environments) == 0 && !givenValues && doc.mayBeSkipped() {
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

// readLayer reads the parts of a file in order. Each part's templates see the values of those before it.
func (r *reader) readLayer(ctx context.Context, l *layer, path string) error {
	data, err := r.read(path)
	if err != nil {
		return err
	}
	doc := l.doc
	if !l.isBase {
		doc.dialect = helmfile.Detect(path, data)
	}
	// The paths in a base are relative to the file that lists it.
	parts := helmfile.SplitParts(data, path, filepath.Dir(doc.path))
	isTemplate := r.isTemplate(path, data, parts)
	var problems errlist.List
	for _, part := range parts {
		if isTemplate && problems.Len() > 0 {
			break // rendering this part would only report the values that the broken part failed to set
		}
		before := l.scope.withOverrides(doc.overrides)
		oldLayout := doc.dialect.HasOldLayout(part)
		if isTemplate {
			visible := before
			if oldLayout && r.analyse(part.Text).readsValues() {
				visible = r.oldLayoutScope(ctx, part, doc, before)
			}
			part, err = r.renderPart(ctx, part, doc, visible)
			if err != nil {
				return err
			}
		}
		spec, err := r.parts.Do(part, part.DecodeState)
		problems.Add(err)
		spec, err = r.withBases(ctx, l, spec, before)
		problems.Add(err)
		r.addPart(l, spec, before)

		_, declaresEnvironment := spec.Environments[doc.environment]
		l.endsWithEnvironment = declaresEnvironment && !oldLayout
		if problems.Len() == 0 && l.hasOnlyOtherEnvironments() && doc.mayBeSkipped() {
			doc.skipped = true
			break
		}
	}
	return problems.Err()
}

func (l *layer) hasOnlyOtherEnvironments() bool {
	_, declared := l.spec.Environments[l.doc.environment]
	return !l.isBase && !declared && len(l.spec.Environments) > 0
}

// withBases returns a part on top of its bases. Each base sees the values that the part saw,
// and not those of the other bases.
func (r *reader) withBases(ctx context.Context, l *layer, spec statefile.StateSpec, before *scope) (statefile.StateSpec, error) {
	if len(spec.Bases) == 0 {
		return spec, nil
	}
	if l.isBase {
		return spec, spec.Bases[0].Errorf("a base cannot have bases; list them in %s", textfile.Display(l.doc.path))
	}
	var merged statefile.StateSpec
	var problems errlist.List
	for _, entry := range spec.Bases {
		path, err := r.locate(ctx, entry)
		if err == nil && !exists(path) {
			err = entry.Errorf("the base %s does not exist; %s", textfile.Display(path), nearestFile(path, missingFileRemedy))
		}
		if err != nil {
			problems.Add(err)
			continue
		}
		base := &layer{doc: l.doc, scope: before, isBase: true}
		problems.Add(r.readLayer(ctx, base, path))
		helmfile.ExtendState(&merged, base.spec)
	}
	helmfile.ExtendState(&merged, spec)
	merged.Place = spec.Place
	return merged, problems.Err()
}

func (r *reader) addPart(l *layer, spec statefile.StateSpec, before *scope) {
	if len(spec.Releases) > 0 && len(l.spec.Releases) > 0 {
		r.warner.At(spec.Releases[0].Place,
			"these releases replace those of the earlier part, at %s, as in Helmfile; use include to add releases",
			l.spec.Releases[0].Position)
	}
	if len(spec.Include) > 0 && len(l.spec.Include) > 0 {
		r.warner.At(spec.Include[0].Place,
			"this include replaces that of the earlier part, at %s; make them one list", l.spec.Include[0].Position)
	}
	l.doc.dialect = l.doc.dialect.Refine(spec)
	spec = l.doc.dialect.Normalize(spec)
	helmfile.OverrideState(&l.spec, spec)
	if l.isBase {
		// A file gets an environment from the last part of its base that declares it, not from all parts merged.
		maps.Copy(l.spec.Environments, spec.Environments)
	}
	l.scope = before.withPart(spec)
	l.scope.nullReplaces = l.doc.dialect.NullReplacesValue()
}
