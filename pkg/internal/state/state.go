package state

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

const defaultEnvironment = "default"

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

// warnUncovered points out a cluster that no release can ever go to.
func (s *State) warnUncovered(doc *document) {
	for _, name := range slices.Sorted(maps.Keys(doc.spec.Clusters)) {
		if _, covered := s.environmentsOf[name]; !covered {
			s.options.Warn(fmt.Sprintf("%s: cluster %s is in no environment, so nothing is installed on it", doc.spec.Clusters[name].Position, name))
		}
	}
}

// EnvironmentsOf returns the environments of this run that cover a cluster.
func (s *State) EnvironmentsOf(cluster string) []string { return s.environmentsOf[cluster] }

// environmentNames are in the order of their declaration.
func environmentNames(doc *document) []string {
	return inOrder(doc.spec.Environments, func(e environmentSpec) place { return e.place })
}

func inOrder[T any](specs map[string]T, at func(T) place) []string {
	names := slices.Sorted(maps.Keys(specs))
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(at(specs[a]).Line-at(specs[b]).Line, at(specs[a]).column-at(specs[b]).column)
	})
	return names
}

func (s *State) chooseEnvironments(t *tree, known []string) error {
	hasClusters := len(t.top.spec.Clusters) > 0 && len(known) > 0
	switch asked := s.options.Environment; {
	case asked == "" && len(known) > 0 && (s.options.Every || hasClusters && !slices.Contains(known, defaultEnvironment)):
		s.Environments, s.Implicit = known, true
	case asked == "" || asked == defaultEnvironment && !hasClusters:
		s.Environments = []string{defaultEnvironment}
	// Helmfile runs a file without environments in any that is asked for, if it is given values.
	case slices.Contains(known, asked) || !t.top.native && len(t.docs) > 0:
		s.Environments = []string{asked}
	default:
		return &NoMatchError{Message: fmt.Sprintf("%s has no environment %q; %s", s.File, asked, suggest.Hint(asked, known)), Empty: true}
	}
	return nil
}

// addEnvironment adds an environment that the run covers. Where its files are broken,
// what is missing from them is not reported a second time.
func (s *State) addEnvironment(ctx context.Context, t *tree, broken bool) error {
	var problems errlist.List
	if name := t.top.spec.Name; name.value != "" {
		s.Name = name.value
		if len(validation.IsValidLabelValue(name.value)) > 0 {
			problems.Add(name.Errorf("name %q cannot label releases; use up to 63 letters, digits, '-', '_' and '.'", name.value))
		}
	}
	s.docs = append(s.docs, t.docs...)
	for _, doc := range t.docs {
		problems.Add(s.addRepositories(doc))
		for _, ref := range bundleRefs(doc.spec.Health, &problems) {
			if !slices.ContainsFunc(s.Bundles, func(have model.BundleRef) bool { return have.Name == ref.Name && have.Dir == ref.Dir }) {
				s.Bundles = append(s.Bundles, ref)
			}
		}
	}
	targets, clusters, err := s.expandTree(ctx, s.reader, t, broken)
	problems.Add(err)
	s.Targets, s.disabled = append(s.Targets, enabled(targets, true)...), append(s.disabled, enabled(targets, false)...)
	for _, cluster := range clusters {
		if !slices.Contains(s.Clusters, cluster) {
			s.Clusters = append(s.Clusters, cluster)
		}
		s.environmentsOf[cluster.Name] = append(s.environmentsOf[cluster.Name], t.top.environment)
	}
	for _, t := range targets {
		s.options.Redactor.Public(t.Environment, t.ID.Cluster)
		s.options.Redactor.Add(passwordIn(s.sources[t].release.Chart))
		if spec := s.sources[t].spec; spec.Name.value == t.ID.Name && spec.Namespace.value == t.ID.Namespace {
			s.options.Redactor.Public(t.ID.Name, t.ID.Namespace)
		}
	}
	return problems.Err()
}

// expandTree makes the targets of every file, whose repositories have been read.
func (s *State) expandTree(ctx context.Context, r *reader, t *tree, broken bool) (targets []*model.Target, clusters []*model.Cluster, err error) {
	var problems errlist.List
	t.shareRepositories()
	for _, doc := range t.docs {
		own, used, err := s.expand(ctx, r, doc, broken)
		problems.Add(err)
		targets = append(targets, own...)
		for _, cluster := range used {
			if !slices.Contains(clusters, cluster) {
				clusters = append(clusters, cluster)
			}
		}
	}
	s.addGaps(t, clusters)
	return targets, clusters, problems.Err()
}

// All returns the targets of every environment that was read.
func (s *State) All() []*model.Target { return slices.Concat(s.Targets, s.Elsewhere) }

func (s *State) readElsewhere(ctx context.Context, known []string) {
	var problems errlist.List
	for _, name := range known {
		if slices.Contains(s.Environments, name) {
			continue
		}
		t, err := s.readTree(ctx, s.keyless, name)
		if err == nil {
			for _, doc := range t.docs {
				doc.repositories, _ = repositories(doc) // a broken repository hides no target
			}
			var targets []*model.Target
			targets, _, err = s.expandTree(ctx, s.keyless, t, false)
			s.Elsewhere = append(s.Elsewhere, targets...)
		}
		if err != nil {
			problems.Add(fmt.Errorf("environment %s: %w", name, err))
		}
	}
	s.Unknown = problems.Err()
}
