package state

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

type files map[string]string

// loaded is what came of loading a state.
type loaded struct {
	*State
	err      error
	warnings []string
}

// load writes the files into a new working directory, whose name is no valid glob, and loads them.
func load(t *testing.T, content files, options Options) *loaded {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "estate [eu")
	for name, text := range content {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(strings.TrimPrefix(text, "\n")), 0o644))
	}
	t.Chdir(dir)
	l := &loaded{}
	options.Kubeconfig = func(model.Cluster) (string, string) { return "current", "default" }
	options.Redactor, options.Log = redact.New(), slog.New(slog.DiscardHandler)
	options.Warn = func(text string) { l.warnings = append(l.warnings, text) }
	l.State, l.err = Load(t.Context(), options)
	return l
}

func loadSound(t *testing.T, state string) *loaded {
	t.Helper()
	l := load(t, files{"keelson.yaml": state}, Options{})
	check(t, l.err)
	return l
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// onlyError checks that there is exactly one error, and that it has the text.
func onlyError(t *testing.T, err error, want string) {
	t.Helper()
	if len(errlist.Split(err)) != 1 || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v\nwant one error with %s", err, want)
	}
}

func ids(targets []*model.Target) string {
	var names []string
	for _, target := range targets {
		names = append(names, target.ID.String())
	}
	return strings.Join(names, " ")
}
