package stash

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAResultIsUsedOnlyForItsSourceAndOnlyIfWhole(t *testing.T) {
	dir, source, result := t.TempDir(), []byte("source"), []byte("a result")
	New(dir).Put("name", source, result)
	s := New(dir)
	if got := s.Get("name", source); !bytes.Equal(got, result) || !s.Has("name") {
		t.Fatalf("got %q", got)
	}
	otherBuild := &Stash{dir: s.dir, build: "other"}
	for what, got := range map[string][]byte{
		"another source": s.Get("name", []byte("sourcf")),
		"another name":   s.Get("other", source),
		"another build":  otherBuild.Get("name", source),
	} {
		if got != nil {
			t.Errorf("%s gives %q", what, got)
		}
	}
	stored, err := os.ReadFile(s.path("name"))
	if err != nil {
		t.Fatal(err)
	}
	for i := range stored {
		flipped := bytes.Clone(stored)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, stored[:i]} {
			if err := os.WriteFile(s.path("name"), damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if got := s.Get("name", source); got != nil {
				t.Fatalf("damage at byte %d gives %q", i, got)
			}
		}
	}
}

func TestAnEntryInAnotherFormatIsAMissAndIsReplaced(t *testing.T) {
	s := New(t.TempDir())
	s.Put("name", nil, []byte("x"))
	// Random bytes are what an encrypted entry of an earlier version looks like.
	foreign := make([]byte, 1000)
	rand.Read(foreign)
	if err := os.WriteFile(s.path("name"), foreign, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := s.Get("name", nil); got != nil {
		t.Fatalf("got %q", got)
	}
	s.Put("name", nil, []byte("new"))
	if got := s.Get("name", nil); string(got) != "new" {
		t.Errorf("got %q", got)
	}
}

func TestOldEntriesGo(t *testing.T) {
	dir, long := t.TempDir(), time.Now().Add(-maxAge-time.Hour)
	s := New(dir)
	s.Put("old", nil, []byte("x"))
	s.Put("recent", nil, []byte("x"))
	if err := os.Chtimes(s.path("old"), long, long); err != nil {
		t.Fatal(err)
	}
	New(dir).Put("new", nil, []byte("x"))
	if s.Has("old") || !s.Has("recent") || !s.Has("new") {
		t.Errorf("old: %t, recent: %t, new: %t", s.Has("old"), s.Has("recent"), s.Has("new"))
	}
}

func TestWithNowhereToWriteNothingIsKept(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*Stash{New(""), New(file)} {
		s.Put("name", nil, []byte("x"))
		if s.Has("name") || s.Get("name", nil) != nil {
			t.Errorf("%+v has kept it", s)
		}
	}
}
