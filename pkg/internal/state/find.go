package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// ErrNoState says that a folder has no state file.
var ErrNoState = errors.New("no keelson.yaml or helmfile.yaml")

// find returns the absolute path of the state file: path itself, or the state in that
// folder. An empty path is the working directory.
func find(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(abs)
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("the state file %s does not exist; %s", path, nearestFile(abs, "check -f and KEELSON_FILE"))
	}
	if err != nil || !info.IsDir() {
		return abs, err
	}
	for _, stem := range []string{"keelson", "helmfile"} {
		var found []string
		for _, suffix := range []string{".yaml", ".yaml.gotmpl"} {
			if candidate := filepath.Join(abs, stem+suffix); exists(candidate) {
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
	if exists(filepath.Join(abs, "helmfile.d")) {
		return "", errors.New("helmfile.d is not supported by this version of Keelson; choose one of its files with -f")
	}
	for _, name := range []string{"keelson.yml", "helmfile.yml"} {
		if path := filepath.Join(abs, name); exists(path) {
			return "", fmt.Errorf("%s is not a name that is looked for; end it with .yaml, or name it with -f", textfile.Display(path))
		}
	}
	return "", fmt.Errorf("%w in %s; go to the state's folder, or name the file with -f", ErrNoState, abs)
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

// lockPath is the state's name with .lock in place of its extensions.
func lockPath(statePath string) string {
	for _, suffix := range []string{".gotmpl", ".yaml", ".yml"} {
		statePath = strings.TrimSuffix(statePath, suffix)
	}
	return statePath + ".lock"
}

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
