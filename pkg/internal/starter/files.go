// Package starter makes the files of a new state.
package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// StateFile is the name of a new state.
const StateFile = "keelson.yaml"

// File is a file that is yet to be written.
type File struct {
	// Path is relative to the state's folder, with slashes.
	Path string
	Text []byte
	// Private is set for plaintext that may hold secrets.
	Private bool
}

// Write creates all of the files or none, and never replaces one.
func Write(dir string, files []File) error {
	var taken errlist.List
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if _, err := os.Lstat(path); err == nil {
			taken.Add(fmt.Errorf("%s exists, so nothing was written; move it away", textfile.Display(path)))
		}
	}
	if taken.Len() > 0 {
		return taken.Err()
	}
	for i, file := range files {
		if err := file.create(dir); err != nil {
			return fmt.Errorf("%w; no file was kept, so see that the folder can be written to", errors.Join(err, Remove(dir, files[:i])))
		}
	}
	return nil
}

// Remove takes back what Write did, with the folders that this leaves empty.
func Remove(dir string, files []File) (err error) {
	for _, file := range files {
		err = errors.Join(err, os.Remove(filepath.Join(dir, file.Path)))
		for folder := filepath.Dir(file.Path); folder != "."; folder = filepath.Dir(folder) {
			if info, err := os.Lstat(filepath.Join(dir, folder)); err == nil && info.IsDir() {
				_ = os.Remove(filepath.Join(dir, folder)) // one that has other files stays
			}
		}
	}
	return err
}

func (f File) create(dir string) error {
	path, mode := filepath.Join(dir, f.Path), fs.FileMode(0o644)
	if f.Private {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.Text)
	err = errors.Join(err, out.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
