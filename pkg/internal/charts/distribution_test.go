package charts

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// answer replaces the registry's answer to the paths that have the part.
func (g *registry) answer(part string, handler http.HandlerFunc) {
	g.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, part) {
			return false
		}
		handler(w, r)
		return true
	})
}

func TestTagsInPages(t *testing.T) {
	m, g, other := newMachine(t), newRegistry(t, "1.0.0", "1.1.0+build.2"), newRegistry(t)
	pages := func(link string) {
		g.answer("/tags/list", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("last") == "1.0.0" {
				fmt.Fprint(w, `{"tags": ["1.1.0_build.2"]}`)
				return
			}
			w.Header().Set("Link", "<"+link+`>; rel="next"`)
			fmt.Fprint(w, `{"tags": ["1.0.0"]}`)
		})
	}
	for _, host := range []string{"", g.URL} {
		pages(host + "/v2/team/app/tags/list?n=1&last=1.0.0")
		m.want(g.ref("^1"), "1.1.0+build.2")
	}
	pages("/v2/team/app/tags/list")
	m.wantError(g.ref("^1"), "1000 pages")
	pages(other.URL + "/v2/team/app/tags/list")
	m.wantError(g.ref("^1"), "not the same origin")
	other.wantRequests(t)
}

func TestEmptyAnswersAndErrorBodies(t *testing.T) {
	m, g := newMachine(t), newRegistry(t, "1.0.0")
	for _, c := range []struct {
		part       string
		status     int
		body, want string
	}{
		{"/tags/", 200, `{"name": "team/app", "tags": null}`, "has no version of it"},
		{"/tags/", 200, ``, "no proxy answers in its place"},
		{"/tags/", 404, `{"errors": [{"code": "NAME_UNKNOWN"}]}`, "check the chart's name"},
		{"/manifests/", 200, `<html>Sign in</html>`, "no proxy answers in its place"},
		{"/blobs/", 200, ``, "no proxy answers in its place"},
		{"/manifests/", 403, `{"errors": [{"code": "DENIED", "message": "` + password + ` has expired"}]}`,
			`403 Forbidden ("DENIED: (hidden) has expired"); check`},
		{"/blobs/", 429, `{"errors": [{"code": "TOOMANYREQUESTS"}]}`, `("TOOMANYREQUESTS"); its rate limit`},
		{"/blobs/", 502, `<html>Bad gateway</html>`, "502 Bad Gateway; the fault is the server's"},
		{"/tags/", 407, ``, "HTTP_PROXY"},
	} {
		g.answer(c.part, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		m.wantError(inRepository(loggedIn(g.declared()), "team/app", "^1"), c.want)
	}
}

func TestChartInAnImageIndex(t *testing.T) {
	m, g := newMachine(t), newRegistry(t)
	digest := g.push(t, "inner", archive("app", "1.0.0"))
	g.answer("/manifests/1.0.0", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", ocispec.MediaTypeImageIndex)
		fmt.Fprintf(w, `{"schemaVersion": 2, "manifests": [{"mediaType": %q, "digest": %q}]}`, ocispec.MediaTypeImageManifest, digest)
	})
	m.want(g.ref("1.0.0"), "1.0.0")
}

func TestScopedTokenThatExpiresInTheMiddleOfARun(t *testing.T) {
	m, g := newMachine(t), newRegistry(t, "1.0.0")
	var issued, valid atomic.Int32
	g.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/token":
			if scope := r.URL.Query().Get("scope"); scope != "repository:team/app:pull" {
				t.Errorf("asked for the scope %q", scope)
			}
			if !requireLogin(w, r) {
				valid.Store(issued.Add(1))
				fmt.Fprintf(w, `{"access_token": "t%d", "expires_in": 300}`, valid.Load())
			}
		case r.Header.Get("Authorization") == fmt.Sprint("Bearer t", valid.Swap(0)): // each token is good for one request
			return false
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test",error="invalid_token"`, g.URL))
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	})
	m.want(inRepository(loggedIn(g.declared()), "team/app", "^1"), "1.0.0")
	if issued.Load() != 3 {
		t.Errorf("got %d tokens for the tags, the manifest and the archive", issued.Load())
	}
}

func TestBlobStoreGetsNoSecrets(t *testing.T) {
	m, g, storage := newMachine(t), newRegistry(t, "1.0.0"), newRepository(t, "1.0.0")
	ref := inRepository(loggedIn(g.declared()), "team/app", "1.0.0")
	g.answer("/blobs/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL+"/charts/app-1.0.0.tgz?signature="+password, http.StatusTemporaryRedirect)
	})
	storage.intercept(requireLogin)
	m.wantError(ref, "401")
	storage.wantNoCredentials(t)
	storage.intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	m.wantError(ref, "check the address")
}

func TestIdentityTokenDoesNotFollowRedirects(t *testing.T) {
	m, g, other := newMachine(t), newRegistry(t, "1.0.0"), newRegistry(t)
	check(t, os.WriteFile(os.Getenv("HELM_REGISTRY_CONFIG"),
		fmt.Appendf(nil, `{"auths": {%q: {"identitytoken": %q}}}`, g.host, password), 0o600))
	g.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/token" {
			return g.requireToken(w, r)
		}
		http.Redirect(w, r, other.URL+"/token", http.StatusTemporaryRedirect)
		return true
	})
	m.wantError(g.ref("1.0.0"), "redirects the login to another host")
	other.wantRequests(t)
}
