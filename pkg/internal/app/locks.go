package app

import (
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

// stores has a chart store for each lock, since a store follows one. Files without a lock share a store.
type stores struct {
	options charts.Options
	byLock  memo.Map[*charts.Lock, *charts.Store]
}

func (s *stores) with(lock *charts.Lock) *charts.Store {
	store, _ := s.byLock.Do(lock, func() (*charts.Store, error) {
		options := s.options
		options.Lock = lock
		return charts.NewStore(options), nil
	})
	return store
}

func (w *workspace) readLock(path string) (*charts.Lock, error) {
	return w.locks.Do(path, func() (*charts.Lock, error) { return charts.ReadLock(path) })
}

// lockOf returns the lock that covers a target, or nil where there is none.
func (w *workspace) lockOf(target *model.Target) *charts.Lock {
	lock, _ := w.readLock(w.state.LockFile(target)) // opening the workspace reports it
	return lock
}

func (w *workspace) storeOf(target *model.Target) *charts.Store {
	return w.charts.with(w.lockOf(target))
}
