// Package app holds the use cases. It wires the steps of a run together and prints nothing.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/stash"
	"github.com/keelson/keelson/pkg/internal/state"
)

// App is what every use case needs.
type App struct {
	File string
	// Text, if set, is the state that was given on standard input.
	Text        []byte
	Environment string
	Overrides   state.Overrides
	Selection   state.Selection
	// Branch is the one that the user named, with the flag if BranchFlag is set.
	Branch       string
	BranchFlag   bool
	ChangedSince string
	NoExec       bool
	SkipDeps     bool
	// Concurrency bounds the targets that are loaded, rendered or written at once; 0 leaves that to Keelson.
	Concurrency int
	CacheDir    string
	Mirror      string
	UserAgent   string

	Redactor *redact.Redactor
	// Warn is called from many goroutines, and may be given the same text again.
	Warn func(string)
	// Say passes on a line that one of the user's programs printed.
	Say func(string)
	Log *slog.Logger

	finishers []func(ctx context.Context, cause error) error
}

// UsageError is a command line that cannot be carried out as it stands.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

// session is one use of a loaded state.
type session struct {
	*App
	state    *state.State
	selected *state.Selected
	// Each state file has a lock of its own.
	locks       memo.Map[string, *charts.Lock]
	charts      *stores
	engine      *helm.Engine
	kubeconfigs *cluster.Kubeconfigs
	uids        memo.Map[*model.Cluster, string]
	checks      memo.Map[string, *checks]
	// branch is empty where it plays no part.
	branch  string
	sharing sharing
	// narrowed is set when a selection that matched was cut down to what has changed, so that
	// an empty one is no mistake. The notes tell of that.
	narrowed bool
	notes    []string
	// problems are those found so far. A use case adds its own before it stops, so that the
	// user sees them all at once.
	problems errlist.List
}

// open loads the state and applies the selection. A state with errors still gives a session.
func (a *App) open(ctx context.Context, options state.Options) (*session, error) {
	kept := stash.New(a.CacheDir)
	s := &session{App: a, engine: helm.NewEngine(a.Concurrency, kept), kubeconfigs: &cluster.Kubeconfigs{Stash: kept}}
	options.File, options.Environment, options.NoExec = a.File, a.Environment, a.NoExec
	options.Text, options.Overrides = a.Text, a.Overrides
	options.Kubeconfig, options.Redactor, options.Warn, options.Log = s.kubeconfigs.Describe, a.Redactor, a.Warn, a.Log
	options.Added, options.Git = sync.OnceValue(a.addedRepositories), gitsource.NewCache(a.CacheDir)
	loaded, err := state.Load(ctx, options)
	if loaded == nil {
		return nil, err
	}
	s.state = loaded
	s.problems.Add(err)
	if s.selected, err = loaded.Select(a.Selection); err != nil {
		if s.problems.Len() > 0 {
			return nil, s.problems.Err()
		}
		return nil, err
	}
	for _, path := range loaded.LockFiles(true) {
		_, err := s.readLock(path)
		s.problems.Add(err)
	}
	s.charts = &stores{options: charts.Options{
		CacheDir: a.CacheDir, Mirror: a.Mirror, Repositories: loaded.Repositories, Warn: a.Warn, Log: a.Log,
		Added: options.Added, Git: options.Git,
	}}
	if a.ChangedSince != "" && s.problems.Len() == 0 {
		if err := s.selectChanged(ctx); err != nil {
			return nil, fmt.Errorf("--changed-since %s: %w", a.ChangedSince, err)
		}
	}
	return s, nil
}

func (a *App) addedRepositories() []model.Repository {
	repositories, err := charts.Added()
	if err != nil {
		a.Warn(err.Error())
	}
	for _, repository := range repositories {
		a.Redactor.Add(repository.Password)
	}
	return repositories
}

// check returns the problems so far, or else says that nothing was selected.
func (s *session) check() error {
	if s.problems.Len() == 0 && len(s.selected.Targets) == 0 && !s.narrowed {
		return s.state.NothingSelected(s.Selection)
	}
	return s.problems.Err()
}
