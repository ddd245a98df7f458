// Package e2e tests Keelson through its command line, against real API servers. Each test is a
// story: a series of edits and commands, as a user would make them.
package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// world is what the stories share. TestMain sets it once, before any of them runs.
var world struct {
	root, work string
	keelson    string
	sandbox    *sandbox
	tools      sync.Map
	argo       sync.Once
	// These do their work when a story first asks for it.
	released      func() (releasedBuild, error)
	releasedFlags func() (map[string][]releasedFlag, error)
}

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "the end-to-end tests cannot start:", err)
		_ = os.RemoveAll(world.work)
		os.Exit(1)
	}
	code := m.Run()
	world.sandbox.stop()
	_ = os.RemoveAll(world.work)
	os.Exit(code)
}

func setUp() (err error) {
	world.root, err = filepath.Abs("../..")
	if err != nil {
		return err
	}
	world.work, err = os.MkdirTemp("", "keelson-e2e-")
	if err != nil {
		return err
	}
	world.released = sync.OnceValues(buildReleased)
	world.releasedFlags = sync.OnceValues(listReleasedFlags)
	world.keelson = filepath.Join(world.work, "keelson")
	race := fmt.Sprint("-race=", hasRaceDetector()) // as the tests were built, so the libraries are compiled already
	if _, err := runIn(world.root, "go", "build", race, "-buildvcs=false", "-o", world.keelson, "./cmd/keelson"); err != nil {
		return err
	}
	sandboxModule := filepath.Join(world.root, "test/sandbox")
	if _, err := runGo(sandboxModule, "build", "-o", filepath.Join(world.work, "sandbox"), "."); err != nil {
		return err
	}
	world.sandbox, err = startSandbox(filepath.Join(world.work, "clusters"), "--clusters", "alpha,beta")
	return err
}

// sandbox is a set of running clusters, which ends when its standard input is closed.
type sandbox struct {
	kubeconfig string
	// env has what the sandbox's env file exports, as NAME=value.
	env  []string
	stop func()
}

func startSandbox(dir string, args ...string) (*sandbox, error) {
	cmd := exec.Command(filepath.Join(world.work, "sandbox"), append([]string{"serve", "--dir", dir}, args...)...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &sandbox{kubeconfig: filepath.Join(dir, "kubeconfig"), stop: func() { _, _ = stdin.Close(), cmd.Wait() }}
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		s.stop()
		return nil, fmt.Errorf("the sandbox did not start: %s", cmd.ProcessState)
	}
	exports, err := os.ReadFile(filepath.Join(dir, "env"))
	for line := range strings.Lines(string(exports)) {
		if assignment, ok := strings.CutPrefix(strings.TrimSpace(line), "export "); ok {
			s.env = append(s.env, strings.ReplaceAll(assignment, "'", ""))
		}
	}
	return s, err
}

// ownSandbox starts clusters that the test shares with no other.
func ownSandbox(t *testing.T, args ...string) *sandbox {
	t.Helper()
	s, err := startSandbox(t.TempDir(), args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.stop)
	return s
}

// tool returns the path of one of the programs that scripts/tool installs.
func tool(t testing.TB, name string) string {
	t.Helper()
	find, _ := world.tools.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) {
		cmd := exec.Command(filepath.Join(world.root, "scripts/tool"), name)
		cmd.Stderr = os.Stderr
		return cmd.Output()
	}))
	path, err := find.(func() ([]byte, error))()
	if err != nil {
		t.Fatalf("install %s: %v", name, err)
	}
	return strings.TrimSpace(string(path))
}
