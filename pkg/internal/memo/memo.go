// Package memo does each piece of work once per run, however many goroutines ask for it.
package memo

import (
	"maps"
	"slices"
	"sync"
)

// Map remembers a result, or an error, for each key. The zero value is ready for use.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

// Do returns the key's result, calling work if it is the first to ask.
func (m *Map[K, V]) Do(key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	result, ok := m.results[key]
	if !ok {
		if m.results == nil {
			m.results = map[K]func() (V, error){}
		}
		result = sync.OnceValues(work)
		m.results[key] = result
	}
	m.mu.Unlock()
	return result()
}

// Find returns the key's result if some caller has asked for it. It waits for work that is under way.
func (m *Map[K, V]) Find(key K) (value V, found bool, err error) {
	m.mu.Lock()
	result, found := m.results[key]
	m.mu.Unlock()
	if found {
		value, err = result()
	}
	return value, found, err
}

// Keys returns the keys that have been asked for, in no order.
func (m *Map[K, V]) Keys() []K {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.results))
}
