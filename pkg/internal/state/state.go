package state

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"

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
	// File is a state file or its folder. Empty means the working directory.
	File string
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
	// File is spelt for people, and Path is absolute.
	File, Path string
	LockFile   string
	Pipeline   model.Pipeline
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
	// declares clusters. Unknown says why some of them could not be read.
	Elsewhere []*model.Target
	Unknown   error

	options  Options
	sources  map[*model.Target]*source
	clusters map[string]*model.Cluster
	// environmentsOf has the environments of this run that cover each cluster.
	environmentsOf map[string][]string
	// keyless reads what this run does not deploy, so that it needs no key for it.
	reader, keyless *reader
}

// NoMatchError says that what the user asked for does not exist.
type NoMatchError struct{ Message string }

func (e *NoMatchError) Error() string { return e.Message }

// Load reads and checks a state. Values and secrets are not read, unless a template in
// the state itself uses them.
func Load(ctx context.Context, options Options) (*State, error) {
	path, err := find(options.File)
	if err != nil {
		return nil, err
	}
	s := newState(path, options)
	first, firstErr := s.reader.readDocument(ctx, path, cmp.Or(options.Environment, defaultEnvironment))
	var pipelineErr error
	var known []string
	s.Pipeline, pipelineErr = readPipeline(first)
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
		doc, err := first, firstErr
		if name != first.environment {
			doc, err = s.reader.readDocument(ctx, path, name)
		}
		problems.Add(err, s.addEnvironment(ctx, doc, err != nil))
	}
	if problems.Len() == 0 && (options.Elsewhere || s.Name != "" || len(first.spec.Clusters) > 0) {
		s.readElsewhere(ctx, path, known)
	}
	if problems.Len() == 0 && options.Every {
		if s.warnUntested(); s.Implicit {
			s.warnUncovered(first)
		}
	}
	problems.Add(s.checkDuplicates(len(first.spec.Clusters) > 0), s.checkNeeds(problems.Len() > 0))
	return s, problems.Err()
}

func newState(path string, options Options) *State {
	engine := tmpl.New(options.NoExec)
	newReader := func(warn func(string)) *reader {
		return &reader{
			engine: engine, secrets: &secretTrail{known: redact.New(), output: options.Redactor}, warn: warn, log: options.Log,
			decrypt: func(_ context.Context, path string) (*secrets.File, error) { return secrets.Placeholders(path) },
		}
	}
	s := &State{
		File: textfile.Display(path), Path: path, LockFile: lockPath(path), options: options,
		sources: map[*model.Target]*source{}, clusters: map[string]*model.Cluster{}, environmentsOf: map[string][]string{},
		reader: newReader(options.Warn), keyless: newReader(func(string) {}),
	}
	if !options.Keyless {
		s.reader.decrypt, s.reader.keyless = secrets.NewStore().Decrypt, s.keyless
	}
	return s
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
	return inOrder(doc.spec.Environments, func(e environmentSpec) int { return e.Line })
}

func inOrder[T any](specs map[string]T, line func(T) int) []string {
	names := slices.Sorted(maps.Keys(specs))
	slices.SortStableFunc(names, func(a, b string) int { return line(specs[a]) - line(specs[b]) })
	return names
}

func (s *State) chooseEnvironments(doc *document, known []string) error {
	hasClusters := len(doc.spec.Clusters) > 0 && len(known) > 0
	switch asked := s.options.Environment; {
	case asked == "" && len(known) > 0 && (s.options.Every || hasClusters && !slices.Contains(known, defaultEnvironment)):
		s.Environments, s.Implicit = known, true
	case asked == "" || asked == defaultEnvironment && !hasClusters:
		s.Environments = []string{defaultEnvironment}
	case slices.Contains(known, asked):
		s.Environments = []string{asked}
	default:
		return &NoMatchError{fmt.Sprintf("%s has no environment %q; %s", s.File, asked, suggest.Hint(asked, known))}
	}
	return nil
}

// addEnvironment adds an environment that the run covers. Where the document is broken,
// what is missing from it is not reported a second time.
func (s *State) addEnvironment(ctx context.Context, doc *document, broken bool) error {
	var problems errlist.List
	if name := doc.spec.Name; name.value != "" {
		s.Name = name.value
		if len(validation.IsValidLabelValue(name.value)) > 0 {
			problems.Add(name.Errorf("name %q cannot label releases; use up to 63 letters, digits, '-', '_' and '.'", name.value))
		}
	}
	if path := doc.spec.LockFilePath; path.value != "" {
		s.LockFile = path.abs(path.value)
	}
	problems.Add(s.addRepositories(doc))
	for _, ref := range bundleRefs(doc.spec.Health, &problems) {
		if !slices.ContainsFunc(s.Bundles, func(have model.BundleRef) bool { return have.Name == ref.Name && have.Dir == ref.Dir }) {
			s.Bundles = append(s.Bundles, ref)
		}
	}
	targets, clusters, err := s.expand(ctx, s.reader, doc, broken)
	problems.Add(err)
	s.Targets = append(s.Targets, targets...)
	for _, cluster := range clusters {
		if !slices.Contains(s.Clusters, cluster) {
			s.Clusters = append(s.Clusters, cluster)
		}
		s.environmentsOf[cluster.Name] = append(s.environmentsOf[cluster.Name], doc.environment)
	}
	for _, t := range targets {
		s.options.Redactor.Public(t.Environment, t.ID.Cluster)
		if address, err := url.Parse(strings.TrimPrefix(s.sources[t].release.Chart, "git::")); err == nil {
			password, _ := address.User.Password()
			s.options.Redactor.Add(password)
		}
		if spec := s.sources[t].spec; spec.Name.value == t.ID.Name && spec.Namespace.value == t.ID.Namespace {
			s.options.Redactor.Public(t.ID.Name, t.ID.Namespace)
		}
	}
	return problems.Err()
}

func (s *State) readElsewhere(ctx context.Context, path string, known []string) {
	var problems errlist.List
	for _, name := range known {
		if slices.Contains(s.Environments, name) {
			continue
		}
		doc, err := s.keyless.readDocument(ctx, path, name)
		if err == nil {
			doc.repositories, _ = repositories(doc) // a broken repository hides no target
			var targets []*model.Target
			targets, _, err = s.expand(ctx, s.keyless, doc, false)
			s.Elsewhere = append(s.Elsewhere, targets...)
		}
		if err != nil {
			problems.Add(fmt.Errorf("environment %s: %w", name, err))
		}
	}
	s.Unknown = problems.Err()
}
