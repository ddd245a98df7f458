package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Fetched is a target's chart, and the folder that it was unpacked to, if any.
type Fetched struct {
	Target              model.ID
	Chart, Version, Dir string
}

// Fetch brings the selected charts into the cache and, with a folder, unpacks them beneath
// it as NAMESPACE/RELEASE/VERSION/CHART. It needs no key.
func (a *App) Fetch(ctx context.Context, dir string) ([]Fetched, error) {
	w, err := a.openPrepared(ctx, "pull")
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return nil, err
	}
	var unpacked sync.Map
	return mapTargets(a, installed(w.selected.Targets), func(target *model.Target) (Fetched, error) {
		chart, err := w.chart(ctx, target)
		if err != nil {
			return Fetched{}, err
		}
		fetched := Fetched{Target: target.ID, Chart: chart.Name, Version: chart.Version}
		if dir == "" {
			return fetched, nil
		}
		parent := filepath.Join(dir, target.ID.Namespace, target.ID.Name, chart.Version)
		fetched.Dir = filepath.Join(parent, chart.Name)
		if _, done := unpacked.LoadOrStore(fetched.Dir, true); done {
			return fetched, nil
		}
		return fetched, cmp.Or(os.MkdirAll(parent, 0o750), chart.Save(parent))
	})
}

// Probed is what a repository answered.
type Probed struct{ Name, Answer string }

// Repos asks each of the state's repositories for its index.
func (a *App) Repos(ctx context.Context) ([]Probed, error) {
	w, err := a.openSound(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	probed, errs := inParallel(w.state.Repositories, func(repository model.Repository) (Probed, error) {
		answer, err := w.charts.with(nil).Probe(ctx, repository)
		if err != nil {
			return Probed{repository.Name, "failed"}, fmt.Errorf("repository %s: %w", repository.Name, err)
		}
		return Probed{repository.Name, answer}, nil
	})
	return probed, errlist.Join(errs...)
}
