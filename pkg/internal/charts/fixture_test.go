package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
)

const password = "s3cret-pw"

type files map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func chartYAML(name, version string, more ...string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s\n", name, version, strings.Join(more, "\n"))
}

// archive packs a chart. The same arguments give the same bytes.
func archive(name, version string, more ...files) []byte {
	content := files{"Chart.yaml": chartYAML(name, version)}
	for _, extra := range more {
		maps.Copy(content, extra)
	}
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	packed := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(content)) {
		_ = packed.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(content[path]))})
		must(io.WriteString(packed, content[path]))
	}
	_, _ = packed.Close(), zipped.Close()
	return out.Bytes()
}

func writeTree(t *testing.T, content files) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "mes données")
	for name, text := range content {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return root
}

// server records the requests that it sees.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	// guard may answer in the handler's place, and reports whether it did.
	guard func(http.ResponseWriter, *http.Request) bool
}

func newServer(t *testing.T, handler http.Handler, start func(*httptest.Server)) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		guard := s.guard
		s.mu.Unlock()
		if guard == nil || !guard(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func (s *server) intercept(guard func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guard = guard
}

// seen returns the requests since the last call.
func (s *server) seen() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// wantRequests checks that the requests since the last look had, in order, these parts in their paths.
func (s *server) wantRequests(t *testing.T, parts ...string) {
	t.Helper()
	var paths []string
	for _, r := range s.seen() {
		paths = append(paths, r.URL.Path)
	}
	if !slices.EqualFunc(paths, parts, strings.Contains) {
		t.Errorf("requests: got %q, want %q", paths, parts)
	}
}

func (s *server) wantNoCredentials(t *testing.T) {
	t.Helper()
	requests := s.seen()
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r *http.Request) bool { return r.Header.Get("Authorization") != "" }) {
		t.Errorf("want requests, none with credentials; got %v", requests)
	}
}

func requireLogin(w http.ResponseWriter, r *http.Request) bool {
	if user, pass, _ := r.BasicAuth(); user == "ci" && pass == password {
		return false
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	w.WriteHeader(http.StatusUnauthorized)
	return true
}

// repository is a Helm repository under /charts, with an index written by Helm's own types.
type repository struct {
	*server
	dir   string
	index *repo.IndexFile
}

func newRepository(t *testing.T, versions ...string) *repository {
	return startRepository(t, (*httptest.Server).Start, versions...)
}

// startRepository publishes the given versions of the chart "app".
func startRepository(t *testing.T, start func(*httptest.Server), versions ...string) *repository {
	r := &repository{dir: t.TempDir(), index: repo.NewIndexFile()}
	r.server = newServer(t, http.StripPrefix("/charts", http.FileServer(http.Dir(r.dir))), start)
	for _, version := range versions {
		r.publish(t, "app", version)
	}
	return r
}

func (r *repository) publish(t *testing.T, name, version string, more ...files) {
	t.Helper()
	data, file := archive(name, version, more...), name+"-"+version+".tgz"
	check(t, os.WriteFile(filepath.Join(r.dir, file), data, 0o644))
	r.index.Entries[name] = slices.DeleteFunc(r.index.Entries[name], func(v *repo.ChartVersion) bool { return v.Version == version })
	check(t, r.index.MustAdd(&chart.Metadata{Name: name, Version: version}, file, "", strings.TrimPrefix(digestOf(data), "sha256:")))
	r.edit(t, func(*repo.ChartVersion) {})
}

// edit changes every entry of the index.
func (r *repository) edit(t *testing.T, change func(*repo.ChartVersion)) {
	t.Helper()
	for _, versions := range r.index.Entries {
		for _, version := range versions {
			change(version)
		}
	}
	check(t, os.WriteFile(filepath.Join(r.dir, "index.yaml"), must(yaml.Marshal(r.index)), 0o644))
}

func (r *repository) declared() model.Repository {
	return model.Repository{Name: "main", URL: r.URL + "/charts/"}
}

func (r *repository) ref(version string) model.ChartRef {
	return inRepository(r.declared(), "app", version)
}

func inRepository(repository model.Repository, name, version string) model.ChartRef {
	return model.ChartRef{Text: repository.Name + "/" + name, Source: model.ChartRepository,
		Repository: repository, Location: name, Version: version}
}

func byAddress(source model.ChartSource, address, version string) model.ChartRef {
	return model.ChartRef{Text: address, Source: source, Location: address, Version: version, PlainHTTP: true}
}

// machine is a cache and settings that several runs share.
type machine struct {
	Options
	t        *testing.T
	warnings []string
}

// newMachine hides the user's registry logins, and fails the test if a password is ever logged.
func newMachine(t *testing.T) *machine {
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(t.TempDir(), "config.json"))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	m := &machine{t: t}
	var logged bytes.Buffer
	m.Options = Options{
		CacheDir: t.TempDir(),
		Warn:     func(text string) { m.warnings = append(m.warnings, text) },
		Log:      slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	t.Cleanup(func() {
		if text := fmt.Sprint(logged.String(), m.warnings, snapshot(m.CacheDir)); strings.Contains(text, password) {
			t.Errorf("the password leaked:\n%s", text)
		}
	})
	return m
}

func snapshot(root string) files {
	found := files{}
	_ = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[path] = string(must(os.ReadFile(path)))
		}
		return nil
	})
	return found
}

func (m *machine) run() *Store {
	s := NewStore(m.Options)
	s.timeouts.backoff, s.timeouts.longestWait = time.Millisecond, 5*time.Millisecond
	return s
}

// want gets a chart in a new run.
func (m *machine) want(ref model.ChartRef, version string) *Chart {
	m.t.Helper()
	c, err := m.run().Get(m.t.Context(), ref)
	check(m.t, err)
	if c.Version != version {
		m.t.Errorf("%s %q: got version %s, want %s", ref.Text, ref.Version, c.Version, version)
	}
	return c
}

func (m *machine) wantError(ref model.ChartRef, parts ...string) {
	m.t.Helper()
	_, err := m.run().Get(m.t.Context(), ref)
	wantError(m.t, err, append(parts, "chart ")...)
}

func (m *machine) wantWarning(part string) {
	m.t.Helper()
	if len(m.warnings) != 1 || !strings.Contains(m.warnings[0], part) || strings.Contains(m.warnings[0], password) {
		m.t.Errorf("warnings: got %q, want one with %q", m.warnings, part)
	}
	m.warnings = nil
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	t.Log(err)
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), password) {
		t.Errorf("the error has the password: %v", err)
	}
}
