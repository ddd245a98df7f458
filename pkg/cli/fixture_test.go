package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// inEmptyFolder moves the test to a folder of its own, with no kubeconfig, no key and no settings.
func inEmptyFolder(t *testing.T) {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		prefix, _, _ := strings.Cut(name, "_")
		if slices.Contains([]string{"KEELSON", "HELMFILE", "HELM", "SOPS", "XDG"}, prefix) {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KEELSON_CACHE_HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "kubeconfig"))
	t.Chdir(t.TempDir())
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// run checks a command's exit code, and that its output has the texts. It returns stdout.
func run(t *testing.T, args []string, code int, texts ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); got != code {
		t.Fatalf("%q exits %d, not %d:\n%s%s", args, got, code, &stdout, &stderr)
	}
	for _, text := range texts {
		if !strings.Contains(stdout.String()+stderr.String(), text) {
			t.Errorf("%q does not print %q:\n%s%s", args, text, &stdout, &stderr)
		}
	}
	return stdout.String()
}
