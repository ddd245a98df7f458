package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// faultyProxy is a proxy for a chart server that fails the first try of every request.
func (s *story) faultyProxy(server string, f fault) (host string, spoilt *atomic.Int32) {
	target, err := url.Parse(server)
	s.check(err)
	forward, pick := httputil.NewSingleHostReverseProxy(target), alternate()
	spoilt = new(atomic.Int32)
	proxy := s.serveCharts(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pick(r) {
			forward.ServeHTTP(w, r)
			return
		}
		spoilt.Add(1)
		f(w, func() *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			forward.ServeHTTP(answer, r)
			return answer
		})
	}))
	return proxy.Listener.Addr().String(), spoilt
}

// stall holds a request until the story ends, after half of the answer if midway is set.
func (s *story) stall(midway bool) fault {
	return func(w http.ResponseWriter, pass func() *httptest.ResponseRecorder) {
		if midway {
			body := pass().Body.Bytes()
			_, _ = w.Write(body[:len(body)/2])
			w.(http.Flusher).Flush()
		}
		<-s.t.Context().Done()
	}
}

func TestChartsArriveThroughEachFault(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	repository := s.serveFolder("main", "").URL
	address, push := s.serveRegistry()
	push("1.0.0")
	hub := "http://" + strings.TrimSuffix(strings.TrimPrefix(address, "oci://"), "/team")

	all := faults()
	all["429 with Retry-After"] = func(w http.ResponseWriter, _ func() *httptest.ResponseRecorder) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	all["stall"], all["stall midway"] = s.stall(false), s.stall(true)
	// The runs overlap, since each stall takes 10 s.
	var checks []func()
	for name, f := range all {
		main, inRepository := s.faultyProxy(repository, f)
		oci, inRegistry := s.faultyProxy(hub, f)
		s.write(name+".yaml", fmt.Sprintf(`
clusters: {alpha: {}}
repositories: [{name: main, url: "http://%s"}]
releases:
  - {name: one, namespace: one, chart: main/app, version: ^1}
  - {name: two, namespace: two, chart: "oci://%s/team/app", version: 1.0.0, plainHttp: true}
`, main, oci))
		running := s.start("template", "-f", name+".yaml", "--concurrency", "2")
		checks = append(checks, func() {
			running.wait().exits(0).has("chart: main-1.0.0", "chart: oci-1.0.0")
			s.equal(inRepository.Load() >= 2 && inRegistry.Load() >= 2, true)
		})
	}
	for _, check := range checks {
		check()
	}
}

func TestASilentRegistryIsGivenUpOnOnce(t *testing.T) {
	s := newStory(t)
	server := s.serveCharts(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	text := "clusters: {alpha: {}}\nreleases:\n"
	for _, name := range []string{"a", "b", "c"} {
		text += fmt.Sprintf("  - {name: %s, namespace: $NS, chart: 'oci://%s/%[1]s', version: 1.0.0, plainHttp: true}\n",
			name, server.Listener.Addr())
	}
	s.write("keelson.yaml", text)
	s.fails("template", "--concurrency", "1").has("keelson.yaml:5", "went silent for 25s", "check the address")
	s.equal(len(strings.Fields(server.asked())), 2)
}

func TestChartsComeThroughTheUsersProxy(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	// A file server can act as the proxy, since it looks only at the path. The host name cannot exist.
	proxy := s.serveFolder("main", "")
	s.setenv("HTTP_PROXY", proxy.URL)
	s.remoteState("{name: main, url: 'http://charts.invalid'}", "chart: main/app")
	s.ok("template").has("chart: main-1.0.0")
	s.equal(proxy.asked(), "/index.yaml /app-1.0.0.tgz")

	var tunnel atomic.Value
	refusing := s.serveCharts(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnel.Store(r.Method + " " + r.Host)
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	s.setenv("HTTPS_PROXY", refusing.URL)
	s.remoteState("", "chart: oci://registry.invalid/app")
	s.fails("template").has("Proxy Authentication Required", "HTTPS_PROXY")
	s.equal(tunnel.Load(), "CONNECT registry.invalid:443")
}

// onFullDisk runs Keelson with a limit on the size of files, which applies to root too. A block is 512 bytes.
func (s *story) onFullDisk(blocks int, args ...string) *result {
	s.t.Helper()
	script := fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, blocks)
	return s.startProgram("sh", append([]string{"-c", script, world.keelson}, args...)...).wait()
}

// leftovers returns the temporary files beneath a folder.
func (s *story) leftovers(dir string) (paths []string) {
	s.t.Helper()
	s.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (strings.HasPrefix(entry.Name(), ".keelson-") || strings.HasPrefix(entry.Name(), "fetching-")) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestAFullDiskLosesNothing(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	cache := s.t.TempDir()
	s.setenv("KEELSON_CACHE_HOME", cache)
	s.remoteState("{name: main, url: "+s.serveFolder("main", "").URL+"}", "chart: main/app, version: ^1")
	s.onFullDisk(0, "template").exits(0).has("chart: main-1.0.0", "cannot be saved in the cache", "make room")

	s.ok("deps")
	locked := s.read("keelson.lock")
	s.packageChart("main", "1.1.0")
	s.onFullDisk(0, "deps").exits(1).has("keelson.lock cannot be written, and is as it was: file too large")
	s.equal(s.read("keelson.lock"), locked)
	s.ok("deps").has("was 1.0.0")

	s.onFullDisk(0, "template", "--output-dir", "out").exits(1).has("file too large")
	s.write("values.yaml", "from: before\n")
	s.onFullDisk(0, "write-values", "--cluster", "alpha", "--output-file-template", "values.yaml").exits(1).
		has("values.yaml: ", "file too large")
	s.equal(s.read("values.yaml"), "from: before\n")
	for _, command := range []string{"list", "graph", "validate", "version", "diff", "diff --detailed-exitcode", "template"} {
		s.startProgram("sh", "-c", `ulimit -f 0 && exec "$0" `+command+" > result", world.keelson).wait().exits(1).has("file too large")
	}
	s.onFullDisk(0, "fetch", "--output-dir", "fetched").exits(1).has("file too large")
	s.onFullDisk(0, "init", "new").exits(1).has("file too large", "no file was kept")
	s.ok("init", "new")
	s.equal(len(s.leftovers(s.dir))+len(s.leftovers(cache)), 0)
}

func TestTheGitCacheHealsAfterAFullDiskOrDamage(t *testing.T) {
	upstream := newTeam(t).story
	upstream.chart("web", configMap("first", "a: "+strings.Repeat("x", 100_000)))
	upstream.write("charts/web/templates/second.yaml", configMap("second", "a: one"))
	upstream.push()
	s, cache := newStoryOn(t, world.sandbox), t.TempDir()
	s.setenv("KEELSON_CACHE_HOME", cache)
	s.remoteState("", "chart: 'git::file://"+upstream.dir+"@charts/web?ref=main'")
	for _, blocks := range []int{0, 64} {
		s.onFullDisk(blocks, "template").exits(1).has("the cache cannot be written", "KEELSON_CACHE_HOME")
		s.equal(len(s.leftovers(cache)), 0)
	}
	whole := s.ok("template").has("name: first", "name: second").stdout

	cached, err := filepath.Glob(filepath.Join(cache, "git/*/*/charts/web/templates/second.yaml"))
	s.check(err)
	s.equal(len(cached), 1)
	s.check(os.Remove(cached[0]))
	s.equal(s.ok("template").stdout, whole)
}
