package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Deps locks the charts of every environment, and resolves those of the selection afresh.
func (a *App) Deps(ctx context.Context) (path string, changes []charts.LockChange, err error) {
	s, err := a.open(ctx, state.Options{Every: true, Elsewhere: true})
	if err != nil {
		return "", nil, err
	}
	if s.state.Unknown != nil {
		s.problems.Add(fmt.Errorf("the lock file covers every environment: %w", s.state.Unknown))
	}
	var all, refresh []model.ChartRef
	for _, target := range slices.Concat(s.state.Targets, s.state.Elsewhere) {
		if !target.Installed {
			continue
		}
		ref, _, err := s.state.Chart(target)
		s.problems.Add(err)
		if all = append(all, ref); slices.Contains(s.selected.Targets, target) {
			refresh = append(refresh, ref)
		}
	}
	if err := s.check(); err != nil {
		return "", nil, err
	}
	changes, err = s.charts.UpdateLock(ctx, s.state.LockFile, all, refresh)
	return textfile.Display(s.state.LockFile), changes, err
}
