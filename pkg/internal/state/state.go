// Package state turns a state file, and the files that it names, into validated targets and their values.
//
// Load reads the tree of files once for each environment (tree.go, document.go), places each release on
// its clusters (sites.go) and makes a target of each pair (targets.go). Values are read later, and only
// for the targets that are asked for (scope.go, values.go).
//
// The format is in package statefile, and the rules that come from Helmfile are in package helmfile.
package state

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/schemagen"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// Options say which state to load, and how.
type Options struct {
	// File is a state file or a folder. Without it, the usual names are looked for in Dir, which
	// is the working directory by default.
	File, Dir string
	// Text, if set, is used in place of the content of File.
	Text      []byte
	Overrides Overrides
	// Environment is the one that was asked for, if any.
	Environment string
	// Every makes the run cover all environments when none was asked for, even in a Helmfile state.
	Every bool
	// Narrow, if set, chooses the environments of the run when none was asked for. Those that it
	// leaves out need no key.
	Narrow func(*State) ([]string, error)
	// Elsewhere fills in State.Elsewhere from the other environments, even if the state has neither a name nor clusters.
	Elsewhere bool
	// Keyless puts placeholders in place of SOPS values and of ref+ values, and NoFetch in place of the latter only.
	Keyless, NoFetch bool
	// ShowSecrets leaves in errors what may depend on a secret.
	ShowSecrets bool
	// NoExec forbids templates and references to run programs.
	NoExec bool
	// Kubeconfig gives the name and default namespace of a cluster's context, which is the
	// current one where the cluster names none.
	Kubeconfig func(model.Cluster) (context, namespace string)

	// Added returns the repositories that the user has added to Helm. It may be nil.
	Added    func() []model.Repository
	Git      *gitsource.Cache
	Redactor *redact.Redactor
	Warn     func(string)
	Log      *slog.Logger
}

// State is a loaded state.
type State struct {
	// Name marks the state's releases. It may be empty.
	Name string
	// File is the state's path as messages show it, and Path is absolute. Dir is the folder that
	// holds the file, or Path itself if the state is a folder of files.
	File, Path, Dir string
	// Overrides are those of the options, with absolute paths.
	Overrides Overrides
	Pipeline  model.Pipeline
	// Environments are those that this run covers. Implicit is set when the run covers all of the
	// state's environments because none was asked for.
	Environments []string
	Implicit     bool
	Repositories []model.Repository
	// Bundles are the health bundles that any environment of this run uses.
	Bundles []model.BundleRef
	// Clusters and Targets belong to the environments of this run, in the order of their declaration.
	Clusters []*model.Cluster
	Targets  []*model.Target
	// Elsewhere are the disabled targets, and the targets of the other environments if those were read.
	Elsewhere []*model.Target
	// Unplaced are the declared clusters that no environment has. Whatever the state has installed there is an orphan.
	Unplaced []*model.Cluster
	// Unknown says why some of the other environments could not be read.
	Unknown error

	options Options
	// files is set if the state is a folder of files, and remote if it was fetched.
	files  []string
	remote bool
	// valuesFiles and assigned are the state values of the command line.
	valuesFiles []strictyaml.PathOrMap
	assigned    map[string]any
	// docs and disabled belong to the environments of this run.
	docs     []*document
	disabled []*model.Target
	gaps     []gap

	sources  map[*model.Target]*source
	clusters map[string]*model.Cluster
	// environmentsOf has the environments of this run that cover each cluster.
	environmentsOf map[string][]string
	// keyless puts placeholders in place of secrets. It reads what this run does not deploy, so that needs no key.
	reader, keyless *reader
	twins           memo.Map[twinKey, *State]
}

// NoMatchError says that what the user asked for does not exist.
type NoMatchError struct {
	Message string
	// Empty is set when the command line is valid but leaves nothing to do.
	Empty bool
}

func (e *NoMatchError) Error() string { return e.Message }

// Load reads and checks a state. Values and secrets are not read, unless a template in
// the state itself uses them.
func Load(ctx context.Context, options Options) (*State, error) {
	s := newState(options)
	loaded, err := s.load(ctx)
	if !s.Fetches() {
		s.warnOfPlaceholders(err != nil)
	}
	secrets := s.reader.decryptedSoFar()
	if len(secrets) == 0 {
		return loaded, err
	}
	if err != nil {
		return loaded, s.hideInError(ctx, err, func(variant twin.Variant) error {
			_, err := s.loadTwin(ctx, s.twinKey(variant, secrets, nil))
			return err
		})
	}
	s.hideDerivedFields(ctx)
	return s, nil
}

func (s *State) load(ctx context.Context) (*State, error) {
	options := s.options
	if err := s.findFiles(ctx); err != nil {
		return nil, err
	}
	if err := s.readOverrides(); err != nil {
		return nil, err
	}
	// The first reading tells which environments there are.
	first, firstErr := s.readTree(ctx, s.reader, cmp.Or(options.Environment, defaultEnvironment))
	pipeline, pipelineErr := readPipeline(first.top)
	s.Pipeline = pipeline
	if err := s.chooseEnvironments(first, s.declaredEnvironments()); err != nil {
		return nil, cmp.Or(firstErr, err)
	}
	if s.Implicit && options.Narrow != nil && pipelineErr == nil {
		narrowed, err := options.Narrow(s)
		if err != nil {
			return nil, err
		}
		s.Environments = narrowed
	}
	var problems errlist.List
	// If the run covers the declared environments, the first reading was for one that may not exist.
	if !s.Implicit || len(s.Environments) == 0 {
		problems.Add(firstErr)
	}
	problems.Add(pipelineErr)
	for _, name := range s.Environments {
		t, err := first, firstErr
		if name != first.top.environment {
			t, err = s.readTree(ctx, s.reader, name)
		}
		problems.Add(err, s.addEnvironment(ctx, t, err != nil))
	}
	problems.Add(s.checkWhole(ctx, first.top, problems.Len() > 0))
	return s, problems.Err()
}

// checkWhole reads the other environments if they matter, and runs the checks that span all targets.
func (s *State) checkWhole(ctx context.Context, top *document, broken bool) error {
	if !broken && s.reader.standIn == nil && (s.options.Elsewhere || s.Name != "" || top.hasClusters()) {
		s.findUnplaced(top, s.readElsewhere(ctx, s.declaredEnvironments()))
	}
	// The enabled targets go first, since a look-up by ID keeps the first of several.
	enabled, disabled := splitDisabled(s.Elsewhere)
	s.Elsewhere = slices.Concat(enabled, s.disabled, disabled)
	if !broken {
		s.warnIdleKeyrings()
	}
	if !broken && s.options.Every {
		s.warnUntested()
		if s.Implicit {
			s.warnUncovered(top)
		}
	}
	return errlist.Join(s.checkDuplicates(top.hasClusters()), s.checkNeeds(broken), s.checkRenames())
}

func (s *State) declaredEnvironments() (names []string) {
	for _, environment := range s.Pipeline.Environments {
		names = append(names, environment.Name)
	}
	return names
}

// Schema returns the JSON Schema of a state file. It also fits the files that a state includes.
func Schema() (*schemagen.Schema, error) {
	return schemagen.For(reflect.TypeFor[statefile.StateSpec](), "Keelson state")
}

// All returns the targets of every environment that was read.
func (s *State) All() []*model.Target { return slices.Concat(s.Targets, s.Elsewhere) }

func splitDisabled(targets []*model.Target) (enabled, disabled []*model.Target) {
	for _, target := range targets {
		if target.Disabled {
			disabled = append(disabled, target)
		} else {
			enabled = append(enabled, target)
		}
	}
	return enabled, disabled
}

func (s *State) warnAt(at model.Position, format string, args ...any) {
	s.options.Warn(at.Errorf(format, args...).Error())
}

func newState(options Options) *State {
	engine := tmpl.New(options.NoExec)
	engine.NoFiles = options.Overrides.NoFiles
	newKeylessReader := func(warn func(string)) *reader {
		return &reader{
			caches:    &caches{},
			engine:    engine,
			decrypt:   func(_ context.Context, path string) (*secrets.File, error) { return secrets.Placeholders(path) },
			redactor:  options.Redactor,
			warner:    &helmfile.Warner{Warn: warn},
			log:       options.Log,
			overrides: options.Overrides,
			git:       options.Git,
		}
	}
	s := &State{
		options:        options,
		sources:        map[*model.Target]*source{},
		clusters:       map[string]*model.Cluster{},
		environmentsOf: map[string][]string{},
		reader:         newKeylessReader(options.Warn),
		keyless:        newKeylessReader(func(string) {}),
	}
	if options.Keyless {
		return s
	}
	store := secrets.NewStore()
	s.reader.decrypt = store.Decrypt
	s.reader.keyless = s.keyless
	if !options.NoFetch {
		s.reader.stores = &refs.Resolver{SOPS: store, NoExec: options.execForbiddenBy()}
	}
	return s
}

func (o Options) execForbiddenBy() string {
	switch {
	case o.NoExec:
		return "--no-exec"
	case o.Overrides.NoFiles:
		return "HELMFILE_DISABLE_INSECURE_FEATURES or HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS"
	default:
		return ""
	}
}

// Fetches reports whether the state fetches ref+ values, or has placeholders for them.
func (s *State) Fetches() bool { return s.reader.stores != nil }

// findFiles works out where the state is.
func (s *State) findFiles(ctx context.Context) (err error) {
	file := s.options.File
	s.remote = isRemote(file)
	if s.remote {
		file, err = s.reader.locate(ctx, flagText("--file", file, ""))
		if err != nil {
			return err
		}
	}
	if s.options.Text == nil {
		s.Path, s.files, err = find(file, s.options.Dir)
	} else {
		s.Path, err = s.useText(file)
	}
	s.File = textfile.Display(s.Path)
	s.Dir = s.Path
	if s.files == nil {
		s.Dir = filepath.Dir(s.Path)
	}
	return err
}

// useText makes both readers take Options.Text for the content of a file, and returns the file's absolute path.
func (s *State) useText(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	for _, r := range []*reader{s.reader, s.keyless} {
		_, err = r.files.Do(path, func() ([]byte, error) { return textfile.Clean(s.options.Text) })
	}
	return path, err
}
