package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// recorder stands between Keelson and an API server.
type recorder struct {
	server   http.Handler
	mu       sync.Mutex
	requests []*http.Request
	// intercept, if set, sees each request first, and may answer it by returning true.
	intercept func(http.ResponseWriter, *http.Request) bool
}

// record makes Keelson reach this cluster, as alpha, through a recorder.
func (k *kube) record() *recorder {
	k.t.Helper()
	address, err := url.Parse(k.config.Host)
	k.check(err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, err = rest.TransportFor(k.config)
	k.check(err)
	proxy.FlushInterval = -1
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	r := &recorder{server: proxy}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		annotate(request)
		r.mu.Lock()
		r.requests = append(r.requests, request)
		intercept := r.intercept
		r.mu.Unlock()
		if intercept == nil || !intercept(w, request) {
			proxy.ServeHTTP(w, request)
		}
	}))
	k.t.Cleanup(server.Close)
	k.useServer(server.URL, "")
	return r
}

// annotate notes in headers what only the body tells: that a delete is a dry run, the
// name of what is created, and that a patch stores a proof.
func annotate(request *http.Request) {
	var body struct {
		DryRun   []string
		Metadata struct{ Name string }
		Data     struct {
			Proof string `json:"keelson-proof"`
		}
	}
	_ = json.Unmarshal(peek(request), &body) // most requests have no body
	request.Header.Set("X-Dry-Run", strings.Join(body.DryRun, ""))
	if request.Method == http.MethodPatch && body.Data.Proof != "" {
		request.Header.Set("X-Proof", "true")
	}
	if request.Method == http.MethodPost {
		request.Header.Set("X-Name", body.Metadata.Name)
	}
}

// peek reads a request's body and leaves it in place.
func peek(request *http.Request) []byte {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func isWrite(request *http.Request) bool {
	return request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") && request.Header.Get("X-Dry-Run") == ""
}

// before runs f once, just before the first request that matches goes through.
func (r *recorder) before(matches func(*http.Request) bool, f func()) {
	var once sync.Once
	r.setIntercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if matches(request) {
			once.Do(f)
		}
		return false
	})
}

func (r *recorder) setIntercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// take returns the requests since the last call.
func (r *recorder) take() []*http.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// writes returns the real writes since the last call, as "METHOD path".
func (r *recorder) writes() (writes []string) {
	for _, request := range r.take() {
		if isWrite(request) {
			writes = append(writes, request.Method+" "+request.URL.Path)
		}
	}
	return writes
}

func asksForMetadata(request *http.Request) bool {
	return strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata")
}
