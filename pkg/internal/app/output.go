package app

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/keelson/keelson/pkg/internal/atomicfile"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// WriteFile writes a file that the user asked for. One that holds secrets is for its owner alone.
func WriteFile(path string, text []byte, secret bool) (err error) {
	mode := fs.FileMode(0o644)
	if secret {
		mode = 0o600
		if info, statErr := os.Stat(path); statErr == nil && info.Mode().IsRegular() { // it would keep its mode
			err = os.Chmod(path, mode)
		}
	}
	if err == nil {
		err = atomicfile.Update(path, text, mode)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", textfile.Display(path), err)
	}
	return nil
}
