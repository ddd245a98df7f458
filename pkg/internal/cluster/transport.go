package cluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"
)

const (
	// maxInFlight bounds the requests that one cluster serves for us at once.
	maxInFlight = 48
	// requestTimeout is just over the API server's own limit for a request.
	requestTimeout = 65 * time.Second
)

// transport bounds and logs requests. It logs no header and no body.
type transport struct {
	next  http.RoundTripper
	slots chan struct{}
	log   *slog.Logger
}

func newTransport(next http.RoundTripper, log *slog.Logger) *transport {
	return &transport{next: next, slots: make(chan struct{}, maxInFlight), log: log}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// A watch would hold its slot for minutes, and a Lease's renewal must never queue.
	if request.URL.Query().Has("watch") || strings.HasPrefix(request.URL.Path, "/apis/coordination.k8s.io/") {
		return t.logged(request)
	}
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-request.Context().Done():
		return nil, context.Cause(request.Context())
	}
	ctx, cancel := context.WithTimeoutCause(request.Context(), requestTimeout, fmt.Errorf("no answer within %s", requestTimeout))
	response, err := t.logged(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

func (t *transport) logged(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := t.next.RoundTrip(request)
	status := 0
	if err == nil {
		status = response.StatusCode
	}
	t.log.Debug("request", "method", request.Method, "path", request.URL.RequestURI(), "status", status, "took", time.Since(start).Round(time.Millisecond))
	return response, err
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
