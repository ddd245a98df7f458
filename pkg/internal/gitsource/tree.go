package gitsource

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keelson/keelson/pkg/internal/atomicfile"
)

// listing has a description of each entry of a tree, by its path. It is kept beside the tree,
// because a chart that has lost a template still renders, and an apply would delete its objects.
type listing map[string]string

const aFolder = "folder"

func listingPath(tree string) string { return tree + ".json" }

// describe does not follow a link.
func describe(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return aFolder, nil
	case !info.Mode().IsRegular():
		target, err := os.Readlink(path)
		return "link to " + target, err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// isIntact reports whether all of a commit's files are as they were fetched. It passes over
// added ones, which the hooks of a fetched state may write.
func isIntact(tree string) bool {
	var files listing
	text, err := os.ReadFile(listingPath(tree))
	if err != nil || json.Unmarshal(text, &files) != nil || len(files) == 0 {
		return false
	}
	for name, want := range files {
		if got, err := describe(filepath.Join(tree, name)); err != nil || got != want {
			return false
		}
	}
	return true
}

// install turns a fresh clone into the tree. A tree that is there already is repaired entry by
// entry, since another run may be reading it.
func install(clone, tree string) error {
	if err := errors.Join(os.RemoveAll(filepath.Join(clone, ".git")), dropOutwardLinks(clone)); err != nil {
		return err
	}
	files := listing{}
	err := fs.WalkDir(os.DirFS(clone), ".", func(name string, entry fs.DirEntry, err error) error {
		// A submodule's .git names the clone's own folder.
		if err == nil && entry.Name() != ".git" {
			files[name], err = describe(filepath.Join(clone, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	if os.Rename(clone, tree) != nil {
		if err := repair(clone, tree, files); err != nil {
			return err
		}
	}
	text, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return atomicfile.Write(listingPath(tree), text, 0o600)
}

// repair replaces the entries of a tree that differ from the clone's. It handles a folder
// before the entries in it, so it never writes through a link.
func repair(clone, tree string, files listing) error {
	// The root is taken first, since some names sort before a dot.
	for _, name := range append([]string{"."}, slices.Sorted(maps.Keys(files))...) {
		path := filepath.Join(tree, name)
		got, _ := describe(path) // what cannot be read is replaced
		if got == files[name] {
			continue
		}
		var err error
		// A rename replaces only a file with a file.
		if got != "" && (got == aFolder || files[name] == aFolder) {
			err = os.RemoveAll(path)
		}
		if files[name] == aFolder {
			err = errors.Join(err, os.MkdirAll(path, 0o755))
		} else {
			err = errors.Join(err, os.Rename(filepath.Join(clone, name), path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropOutwardLinks keeps someone else's repository from bringing this machine's files into a chart.
func dropOutwardLinks(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, err := root.Stat(path); err != nil {
			return root.Remove(path)
		}
		return nil
	})
}

// Holds reports whether a path lies within a fetched tree. It need not follow links, since
// those that lead out were dropped.
func Holds(tree, path string) bool {
	within, err := filepath.Rel(tree, path)
	return err == nil && filepath.IsLocal(within)
}
