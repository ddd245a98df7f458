package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// chartServer is a Helm repository or an OCI registry on loopback, which notes what it is asked for.
type chartServer struct {
	*httptest.Server
	mu    sync.Mutex
	paths []string
}

func (s *story) serveCharts(handler http.Handler) *chartServer {
	s.unsetVariables("KEELSON_CHART_MIRROR")
	c := &chartServer{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		c.paths = append(c.paths, r.URL.Path)
		c.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	s.t.Cleanup(c.Close)
	return c
}

// asked returns the paths that were requested since the last call.
func (c *chartServer) asked() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	paths := c.paths
	c.paths = nil
	return strings.Join(paths, " ")
}

// serveFolder serves a folder as a repository, to the user ci with the password if there is one.
func (s *story) serveFolder(folder, password string) *chartServer {
	files := http.FileServer(http.Dir(filepath.Join(s.dir, folder)))
	return s.serveCharts(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); password != "" && (user != "ci" || given != password) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
}

// packageChart has Helm put a version of the chart app, which prints its version and the
// folder's name, into a folder and into its index.
func (s *story) packageChart(folder, version string) string {
	s.t.Helper()
	s.chart("app", configMap("settings", "chart: "+folder+"-{{ .Chart.Version }}"))
	s.tool("helm3", "package", "charts/app", "--version", version, "--destination", folder)
	s.tool("helm3", "repo", "index", folder)
	return folder + "/app-" + version + ".tgz"
}

// serveRegistry returns a registry's address, and a function that has Helm push a version to it.
func (s *story) serveRegistry() (address string, push func(version string)) {
	server := s.serveCharts(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	address = "oci://" + server.Listener.Addr().String() + "/team"
	return address, func(version string) { s.tool("helm3", "push", s.packageChart("oci", version), address, "--plain-http") }
}

func (s *story) remoteState(repository, chart string) {
	s.t.Helper()
	s.write("keelson.yaml",
		"clusters: {alpha: {}, beta: {}}\nrepositories: ["+repository+"]\nreleases:\n  - {name: app, namespace: $NS, "+chart+"}\n")
}

func (s *story) useColdCache() { s.setenv("KEELSON_CACHE_HOME", s.t.TempDir()) }

func TestAChartIsDownloadedOnceWithCredentials(t *testing.T) {
	s := newStory(t)
	const password = "repository-password"
	s.packageChart("main", "1.0.0")
	server := s.serveFolder("main", password)
	s.remoteState("{name: in-house, url: "+server.URL+"}", "chart: in-house/app, version: 1.0.0")
	s.fails("apply").has("keelson.yaml:4", "401", "username and password").lacks("problems")
	server.asked()

	s.setenv("IN_HOUSE_USERNAME", "ci")
	s.setenv("IN_HOUSE_PASSWORD", password)
	s.ok("apply", "--debug").lacks(password)
	s.equal(server.asked(), "/index.yaml /app-1.0.0.tgz")
	s.on("beta").is("ConfigMap/settings", "data chart", "main-1.0.0")
	s.clean()
	s.equal(server.asked(), "")

	s.useColdCache()
	s.unsetVariables("IN_HOUSE_")
	s.remoteState("{name: in-house, url: "+server.URL+", username: ci, password: "+password+"}", "chart: in-house/app, version: 1.0.0")
	s.clean()
}

func TestTheMirrorStandsInForRepositories(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	s.packageChart("mirror", "1.0.0")
	origin, mirror := s.serveFolder("main", ""), s.serveFolder("mirror", "mirror-password")
	s.remoteState("{name: main, url: "+origin.URL+"}", "chart: main/app, version: 1.0.0")
	s.setenv("KEELSON_CHART_MIRROR", strings.Replace(mirror.URL, "//", "//ci:mirror-password@", 1))
	s.ok("template", "--debug").has("chart: mirror-1.0.0").lacks("mirror-password")
	s.equal(origin.asked(), "")
	s.unsetVariables("KEELSON_CHART_MIRROR")
	s.ok("template").has("chart: main-1.0.0").lacks("mirror-1.0.0")
}

func TestDepsLocksVersionsAndDigests(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	server := s.serveFolder("main", "")
	s.remoteState("{name: main, url: "+server.URL+"}", "chart: main/app, version: ^1")
	s.ok("validate").has("remote and were not checked")
	s.ok("list").has("^1")
	s.equal(server.asked(), "")
	s.ok("validate", "--fetch").lacks("not checked")
	s.ok("deps").has("1.0.0", "added", "keelson.lock locks 1 chart.")
	s.equal(strings.Contains(s.read("keelson.lock"), "digest: sha256:"), true)

	s.packageChart("main", "1.1.0")
	server.asked()
	s.ok("list").has("1.0.0")
	s.ok("template").has("chart: main-1.0.0")
	s.equal(server.asked(), "")
	s.ok("deps").has("1.1.0", "was 1.0.0")
	s.ok("template").has("chart: main-1.1.0")

	// The publisher replaces a version that is locked.
	s.write("charts/app/values.yaml", "changed: true\n")
	s.packageChart("main", "1.1.0")
	s.useColdCache()
	s.fails("template").has("digest", "keelson deps")

	s.replace("keelson.yaml", "^1", "~1.0")
	s.fails("validate").has("keelson.yaml:4", "keelson deps")
	s.ok("deps").has("dropped")
	s.ok("validate")
}

func TestArchivesAndURLsAreCharts(t *testing.T) {
	s := newStory(t)
	archive := s.packageChart("main", "1.0.0")
	s.remoteState("", "chart: ./"+archive)
	s.ok("template").has("chart: main-1.0.0")
	s.ok("deps").has("nothing to lock")

	server := s.serveFolder("main", "password-in-url")
	s.remoteState("", `chart: "`+strings.Replace(server.URL, "//", "//ci:password-in-url@", 1)+`/app-1.0.0.tgz"`)
	s.ok("template").has("chart: main-1.0.0")
	s.equal(server.asked(), "/app-1.0.0.tgz")
	for _, args := range [][]string{{"list"}, {"list", "-o", "json"}, {"deps"}, {"diff"}} {
		s.ok(args...).lacks("password-in-url")
	}
}

func TestAWarmAndAColdCacheAgreeOnARange(t *testing.T) {
	s := newStory(t)
	address, push := s.serveRegistry()
	push("1.0.0")
	s.remoteState("", "chart: "+address+"/app, version: ^1, plainHttp: true")
	agree := func(version string) {
		warm := s.ok("template").has("chart: oci-" + version)
		s.useColdCache()
		s.equal(s.ok("template").stdout, warm.stdout)
	}
	agree("1.0.0")
	push("1.1.0")
	agree("1.1.0")
	s.ok("deps")
	push("1.2.0")
	agree("1.1.0")
}

func TestEightRunsShareOneCache(t *testing.T) {
	s := newStory(t)
	address, push := s.serveRegistry()
	push("1.0.0")
	s.remoteState(`{name: hub, url: "`+strings.TrimPrefix(address, "oci://")+`", oci: true, plainHttp: true}`,
		"chart: hub/app, version: 1.0.0")
	var outputs []string
	for range []string{"cold", "warm"} {
		var running []*process
		for range 8 {
			running = append(running, s.start("template"))
		}
		for _, p := range running {
			outputs = append(outputs, p.wait().exits(0).has("chart: oci-1.0.0").stdout)
		}
	}
	s.equal(len(slices.Compact(outputs)), 1)
}

func TestReleasesOfOneChartKeepTheirOwnSubcharts(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("{{ .Release.Name }}", "a: one"))
	s.write("charts/app/Chart.yaml", `
apiVersion: v2
name: app
version: 1.0.0
dependencies:
  - {name: db, version: 1.0.0, repository: "file://../db", condition: db.enabled}
  - {name: cache, version: 1.0.0, repository: "file://../cache", condition: cache.enabled}
`)
	for _, name := range []string{"db", "cache"} {
		s.chart(name, configMap(`"{{ .Release.Name }}-{{ .Chart.Name }}"`, "a: one"))
	}
	s.write("keelson.yaml", `
clusters: {alpha: {}}
releases:
  - {name: one, namespace: $NS, chart: ./charts/app, values: [{db: {enabled: true}, cache: {enabled: false}}]}
  - {name: two, namespace: $NS, chart: ./charts/app, values: [{db: {enabled: false}, cache: {enabled: true}}]}
`)
	s.ok("template").has("one-db", "two-cache").lacks("one-cache", "two-db")
	s.ok("apply")
	s.alpha().has("ConfigMap/one-db", "ConfigMap/two-cache")
	s.alpha().hasNo("ConfigMap/one-cache", "ConfigMap/two-db")
	s.clean()
}
