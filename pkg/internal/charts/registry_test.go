package charts

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	ociserver "github.com/google/go-containerregistry/pkg/registry"
	helmregistry "helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/keelson/keelson/pkg/internal/model"
)

// registry is a real OCI registry, which Helm's own client fills.
type registry struct {
	*server
	host string
}

func newRegistry(t *testing.T, versions ...string) *registry {
	return startRegistry(t, (*httptest.Server).Start, versions...)
}

func startRegistry(t *testing.T, start func(*httptest.Server), versions ...string) *registry {
	g := &registry{server: newServer(t, ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))), start)}
	g.host = g.Listener.Addr().String()
	for _, version := range versions {
		g.push(t, version, archive("app", version))
	}
	return g
}

// push publishes team/app, and returns the manifest's digest.
func (g *registry) push(t *testing.T, tag string, data []byte) string {
	t.Helper()
	options := []helmregistry.ClientOption{
		helmregistry.ClientOptHTTPClient(g.Client()), helmregistry.ClientOptCredentialsFile(filepath.Join(t.TempDir(), "config.json")),
	}
	if g.TLS == nil {
		options = append(options, helmregistry.ClientOptPlainHTTP())
	}
	result, err := must(helmregistry.NewClient(options...)).Push(data, g.host+"/team/app:"+tag, helmregistry.PushOptStrictMode(false))
	check(t, err)
	g.seen()
	return result.Manifest.Digest
}

func (g *registry) address() string { return "oci://" + g.host + "/team/app" }

func (g *registry) ref(version string) model.ChartRef {
	return byAddress(model.ChartOCI, g.address(), version)
}

func (g *registry) declared() model.Repository {
	return model.Repository{Name: "hub", URL: g.host, OCI: true, PlainHTTP: g.TLS == nil}
}

func TestRegistryReferences(t *testing.T) {
	m, g := newMachine(t), newRegistry(t, "1.2.0+build.5", "1.1.0", "2.0.0-rc.1")
	digest := g.push(t, "1.0.0", archive("app", "1.0.0"))
	g.push(t, "20240101", archive("app", "0.1.0"))
	at := func(suffix, version string) model.ChartRef {
		return byAddress(model.ChartOCI, g.address()+suffix, version)
	}
	for ref, want := range map[model.ChartRef]string{
		at("", ""): "1.2.0+build.5", at("", "~1.1"): "1.1.0", at("", "1.2.0+build.5"): "1.2.0+build.5", at("", "v1.1.0"): "1.1.0",
		at(":1.2.0_build.5", ""): "1.2.0+build.5", at(":1.1.0", "1.1.0"): "1.1.0", at(":20240101", ""): "0.1.0",
		at("@"+digest, ""): "1.0.0", at(":1.0.0@"+digest, ""): "1.0.0", at("", "1.0.0@"+digest): "1.0.0",
		inRepository(g.declared(), "team/app", "^1"): "1.2.0+build.5",
	} {
		m.CacheDir = t.TempDir()
		m.want(ref, want)
	}
	m.wantError(at("", "1.0.5"), "no version 1.0.5", "1.1.0, 1.0.0")
	m.wantError(at("-gone", "1.0.0"), "not found", "check the chart's name")
	m.wantError(at(":1.0.0", "1.1.0"), "remove one")
	m.wantError(at("@"+digest, "1.1.0"), "digest is that of version 1.0.0")
	m.wantError(at("@"+digestOf(nil), ""), "not found")
	m.wantError(at("@sha256:abc", ""), "64 hexadecimal")
	m.wantError(at("X", ""), "lower-case")
	m.wantError(byAddress(model.ChartOCI, "oci://"+g.host, ""), "must name a chart")
	secure := g.ref("")
	secure.PlainHTTP = false
	m.wantError(secure, "plainHttp: true")
}

func TestARangePassesOverTagsThatHelmDoesNotSee(t *testing.T) {
	m, g := newMachine(t), newRegistry(t, "1.0.0", "v1.5.0", "v2.0.0")
	for version, want := range map[string]string{"": "1.0.0", "^1": "1.0.0", "v1.5.0": "v1.5.0", "1.5.0": "v1.5.0", "^2": "v2.0.0"} {
		m.want(g.ref(version), want)
	}
}

func TestRegistryTraffic(t *testing.T) {
	m, g := newMachine(t), newRegistry(t)
	pinned := g.ref("@" + g.push(t, "1.0.0", archive("app", "1.0.0")))
	store := m.run()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { must(store.Get(t.Context(), g.ref("^1"))) })
		group.Go(func() { must(store.Get(t.Context(), inRepository(g.declared(), "team/app", ""))) })
	}
	group.Wait()
	g.wantRequests(t, "/tags/list", "/manifests/1.0.0", "/blobs/")
	m.want(pinned, "1.0.0")
	g.wantRequests(t, "/manifests/sha256:")
	m.want(g.ref("1.0.0"), "1.0.0")
	m.want(pinned, "1.0.0")
	g.wantRequests(t)
}

func TestRegistryRangesAndTagsAreNeverStale(t *testing.T) {
	m, g := newMachine(t), newRegistry(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		g.push(t, version, archive("app", version))
		g.push(t, "stable", archive("app", version))
		m.want(g.ref("^1"), version)
		m.want(g.ref("stable"), version)
	}
}

func TestRegistrySendsSomethingElse(t *testing.T) {
	m, g := newMachine(t), newRegistry(t, "1.0.0")
	g.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		_, _ = w.Write(make([]byte, len(archive("app", "1.0.0"))))
		return true
	})
	m.wantError(g.ref("1.0.0"), "digest mismatch")
	g.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		fmt.Fprint(w, `{"schemaVersion": 2, "layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip"}]}`)
		return true
	})
	m.wantError(g.ref("1.0.0"), "not a Helm chart")
}

func (g *registry) requireToken(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.URL.Path == "/token":
		if !requireLogin(w, r) {
			fmt.Fprint(w, `{"token": "granted"}`)
		}
	case r.Header.Get("Authorization") == "Bearer granted":
		return false
	default:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, g.URL))
		w.WriteHeader(http.StatusUnauthorized)
	}
	return true
}

func TestRegistryLogins(t *testing.T) {
	for _, scheme := range []string{"basic", "token"} {
		t.Run(scheme, func(t *testing.T) {
			m, g := newMachine(t), startRegistry(t, (*httptest.Server).StartTLS, "1.0.0")
			g.intercept(requireLogin)
			if scheme == "token" {
				g.intercept(g.requireToken)
			}
			declared, ref := g.declared(), g.ref("^1")
			ref.PlainHTTP = false
			m.wantError(ref, "caFile")
			declared.CAFile, _ = certificateFiles(t, g.server)
			m.Repositories = []model.Repository{declared}
			m.wantError(ref, "401", "helm registry login")

			login := base64.StdEncoding.EncodeToString([]byte("ci:" + password))
			for _, path := range []string{filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), os.Getenv("HELM_REGISTRY_CONFIG")} {
				check(t, os.WriteFile(path, fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, g.host, login), 0o600))
				before := snapshot(filepath.Dir(path))
				m.want(ref, "1.0.0")
				if diff := cmp.Diff(before, snapshot(filepath.Dir(path))); diff != "" {
					t.Errorf("the user's configuration changed: %s", diff)
				}
				check(t, os.Remove(path))
			}
			check(t, os.WriteFile(os.Getenv("HELM_REGISTRY_CONFIG"), []byte("{"+password), 0o600))
			m.wantError(ref, "401")
			m.wantWarning("cannot be read")

			m.Repositories[0] = loggedIn(declared)
			m.want(ref, "1.0.0")
			m.Repositories[0].Username = "nobody"
			m.wantError(ref, "401", "check the repository's username and password")
		})
	}
}

func TestRegistryCredentialsDoNotFollowRedirects(t *testing.T) {
	m, g, storage := newMachine(t), newRegistry(t, "1.0.0"), newRepository(t, "1.0.0")
	g.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if requireLogin(w, r) {
			return true
		}
		if strings.Contains(r.URL.Path, "/blobs/") {
			http.Redirect(w, r, storage.URL+"/hop", http.StatusTemporaryRedirect)
			return true
		}
		return false
	})
	storage.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/hop" {
			http.Redirect(w, r, "/charts/app-1.0.0.tgz", http.StatusFound)
		}
		return r.URL.Path == "/hop"
	})
	m.want(inRepository(loggedIn(g.declared()), "team/app", "1.0.0"), "1.0.0")
	storage.wantNoCredentials(t)
}

func TestIndexThatPointsToARegistry(t *testing.T) {
	m, r, g := newMachine(t), newRepository(t, "1.0.0"), newRegistry(t, "1.0.0")
	r.edit(t, func(v *repo.ChartVersion) { v.URLs = []string{g.address() + ":1.0.0"} })
	m.Repositories = []model.Repository{g.declared()}
	m.want(r.ref("1.0.0"), "1.0.0")
	m.want(r.ref("1.0.0"), "1.0.0")
	r.wantRequests(t, "index.yaml")
	g.wantRequests(t, "/manifests/", "/blobs/")
}

// The test runs its own binary, which then takes the first branch.
func TestProcessesShareACache(t *testing.T) {
	if address := os.Getenv("CHARTS_TEST_ADDRESS"); address != "" {
		store := NewStore(Options{CacheDir: os.Getenv("CHARTS_TEST_CACHE"), Warn: func(text string) { t.Error(text) }})
		fmt.Println(must(store.Get(t.Context(), byAddress(model.ChartOCI, address, "1.0.0"))).Digest)
		return
	}
	m, g := newMachine(t), newRegistry(t, "1.0.0")
	for range 2 {
		g.seen()
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestProcessesShareACache$")
				child.Env = append(os.Environ(), "CHARTS_TEST_ADDRESS="+g.address(), "CHARTS_TEST_CACHE="+m.CacheDir)
				if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), digestOf(archive("app", "1.0.0"))) {
					t.Errorf("%v: %s", err, out)
				}
			})
		}
		group.Wait()
	}
	g.wantRequests(t)
	if cached := snapshot(m.CacheDir); len(cached) != 2 {
		t.Errorf("want an archive and its pin, got %d files", len(cached))
	}
}
