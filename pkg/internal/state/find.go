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

	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// ErrNoState says that a folder has no state file.
var ErrNoState = errors.New("no keelson.yaml or helmfile.yaml")

// find returns the absolute path of the state, and its files if it is a folder. If path is empty,
// it looks for the usual names in dir, or else in the working directory.
func find(path, dir string) (abs string, files []string, err error) {
	abs, err = filepath.Abs(cmp.Or(path, dir))
	if err != nil {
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
	isHelmfileYAML := err == nil && !strings.HasPrefix(filepath.Base(found), "keelson.") && !isDir(found)
	// Helmfile reads every file of a folder that it is given.
	if path != "" && (isHelmfileYAML || errors.Is(err, ErrNoState)) {
		files := stateFiles(abs)
		if slices.ContainsFunc(files, func(file string) bool { return file != found && looksLikeState(file) }) {
			return abs, files, nil
		}
	}
	if err != nil || !isDir(found) {
		return found, nil, err
	}
	files = stateFiles(found)
	if len(files) == 0 {
		return found, nil, fmt.Errorf("%w: %s has no *.yaml or *.yaml.gotmpl files", ErrNoState, textfile.Display(found))
	}
	return found, files, nil
}

// usualState looks in a folder for Keelson's file names, and then for Helmfile's.
func usualState(dir string) (string, error) {
	for _, names := range [][]string{{"keelson.yaml", "keelson.yaml.gotmpl"}, {"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"}} {
		var found []string
		for _, name := range names {
			if candidate := filepath.Join(dir, name); exists(candidate) {
				found = append(found, candidate)
			}
		}
		if len(found) > 1 {
			return "", fmt.Errorf("both %s and %s exist; remove one, or choose with -f",
				textfile.Display(found[0]), textfile.Display(found[1]))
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
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed counts as empty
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

// sameFile reports whether two paths lead to one file, also through links.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

const missingFileRemedy = "create it, or correct the path, which is relative to the file that holds it"

// nearestFile returns the remedy for a missing file, and adds the name of a file that it may be a misspelling of.
func nearestFile(path, remedy string) string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // a missing folder has no files to suggest
	name := filepath.Base(path)
	for _, entry := range entries {
		other := entry.Name()
		sameStem := strings.TrimSuffix(name, ".gotmpl") == strings.TrimSuffix(other, ".gotmpl")
		// Only a likely typo is suggested, since a similar name is often another cluster's file.
		if other != name && (sameStem || suggest.Slip(name, other)) {
			return fmt.Sprintf("%s (did you mean %q?)", remedy, other)
		}
	}
	return remedy
}

func isTemplateFile(path string) bool { return strings.HasSuffix(path, ".gotmpl") }

// glob returns the files that a path or a pattern names, in order. It is no error if there are none.
func glob(pattern strictyaml.Text) ([]string, error) {
	path := pattern.Abs(pattern.Value)
	if exists(path) {
		return []string{path}, nil
	}
	if !filepath.IsAbs(pattern.Value) {
		// The name of the state's folder may hold glob characters, which must match literally.
		escaped := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(pattern.Dir)
		path = filepath.Join(escaped, pattern.Value)
	}
	paths, err := filepath.Glob(path)
	if err != nil {
		return nil, pattern.Errorf("%q is not a valid pattern: %w", pattern.Value, err)
	}
	return paths, nil
}
