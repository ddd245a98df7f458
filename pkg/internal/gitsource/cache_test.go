package gitsource

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keelson/keelson/pkg/internal/git"
)

const password = `s3cret $pw "'\`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// upstream is a repository, and a cache that several runs share.
type upstream struct {
	t          *testing.T
	dir, cache string
	backend    http.Handler
}

func newUpstream(t *testing.T) *upstream {
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	u := &upstream{t: t, dir: t.TempDir(), cache: filepath.Join(t.TempDir(), "mes données")}
	program, err := exec.LookPath("git")
	check(t, err)
	u.backend = &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + u.dir, "GIT_HTTP_EXPORT_ALL=1"}, Stderr: io.Discard}
	u.git("init", "--quiet", "--initial-branch", "main")
	check(t, os.Mkdir(filepath.Join(u.dir, "app"), 0o755))
	u.commit("one")
	return u
}

func (u *upstream) git(args ...string) string {
	u.t.Helper()
	out, err := git.Run(u.t.Context(), u.dir, nil,
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...)
	check(u.t, err)
	return out
}

func (u *upstream) commit(text string) {
	check(u.t, os.WriteFile(filepath.Join(u.dir, "app/file"), []byte(text), 0o644))
	u.git("add", "--all")
	u.git("commit", "--quiet", "--message", text)
}

// serve lets a guard answer in the repository's place, and returns the address of the branch.
func (u *upstream) serve(guard func(http.ResponseWriter, *http.Request) bool) Address {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guard == nil || !guard(w, r) {
			u.backend.ServeHTTP(w, r)
		}
	}))
	u.t.Cleanup(server.Close)
	return Address{URL: server.URL + "/.git", Ref: "main"}
}

func (u *upstream) fetch(address Address) (string, error) {
	cache := NewCache(u.cache)
	cache.backoff = time.Millisecond
	return cache.Fetch(u.t.Context(), address)
}

// want fetches in a new run, and returns the tree.
func (u *upstream) want(address Address, text string) string {
	u.t.Helper()
	tree, err := u.fetch(address)
	check(u.t, err)
	if got, err := os.ReadFile(filepath.Join(tree, "app/file")); string(got) != text {
		u.t.Fatalf("got %q, %v; want %q", got, err, text)
	}
	return tree
}

func (u *upstream) wantError(address Address, part string) {
	u.t.Helper()
	if _, err := u.fetch(address); err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), password) {
		u.t.Fatalf("got %v, want %q", err, part)
	}
}

func names(t *testing.T, dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func TestCorruptCacheHeals(t *testing.T) {
	u, outside := newUpstream(t), t.TempDir()
	var requests atomic.Int32
	address := u.serve(func(http.ResponseWriter, *http.Request) bool { return requests.Add(1) < 0 })
	address.Ref = u.git("rev-parse", "HEAD")
	tree := u.want(address, "one")
	folder, file := filepath.Join(tree, "app"), filepath.Join(tree, "app/file")
	for name, damage := range map[string]func() error{
		"a file is gone":       func() error { return os.Remove(file) },
		"a file has changed":   func() error { return os.WriteFile(file, []byte("two"), 0o644) },
		"a file is a folder":   func() error { return errors.Join(os.Remove(file), os.Mkdir(file, 0o755)) },
		"a folder is a link":   func() error { return errors.Join(os.RemoveAll(folder), os.Symlink(outside, folder)) },
		"the tree is a file":   func() error { return errors.Join(os.RemoveAll(tree), os.WriteFile(tree, nil, 0o644)) },
		"the listing is short": func() error { return errors.Join(os.Remove(file), os.Truncate(listingPath(tree), 10)) },
	} {
		t.Log(name)
		check(t, damage())
		u.want(address, "one")
		requests.Store(0)
		u.want(address, "one")
		if requests.Load() > 0 || len(names(t, outside)) > 0 {
			t.Errorf("%s: %d requests after healing; outside the cache: %v", name, requests.Load(), names(t, outside))
		}
	}
}

func TestRunsShareACache(t *testing.T) {
	u := newUpstream(t)
	address := u.serve(nil)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			if tree, err := u.fetch(address); err != nil || !isIntact(tree) {
				t.Errorf("got %s, %v", tree, err)
			}
		})
	}
	group.Wait()
	if left := names(t, filepath.Dir(u.want(address, "one"))); len(left) != 2 {
		t.Errorf("want a tree and its listing, got %v", left)
	}
}

func TestNothingLeadsOutOfTheCache(t *testing.T) {
	u := newUpstream(t)
	for name, target := range map[string]string{"inner": "file", "absolute": t.TempDir(), "up": "../..", "chained": "up"} {
		check(t, os.Symlink(target, filepath.Join(u.dir, "app", name)))
	}
	u.commit("two")
	address := u.serve(nil)
	if diff := cmp.Diff([]string{"file", "inner"}, names(t, filepath.Join(u.want(address, "two"), "app"))); diff != "" {
		t.Error(diff)
	}
	u.wantError(Address{URL: address.URL, Path: "app/../.."}, "leads out of the repository")
	u.wantError(Address{URL: address.URL, Ref: "../../escaped"}, "no branch or tag")

	// Git's own commands would not add an entry named "..", but a tree can hold one.
	mktree := exec.CommandContext(t.Context(), "git", "-C", u.dir, "mktree")
	mktree.Stdin = strings.NewReader("040000 tree " + u.git("rev-parse", "HEAD:app") + "\t..\n")
	id, err := mktree.Output()
	check(t, err)
	u.git("branch", "upward", u.git("commit-tree", "-m", "upward", strings.TrimSpace(string(id))))
	u.wantError(Address{URL: address.URL, Ref: "upward"}, "invalid path")
	if left := names(t, filepath.Dir(u.want(address, "two"))); len(left) != 2 {
		t.Errorf("want a tree and its listing, got %v", left)
	}
}

func TestFaultsAreRetried(t *testing.T) {
	u := newUpstream(t)
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, fault := range map[string]http.HandlerFunc{
		"429": status(429), "500": status(500), "503": status(503),
		"reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut short": func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			u.backend.ServeHTTP(answer, r)
			maps.Copy(w.Header(), answer.Header())
			w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
			_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
		},
	} {
		// A lookup makes two requests, and a fetch three.
		for at := range int32(5) {
			t.Log(name, "at request", at+1)
			var count atomic.Int32
			u.cache = t.TempDir()
			u.want(u.serve(func(w http.ResponseWriter, r *http.Request) bool {
				spoilt := count.Add(1) == at+1
				if spoilt {
					fault(w, r)
				}
				return spoilt
			}), "one")
		}
	}
}

func TestRetriesEnd(t *testing.T) {
	u := newUpstream(t)
	var requests atomic.Int32
	address := u.serve(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return requests.Add(1) > 0
	})
	address.Ref = u.git("rev-parse", "HEAD")
	u.wantError(address, "502; check the address and the network")
	if requests.Load() != attempts {
		t.Errorf("got %d requests", requests.Load())
	}
}

func TestSilentServerCostsOneTimeout(t *testing.T) {
	u := newUpstream(t)
	t.Setenv("GIT_HTTP_LOW_SPEED_TIME", "1")
	var requests atomic.Int32
	address := u.serve(func(_ http.ResponseWriter, r *http.Request) bool {
		requests.Add(1)
		<-r.Context().Done()
		return true
	})
	address.Ref = u.git("rev-parse", "HEAD")
	u.wantError(address, "too slow")
	if requests.Load() > 1 {
		t.Errorf("got %d requests", requests.Load())
	}
}

func TestBranchThatMovesDuringAFetch(t *testing.T) {
	u := newUpstream(t)
	var lookups atomic.Int32
	u.want(u.serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && lookups.Add(1) == 2 {
			u.commit("two")
		}
		return false
	}), "one")
}

func requireLogin(w http.ResponseWriter, r *http.Request) bool {
	if user, given, _ := r.BasicAuth(); user == "ci" && given == password {
		return false
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	w.WriteHeader(http.StatusUnauthorized)
	return true
}

func TestCredentialsAreNotStored(t *testing.T) {
	u, stored := newUpstream(t), filepath.Join(t.TempDir(), "stored")
	u.git("config", "--global", "credential.helper", "store --file '"+filepath.ToSlash(stored)+"'")
	address := u.serve(requireLogin)
	u.wantError(address.WithCredentials("ci", "wrong"), "Authentication failed")
	u.want(address.WithCredentials("ci", password), "one")
	if _, err := os.Stat(stored); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the user's helper stored the password: %v", err)
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	for _, c := range []struct{ firstAsks, otherAsks bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		u := newUpstream(t)
		other := u.serve(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("%+v: the other host got credentials with %s %s", c, r.Method, r.URL)
			}
			return c.otherAsks && requireLogin(w, r)
		})
		address := u.serve(func(w http.ResponseWriter, r *http.Request) bool {
			if !c.firstAsks || !requireLogin(w, r) {
				http.Redirect(w, r, strings.TrimSuffix(other.URL, "/.git")+r.RequestURI, http.StatusFound)
			}
			return true
		}).WithCredentials("ci", password)
		// Git goes on with the new host only if its very first request was redirected.
		if c.firstAsks || c.otherAsks {
			u.wantError(address, "git: ")
		} else {
			u.want(address, "one")
		}
	}
}
