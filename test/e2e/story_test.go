package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
)

// patience is how long a story waits for something that must happen. It is no timing check.
const patience = 3 * time.Minute

// story is one user's folder, with a namespace and an API group of their own. In every text
// that a story is given, $NS stands for the first and $GROUP for the second.
type story struct {
	t   testing.TB
	dir string
	ns  string
	// env is the whole environment of the programs that the story runs; later entries win.
	env     []string
	sandbox *sandbox
	key     *age.X25519Identity
	// binary is the Keelson that the story runs.
	binary string
}

func newStory(t *testing.T) *story {
	t.Helper()
	t.Parallel()
	return newStoryOn(t, world.sandbox)
}

func newStoryOn(t testing.TB, sandbox *sandbox) *story {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	s := &story{t: t, dir: t.TempDir(), ns: "t" + strings.ToLower(rand.Text()[:8]), sandbox: sandbox, key: key, binary: world.keelson}
	s.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir(), "KEELSON_CACHE_HOME=" + filepath.Join(home, "cache"),
		"SOPS_AGE_KEY=" + key.String(), "SOPS_DISABLE_VERSION_CHECK=1", "GORACE=atexit_sleep_ms=0",
	}, sandbox.env...)
	return s
}

func (s *story) expand(text string) string {
	return strings.NewReplacer("$NS", s.ns, "$GROUP", s.ns+".example.org").Replace(text)
}

func (s *story) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) setenv(name, value string) { s.env = append(s.env, name+"="+value) }

func (s *story) unsetVariables(prefix string) {
	s.env = slices.DeleteFunc(s.env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

// setPath puts folders before those of the test's own PATH.
func (s *story) setPath(dirs ...string) {
	s.setenv("PATH", strings.Join(append(dirs, os.Getenv("PATH")), string(os.PathListSeparator)))
}

func (s *story) write(path, text string) {
	s.t.Helper()
	path = filepath.Join(s.dir, path)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(s.expand(strings.TrimPrefix(text, "\n"))), 0o644))
}

func (s *story) script(path, text string) {
	s.t.Helper()
	s.write(path, "#!/bin/sh\nset -e\n"+text+"\n")
	s.check(os.Chmod(filepath.Join(s.dir, path), 0o755))
}

func (s *story) removeFile(path string) {
	s.t.Helper()
	s.check(os.Remove(filepath.Join(s.dir, path)))
}

func (s *story) read(path string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, path))
	s.check(err)
	return string(text)
}

// replace edits a file, which must have the old text.
func (s *story) replace(path, old, replacement string) {
	s.t.Helper()
	text := s.read(path)
	if !strings.Contains(text, s.expand(old)) {
		s.t.Fatalf("%s has no %q:\n%s", path, old, text)
	}
	s.write(path, strings.ReplaceAll(text, s.expand(old), replacement))
}

// chart writes, or rewrites, charts/NAME with the documents as its one template.
func (s *story) chart(name string, documents ...string) {
	s.t.Helper()
	s.write("charts/"+name+"/Chart.yaml", "apiVersion: v2\nname: "+name+"\nversion: 1.0.0\n")
	s.write("charts/"+name+"/templates/all.yaml", strings.Join(documents, "\n---\n")+"\n")
}

// state writes a state for the cluster alpha. Each release is a name, which is its local
// chart's too, and optionally more keys: "web, needs: [db]".
func (s *story) state(releases ...string) {
	s.t.Helper()
	text := "name: $NS\nclusters:\n  alpha: {}\nreleases:\n"
	for _, release := range releases {
		name, _, _ := strings.Cut(release, ",")
		text += fmt.Sprintf("  - {namespace: $NS, chart: ./charts/%s, name: %s}\n", name, release)
	}
	s.write("keelson.yaml", text)
}

// app writes a state with one release, app, made of the documents.
func (s *story) app(documents ...string) {
	s.t.Helper()
	s.chart("app", documents...)
	s.state("app")
}

// encrypt writes a SOPS file, with the real sops, for the story's key.
func (s *story) encrypt(path, text string, flags ...string) {
	s.t.Helper()
	s.write(path, text)
	s.tool("sops", slices.Concat([]string{"encrypt", "--age", s.key.Recipient().String(), "--in-place"}, flags, []string{path})...)
}

func (s *story) eventually(condition func() bool, what string) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// run runs Keelson; ok and fails also check that it exits 0 or 1.
func (s *story) run(args ...string) *result {
	s.t.Helper()
	return s.start(args...).wait()
}

func (s *story) ok(args ...string) *result {
	s.t.Helper()
	return s.run(args...).exits(0)
}

func (s *story) fails(args ...string) *result {
	s.t.Helper()
	return s.run(args...).exits(1)
}

// clean checks that a diff shows neither change nor drift.
func (s *story) clean(args ...string) *result {
	s.t.Helper()
	return s.ok(append([]string{"diff", "--detailed-exitcode"}, args...)...)
}

// tool runs helm3, helm4 or sops, which must succeed.
func (s *story) tool(name string, args ...string) *result {
	s.t.Helper()
	return s.startProgram(tool(s.t, name), args...).wait().exits(0)
}

// helm runs helm3 or helm4 in the story's namespace on alpha.
func (s *story) helm(version string, args ...string) *result {
	s.t.Helper()
	return s.tool(version, append(args, "--kube-context", "alpha", "--namespace", "$NS")...)
}

// helmfile runs the real Helmfile, with Helm 3 and Kustomize on its PATH.
func (s *story) helmfile(args ...string) *result {
	s.t.Helper()
	theirs := *s
	theirs.env = append(slices.Clone(s.env), "HELMFILE_UPGRADE_NOTICE_DISABLED=true")
	theirs.setPath(filepath.Dir(tool(s.t, "helm3")), filepath.Dir(tool(s.t, "kustomize")))
	return theirs.startProgram(tool(s.t, "helmfile"), args...).wait()
}

// equal expands a text or a list of texts that is wanted.
func (s *story) equal(got, want any) {
	s.t.Helper()
	switch texts := want.(type) {
	case string:
		want = s.expand(texts)
	case []string:
		expanded := slices.Clone(texts)
		for i := range expanded {
			expanded[i] = s.expand(expanded[i])
		}
		want = expanded
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("(-want +got):\n%s", diff)
	}
}
