// Package atomicfile replaces files so that a reader, a crash or a full disk finds the old
// content or the new, never a part.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Write makes the file and its folders. It replaces a link, and does not follow it.
func Write(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".keelson-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, writeErr := f.Write(data)
	for _, err := range []error{writeErr, f.Sync(), f.Close(), os.Chmod(f.Name(), mode)} {
		if err != nil {
			return err
		}
	}
	return os.Rename(f.Name(), path)
}

// Update is Write for a path of the user's: it follows a link, a file that is there keeps its
// mode, and a device is written to and not replaced.
func Update(path string, data []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return os.WriteFile(path, data, mode)
		}
		mode = info.Mode().Perm()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return Write(path, data, mode)
}
