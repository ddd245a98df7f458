package refs

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
)

// store reads secrets of one kind, with one set of options.
type store struct {
	text func(context.Context, address) (string, error)
	// document is nil where a secret is a text, which is then read as YAML.
	document func(context.Context, address) (map[string]any, error)
}

// maxRequests is how many requests one store gets at once.
const maxRequests = 16

// client paces the requests to a store. They go one at a time until one has succeeded, since that
// one logs in: the clients of vals would each do so, and are not safe for concurrent use until then.
type client struct {
	store
	slots chan struct{}
	widen func()
	// silent is closed when a request gets no answer. Those that are waiting then fail too.
	silent  chan struct{}
	giveUp  func()
	timeout time.Duration
}

func newClient(s store, a address) *client {
	c := &client{store: s, slots: make(chan struct{}, maxRequests), silent: make(chan struct{}), timeout: a.timeout()}
	c.slots <- struct{}{}
	c.giveUp = sync.OnceFunc(func() { close(c.silent) })
	c.widen = sync.OnceFunc(func() {
		for range maxRequests - 1 {
			c.slots <- struct{}{}
		}
	})
	return c
}

// ask makes one request. The clients of vals cannot be interrupted, so a request that is given up is left behind.
func ask[T any](ctx context.Context, c *client, a address, request func(context.Context, address) (T, error)) (none T, err error) {
	if a.kind.access == "" {
		return request(ctx, a)
	}
	silence := fmt.Errorf("no answer within %s; check that the store can be reached, or allow more with ?timeout=SECONDS", c.timeout)
	select {
	case <-c.slots:
	case <-c.silent:
		return none, silence
	case <-ctx.Done():
		return none, ctx.Err()
	}
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var result outcome
		defer func() {
			// vals panics on a broken AWS configuration, and on some malformed answers.
			if cause := recover(); cause != nil {
				result.err = fmt.Errorf("the store's client failed: %v", cause)
			}
			if result.err == nil {
				c.widen()
			}
			c.slots <- struct{}{}
			done <- result
		}()
		result.value, result.err = request(ctx, a)
	}()
	select {
	case result := <-done:
		if result.err != nil {
			return none, fmt.Errorf("%s; %s", strings.Join(strings.Fields(result.err.Error()), " "), a.kind.access)
		}
		return result.value, nil
	case <-time.After(c.timeout):
		c.giveUp()
		return none, silence
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
