package charts

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keelson/keelson/pkg/internal/model"
)

// certificateFiles writes the server's certificate, which is its own authority, and its key.
func certificateFiles(t *testing.T, s *server) (cert, key string) {
	dir := writeTree(t, files{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})),
		"key.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY",
			Bytes: must(x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey))})),
	})
	return filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
}

func TestServerCertificate(t *testing.T) {
	m, r := newMachine(t), startRepository(t, (*httptest.Server).StartTLS, "1.0.0")
	cert, key := certificateFiles(t, r.server)
	ref := r.ref("")
	m.wantError(ref, "certificate", "caFile")
	ref.Repository.CAFile = key
	m.wantError(ref, "no PEM certificate")
	ref.Repository.CAFile = cert
	m.want(ref, "1.0.0")
	ref = r.ref("")
	ref.SkipTLSVerify = true
	m.want(ref, "1.0.0")
}

func TestClientCertificate(t *testing.T) {
	m := newMachine(t)
	r := startRepository(t, func(s *httptest.Server) {
		// Under TLS 1.3 the refusal comes after the handshake, and can be overtaken by a reset.
		s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
		s.StartTLS()
	}, "1.0.0")
	cert, key := certificateFiles(t, r.server)
	ref := r.ref("")
	ref.Repository.CAFile = cert
	m.wantError(ref, "certFile and keyFile")
	ref.Repository.CertFile = cert
	m.wantError(ref, "needs both")
	ref.Repository.KeyFile = key
	m.want(ref, "1.0.0")
	check(t, os.WriteFile(key, append([]byte("\ufeff"), must(os.ReadFile(key))...), 0o600))
	m.want(ref, "1.0.0")
}

func TestFaultsAreRetried(t *testing.T) {
	for name, fault := range map[string]func(http.ResponseWriter){
		"reset": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"503":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"500":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
		"chunks cut short": func(w http.ResponseWriter) {
			_, _ = w.Write([]byte("apiVersion: v1\n"))
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		},
		"429": func(w http.ResponseWriter) { w.WriteHeader(http.StatusTooManyRequests) },
		"cut short": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte("apiVersion: v1\n"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, r, g := newMachine(t), newRepository(t, "1.0.0"), newRegistry(t, "1.0.0")
			var count atomic.Int32
			twoInThree := func(w http.ResponseWriter, _ *http.Request) bool {
				if count.Add(1)%3 == 0 {
					return false
				}
				fault(w)
				return true
			}
			r.intercept(twoInThree)
			g.intercept(twoInThree)
			m.want(r.ref(""), "1.0.0")
			m.want(g.ref(""), "1.0.0")
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	m, r := newMachine(t), newRepository(t)
	r.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	m.wantError(r.ref(""), "502", "try again later")
	if got := len(r.seen()); got != attempts {
		t.Errorf("got %d requests", got)
	}
	r.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Length", strconv.Itoa(maxResponse+1))
		return true
	})
	m.wantError(r.ref(""), "limit of 256 MiB")
	r.wantRequests(t, "index.yaml")
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The clock here is synctest's, so the pauses are exact and take no time.
func TestBackoffAndRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, last := NewStore(Options{}), time.Now()
		var pauses []time.Duration
		base := roundTripFunc(func(*http.Request) (*http.Response, error) {
			header := http.Header{"Retry-After": {[]string{"", "7", "86400", ""}[len(pauses)]}}
			pauses, last = append(pauses, time.Since(last)), time.Now()
			return &http.Response{StatusCode: http.StatusTooManyRequests, Header: header, Body: http.NoBody}, nil
		})
		client := &transport{base: base, timeouts: store.timeouts, log: store.options.Log}
		resp, err := client.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil))
		check(t, err)
		check(t, resp.Body.Close())
		if diff := cmp.Diff([]time.Duration{0, 250 * time.Millisecond, 7 * time.Second, 30 * time.Second}, pauses); diff != "" {
			t.Error(diff)
		}
	})
}

// Each case says how long the tries take to answer, on synctest's clock.
func TestStalls(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		delays []time.Duration
		ends   time.Duration
		silent bool
	}{
		"a lost request is sent again":   {[]time.Duration{never, time.Second}, 11 * time.Second, false},
		"a slow answer is waited for":    {[]time.Duration{20 * time.Second, 20 * time.Second}, 20 * time.Second, false},
		"a silent server is given up on": {[]time.Duration{never, never}, 25 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, start := NewStore(Options{}), time.Now()
				var tries atomic.Int32
				base := roundTripFunc(func(r *http.Request) (*http.Response, error) {
					select {
					case <-r.Context().Done():
						return nil, r.Context().Err()
					case <-time.After(append(c.delays, 0)[tries.Add(1)-1]):
						return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
					}
				})
				client := &transport{base: base, timeouts: store.timeouts, log: store.options.Log}
				// The second request is another chart's, which must not wait for a silent server again.
				for range 2 {
					resp, err := client.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil))
					if err == nil {
						check(t, resp.Body.Close())
					}
					if errors.Is(err, errSilent) != c.silent || time.Since(start) != c.ends {
						t.Errorf("got %v after %s", err, time.Since(start))
					}
				}
			})
		})
	}
}

func TestStallInTheMiddleOfABody(t *testing.T) {
	m, r, g := newMachine(t), newRepository(t, "1.0.0"), newRegistry(t, "1.0.0")
	for s, ref := range map[*server]model.ChartRef{r.server: r.ref(""), g.server: g.ref("")} {
		var asked sync.Map
		s.intercept(func(w http.ResponseWriter, req *http.Request) bool {
			if _, again := asked.LoadOrStore(req.URL.Path, true); again {
				return false
			}
			_, _ = w.Write([]byte("{"))
			w.(http.Flusher).Flush()
			<-req.Context().Done()
			return true
		})
		store := m.run()
		store.timeouts.stall = 200 * time.Millisecond
		c, err := store.Get(t.Context(), ref)
		check(t, err)
		wantText(t, c.Version, "1.0.0")
	}
}

func TestSilentServer(t *testing.T) {
	for _, sent := range []string{"", "apiVersion: v1\n"} {
		m, r := newMachine(t), newRepository(t)
		r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
			if sent != "" {
				_, _ = w.Write([]byte(sent))
				w.(http.Flusher).Flush()
			}
			<-req.Context().Done()
			return true
		})
		store := m.run()
		store.timeouts.silence = 50 * time.Millisecond
		_, err := store.Get(t.Context(), r.ref(""))
		wantError(t, err, "went silent")
	}
}

func TestCancel(t *testing.T) {
	m, r, g := newMachine(t), newRepository(t), newRegistry(t)
	for s, ref := range map[*server]model.ChartRef{r.server: r.ref(""), g.server: g.ref("")} {
		ctx, cancel := context.WithCancel(t.Context())
		s.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
			cancel()
			<-req.Context().Done()
			return true
		})
		if _, err := m.run().Get(ctx, ref); !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "check") {
			t.Errorf("got %v", err)
		}
	}
}
