package app

import "sync"

// maxClustersInFlight is how many clusters are planned at once. Each has many requests under way.
const maxClustersInFlight = 12

// flight bounds the clusters that are being planned.
type flight struct {
	places chan struct{}
	// renews is set if the caches of renders and records may be dropped along the way.
	renews bool

	mu      sync.Mutex
	current *workspace
	entered int
}

func (w *workspace) newFlight(renews bool) *flight {
	return &flight{places: make(chan struct{}, maxClustersInFlight), renews: renews, current: w}
}

// enter waits for a place. It returns the workspace to plan in, and the function that gives the place up.
func (f *flight) enter() (*workspace, func()) {
	f.places <- struct{}{}
	f.mu.Lock()
	defer f.mu.Unlock()
	// Targets whose inputs are all their own would fill the caches with what is never asked for again.
	if f.renews && f.entered%maxClustersInFlight == 0 {
		renewed := *f.current
		renewed.engine = renewed.engine.WithEmptyCaches()
		f.current = &renewed
	}
	f.entered++
	return f.current, func() { <-f.places }
}
