package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// find returns the absolute path of the state file: path itself, or the state in that
// folder. An empty path is the working directory.
func find(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(abs)
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("the state file %s does not exist", path)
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
	return "", fmt.Errorf("no keelson.yaml or helmfile.yaml in %s; go to the state's folder, or name the file with -f", abs)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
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
