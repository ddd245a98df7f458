package rollout

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNoMoreWorkAtOnceThanThePoolHasSlots(t *testing.T) {
	const size = 3
	p := newPool(size)
	var working atomic.Int32
	work := func() {
		if n := working.Add(1); n > size {
			t.Errorf("%d are working", n)
		}
		runtime.Gosched()
		working.Add(-1)
	}
	// All wait for each other between their two pieces of work, which they can only do without a slot.
	var started, ended sync.WaitGroup
	started.Add(20)
	for range 20 {
		ended.Go(func() {
			s, err := p.enter(t.Context())
			if err != nil {
				t.Error(err)
			}
			defer s.release()
			work()
			resume := s.idle(t.Context())
			started.Done()
			started.Wait()
			resume()
			work()
		})
	}
	ended.Wait()
}

func TestAWaitForASlotEndsWithTheContext(t *testing.T) {
	p := newPool(1)
	if _, err := p.enter(t.Context()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.enter(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
