package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/redact"
)

const (
	// maxInFlight bounds the requests that one cluster serves for us at once.
	maxInFlight = 48
	// requestTimeout is just over the API server's own limit for a request.
	requestTimeout = 65 * time.Second
	// A server that has answered nothing for probeAfter is asked something trivial, which tells
	// a slow webhook from a dead network. One that is still silent at silenceLimit is given up on.
	probeAfter   = 8 * time.Second
	silenceLimit = 20 * time.Second
)

// errSilent ends every request to a server that has been given up on.
var errSilent = fmt.Errorf("no answer within %s", silenceLimit)

// transport bounds and logs requests, and reads each answer whole. It logs no header and no body.
type transport struct {
	next http.RoundTripper
	// server may have a path, as behind Rancher.
	server *url.URL
	slots  chan struct{}
	log    *slog.Logger

	alive  context.Context
	giveUp context.CancelCauseFunc
	mu     sync.Mutex
	// alarms are set while a request has been sent, and nothing has been answered since.
	alarms []*time.Timer
}

func newTransport(next http.RoundTripper, server *url.URL, log *slog.Logger) *transport {
	t := &transport{next: next, server: server, slots: make(chan struct{}, maxInFlight), log: log}
	t.alive, t.giveUp = context.WithCancelCause(context.Background())
	return t
}

func isWatch(request *http.Request) bool { return request.URL.Query().Has("watch") }

// stallKey holds a shorter limit than requestTimeout, for a request that can be sent again.
type stallKey struct{}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Context().Value(loginKey{}) != nil {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: request}, nil
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	unhook := context.AfterFunc(t.alive, func() { cancel(errSilent) })
	end := func() {
		unhook()
		cancel(nil)
	}
	if t.alive.Err() != nil {
		cancel(errSilent)
	}
	// A watch would hold its slot for minutes, and a Lease's renewal must never queue.
	if !isWatch(request) && !strings.Contains(request.URL.Path, "/apis/coordination.k8s.io/") {
		select {
		case t.slots <- struct{}{}:
			defer func() { <-t.slots }()
		case <-ctx.Done():
		}
	}
	limit, tooLate := limitOf(request)
	defer time.AfterFunc(limit, func() { cancel(tooLate) }).Stop()

	response, err := t.send(request.WithContext(ctx))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil || !isWatch(request) {
		end()
		return response, err
	}
	response.Body = endOnClose{response.Body, end}
	return response, nil
}

var errStalled = errors.New("the request stalled")

func (t *transport) send(request *http.Request) (response *http.Response, err error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	t.expectAnswer()
	start, status := time.Now(), 0
	response, err = t.next.RoundTrip(request)
	if err == nil {
		status = response.StatusCode
		if !isWatch(request) {
			err = buffer(response)
		}
	}
	if request.Context().Err() == nil {
		t.answered()
	}
	took := time.Since(start).Round(time.Millisecond)
	t.log.Debug("request", "method", request.Method, "path", loggedPath(request), "status", status, "took", took)
	if err != nil {
		return nil, err
	}
	return response, nil
}

type secretPathKey struct{}

// WithSecretPaths keeps out of the log the path of each request that is made with the context.
func WithSecretPaths(ctx context.Context) context.Context {
	return context.WithValue(ctx, secretPathKey{}, true)
}

// loggedPath leaves out of the query what is taken from objects, such as a pod selector, since a chart may make that from a secret.
func loggedPath(request *http.Request) string {
	if request.Context().Value(secretPathKey{}) != nil {
		return redact.Mask
	}
	query := request.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return name != "watch" && name != "dryRun" })
	return (&url.URL{Path: request.URL.Path, RawQuery: query.Encode()}).RequestURI()
}

// buffered is a body that has arrived whole.
type buffered struct {
	*bytes.Reader
	text []byte
}

func (buffered) Close() error { return nil }

func buffer(response *http.Response) error {
	text, err := io.ReadAll(response.Body)
	_ = response.Body.Close() // it has been read
	response.Body = buffered{bytes.NewReader(text), text}
	return err
}

// expectAnswer starts the timers that detect a silent server, unless they are running already.
func (t *transport) expectAnswer() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alarms == nil {
		t.alarms = []*time.Timer{
			time.AfterFunc(probeAfter, t.probe),
			time.AfterFunc(silenceLimit, func() { t.giveUp(errSilent) }),
		}
	}
}

// probe sends a trivial request. Any answer stops the timers, even a refusal.
func (t *transport) probe() {
	request, err := http.NewRequestWithContext(t.alive, http.MethodGet, t.server.JoinPath("livez").String(), nil)
	if err != nil {
		return
	}
	if response, err := t.send(request); err == nil {
		_ = response.Body.Close() // it is buffered
	}
}

func (t *transport) answered() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, alarm := range t.alarms {
		alarm.Stop()
	}
	t.alarms = nil
}

type endOnClose struct {
	io.ReadCloser
	end func()
}

func (c endOnClose) Close() error {
	defer c.end()
	return c.ReadCloser.Close()
}
