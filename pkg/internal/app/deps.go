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
	all, err := lockedCharts(w.state)
	if err := w.check(err); err != nil {
		return nil, err
	}
	refresh := map[string][]model.ChartRef{}
	for _, target := range installed(w.selected.Targets) {
		ref, _, _ := w.state.Chart(target) // lockedCharts has checked it
		path := w.state.LockFile(target)
		refresh[path] = append(refresh[path], ref)
	}
	var problems errlist.List
	for _, path := range w.state.LockFiles(false) {
		changes, err := w.charts.with(nil).UpdateLock(ctx, path, all[path], refresh[path])
		problems.Add(err)
		if len(changes) > 0 {
			locked = append(locked, Locked{textfile.Display(path), changes})
		}
	}
	return locked, problems.Err()
}

// lockedCharts returns the charts that each lock file covers, but for those that the error is about.
func lockedCharts(s *state.State) (map[string][]model.ChartRef, error) {
	var problems errlist.List
	if s.Unknown != nil {
		problems.Add(fmt.Errorf("the lock file covers every environment: %w", s.Unknown))
	}
	all := map[string][]model.ChartRef{}
	for _, target := range installed(s.All()) {
		switch ref, _, err := s.Chart(target); {
		// A disabled release is locked, so that a value can enable it, but it may be in any condition.
		case target.Disabled && (err != nil || ref.Source == model.ChartLocal):
		case err != nil:
			problems.Add(err)
		default:
			all[s.LockFile(target)] = append(all[s.LockFile(target)], ref)
		}
	}
	return all, problems.Err()
}

// relock returns the edits that make the lock files fit a changed state. It starts no lock file, and
// leaves an entry as it is unless versions has its chart.
func (w *workspace) relock(
	ctx context.Context, changed *state.State, paths []string, versions map[string]map[model.ChartRef]string,
) (edits []textfile.Edit, err error) {
	all, _ := lockedCharts(changed) // a chart that cannot be told has no entry, and every command that needs it says so
	for _, path := range changed.LockFiles(false) {
		if lock, _ := w.readLock(path); lock == nil || !slices.Contains(paths, path) {
			continue
		}
		edit := textfile.Edit{Path: path}
		edit.Before, err = textfile.ReadRaw(path)
		if err != nil {
			return nil, err
		}
		edit.After, _, err = w.charts.with(nil).Relock(ctx, path, filter(all[path], model.ChartRef.Lockable), versions[path])
		if err != nil {
			return nil, fmt.Errorf("%s cannot be refreshed, so no file was changed: %w", textfile.Display(path), err)
		}
		if edit.After != nil {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}
