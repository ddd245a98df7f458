package app

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// writeOutput writes a file that the user asked for. One that holds secrets is for its owner alone.
func writeOutput(path string, text []byte, secret bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if !secret {
		return os.WriteFile(path, text, 0o644)
	}
	// A file that is already there would keep its mode.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
