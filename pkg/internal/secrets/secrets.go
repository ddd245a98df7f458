// Package secrets decrypts SOPS files in memory.
//
// SOPS's own errors and log lines quote plaintext, hashes of it and sometimes private
// keys, so they are never passed on: every message here is written from what is known
// to be public, which is a file's key names and its recipients.
package secrets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/logging"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// File is the content of a SOPS file. It is shared between callers, who must not change it.
type File struct {
	// YAML is the plaintext as `sops decrypt` emits it. For a JSON file it is JSON.
	YAML []byte
	// Values holds each leaf that was encrypted, as text. Booleans, nulls and empty
	// strings are left out.
	Values []string
	// KeyDigest is a hash of the file's data key, in hex, or "" if the file was read without a key.
	// Only someone who can decrypt the file can compute it, so it must never be printed or stored.
	KeyDigest string

	// replace is nil if the file was read without a key.
	replace func(standIn StandIn) (*File, error)
}

// StandIn returns the replacement for the secret that is a file's nth encrypted value.
type StandIn func(n int, secret any) any

// Replaced returns the YAML of the file with a stand-in for each secret.
func (f *File) Replaced(standIn StandIn) ([]byte, error) {
	if f.replace == nil {
		return f.YAML, nil
	}
	replaced, err := f.replace(standIn)
	if err != nil {
		return nil, err
	}
	return replaced.YAML, nil
}

// Store decrypts each file once. It is safe for concurrent use.
type Store struct {
	files memo.Map[string, *File]
	// terminal is held while a key is used that may ask for a passphrase or a touch.
	terminal chan struct{}
}

// NewStore returns an empty store, and silences SOPS's loggers for the whole process.
func NewStore() *Store {
	silence()
	return &Store{terminal: make(chan struct{}, 1)}
}

func silence() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// Decrypt returns the file's plaintext. The first outcome is remembered, an error too,
// so ctx should be the whole run's.
func (s *Store) Decrypt(ctx context.Context, path string) (*File, error) {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return s.files.Do(path, func() (*File, error) {
		return open(path, func(doc *document) (*File, error) { return s.decrypt(ctx, doc) })
	})
}

func (s *Store) decrypt(ctx context.Context, doc *document) (*File, error) {
	metadata := &doc.tree.Metadata
	key, err := s.dataKey(ctx, metadata)
	if err != nil {
		return nil, err
	}
	cipher := aes.NewCipher()
	plaintexts := map[string]any{}
	file, mac, err := doc.reveal(func(ciphertext, path string) (any, error) {
		plaintext, err := cipher.Decrypt(ciphertext, key, path)
		if err == nil {
			plaintexts[ciphertext] = plaintext
		}
		return plaintext, err
	})
	if err != nil {
		return nil, err
	}
	recorded, err := cipher.Decrypt(metadata.MessageAuthenticationCode, key, metadata.LastModified.Format(time.RFC3339))
	if err != nil {
		return nil, errors.New("its MAC cannot be opened, so sops.mac or sops.lastmodified was changed, or merged from another version; " +
			restore)
	}
	if recorded != mac {
		return nil, errors.New("its content does not match its MAC, so it was edited or merged without sops; " + restore)
	}
	file.KeyDigest = keyDigest(key)
	file.replace = func(standIn StandIn) (*File, error) { return doc.revealAgain(plaintexts, standIn) }
	return file, nil
}

// keyDigest derives a key for the fingerprints in saved plans. Plans that users keep depend on its bytes.
func keyDigest(dataKey []byte) string {
	sum := sha256.Sum256(append([]byte("keelson plan key\x00"), dataKey...))
	return hex.EncodeToString(sum[:])
}

// Placeholders returns the file with a stand-in of the right type for each encrypted
// value. It needs no key, and so cannot check the MAC.
func Placeholders(path string) (*File, error) { return withoutKey(path, placeholder) }

// Ciphertexts returns the file's values as they are stored, without SOPS's metadata.
func Ciphertexts(path string) ([]byte, error) {
	file, err := withoutKey(path, func(ciphertext string) (any, error) {
		standIn, err := placeholder(ciphertext)
		if _, isComment := standIn.(sops.Comment); isComment || err != nil {
			return standIn, err
		}
		return ciphertext, nil
	})
	if err != nil {
		return nil, err
	}
	return file.YAML, nil
}

func withoutKey(path string, standIn func(ciphertext string) (any, error)) (*File, error) {
	silence()
	return open(path, func(doc *document) (*File, error) {
		file, _, err := doc.reveal(func(ciphertext, _ string) (any, error) { return standIn(ciphertext) })
		if err != nil {
			return nil, err
		}
		return &File{YAML: file.YAML}, nil
	})
}

// open parses a file for use, and puts its name on any error.
func open(path string, use func(*document) (*File, error)) (file *File, err error) {
	text, err := textfile.Read(path)
	if err == nil {
		err = yamlfile.CheckLimits(text, textfile.Display(path))
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		// SOPS panics on some malformed files. The panic's value may hold plaintext.
		if recover() != nil {
			file, err = nil, errors.New("SOPS cannot read it; "+restore)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", textfile.Display(path), err)
		}
	}()
	doc, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	return use(doc)
}
