package rollout

import (
	"context"
	"sync"
)

// maxBusy bounds the targets that are planning or writing under a Lease. With hundreds at once, each
// would crawl, and the renewals of their Leases would be late.
const maxBusy = 48

// pool has the slots for that work.
type pool struct {
	taken chan struct{}
	// entrance lets one new target at a time queue for a slot. A target that is back from a wait
	// therefore never stands behind all those that have yet to start.
	entrance chan struct{}
}

func newPool(size int) *pool {
	return &pool{taken: make(chan struct{}, size), entrance: make(chan struct{}, 1)}
}

// slot is one target's place in the pool, which it gives up while it waits for the cluster. The
// methods of a nil slot do nothing.
type slot struct {
	pool *pool
	mu   sync.Mutex
	held bool
}

// enter returns a slot once one is free.
func (p *pool) enter(ctx context.Context) (*slot, error) {
	s := &slot{pool: p}
	select {
	case p.entrance <- struct{}{}:
		s.resume(ctx)
		<-p.entrance
	case <-ctx.Done():
	}
	if !s.held {
		return nil, context.Cause(ctx)
	}
	return s, nil
}

func (s *slot) release() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held {
		<-s.pool.taken
		s.held = false
	}
}

// resume takes the slot again. Once the context has ended, the target needs none to tidy up.
func (s *slot) resume(ctx context.Context) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held {
		return
	}
	select {
	case s.pool.taken <- struct{}{}:
		s.held = true
	case <-ctx.Done():
	}
}

// idle gives the slot up until the function that it returns is called.
func (s *slot) idle(ctx context.Context) (resume func()) {
	s.release()
	return func() { s.resume(ctx) }
}
