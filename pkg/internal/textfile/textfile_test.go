package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for _, saved := range []string{
		"é\nb\n", "\ufeffé\r\nb\r\n", "é\rb\r", "\ufeff\ufeffé\r\n\ufeffb\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00", "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := Clean([]byte(saved)); err != nil || string(got) != "é\nb\n" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for _, saved := range []string{"a\n\xe9\n", "a\nb\x00"} {
		if _, err := Clean([]byte(saved)); err == nil || !strings.Contains(err.Error(), "line 2 is not UTF-8") {
			t.Errorf("%q: got %v", saved, err)
		}
	}
	for _, saved := range []string{"\xff\xfea\x00b", "\xff\xfe\x3d\xd8a\x00"} {
		if _, err := Clean([]byte(saved)); err == nil || !strings.Contains(err.Error(), "UTF-16 is cut short") {
			t.Errorf("%q: got %v", saved, err)
		}
	}
}

func TestReadNamesTheFileOnce(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if _, err := Read(filepath.Join(dir, "none")); !errors.Is(err, fs.ErrNotExist) || err.Error() != "none: no such file or directory" {
		t.Errorf("a missing file: %v", err)
	}
	if err := errors.Join(os.WriteFile("large", nil, 0o644), os.Truncate("large", MaxSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(filepath.Join(dir, "large")); err == nil || err.Error() != "large: larger than the limit of 32 MiB" {
		t.Errorf("a large file: %v", err)
	}
}
