package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// releasedCommit is the release that the current code must stay compatible with.
const releasedCommit = "e558cfb028757e73210a535d8a7a568cbfd712fc"

// releasedBuild has the paths of that release's source and of its binary.
type releasedBuild struct{ source, binary string }

func released(t testing.TB) releasedBuild {
	t.Helper()
	build, err := world.released()
	if err != nil {
		t.Fatalf("cannot build the released commit: %v", err)
	}
	return build
}

// released returns the same story, told with the released binary.
func (s *story) released() *story {
	s.t.Helper()
	old := *s
	old.binary = released(s.t).binary
	return &old
}

// buildReleased keeps what it builds in the cache that scripts/tool uses.
func buildReleased() (releasedBuild, error) {
	userCache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	dir := filepath.Join(cmp.Or(os.Getenv("KEELSON_DEV_CACHE"), filepath.Join(userCache, "keelson-dev")), "released", releasedCommit)
	build := releasedBuild{source: filepath.Join(dir, "source"), binary: filepath.Join(dir, "keelson")}
	if err := createOnce(build.source, func(path string) error { return extractCommit(world.root, releasedCommit, path) }); err != nil {
		return build, err
	}
	return build, createOnce(build.binary, func(path string) error {
		// This takes minutes, in which the stories that are running must not miss their deadlines.
		_, err := runIn(build.source, "nice", "env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", path, "./cmd/keelson")
		return err
	})
}

// createOnce creates a file or a folder that does not exist yet. It appears whole or not at all.
func createOnce(path string, create func(temporary string) error) error {
	if pathExists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(path), "work.")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	temporary := filepath.Join(work, filepath.Base(path))
	if err := create(temporary); err != nil {
		return err
	}
	err = os.Rename(temporary, path)
	if pathExists(path) {
		return nil // another run of the tests may have been faster
	}
	return err
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func extractCommit(repository, commit, dir string) error {
	if _, err := runIn(repository, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("this clone lacks commit %.7s; if it is shallow, run `git fetch --unshallow`: %w", commit, err)
	}
	if _, err := runIn(repository, "git", "archive", "--output", dir+".tar", commit); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	_, err := runIn(dir, "tar", "-xf", dir+".tar")
	return err
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// runGo compiles without C and without the race detector, as `make lint` does, whose work it then reuses.
func runGo(dir string, args ...string) (stdout string, err error) {
	return runIn(dir, "env", append([]string{"CGO_ENABLED=0", "go"}, args...)...)
}

// runIn runs a development tool with the test's own environment, and with no time limit.
func runIn(dir, program string, args ...string) (stdout string, err error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}

func TestAShallowCloneIsToldHowToGetTheReleasedCommit(t *testing.T) {
	team := newTeam(t, "web")
	first := team.git("rev-parse", "HEAD")
	team.push()
	shallow := team.clone("--depth=1")
	source := filepath.Join(t.TempDir(), "source")
	if err := extractCommit(shallow.dir, first, source); err == nil || !strings.Contains(err.Error(), "`git fetch --unshallow`") {
		t.Fatalf("the error does not give the remedy: %v", err)
	}
	shallow.git("fetch", "--unshallow")
	team.check(extractCommit(shallow.dir, first, source))
	team.equal(pathExists(filepath.Join(source, "keelson.yaml")), true)
}
