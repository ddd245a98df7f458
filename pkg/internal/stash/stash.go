// Package stash keeps, from one run to the next, results that are slow to make.
//
// Each result is encrypted with a key that is derived from what it was made from. So it opens only
// for a caller who holds that very source: a stale or damaged entry is a miss, and the disk alone
// tells nothing. Nothing here can fail a run; the worst outcome is that the work is done again.
package stash

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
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
	// build goes into every key, since another parser may make something else of the same source.
	build string
	sweep sync.Once
}

// New returns the stash of a cache folder, or nil if there is none.
func New(cacheDir string) *Stash {
	build, known := debug.ReadBuildInfo()
	if cacheDir == "" || !known {
		return nil
	}
	return &Stash{dir: filepath.Join(cacheDir, "stash"), build: fmt.Sprintf("%x", sha256.Sum256([]byte(build.String())))}
}

func (s *Stash) path(name string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

func (s *Stash) cipher(source []byte) cipher.AEAD {
	key := sha256.New()
	key.Write([]byte(s.build))
	key.Write(source)
	block, _ := aes.NewCipher(key.Sum(nil))        // the key's size is valid
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES
	return aead
}

// Has reports whether a result may be there, for a caller to whom the source costs something.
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
	data, err := os.ReadFile(s.path(name))
	if err == nil {
		data, err = s.cipher(source).Open(data[:0], nil, data, nil)
	}
	if err == nil {
		data, err = s2.Decode(nil, data)
	}
	if err != nil {
		return nil
	}
	return data
}

// Put replaces the result that is kept under the name. If it is to stay private, the source
// must be too rich to be guessed.
func (s *Stash) Put(name string, source, result []byte) {
	if s == nil || os.MkdirAll(s.dir, 0o755) != nil {
		return
	}
	s.sweep.Do(s.removeOld)
	file, err := os.CreateTemp(s.dir, ".new-*")
	if err != nil {
		return
	}
	_, err = file.Write(s.cipher(source).Seal(nil, nil, s2.Encode(nil, result), nil))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), s.path(name)) != nil {
		_ = os.Remove(file.Name()) // or else removeOld will
	}
}

func (s *Stash) removeOld() {
	entries, _ := os.ReadDir(s.dir) // what cannot be listed stays
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(s.dir, entry.Name())) // another process may have been first
		}
	}
}
