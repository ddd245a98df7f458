package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// leastWriteTimeout keeps a timeout that was chosen for a quick gate from failing the writes to a server that is merely slow.
const leastWriteTimeout = 10 * time.Second

// errUnanswered ends a request that has used up the time that its caller gave it. It is not sent again.
var errUnanswered = errors.New("the server did not answer")

type (
	patienceKey     struct{}
	writeTimeoutKey struct{}
)

// WithPatience gives each request that is made with the context so long to be answered. Unlike a deadline, it does not
// count the wait for a free slot or the requests before, which grow with the size of the run and the server's latency.
func WithPatience(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, limit)
}

// WithWriteTimeout bounds each write and each dry run that is made with the context, with its further tries.
func WithWriteTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, writeTimeoutKey{}, max(timeout, leastWriteTimeout))
}

// limitOf returns how long one try of a request may take, and the error that ends it.
func limitOf(request *http.Request) (time.Duration, error) {
	ctx := request.Context()
	limit, shorter := ctx.Value(stallKey{}).(time.Duration)
	if !shorter {
		limit = requestTimeout
	}
	err := fmt.Errorf("%w for %s", errStalled, limit)
	if patience, ok := ctx.Value(patienceKey{}).(time.Duration); ok && patience <= limit {
		limit, err = patience, fmt.Errorf("%w within %s", errUnanswered, patience)
	}
	if timeout, ok := ctx.Value(writeTimeoutKey{}).(time.Duration); ok && timeout <= limit && request.Method != http.MethodGet {
		limit, err = timeout, fmt.Errorf("%w within the timeout of %s; look for an admission webhook that hangs", errUnanswered, timeout)
	}
	return limit, err
}

// hasTimeToRepeat reports whether a write that began at start can be tried again, and hang, within its timeout.
func hasTimeToRepeat(ctx context.Context, start time.Time, err error) bool {
	timeout, bounded := ctx.Value(writeTimeoutKey{}).(time.Duration)
	switch {
	case errors.Is(err, errUnanswered):
		return false
	case !bounded:
		return true
	case errors.Is(err, errStalled):
		return time.Since(start)+requestTimeout <= timeout
	default:
		return time.Since(start) < timeout
	}
}
