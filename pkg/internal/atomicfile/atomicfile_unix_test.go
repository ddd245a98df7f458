//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestUpdateKeepsALinkAndAMode(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.WriteFile("file", []byte("old"), 0o600), os.Symlink("file", "link"), Update("link", []byte("new"), 0o644)))
	text, readErr := os.ReadFile("file")
	info, statErr := os.Stat("file")
	check(t, errors.Join(readErr, statErr))
	if string(text) != "new" || info.Mode() != 0o600 {
		t.Errorf("got %q with mode %s", text, info.Mode())
	}
}

func TestUpdateWritesIntoAPipe(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, syscall.Mkfifo("pipe", 0o600))
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, errors.Join(err, Update("pipe", []byte("new"), 0o644)))
	text, err := io.ReadAll(pipe)
	check(t, errors.Join(err, pipe.Close()))
	if string(text) != "new" {
		t.Errorf("got %q", text)
	}
}
