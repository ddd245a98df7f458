// Package stash keeps, from one run to the next, results that are slow to make.
//
// An entry is a SHA-256 digest followed by the compressed result. The digest covers the result, the source that
// it was made from and the build of Keelson, so an entry that is stale, damaged, half written or in another
// format is a miss. Nothing here can fail a run; the worst outcome is that the work is done again.
//
// Entries are not encrypted, so they must hold no secrets.
package stash

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
)

// maxAge is how long an entry is kept after it was written.
const maxAge = 30 * 24 * time.Hour

// Stash is a folder that any number of processes may share. A nil one keeps nothing.
type Stash struct {
	dir string
	// build goes into every digest, since another build's parser may make something else of the same source.
	build string
	sweep sync.Once
}

// New returns the stash of a cache folder, or nil if there is none.
func New(cacheDir string) *Stash {
	build, known := debug.ReadBuildInfo()
	if cacheDir == "" || !known {
		return nil
	}
	return &Stash{dir: filepath.Join(cacheDir, "stash"), build: build.String()}
}

func (s *Stash) path(name string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

func (s *Stash) digest(source, compressed []byte) []byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s\x00%x\x00", s.build, sha256.Sum256(source))
	hash.Write(compressed)
	return hash.Sum(nil)
}

// Has reports whether there is an entry under the name. A caller for whom the source costs a request asks this first.
func (s *Stash) Has(name string) bool {
	if s == nil {
		return false
	}
	_, err := os.Stat(s.path(name))
	return err == nil
}

// Get returns the result that was made from the source, or nil.
func (s *Stash) Get(name string, source []byte) []byte {
	if s == nil {
		return nil
	}
	entry, err := os.ReadFile(s.path(name))
	if err != nil || len(entry) < sha256.Size {
		return nil
	}
	digest, compressed := entry[:sha256.Size], entry[sha256.Size:]
	if !bytes.Equal(digest, s.digest(source, compressed)) {
		return nil
	}
	result, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil
	}
	return result
}

// Put replaces the result that is kept under the name.
func (s *Stash) Put(name string, source, result []byte) {
	if s == nil || os.MkdirAll(s.dir, 0o755) != nil {
		return
	}
	s.sweep.Do(s.removeOld)
	compressed := s2.Encode(nil, result)
	_ = os.WriteFile(s.path(name), append(s.digest(source, compressed), compressed...), 0o600) // a failed write is a later miss
}

func (s *Stash) removeOld() {
	entries, _ := os.ReadDir(s.dir) // what cannot be listed stays
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(s.dir, entry.Name())) // another process may have been first
		}
	}
}
