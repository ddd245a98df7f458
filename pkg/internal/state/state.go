package state

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// Options say which state to load, and how.
type Options struct {
	// File is a state file or a folder. Without it, the usual names are looked for in Dir, which
	// is the working directory by default.
	File, Dir string
	// Text, if set, stands for the content of File.
	Text      []byte
	Overrides Overrides
	// Environment is the one that was asked for, if any.
	Environment string
	// Every covers all environments when none was asked for, in a Helmfile state too.
	Every bool
	// Narrow, if set, chooses among all the environments where none was asked for. Those that it
	// leaves out are not read with a key.
	Narrow func(*State) ([]string, error)
	// Elsewhere reads the other environments even where nothing in the state calls for it.
	Elsewhere bool
	// Keyless puts placeholders in place of SOPS values.
	Keyless bool
	NoExec  bool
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
	// File is spelt for people, and Path is absolute. Dir is the folder that holds the file, or
	// Path itself where the state is a folder of files.
	File, Path, Dir string
	// Overrides are those of the options, with absolute paths.
	Overrides Overrides
	Pipeline  model.Pipeline
	// Environments are those that this run covers. Implicit is set when they are all the
	// state's because none was asked for.
	Environments []string
	Implicit     bool
	Repositories []model.Repository
	// Bundles are the health bundles of all of Environments.
	Bundles []model.BundleRef
	// Clusters and Targets are those of Environments, in the order of their declaration.
	Clusters []*model.Cluster
	Targets  []*model.Target
	// Elsewhere are the targets of the other environments, where the state has a name or
	// declares clusters, and the disabled ones of all. Unknown says why some of them could not be read.
	Elsewhere []*model.Target
	Unknown   error

	options Options
	// files are those of a folder, and remote is set for a state that was fetched.
	files  []string
	remote bool
	// valuesFiles and assigned are the state values of the command line.
	valuesFiles []valuesEntry
	assigned    map[string]any
	// docs and disabled are those of Environments.
	docs     []*document
	disabled []*model.Target
	gaps     []gap

	sources  map[*model.Target]*source
	clusters map[string]*model.Cluster
	// environmentsOf has the environments of this run that cover each cluster.
	environmentsOf map[string][]string
	// keyless reads what this run does not deploy, so that it needs no key for it.
	reader, keyless *reader
}

// NoMatchError says that what the user asked for does not exist.
type NoMatchError struct {
	Message string
	// Empty is set when the command line is sound, and only leaves nothing to do.
	Empty bool
}

func (e *NoMatchError) Error() string { return e.Message }

// Load reads and checks a state. Values and secrets are not read, unless a template in
// the state itself uses them.
func Load(ctx context.Context, options Options) (*State, error) {
	s := newState(options)
	if err := s.findFiles(ctx); err != nil {
		return nil, err
	}
	if err := s.readOverrides(); err != nil {
		return nil, err
	}
	first, firstErr := s.readTree(ctx, s.reader, cmp.Or(options.Environment, defaultEnvironment))
	var pipelineErr, err error
	var known []string
	s.Pipeline, pipelineErr = readPipeline(first.top)
	for _, environment := range s.Pipeline.Environments {
		known = append(known, environment.Name)
	}
	if err := s.chooseEnvironments(first, known); err != nil {
		return nil, cmp.Or(firstErr, err)
	}
	if s.Implicit && options.Narrow != nil && pipelineErr == nil {
		if s.Environments, err = options.Narrow(s); err != nil {
			return nil, err
		}
	}
	var problems errlist.List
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
	hasClusters := len(first.top.spec.Clusters) > 0
	if problems.Len() == 0 && (options.Elsewhere || s.Name != "" || hasClusters) {
		s.readElsewhere(ctx, known)
	}
	// Of several releases with one identity, the one that is enabled counts, so it comes first.
	s.Elsewhere = slices.Concat(enabled(s.Elsewhere, true), s.disabled, enabled(s.Elsewhere, false))
	if problems.Len() == 0 && options.Every {
		if s.warnUntested(); s.Implicit {
			s.warnUncovered(first.top)
		}
	}
	problems.Add(s.checkDuplicates(hasClusters), s.checkNeeds(problems.Len() > 0))
	return s, problems.Err()
}

// All returns the targets of every environment that was read.
func (s *State) All() []*model.Target { return slices.Concat(s.Targets, s.Elsewhere) }

func enabled(targets []*model.Target, want bool) []*model.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *model.Target) bool { return t.Disabled == want })
}

func newState(options Options) *State {
	engine := tmpl.New(options.NoExec)
	engine.NoFiles = options.Overrides.NoFiles
	newReader := func(warn func(string)) *reader {
		return &reader{
			engine: engine, secrets: &secretTrail{known: redact.New(), output: options.Redactor}, warn: warn, log: options.Log,
			decrypt:   func(_ context.Context, path string) (*secrets.File, error) { return secrets.Placeholders(path) },
			overrides: options.Overrides, git: options.Git,
		}
	}
	s := &State{
		options: options,
		sources: map[*model.Target]*source{}, clusters: map[string]*model.Cluster{}, environmentsOf: map[string][]string{},
		reader: newReader(options.Warn), keyless: newReader(func(string) {}),
	}
	if !options.Keyless {
		s.reader.decrypt, s.reader.keyless = secrets.NewStore().Decrypt, s.keyless
	}
	return s
}

// findFiles works out where the state is.
func (s *State) findFiles(ctx context.Context) (err error) {
	file := s.options.File
	if s.remote = isRemote(file); s.remote {
		if file, err = s.reader.locate(ctx, flagText("--file", file, "")); err != nil {
			return err
		}
	}
	if s.options.Text == nil {
		s.Path, s.files, err = find(file, s.options.Dir)
	} else if s.Path, err = filepath.Abs(file); err == nil {
		for _, r := range []*reader{s.reader, s.keyless} {
			_, err = r.files.Do(s.Path, func() ([]byte, error) { return textfile.Clean(s.options.Text) })
		}
	}
	if s.File, s.Dir = textfile.Display(s.Path), s.Path; s.files == nil {
		s.Dir = filepath.Dir(s.Path)
	}
	return err
}
