package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	s, err := a.open(ctx, state.Options{})
	if err == nil {
		err = s.prepare(ctx, "pull", false)
	}
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, err
	}
	targets := slices.DeleteFunc(slices.Clone(s.selected.Targets), func(t *model.Target) bool { return !t.Installed })
	fetched := make([]Fetched, len(targets))
	var unpacked sync.Map
	return fetched, s.forEach(targets, func(i int, target *model.Target) error {
		chart, err := s.chart(ctx, target)
		if err != nil {
			return err
		}
		if fetched[i] = (Fetched{Target: target.ID, Chart: chart.Name, Version: chart.Version}); dir == "" {
			return nil
		}
		parent := filepath.Join(dir, target.ID.Namespace, target.ID.Name, chart.Version)
		fetched[i].Dir = filepath.Join(parent, chart.Name)
		if _, done := unpacked.LoadOrStore(fetched[i].Dir, true); done {
			return nil
		}
		return cmp.Or(os.MkdirAll(parent, 0o750), chart.Save(parent))
	})
}

// Probed is what a repository answered.
type Probed struct{ Name, Answer string }

// Repos asks each of the state's repositories for its index.
func (a *App) Repos(ctx context.Context) ([]Probed, error) {
	s, err := a.open(ctx, state.Options{})
	if err == nil {
		err = s.problems.Err()
	}
	if err != nil {
		return nil, err
	}
	probed, errs := make([]Probed, len(s.state.Repositories)), make([]error, len(s.state.Repositories))
	var wg sync.WaitGroup
	for i, repository := range s.state.Repositories {
		wg.Go(func() {
			answer, err := s.charts.with(nil).Probe(ctx, repository)
			if err != nil {
				answer, errs[i] = "failed", fmt.Errorf("repository %s: %w", repository.Name, err)
			}
			probed[i] = Probed{repository.Name, answer}
		})
	}
	wg.Wait()
	return probed, errlist.Join(errs...)
}
