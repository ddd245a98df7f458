package kubebin

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// newFinder has nothing on PATH, and a loopback release server for 1.2.3 that
// serves the wrong bytes for the program named corrupt.
func newFinder(t *testing.T, corrupt string) (Finder, *httptest.Server) {
	t.Setenv("PATH", t.TempDir())
	files := map[string]string{"/stable-1.2.txt": "v1.2.3\n"}
	for _, name := range names() {
		path := "/v1.2.3/bin/linux/arm64/" + name
		files[path], files[path+".sha256"] = name, fmt.Sprintf("%x\n", sha256.Sum256([]byte(name)))
		if name == corrupt {
			files[path] = "something else"
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, found := files[r.URL.Path]; found {
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return Finder{Version: "1.2.3", Cache: t.TempDir(), ReleaseURL: server.URL, OS: "linux", Arch: "arm64", Progress: io.Discard}, server
}

func wantScheduler(t *testing.T, f Finder, want string) {
	t.Helper()
	programs, err := f.Find(t.Context())
	if err != nil {
		t.Error(err)
		return
	}
	if got, err := os.ReadFile(programs.Scheduler); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", programs.Scheduler, got, err, want)
	}
}

func wantError(t *testing.T, f Finder, want string) {
	t.Helper()
	if _, err := f.Find(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func folderOf(t *testing.T, text string, programs ...string) string {
	dir := t.TempDir()
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestDownloadsAtOnceShareTheCache(t *testing.T) {
	f, server := newFinder(t, "")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { wantScheduler(t, f, "kube-scheduler") })
	}
	group.Wait()
	server.Close()
	wantScheduler(t, f, "kube-scheduler")
}

func TestBadChecksumInstallsNothing(t *testing.T) {
	f, _ := newFinder(t, "kube-scheduler")
	wantError(t, f, "kube-scheduler has checksum")
	if left, _ := os.ReadDir(f.Cache); len(left) > 0 {
		t.Errorf("the cache holds %v", left)
	}
}

func TestVersions(t *testing.T) {
	f, _ := newFinder(t, "")
	f.Version = "1.2"
	wantScheduler(t, f, "kube-scheduler")
	f.Version = "1.2.4"
	wantError(t, f, "404")
	f.Version = "latest"
	wantError(t, f, "KEELSON_KUBE_VERSION")
	f.Version = "1.2.3"
	f.OS = "darwin"
	wantError(t, f, "linux only")
}

func TestOrderOfLookup(t *testing.T) {
	f, _ := newFinder(t, "")
	t.Setenv("PATH", folderOf(t, "path", names()...))
	wantScheduler(t, f, "kube-scheduler")
	f.Version = ""
	wantScheduler(t, f, "path")
	f.Dir = folderOf(t, "named", names()...)
	wantScheduler(t, f, "named")
	f.Dir = t.TempDir()
	wantError(t, f, "KEELSON_KUBE_BIN")
}

func TestCondaComesBeforeTheDownload(t *testing.T) {
	f, _ := newFinder(t, "")
	t.Setenv("PATH", folderOf(t, `#!/bin/sh
/bin/mkdir -p "$5/bin" && cd "$5/bin" || exit
for name in kube-apiserver kube-controller-manager kube-scheduler; do echo "$9" >$name; /bin/chmod +x $name; done
`, "mamba"))
	wantScheduler(t, f, "kubernetes-server=1.2.3\n")

	f.Cache = t.TempDir()
	t.Setenv("PATH", folderOf(t, "#!/bin/sh\nexit 1\n", "conda"))
	wantScheduler(t, f, "kube-scheduler")
}
