package errlist

import (
	"errors"
	"io"
	"testing"
)

func TestJoin(t *testing.T) {
	if err := Join(nil, Join()); err != nil {
		t.Errorf("no errors: %v", err)
	}
	if err := Join(io.EOF, errors.New("EOF")); !errors.Is(err, io.EOF) || err.Error() != "EOF" {
		t.Errorf("one error twice: %v", err)
	}
	err := Join(errors.New("a:\nadvice"), Join(errors.New("b"), errors.New("c:\nadvice")))
	if want := "3 problems:\n  - a:\n    advice\n  - b\n  - c: (as above)"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
