package state

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Edited loads the state as it would be after some edits, which it does not make. It gives no warning, and asks for no
// secret a second time.
func (s *State) Edited(ctx context.Context, edits []textfile.Edit) (*State, error) {
	edited, _, err := s.reload(ctx, edits)
	return edited, err
}

// OwnFiles returns the files that decide what the state's releases are, and that are the user's to edit: none is encrypted,
// none was fetched, and no two are one file.
func (s *State) OwnFiles(ctx context.Context) (files []*textfile.Verbatim, err error) {
	_, paths, err := s.reload(ctx, nil)
	if err != nil {
		return nil, err
	}
	slices.Sort(paths)
	seen := map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || s.options.Git.Holds(path) || seen[realPath(path)] {
			continue
		}
		seen[realPath(path)] = true
		file, err := textfile.ReadVerbatim(path)
		if err != nil {
			continue // a template may read a file that is no text
		}
		if text, _ := textfile.Clean([]byte(file.Text)); !secrets.Encrypted(text) {
			files = append(files, file)
		}
	}
	return files, nil
}

// HasRead reports whether a file is, under any name, one of the state, values, secrets or lock files of this run.
func (s *State) HasRead(path string) bool {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() {
		return false
	}
	paths := s.LockFiles(false)
	for _, r := range []*reader{s.reader, s.keyless} {
		paths = slices.Concat(paths, r.files.Keys(), r.secretFiles.Keys())
	}
	return slices.ContainsFunc(paths, func(read string) bool {
		other, err := os.Stat(read)
		return err == nil && os.SameFile(file, other)
	})
}

// reload also returns the paths that it has read.
func (s *State) reload(ctx context.Context, edits []textfile.Edit) (*State, []string, error) {
	options := s.options
	options.Warn = func(string) {}
	options.Log = slog.New(slog.DiscardHandler)
	t := newState(options)
	t.reader.decrypt, t.reader.stores = s.reader.decrypt, s.reader.stores

	contents := map[string][]byte{}
	for _, edit := range edits {
		contents[realPath(edit.Path)] = edit.After
	}
	var byTemplates memo.Map[string, []byte]
	t.reader.engine.ReadFile = func(path string) ([]byte, error) {
		return byTemplates.Do(path, func() ([]byte, error) {
			if content, edited := contents[realPath(path)]; edited {
				return content, nil
			}
			return textfile.ReadRaw(path)
		})
	}
	for _, path := range slices.Concat(s.reader.files.Keys(), s.keyless.files.Keys()) {
		for _, r := range []*reader{t.reader, t.keyless} {
			_, _ = r.files.Do(path, func() ([]byte, error) { // whoever reads it gets the error
				if content, edited := contents[realPath(path)]; edited {
					return textfile.Clean(content)
				}
				return s.reader.read(path) // it may be a pipe, which can be read only once
			})
		}
	}
	if _, err := t.load(ctx); err != nil {
		return nil, nil, err
	}
	return t, slices.Concat(t.reader.files.Keys(), t.keyless.files.Keys(), byTemplates.Keys()), t.Unknown
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
