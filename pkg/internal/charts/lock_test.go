package charts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

type refs = []model.ChartRef

// deps updates the lock, uses it for later runs, and returns the changes as "from>to".
func (m *machine) deps(path string, all, refresh refs) string {
	m.t.Helper()
	changes, err := m.run().UpdateLock(m.t.Context(), path, all, refresh)
	check(m.t, err)
	m.Lock = must(ReadLock(path))
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.From+">"+change.To)
	}
	return strings.Join(lines, " ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func lockPath(t *testing.T) string { return filepath.Join(t.TempDir(), "keelson.lock") }

func TestLockLifecycle(t *testing.T) {
	m, r, path := newMachine(t), newRepository(t, "1.0.0", "2.0.0"), lockPath(t)
	production, test := r.ref("^1"), r.ref("^2")
	all := refs{production, test, production}
	wantText(t, m.deps(path, all, all), ">1.0.0 >2.0.0")
	wantText(t, string(must(os.ReadFile(path))), fmt.Sprintf("# Written by `keelson deps`.\n"+`lockVersion: 1
dependencies:
  - name: app
    repository: %[1]s/charts
    constraint: ^2
    version: 2.0.0
    digest: %s
  - name: app
    repository: %[1]s/charts
    constraint: ^1
    version: 1.0.0
    digest: %[3]s
`, r.URL, digestOf(archive("app", "2.0.0")), digestOf(archive("app", "1.0.0"))))

	before := must(os.Stat(path))
	wantText(t, m.deps(path, refs{test, production}, all), "1.0.0>1.0.0 2.0.0>2.0.0")
	if !os.SameFile(before, must(os.Stat(path))) {
		t.Error("an unchanged lock was rewritten")
	}

	r.publish(t, "app", "1.1.0")
	r.publish(t, "app", "2.1.0")
	r.seen()
	m.want(production, "1.0.0")
	wantText(t, m.locked(test), "2.0.0")
	wantText(t, m.deps(path, all, nil), "1.0.0>1.0.0 2.0.0>2.0.0")
	r.wantRequests(t)
	m.CacheDir = t.TempDir()
	m.want(production, "1.0.0")

	wantText(t, m.deps(path, all, refs{test}), "1.0.0>1.0.0 2.0.0>2.1.0")
	m.wantError(r.ref("1.1.0"), "no entry for version 1.1.0", "keelson deps")
	_, _, err := m.Lock.Pin(r.ref("1.1.0"))
	wantError(t, err, "main/app", "keelson deps")
	wantText(t, m.deps(path, refs{r.ref("1.1.0"), test}, nil), ">1.1.0 1.0.0> 2.1.0>2.1.0")

	check(t, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), "version: 2.1.0", "version: 1.1.0", 1)), 0o644))
	m.Lock = must(ReadLock(path))
	m.wantError(test, "keelson deps")
}

func TestLockCoversEveryRemoteSource(t *testing.T) {
	m, r, g, path := newMachine(t), newRepository(t, "1.0.0", "3.0.0"), newRegistry(t), lockPath(t)
	digest := g.push(t, "1.0.0", archive("app", "1.0.0"))
	g.push(t, "stable", archive("app", "1.0.0"))
	address := strings.Replace(r.URL, "//", "//ci:"+password+"@", 1) + "/charts/app-1.0.0.tgz?token=" + password
	remote := refs{
		g.ref("^1"), g.ref("stable"), g.ref("@" + digest), inRepository(g.declared(), "team/app", "^1"),
		byAddress(model.ChartURL, address, ""),
	}
	local := localChart(t, dependsOn("app", "3.0.0", r.URL+"/charts"))
	wantText(t, m.deps(path, append(remote, local), nil), ">1.0.0 >1.0.0 >1.0.0 >1.0.0")
	if text := string(must(os.ReadFile(path))); strings.Contains(text, password) {
		t.Errorf("the lock has the password:\n%s", text)
	}
	g.push(t, "1.1.0", archive("app", "1.1.0"))
	r.seen()
	m.want(local, "0.1.0")
	wantText(t, m.locked(local), "")
	for _, ref := range remote {
		m.want(ref, "1.0.0")
	}
	r.wantRequests(t)
	g.wantRequests(t)
	for _, ref := range remote {
		m.CacheDir = t.TempDir()
		m.want(ref, "1.0.0")
	}
}

func TestReplacedChartIsRefusedUntilLockedAgain(t *testing.T) {
	m, r, g, path := newMachine(t), newRepository(t, "1.0.0"), newRegistry(t, "1.0.0"), lockPath(t)
	all := refs{r.ref("1.0.0"), g.ref("1.0.0"), byAddress(model.ChartURL, r.URL+"/charts/app-1.0.0.tgz", "")}
	m.deps(path, all, all)
	changed := files{"values.yaml": "changed: true"}
	r.publish(t, "app", "1.0.0", changed)
	g.push(t, "1.0.0", archive("app", "1.0.0", changed))
	warm := m.CacheDir
	for _, ref := range all {
		m.CacheDir = t.TempDir()
		m.wantError(ref, "digest mismatch", "keelson deps")
		m.CacheDir = warm
		m.deps(path, all, refs{ref})
		m.wantWarning("has changed since it was locked")
		wantText(t, m.want(ref, "1.0.0").Digest, digestOf(archive("app", "1.0.0", changed)))
	}
}

func TestLockedChartThatIsListedUnderAnotherVersionComesFromTheCache(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	r.edit(t, func(listed *repo.ChartVersion) { listed.Version = "1.0.1" })
	all := refs{r.ref("^1")}
	wantText(t, m.deps(lockPath(t), all, all), ">1.0.1")
	r.seen()
	m.want(all[0], "1.0.0")
	r.wantRequests(t)
}

func TestLockAndMirror(t *testing.T) {
	m, upstream, mirror, path := newMachine(t), newRepository(t, "1.0.0"), newRepository(t, "1.0.0"), lockPath(t)
	all := refs{upstream.ref("^1")}
	m.deps(path, all, all)
	m.Mirror = mirror.URL + "/charts"
	m.want(all[0], "1.0.0")

	mirror.publish(t, "app", "1.0.0", files{"values.yaml": "standIn: true"})
	m.CacheDir = t.TempDir()
	m.wantError(all[0], "digest mismatch", "the mirror")
	check(t, os.Remove(path))
	m.deps(path, all, all)
	m.wantWarning("the mirror's")
	m.want(all[0], "1.0.0")
	m.Mirror = ""
	m.wantError(all[0], "digest mismatch")
}

func TestFailedUpdateWritesNothing(t *testing.T) {
	m, r, path := newMachine(t), newRepository(t, "1.0.0"), lockPath(t)
	m.deps(path, refs{localChart(t, files{"site/Chart.yaml": chartYAML("site", "0.1.0")})}, nil)
	all := refs{r.ref("^1"), r.ref("^2"), r.ref("nonsense"), localChart(t, dependsOn("own", "1.0.0", ""))}
	if _, err := m.run().UpdateLock(t.Context(), path, all, all); len(errlist.Split(err)) != 3 {
		t.Errorf("got %v", err)
	}
	if written := snapshot(filepath.Dir(path)); len(written) > 0 || m.Lock != nil {
		t.Errorf("written: %v", written)
	}
	wantText(t, m.locked(all[0]), "^1")
}

func TestHelmfileLock(t *testing.T) {
	m, r, g := newMachine(t), newRepository(t, "1.0.0", "1.1.0", "2.0.0", "2.1.0"), newRegistry(t, "1.0.0", "1.5.0")
	path := filepath.Join(writeTree(t, files{"helmfile.lock": "\ufeff" + strings.ReplaceAll(`version: 1.5.2
dependencies:
- {name: app, repository: "https://moved.example.org", version: 1.0.0}
- {name: app, repository: "https://moved.example.org", version: 2.0.0}
digest: sha256:0123
generated: "2026-01-01T00:00:00Z"
...
`, "\n", "\r\n")}), "helmfile.lock")
	m.Lock = must(ReadLock(path))
	m.want(r.ref(""), "1.0.0")
	m.want(r.ref("^2"), "2.0.0")
	m.want(inRepository(g.declared(), "team/app", "^1"), "1.0.0")
	m.want(g.ref("^1"), "1.5.0")
	m.wantError(r.ref("~2.1"), "keelson deps")

	wantText(t, m.deps(path, refs{r.ref("^1"), r.ref("^2")}, refs{r.ref("^2")}), "1.0.0>1.0.0 2.0.0>2.1.0")
	if m.Lock.format != lockFormat {
		t.Error("the lock was not converted")
	}
}

func TestBadLockFiles(t *testing.T) {
	entry := "- {name: a, repository: r, constraint: '*', version: 1.0.0, digest: " + digestOf(nil) + "}\n"
	for text, want := range map[string]string{
		"\nlockVersion: 2\ndependencies: {new: shape}": ":2: the lock file has format 2, " +
			"and this Keelson reads up to 1; upgrade",
		"lockVersion: 1\n---\nlockVersion: 1":                        ":3: a second YAML document",
		"lockVersion: one":                                           ":1: lockVersion must be",
		"a: b\nc: d: e":                                              ":2: invalid YAML",
		"a: b\n<<<<<<< ours\nc: d\n=======\n":                        "merge conflict",
		"a: b\ndependencies: none":                                   ":2: invalid YAML: a lock file is a map",
		"dependencies:\n- name: a":                                   ":2: an entry needs",
		"dependencies:\n- text":                                      ":2: an entry must",
		"lockVersion: 1\ndependencies:\n- {name: a, version: 1.0.0}": ":3: the digest of a",
		"lockVersion: 1\ndependencies:\n" + strings.Repeat(entry, 2): ":4: a is already locked at line 3",
	} {
		path := filepath.Join(writeTree(t, files{"keelson.lock": text}), "keelson.lock")
		_, err := ReadLock(path)
		wantError(t, err, path, want)
	}
}

func (m *machine) locked(ref model.ChartRef) string {
	m.t.Helper()
	version, _, err := m.Lock.Pin(ref)
	check(m.t, err)
	return version
}

func TestLockHoweverItWasSaved(t *testing.T) {
	m, ref := newMachine(t), inRepository(model.Repository{URL: "https://example.org"}, "app", "^1")
	text := "lockVersion: 1\ndependencies:\n- {name: app, repository: 'https://example.org', constraint: ^1, version: 1.2.0, digest: " +
		digestOf(nil) + "}"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	read := func(saved string) *Lock {
		return must(ReadLock(filepath.Join(writeTree(t, files{"keelson.lock": saved}), "keelson.lock")))
	}
	for _, saved := range []string{text, "\ufeff" + crlf, text + "\n...\n",
		"\xff\xfe" + strings.Join(strings.Split(crlf, ""), "\x00") + "\x00"} {
		m.Lock = read(saved)
		wantText(t, m.locked(ref), "1.2.0")
	}
	for _, saved := range []string{"", "# nothing\n", "# nothing\n...\n"} {
		_, _, err := read(saved).Pin(ref)
		wantError(t, err, "keelson.lock has no entry", "keelson deps")
	}
}
