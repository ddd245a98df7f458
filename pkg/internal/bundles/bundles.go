// Package bundles finds health bundles: those shipped in the binary, and the user's folders.
package bundles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	shipped "github.com/keelson/keelson/health"
	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Ref names a bundle, and says how to load it.
type Ref struct {
	// Name is that of a shipped bundle. It is not used if Dir is set.
	Name string
	// Dir is an absolute folder.
	Dir      string
	Groups   []string
	OpenLibs bool
}

// Shipped returns the names of the bundles in the binary, sorted.
func Shipped() []string {
	entries, _ := fs.ReadDir(shipped.Files(), ".") // an embedded root can always be read
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Load reads and compiles a bundle. One from a folder is named by its path.
func Load(ref Ref) (*health.Bundle, error) {
	options := health.LoadOptions{Groups: ref.Groups, OpenLibs: ref.OpenLibs}
	if ref.Dir == "" {
		if !slices.Contains(Shipped(), ref.Name) {
			return nil, fmt.Errorf("unknown health bundle %q; %s (a folder of your own starts with ./)",
				ref.Name, suggest.Hint(ref.Name, Shipped()))
		}
		files, err := fs.Sub(shipped.Files(), ref.Name)
		if err != nil {
			return nil, err
		}
		return health.Load(ref.Name, files, options)
	}
	name := filepath.ToSlash(textfile.Display(ref.Dir))
	if slices.Contains(Shipped(), name) {
		name = "./" + name
	}
	switch info, err := os.Stat(ref.Dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the health bundle %s does not exist", name)
	case err != nil:
		return nil, fmt.Errorf("read the health bundle: %w", err)
	case !info.IsDir():
		return nil, fmt.Errorf("the health bundle %s is a file; name the folder that holds GROUP/Kind/health.lua", name)
	}
	return health.Load(name, os.DirFS(ref.Dir), options)
}

// LoadChecked also finds the faults of a user's bundle that compiling it does not show: broken
// or missing fixtures, and endless loops. The bundle is returned even with those.
func LoadChecked(ctx context.Context, ref Ref) (*health.Bundle, error) {
	bundle, err := Load(ref)
	if err == nil && ref.Dir != "" {
		err = bundle.Validate(ctx)
	}
	return bundle, err
}
