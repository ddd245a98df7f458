package helm

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/keelson/keelson/pkg/internal/model"
)

// rendersToCompare is how many renders of the same inputs must agree before others may share them.
// A chart that makes a password gives another each time, and so gives each cluster its own.
const rendersToCompare = 2

// renderCache has the first renders of one set of inputs.
type renderCache struct {
	asked   atomic.Int64
	pending sync.WaitGroup
	// renders has nil for one that failed, or read its cluster.
	renders [rendersToCompare]*Rendered
	agreed  func() bool
}

func newRenderCache() (*renderCache, error) {
	cache := &renderCache{}
	cache.pending.Add(rendersToCompare)
	cache.agreed = sync.OnceValue(func() bool {
		cache.pending.Wait()
		a, b := cache.renders[0], cache.renders[1]
		return a != nil && b != nil && a.notes == b.notes && a.Text == b.Text &&
			slices.EqualFunc(a.Hooks, b.Hooks, func(x, y Hook) bool { return x.hook.Manifest == y.hook.Manifest })
	})
	return cache, nil
}

// Render is the one render path: what diff shows and apply writes both come from here. Targets
// whose inputs are equal share the work.
func (e *Engine) Render(ctx context.Context, input Input) (*Rendered, error) {
	if input.ShiftClock || input.Shape.PostRenderer != nil {
		return e.render(ctx, input)
	}
	cache, _ := e.renders.Do(input.Digest(), newRenderCache) // it cannot fail
	turn := cache.asked.Add(1) - 1
	if turn >= rendersToCompare {
		if cache.agreed() {
			return cache.renders[0].copyFor(input), nil
		}
		return e.render(ctx, input)
	}
	defer cache.pending.Done()
	watched, lookedUp := input, false
	if input.Lookup != nil {
		watched.Lookup = func(ref model.Ref) (map[string]any, error) {
			lookedUp = true
			return input.Lookup(ref)
		}
	}
	rendered, err := e.render(ctx, watched)
	if err != nil {
		return nil, err
	}
	if !lookedUp {
		cache.renders[turn] = rendered
	}
	return rendered.copyFor(input), nil
}

func (r *Rendered) copyFor(input Input) *Rendered {
	out := *r
	out.Input = input
	out.Manifest = r.withOwnHooks()
	return &out
}
