package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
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
	w, err := a.open(ctx, state.Options{Every: true, Elsewhere: true})
	if err != nil {
		return nil, err
	}
	var problems errlist.List
	if w.state.Unknown != nil {
		problems.Add(fmt.Errorf("the lock file covers every environment: %w", w.state.Unknown))
	}
	all, refresh := map[string][]model.ChartRef{}, map[string][]model.ChartRef{}
	for _, target := range installed(w.state.All()) {
		ref, _, err := w.state.Chart(target)
		// A disabled release is locked, so that a value can enable it, but it may be in any condition.
		if target.Disabled && (err != nil || ref.Source == model.ChartLocal) {
			continue
		}
		problems.Add(err)
		path := w.state.LockFile(target)
		all[path] = append(all[path], ref)
		if slices.Contains(w.selected.Targets, target) {
			refresh[path] = append(refresh[path], ref)
		}
	}
	if err := w.check(problems.Err()); err != nil {
		return nil, err
	}
	for _, path := range w.state.LockFiles(false) {
		changes, err := w.charts.with(nil).UpdateLock(ctx, path, all[path], refresh[path])
		problems.Add(err)
		if len(changes) > 0 {
			locked = append(locked, Locked{textfile.Display(path), changes})
		}
	}
	return locked, problems.Err()
}
