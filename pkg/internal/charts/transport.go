package charts

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

const (
	attempts = 4
	// maxResponse bounds an index or an archive, after any decompression in transit.
	maxResponse = 256 << 20
	userAgent   = "keelson"
)

var (
	errSilent   = errors.New("the server went silent")
	errTooLarge = fmt.Errorf("the answer is larger than the limit of %d MiB", maxResponse>>20)
)

// patience is how long requests wait.
type patience struct {
	// silence limits the time without a byte, so that a slow link can still finish.
	silence time.Duration
	// backoff is the first pause between attempts; longestWait caps Retry-After.
	backoff, longestWait time.Duration
}

// transport reads each body whole before it answers, so that a download that breaks
// off is retried like any other failure, for the registry client too.
type transport struct {
	base     http.RoundTripper
	patience patience
	log      *slog.Logger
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
		return &transport{base: base, patience: s.patience, log: s.options.Log}, nil
	})
}

func (t tlsSettings) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.skipVerify}
	if t.caFile != "" {
		pem, err := textfile.Read(t.caFile)
		if err != nil {
			return nil, fmt.Errorf("caFile %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("caFile %s holds no PEM certificate", textfile.Display(t.caFile))
		}
	}
	if t.certFile != "" || t.keyFile != "" {
		if t.certFile == "" || t.keyFile == "" {
			return nil, errors.New("a client certificate needs both certFile and keyFile")
		}
		pair, err := tls.LoadX509KeyPair(t.certFile, t.keyFile)
		if err != nil {
			return nil, fmt.Errorf("certFile %s and keyFile %s: %w", textfile.Display(t.certFile), textfile.Display(t.keyFile), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	for attempt := 0; ; attempt++ {
		resp, err := t.try(req)
		if attempt == attempts-1 || req.Context().Err() != nil || !worthRetrying(resp, err) {
			return resp, err
		}
		// The library's backoff obeys Retry-After without any limit.
		wait := min(retryablehttp.DefaultBackoff(t.patience.backoff, t.patience.longestWait, attempt, resp), t.patience.longestWait)
		t.log.Debug("request failed; trying again", "url", printable(req.URL.String()), "wait", wait)
		select {
		case <-req.Context().Done():
			return nil, req.Context().Err()
		case <-time.After(wait):
		}
	}
}

func (t *transport) try(original *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(original.Context())
	defer cancel(nil)
	watchdog := time.AfterFunc(t.patience.silence, func() { cancel(fmt.Errorf("%w for %s", errSilent, t.patience.silence)) })
	defer watchdog.Stop()

	req := original.Clone(ctx)
	if req.GetBody != nil {
		var err error
		if req.Body, err = req.GetBody(); err != nil {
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
	data, err := io.ReadAll(io.LimitReader(heartbeat{stream, func() { watchdog.Reset(t.patience.silence) }}, maxResponse+1))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if len(data) > maxResponse {
		return nil, errTooLarge
	}
	resp.Body, resp.Request = io.NopCloser(bytes.NewReader(data)), original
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
