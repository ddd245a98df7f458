package charts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	attempts = 4
	// maxResponse bounds an index or an archive, after any decompression in transit.
	maxResponse  = 256 << 20
	maxRedirects = 10
	userAgent    = "keelson"
)

var (
	errSilent   = errors.New("the server went silent")
	errTooLarge = fmt.Errorf("the answer is larger than the limit of %d MiB", maxResponse>>20)
)

// timeouts say how long requests wait.
type timeouts struct {
	// silence limits the time without a byte, so that a slow link can still finish.
	// After stall, which is less, the request is sent a second time.
	silence, stall time.Duration
	// backoff is the first pause between attempts; longestWait caps Retry-After.
	backoff, longestWait time.Duration
}

// transport reads each body whole before it answers, so that a download that breaks
// off is retried like any other failure, for the registry client too.
type transport struct {
	base     http.RoundTripper
	timeouts timeouts
	log      *slog.Logger
	// silent has the hosts that were given up on, so that the next charts do not each wait again.
	silent sync.Map
}

// client follows redirects. Go's own rule for their credentials ignores the port and the scheme,
// and trusts subdomains, so authorize must set or remove them for each hop.
func (s *Store) client(settings tlsSettings, authorize func(next, first *http.Request)) (*http.Client, error) {
	roundTripper, err := s.transport(settings)
	return &http.Client{Transport: roundTripper, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case len(via) >= maxRedirects:
			return errors.New("too many redirects")
		case next.Method == http.MethodPost && !sameHost(next.URL.String(), via[0].URL.String()):
			return errors.New("the token service redirects the login to another host, where it is not sent")
		}
		next.Header.Del("Referer") // it would repeat a token in the query
		authorize(next, via[0])
		return nil
	}}, err
}

func (s *Store) transport(settings tlsSettings) (http.RoundTripper, error) {
	return s.transports.Do(settings, func() (http.RoundTripper, error) {
		config, err := settings.config()
		if err != nil {
			return nil, err
		}
		base := &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: 8, IdleConnTimeout: 30 * time.Second,
		}
		return &transport{base: base, timeouts: s.timeouts, log: s.options.Log}, nil
	})
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	for attempt := 0; ; attempt++ {
		resp, err := t.sendHedged(req)
		if attempt == attempts-1 || req.Context().Err() != nil || !worthRetrying(resp, err) {
			return resp, err
		}
		// The library's backoff obeys Retry-After without any limit.
		wait := min(retryablehttp.DefaultBackoff(t.timeouts.backoff, t.timeouts.longestWait, attempt, resp), t.timeouts.longestWait)
		t.log.Debug("request failed; trying again", "url", printable(req.URL.String()), "wait", wait)
		select {
		case <-req.Context().Done():
			return nil, req.Context().Err()
		case <-time.After(wait):
		}
	}
}

// sendHedged sends a request that stalls a second time, and takes the first answer. The first
// request stays open, because some servers do take that long to make an index.
func (t *transport) sendHedged(req *http.Request) (*http.Response, error) {
	if _, gone := t.silent.Load(req.URL.Host); gone {
		return nil, t.silence()
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	type outcome struct {
		resp *http.Response
		err  error
	}
	outcomes, stalled := make(chan outcome, 2), make(chan struct{})
	send := func(silence time.Duration, onStall func()) {
		resp, err := t.try(ctx, req, silence, onStall) //nolint:bodyclose // the body is in memory
		outcomes <- outcome{resp, err}
	}
	go send(t.timeouts.silence, sync.OnceFunc(func() { close(stalled) }))
	var result outcome
	select {
	case result = <-outcomes:
	case <-stalled:
		t.log.Debug("request stalled; sending it again", "url", printable(req.URL.String()))
		go send(t.timeouts.silence-t.timeouts.stall, func() {})
		result = <-outcomes
		if result.err != nil {
			if other := <-outcomes; other.err == nil || errors.Is(other.err, errSilent) {
				result = other
			}
		}
	}
	if errors.Is(result.err, errSilent) {
		t.silent.Store(req.URL.Host, true)
	}
	return result.resp, result.err
}

func (t *transport) silence() error { return fmt.Errorf("%w for %s", errSilent, t.timeouts.silence) }

func (t *transport) try(ctx context.Context, original *http.Request, silence time.Duration, onStall func()) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog, stall := time.AfterFunc(silence, func() { cancel(t.silence()) }), time.AfterFunc(t.timeouts.stall, onStall)
	defer watchdog.Stop()
	defer stall.Stop()
	beat := func() {
		watchdog.Reset(silence)
		stall.Reset(t.timeouts.stall)
	}

	req := original.Clone(ctx)
	if req.GetBody != nil {
		var err error
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	t.log.Debug("request", "method", req.Method, "url", printable(req.URL.String()))
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	stream := resp.Body
	defer func() { _ = stream.Close() }()
	if resp.ContentLength > maxResponse {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(heartbeat{stream, beat}, maxResponse+1))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if len(data) > maxResponse {
		return nil, errTooLarge
	}
	resp.Body = io.NopCloser(bytes.NewReader(data))
	resp.Request = original
	if req.Method != http.MethodHead {
		resp.ContentLength = int64(len(data))
	}
	return resp, nil
}

// heartbeat reports each read.
type heartbeat struct {
	reader io.Reader
	beat   func()
}

func (h heartbeat) Read(p []byte) (int, error) {
	h.beat()
	return h.reader.Read(p)
}

// worthRetrying leaves out silence, so that a dead server costs one timeout and not several.
func worthRetrying(resp *http.Response, err error) bool {
	if err == nil {
		return resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusRequestTimeout ||
			resp.StatusCode >= 500 && resp.StatusCode != http.StatusNotImplemented
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return false
	}
	return !errors.Is(err, errSilent) && !errors.Is(err, errTooLarge) && tlsRemedy(err, origin{}) == ""
}
