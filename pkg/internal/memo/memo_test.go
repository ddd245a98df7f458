package memo

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
)

func TestWorkIsDoneOncePerKey(t *testing.T) {
	var m Map[int, int]
	var calls atomic.Int32
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			got, err := m.Do(i%2, func() (int, error) {
				calls.Add(1)
				// Work may ask for another key.
				base, _ := m.Do(2, func() (int, error) { return 10, nil })
				return base + i%2, io.EOF
			})
			if got != 10+i%2 || !errors.Is(err, io.EOF) {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	wg.Wait()
	if calls.Load() != 2 {
		t.Errorf("%d calls, want 2", calls.Load())
	}
}
