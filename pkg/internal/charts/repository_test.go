package charts

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestVersionsAreChosenAsHelmDoes(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.2.0", "1.10.0", "1.2.5", "v0.9.0", "0.8.0+up1", "2.0.0-rc.1")
	r.index.SortEntries()
	for _, constraint := range []string{"", "1.2.0", "1.2", "~1.2", "^1", ">=1 <1.3", "0.9.0",
		"v1.2.5", "0.8.0", "0.8.0+up1", "2.0.0-rc.1"} {
		m.want(r.ref(constraint), must(r.index.Get("app", constraint)).Version)
	}
	devel := r.ref("")
	devel.Devel = true
	m.want(devel, "2.0.0-rc.1")
}

func TestOneDownloadAndThenNoTraffic(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	store := m.run()
	loaded := make([]*Chart, 30)
	var group sync.WaitGroup
	for i := range loaded {
		group.Go(func() { loaded[i] = must(store.Get(t.Context(), r.ref([]string{"1.0.0", "^1", ""}[i%3]))) })
	}
	group.Wait()
	r.wantRequests(t, "/charts/index.yaml", "/charts/app-1.0.0.tgz")
	for _, c := range loaded {
		if c != loaded[0] || c.Digest != digestOf(archive("app", "1.0.0")) {
			t.Fatalf("got %+v and %+v", c, loaded[0])
		}
	}
	m.want(r.ref("1.0.0"), "1.0.0")
	r.wantRequests(t)
}

func TestRangeAlwaysAsks(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	m.want(r.ref("^1"), "1.0.0")
	r.seen()
	m.want(r.ref("^1"), "1.0.0")
	r.wantRequests(t, "index.yaml")
	r.publish(t, "app", "1.1.0")
	m.want(r.ref("^1"), "1.1.0")
}

func TestIndexWithoutDigests(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	r.edit(t, func(v *repo.ChartVersion) { v.Digest = "" })
	m.want(r.ref("^1"), "1.0.0")
	m.want(r.ref("^1"), "1.0.0")
	m.want(r.ref("1.0.0"), "1.0.0")
	r.wantRequests(t, "index.yaml", ".tgz", "index.yaml")
}

func TestRepositoriesDoNotShareCharts(t *testing.T) {
	m, first, second := newMachine(t), newRepository(t, "1.0.0"), newRepository(t)
	second.publish(t, "app", "1.0.0", files{"values.yaml": "other: true"})
	if m.want(first.ref("1.0.0"), "1.0.0").Digest == m.want(second.ref("1.0.0"), "1.0.0").Digest {
		t.Error("one repository's chart was served for the other's")
	}
}

func TestCorruptCacheHeals(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	want := m.want(r.ref("1.0.0"), "1.0.0").Digest
	for path := range snapshot(m.CacheDir) {
		for _, damage := range [][]byte{nil, archive("app", "6.6.6")} {
			check(t, os.WriteFile(path, damage, 0o644))
			if got := m.want(r.ref("1.0.0"), "1.0.0").Digest; got != want {
				t.Errorf("got %s", got)
			}
			r.seen()
			m.want(r.ref("1.0.0"), "1.0.0")
			r.wantRequests(t)
		}
	}
}

func TestUnwritableCacheOnlyWarns(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	m.CacheDir = filepath.Join(writeTree(t, files{"file": ""}), "file")
	m.want(r.ref("1.0.0"), "1.0.0")
	m.wantWarning("KEELSON_CACHE_HOME")
}

func TestRepositoryErrors(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0", "1.1.0", "1.2.0", "1.4.0", "1.5.0", "1.6.0", "3.0.0", "4.0.0")
	r.publish(t, "preview", "1.0.0-rc.1")
	r.publish(t, "common", "1.0.0", files{"Chart.yaml": chartYAML("common", "1.0.0", "type: library")})
	r.publish(t, "hollow", "1.0.0", files{"Chart.yaml": chartYAML("hollow", "1.0.0", "dependencies: [{name: db, version: 1.0.0}]")})
	m.wantError(inRepository(r.declared(), "apq", ""), "main/apq", `did you mean "app"?`)
	m.wantError(r.ref("1.3.0"), "no version 1.3.0", "nearest are 1.5.0, 1.4.0, 1.2.0, 1.1.0, 1.0.0")
	m.wantError(r.ref("latest"), "neither a version nor a range")
	m.wantError(inRepository(r.declared(), "preview", ""), "devel: true")
	m.wantError(inRepository(r.declared(), "common", ""), "library chart")
	m.wantError(inRepository(r.declared(), "hollow", ""), "missing from its charts/ folder: db")
	m.wantError(inRepository(model.Repository{Name: "x", URL: r.URL + "/elsewhere"}, "app", ""), "404", "check the address")

	m.CacheDir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(r.dir, "app-1.0.0.tgz"), []byte("<html>Sign in</html>"), 0o644))
	m.wantError(r.ref("1.0.0"), "digest mismatch")
	r.edit(t, func(v *repo.ChartVersion) { v.Digest = "" })
	m.wantError(r.ref("1.0.0"), "not a valid chart archive")
	check(t, os.WriteFile(filepath.Join(r.dir, "app-1.0.0.tgz"), archive("app", "1.0.0", files{"../../outside": "x"}), 0o644))
	m.wantError(r.ref("1.0.0"), "not a valid chart archive")
	if cached := snapshot(m.CacheDir); len(cached) > 0 {
		t.Errorf("a bad download was cached: %v", cached)
	}
	check(t, os.WriteFile(filepath.Join(r.dir, "index.yaml"), []byte("<html>Sign in</html>"), 0o644))
	m.wantError(r.ref("1.0.0"), "not a Helm repository's index")
}

func loggedIn(repository model.Repository) model.Repository {
	repository.Username, repository.Password = "ci", password
	return repository
}

func TestCredentials(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	r.intercept(requireLogin)
	m.wantError(r.ref(""), "401", "give its repository a username and password")
	wrong := loggedIn(r.declared())
	wrong.Username = "nobody"
	m.wantError(inRepository(wrong, "app", ""), "401", "check the repository's username and password")
	m.want(inRepository(loggedIn(r.declared()), "app", ""), "1.0.0")
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	for _, route := range []string{"index", "redirect"} {
		t.Run(route, func(t *testing.T) {
			m, r, other := newMachine(t), newRepository(t, "1.0.0"), newRepository(t, "1.0.0")
			m.CacheDir = ""
			elsewhere := other.URL + "/charts/app-1.0.0.tgz"
			if route == "index" {
				r.edit(t, func(v *repo.ChartVersion) { v.URLs = []string{elsewhere} })
			}
			r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
				if strings.HasSuffix(req.URL.Path, ".tgz") {
					http.Redirect(w, req, elsewhere, http.StatusFound)
					return true
				}
				return requireLogin(w, req)
			})
			ref := inRepository(loggedIn(r.declared()), "app", "")
			m.want(ref, "1.0.0")
			other.wantNoCredentials(t)

			other.intercept(requireLogin)
			m.wantError(ref, "passCredentials")
			ref.Repository.PassCredentials = true
			m.want(ref, "1.0.0")
		})
	}
}

func TestAddressesInAnIndexAreResolvedAsHelmDoes(t *testing.T) {
	for _, base := range []string{"https://example.org", "https://example.org/a/",
		"https://example.org/projects/a%2Fb/stable", "https://example.org/a?sig=x"} {
		for _, address := range []string{"app-1.0.0+b.tgz", "charts/app%201.tgz", "../app.tgz",
			"/app.tgz", "https://cdn.example.org/app.tgz?own=1"} {
			wantText(t, must(resolveAddress(must(newOrigin(base, model.Repository{})), address)),
				must(repo.ResolveReferenceURL(base, address)))
		}
	}
}

func TestSameHost(t *testing.T) {
	for _, c := range []struct {
		target, home string
		want         bool
	}{
		{"https://Example.org:443/a", "https://example.org/b", true},
		{"https://example.org", "http://example.org", true},
		{"http://example.org", "https://example.org", false},
		{"https://example.org:8443", "https://example.org", false},
		{"https://cdn.example.org", "https://example.org", false},
	} {
		if sameHost(c.target, c.home) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestTokenInTheQuery(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	declared := model.Repository{Name: "blob", URL: r.URL + "/charts?sig=" + password}
	m.want(inRepository(declared, "app", ""), "1.0.0")
	for _, req := range r.seen() {
		if req.URL.Query().Get("sig") != password {
			t.Errorf("%s lacks the token", req.URL)
		}
	}
	m.wantError(inRepository(declared, "app", "2.0.0"), "no version")
	r.intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	m.wantError(inRepository(declared, "app", ""), "check the address")
}

func TestURLChart(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	ref := byAddress(model.ChartURL, r.URL+"/charts/app-1.0.0.tgz", "")
	before := m.want(ref, "1.0.0").Digest
	r.publish(t, "app", "1.0.0", files{"values.yaml": "new: true"})
	if m.want(ref, "1.0.0").Digest == before {
		t.Error("a stale archive was served")
	}

	r.intercept(requireLogin)
	m.Repositories = []model.Repository{loggedIn(model.Repository{URL: r.URL + "/chart"})}
	m.wantError(ref, "401")
	m.Repositories = append(m.Repositories, loggedIn(r.declared()))
	m.want(ref, "1.0.0")

	m.Repositories = nil
	withLogin := strings.Replace(r.URL, "//", "//ci:"+password+"@", 1)
	m.want(byAddress(model.ChartURL, withLogin+"/charts/app-1.0.0.tgz", ""), "1.0.0")
	m.wantError(byAddress(model.ChartURL, withLogin+"/charts/gone.tgz", ""), "404")
	m.wantError(byAddress(model.ChartURL, withLogin+"/%zz", ""), "percent-encoded")
}

func TestArchiveLabelledAsGzipEncoded(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if strings.HasSuffix(req.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		return false
	})
	m.want(r.ref(""), "1.0.0")
}

func TestMirror(t *testing.T) {
	m, upstream, mirror := newMachine(t), newRepository(t, "1.0.0"), newRepository(t)
	mirror.publish(t, "app", "1.0.0", files{"values.yaml": "standIn: true"})
	ref := inRepository(loggedIn(upstream.declared()), "app", "1.0.0")
	ref.Repository.PassCredentials = true
	m.Repositories, m.Mirror = []model.Repository{ref.Repository}, mirror.URL+"/charts"

	standIn := m.want(ref, "1.0.0").Digest
	mirror.wantNoCredentials(t)
	inRegistry := "oci://" + upstream.Listener.Addr().String() + "/team/app"
	m.want(byAddress(model.ChartOCI, inRegistry, "1.0.0"), "1.0.0")
	m.want(localChart(t, dependsOn("app", "1.0.0", "@main")), "0.1.0")
	m.want(byAddress(model.ChartOCI, inRegistry+":1.0.0@"+standIn, ""), "1.0.0")
	m.wantWarning("cannot vouch")
	mirror.wantRequests(t)
	m.wantError(byAddress(model.ChartOCI, inRegistry+"@"+standIn, ""), "exact version")
	m.wantError(upstream.ref("2.0.0"), "the mirror "+mirror.URL)
	upstream.wantRequests(t)

	mirror.intercept(requireLogin)
	m.wantError(upstream.ref("^1"), "401", "KEELSON_CHART_MIRROR")
	m.Mirror = strings.Replace(mirror.URL, "//", "//ci:"+password+"@", 1) + "/charts"
	m.want(upstream.ref("^1"), "1.0.0")
	m.wantError(upstream.ref("^2"), "the mirror "+mirror.URL)
	for _, m.Mirror = range []string{"mirror", mirror.URL + "/" + password + "@host", "http://ci:" + password + "%@host"} {
		m.wantError(ref, "KEELSON_CHART_MIRROR must be")
	}

	m.Mirror = ""
	if m.want(ref, "1.0.0").Digest == standIn {
		t.Error("the stand-in was served for the real chart")
	}
}
