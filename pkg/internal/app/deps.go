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

// Locked is what Deps did to one lock file.
type Locked struct {
	Path    string
	Changes []charts.LockChange
}

// Deps locks the charts of every environment, and resolves those of the selection afresh.
func (a *App) Deps(ctx context.Context) (locked []Locked, err error) {
	s, err := a.open(ctx, state.Options{Every: true, Elsewhere: true})
	if err != nil {
		return nil, err
	}
	if s.state.Unknown != nil {
		s.problems.Add(fmt.Errorf("the lock file covers every environment: %w", s.state.Unknown))
	}
	all, refresh := map[string][]model.ChartRef{}, map[string][]model.ChartRef{}
	for _, target := range s.state.All() {
		ref, _, err := s.state.Chart(target)
		// A disabled release is locked, so that a value can enable it, but may be in any state.
		if !target.Installed || target.Disabled && (err != nil || ref.Source == model.ChartLocal) {
			continue
		}
		s.problems.Add(err)
		path := s.state.LockFile(target)
		if all[path] = append(all[path], ref); slices.Contains(s.selected.Targets, target) {
			refresh[path] = append(refresh[path], ref)
		}
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	for _, path := range s.state.LockFiles(false) {
		changes, err := s.charts.with(nil).UpdateLock(ctx, path, all[path], refresh[path])
		if s.problems.Add(err); len(changes) > 0 {
			locked = append(locked, Locked{textfile.Display(path), changes})
		}
	}
	return locked, s.problems.Err()
}
