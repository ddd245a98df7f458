package app

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// workspace is a loaded state, with what the command line selects of it and the caches that serve it.
// It does not change once it is open.
type workspace struct {
	*App
	state    *state.State
	selected selection
	// problems are the state's mistakes. A use case adds its own before it stops, so that the user
	// sees them all at once.
	problems error

	// Each state file has a lock of its own.
	locks  *memo.Map[string, *charts.Lock]
	charts *stores
	checks *memo.Map[string, *checks]
	clusterCaches
	checkout
}

// clusterCaches hold what is learnt from clusters, which is valid for one look at them.
type clusterCaches struct {
	engine      *helm.Engine
	kubeconfigs *cluster.Kubeconfigs
	uids        *memo.Map[*model.Cluster, string]
}

func (a *App) newClusterCaches() clusterCaches {
	return clusterCaches{
		engine:      helm.NewEngine(a.Concurrency),
		kubeconfigs: &cluster.Kubeconfigs{},
		uids:        &memo.Map[*model.Cluster, string]{},
	}
}

// open loads the state and applies the selection. A state with mistakes still gives a workspace.
func (a *App) open(ctx context.Context, options state.Options) (*workspace, error) {
	w := &workspace{
		App:           a,
		locks:         &memo.Map[string, *charts.Lock]{},
		checks:        &memo.Map[string, *checks]{},
		clusterCaches: a.newClusterCaches(),
	}
	options = a.completeOptions(options, w.kubeconfigs)
	w.state, w.problems = state.Load(ctx, options)
	if w.state == nil {
		return nil, w.problems
	}
	selected, err := w.state.Select(a.Selection)
	if err != nil {
		return nil, cmp.Or(w.problems, err)
	}
	w.selected = newSelection(selected)
	w.checkout = w.newCheckout(ctx)

	for _, path := range w.state.LockFiles(true) {
		_, err := w.readLock(path)
		w.problems = errlist.Join(w.problems, err)
	}
	w.charts = &stores{options: charts.Options{
		CacheDir:     a.CacheDir,
		Mirror:       a.Mirror,
		Repositories: w.state.Repositories,
		Added:        options.Added,
		Git:          options.Git,
		Warn:         a.Warn,
		Log:          a.Log,
	}}
	if a.ChangedSince != "" && w.problems == nil {
		w.selected, err = w.selectChanged(ctx)
		if err != nil {
			return nil, fmt.Errorf("--changed-since %s: %w", a.ChangedSince, err)
		}
	}
	return w, nil
}

func (a *App) completeOptions(options state.Options, kubeconfigs *cluster.Kubeconfigs) state.Options {
	options.File = a.File
	options.Text = a.Text
	options.Environment = a.Environment
	options.Overrides = a.Overrides
	options.NoExec = a.NoExec
	options.ShowSecrets = a.ShowSecrets
	options.Kubeconfig = kubeconfigs.Describe
	options.Added = sync.OnceValue(a.addedRepositories)
	options.Git = gitsource.NewCache(a.CacheDir)
	options.Redactor = a.Redactor
	options.Warn = a.Warn
	options.Log = a.Log
	return options
}

// openSound is open for a use case that cannot go on with a state that has mistakes.
func (a *App) openSound(ctx context.Context, options state.Options) (*workspace, error) {
	w, err := a.open(ctx, options)
	if err != nil {
		return nil, err
	}
	return w, w.problems
}

// openPrepared is open for a use case that reads charts or values. It runs the prepare hooks, and
// tells them the command.
func (a *App) openPrepared(ctx context.Context, command string) (*workspace, error) {
	w, err := a.open(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	return w, w.prepare(ctx, w.selected.Targets, command)
}

// check returns the state's problems with the given ones. If there are none, it checks that
// something is selected.
func (w *workspace) check(problems ...error) error {
	err := errlist.Join(w.problems, errlist.Join(problems...))
	if err == nil && len(w.selected.Targets) == 0 && !w.selected.narrowed {
		return w.state.NothingSelected(w.Selection)
	}
	return err
}

// checkWithDisabled is check for a use case that covers disabled releases too.
func (w *workspace) checkWithDisabled() error {
	if len(w.selected.Disabled) > 0 {
		return w.problems
	}
	return w.check()
}
