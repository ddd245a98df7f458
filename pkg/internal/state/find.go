package state

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// ErrNoState says that a folder has no state file.
var ErrNoState = errors.New("no keelson.yaml or helmfile.yaml")

// find returns the absolute path of the state: a file, or a folder with its state files. Where
// path is empty, only the usual names are looked for, in dir or else the working directory.
func find(path, dir string) (abs string, files []string, err error) {
	if abs, err = filepath.Abs(cmp.Or(path, dir)); err != nil {
		return "", nil, err
	}
	info, err := os.Stat(abs)
	if errors.Is(err, os.ErrNotExist) {
		return "", nil, fmt.Errorf("the state file %s does not exist; %s", path, nearestFile(abs, "check -f and KEELSON_FILE"))
	}
	if err != nil || !info.IsDir() {
		return abs, nil, err
	}
	found, err := usualState(abs)
	// Helmfile reads every file of a folder that it is given.
	if path != "" && !strings.HasPrefix(filepath.Base(found), "keelson.") && !isDir(found) && (err == nil || errors.Is(err, ErrNoState)) {
		if files := stateFiles(abs); slices.ContainsFunc(files, func(file string) bool { return file != found && looksLikeState(file) }) {
			return abs, files, nil
		}
	}
	if err == nil && isDir(found) {
		if files = stateFiles(found); len(files) == 0 {
			err = fmt.Errorf("%w: %s has no *.yaml or *.yaml.gotmpl files", ErrNoState, textfile.Display(found))
		}
	}
	return found, files, err
}

func usualState(dir string) (string, error) {
	for _, names := range [][]string{{"keelson.yaml", "keelson.yaml.gotmpl"}, {"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"}} {
		var found []string
		for _, name := range names {
			if candidate := filepath.Join(dir, name); exists(candidate) {
				found = append(found, candidate)
			}
		}
		if len(found) > 1 {
			return "", fmt.Errorf("both %s and %s exist; remove one, or choose with -f", textfile.Display(found[0]), textfile.Display(found[1]))
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	for _, name := range []string{"keelson.yml", "helmfile.yml"} {
		if path := filepath.Join(dir, name); exists(path) {
			return "", fmt.Errorf("%s is not a name that is looked for; end it with .yaml, or name it with -f", textfile.Display(path))
		}
	}
	return "", fmt.Errorf("%w in %s; go to the state's folder, or name the file with -f", ErrNoState, dir)
}

var (
	stateName = regexp.MustCompile(`\.y.*ml(\.gotmpl)?$`)
	stateKey  = regexp.MustCompile(`(?m)^(releases|helmfiles|bases):`)
)

// stateFiles returns a folder's YAML files and templates of such, in order of name.
func stateFiles(dir string) (files []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has none
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); stateName.MatchString(entry.Name()) && !isDir(path) {
			files = append(files, path)
		}
	}
	return files
}

func looksLikeState(path string) bool {
	data, err := textfile.Read(path)
	return err == nil && stateKey.Match(data)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// sameFile sees through links.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// nearestFile ends an error about a missing file: with a neighbour that it may be a
// misspelling of, else with the remedy.
func nearestFile(path, remedy string) string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // a missing folder has no neighbours
	name := filepath.Base(path)
	for _, entry := range entries {
		// The bar is high, since a neighbour is often another cluster's file.
		if other := entry.Name(); other != name && (suggest.Slip(name, other) || strings.TrimSuffix(name, ".gotmpl") == strings.TrimSuffix(other, ".gotmpl")) {
			return fmt.Sprintf("%s (did you mean %q?)", remedy, other)
		}
	}
	return remedy
}

func isTemplateFile(path string) bool { return strings.HasSuffix(path, ".gotmpl") }

// expand returns the files that a path or glob names, in order. It returns none when
// there are none.
func expand(at place, pattern string) ([]string, error) {
	path := at.abs(pattern)
	if exists(path) {
		return []string{path}, nil
	}
	if !filepath.IsAbs(pattern) {
		// The folder that holds the state is not a pattern, whatever its name.
		path = filepath.Join(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(at.dir), pattern)
	}
	paths, err := filepath.Glob(path)
	if err != nil {
		return nil, at.Errorf("%q is not a valid pattern: %w", pattern, err)
	}
	return paths, nil
}
