package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
	s := &story{t: t, dir: t.TempDir(), ns: "t" + strings.ToLower(rand.Text()[:8]), sandbox: sandbox, key: key}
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

func (s *story) write(path, text string) {
	s.t.Helper()
	path = filepath.Join(s.dir, path)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(s.expand(strings.TrimPrefix(text, "\n"))), 0o644))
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

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// process is a program that is still running.
type process struct {
	s              *story
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
	err            error
}

func (s *story) startProgram(program string, args ...string) *process {
	s.t.Helper()
	p := &process{s: s, cmd: exec.CommandContext(s.t.Context(), program), ended: make(chan struct{})}
	for _, arg := range args {
		p.cmd.Args = append(p.cmd.Args, s.expand(arg))
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	s.check(p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	return p
}

// start runs Keelson in the background.
func (s *story) start(args ...string) *process {
	s.t.Helper()
	return s.startProgram(world.keelson, args...)
}

// awaitText waits until the process has printed the text.
func (p *process) awaitText(text string) *process {
	p.s.t.Helper()
	printed := func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), p.s.expand(text)) }
	p.s.eventually(func() bool {
		select {
		case <-p.ended:
			return true
		default:
			return printed()
		}
	}, "keelson to print "+text)
	if !printed() {
		p.s.t.Fatalf("ended without printing %q:\n%s", text, p.wait())
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.s.t.Helper()
	p.s.check(p.cmd.Process.Signal(signal))
	return p
}

func (p *process) wait() *result {
	p.s.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(2 * patience):
		p.s.t.Fatalf("%v does not end:\n%s%s", p.cmd.Args, &p.stdout, &p.stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](p.err); !exited {
		p.s.check(p.err)
	}
	r := &result{s: p.s, args: p.cmd.Args, code: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String()}
	return r.lacks("DATA RACE", "panic:")
}

func (s *story) eventually(condition func() bool, what string) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// result is how a program ended. Its checks end the test when they fail.
type result struct {
	s              *story
	args           []string
	code           int
	stdout, stderr string
}

func (r *result) String() string {
	return fmt.Sprintf("$ %s %s\n--- exit %d, stdout:\n%s--- stderr:\n%s", filepath.Base(r.args[0]), strings.Join(r.args[1:], " "), r.code, r.stdout, r.stderr)
}

func (r *result) exits(code int) *result {
	r.s.t.Helper()
	if r.code != code {
		r.s.t.Fatalf("want exit code %d:\n%s", code, r)
	}
	return r
}

// has checks stdout and stderr together.
func (r *result) has(texts ...string) *result {
	r.s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, r.s.expand(text)) {
			r.s.t.Fatalf("want %q in:\n%s", r.s.expand(text), r)
		}
	}
	return r
}

func (r *result) lacks(texts ...string) *result {
	r.s.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, r.s.expand(text)) {
			r.s.t.Fatalf("want no %q in:\n%s", r.s.expand(text), r)
		}
	}
	return r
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

// target is an entry of the JSON that diff and apply print.
type target struct {
	Environment, Cluster, Namespace, Name string
	Action, Reason, Result, Error         string
	Provisional                           bool
	Revision                              int
	Refusals                              []struct{ Object, Reason, Remedy, Flag string }
	Health                                struct{ Status, Message string }
	Objects                               []struct{ APIVersion, Kind, Namespace, Name, Change, Hook string }
}

// changes spells the objects as "create ConfigMap/name", sorted.
func (t target) changes() []string {
	var changes []string
	for _, o := range t.Objects {
		changes = append(changes, fmt.Sprintf("%s %s/%s", o.Change, o.Kind, o.Name))
	}
	slices.Sort(changes)
	return changes
}

func (r *result) decode(into any) {
	r.s.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.s.t.Fatalf("stdout is not one JSON document: %v\n%s", err, r)
	}
}

func (r *result) targets() []target {
	r.s.t.Helper()
	var document struct {
		Version int
		Targets []target
	}
	r.decode(&document)
	r.s.equal(document.Version, 1)
	return document.Targets
}

// target finds a release by name, or by cluster/name.
func (r *result) target(name string) target {
	r.s.t.Helper()
	for _, t := range r.targets() {
		if t.Name == name || t.Cluster+"/"+t.Name == name {
			return t
		}
	}
	r.s.t.Fatalf("no target %s in:\n%s", name, r)
	return target{}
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
