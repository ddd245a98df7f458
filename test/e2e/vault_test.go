package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const vaultRootToken = "made-up-root-token"

// vault is a real Vault in dev mode, behind a proxy that records what the story's programs read.
type vault struct {
	s       *story
	address string
	// silent makes the proxy take requests and answer none.
	silent atomic.Bool

	mu    sync.Mutex
	paths []string
}

// startVault points the story at a Vault of its own.
func (s *story) startVault() *vault {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	host := listener.Addr().String()
	s.check(listener.Close())
	server := s.startProgram(tool(s.t, "vault"), "server", "-dev", "-dev-no-store-token",
		"-dev-listen-address="+host, "-dev-root-token-id="+vaultRootToken)
	s.t.Cleanup(func() { <-server.ended })
	server.awaitText("Root Token: ")

	v := &vault{s: s, address: "http://" + host}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/v1/sys/") {
			v.mu.Lock()
			v.paths = append(v.paths, strings.TrimPrefix(r.URL.Path, "/v1/"))
			v.mu.Unlock()
		}
		if v.silent.Load() {
			<-r.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(front.Close)
	for _, prefix := range []string{"VAULT", "BAO"} {
		s.setenv(prefix+"_ADDR", front.URL)
		s.setenv(prefix+"_TOKEN", vaultRootToken)
	}
	return v
}

// post calls Vault's API as root. A new mount takes a moment to accept writes.
func (v *vault) post(path, body string) {
	v.s.t.Helper()
	v.s.eventually(func() bool {
		request, err := http.NewRequestWithContext(v.s.t.Context(), http.MethodPost, v.address+"/v1/"+path, strings.NewReader(body))
		v.s.check(err)
		request.Header.Set("X-Vault-Token", vaultRootToken)
		response, err := http.DefaultClient.Do(request)
		v.s.check(err)
		defer func() { _ = response.Body.Close() }()
		answer, _ := io.ReadAll(response.Body)
		if response.StatusCode >= 300 && !strings.Contains(string(answer), "Upgrading") {
			v.s.t.Fatalf("%s: %s", path, answer)
		}
		return response.StatusCode < 300
	}, "Vault to accept "+path)
}

// put writes secret/NAME, whose keys are given as JSON.
func (v *vault) put(name, data string) {
	v.s.t.Helper()
	v.post("secret/data/"+name, `{"data": `+data+`}`)
}

// wasAsked checks the secrets that were read, and the logins, since it was last called.
func (v *vault) wasAsked(want ...string) {
	v.s.t.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	got := strings.Join(slices.Sorted(slices.Values(v.paths)), " ")
	v.paths = nil
	v.s.equal(strings.ReplaceAll(got, "secret/data/", ""), strings.Join(want, " "))
}
