package charts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

func isGit(text string) bool {
	_, ok := gitsource.Parse(text)
	return ok
}

func (s *Store) fromGit(ctx context.Context, ref model.ChartRef) (*Chart, error) {
	var dir string
	var err error
	if ref.Repository.URL != "" {
		dir, err = s.findInGit(ctx, ref.Repository, ref.Location, ref.Version)
	} else {
		address, _ := gitsource.Parse(ref.Location) // the state has parsed it
		if dir, err = s.options.Git.Fetch(ctx, address); err == nil {
			if _, statErr := os.Stat(dir); statErr != nil {
				err = fmt.Errorf("the repository has no %s at that ref", address.Path)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	ref.Location = dir
	return s.local(ctx, ref)
}

// findInGit takes a folder of a git repository for a Helm repository, as the helm-git plugin
// does: it holds the chart that it is itself, and those in the folders just beneath it.
func (s *Store) findInGit(ctx context.Context, repository model.Repository, name, constraint string) (string, error) {
	address, _ := gitsource.Parse(repository.URL) // the caller has parsed it
	root, err := s.options.Git.Fetch(ctx, address.WithCredentials(repository.Username, repository.Password))
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return "", fmt.Errorf("%s: there is no such folder at that ref", address)
	}
	dirs := []string{root}
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(root, entry.Name()))
	}
	var names, versions []string
	for _, dir := range dirs {
		metadata, err := chartutil.LoadChartfile(filepath.Join(dir, chartutil.ChartfileName))
		switch {
		case err != nil:
		case metadata.Name != name:
			names = append(names, metadata.Name)
		case constraint == "" || satisfies(metadata.Version, constraint):
			return dir, nil
		default:
			versions = append(versions, metadata.Version)
		}
	}
	if len(versions) > 0 {
		return "", fmt.Errorf("%s has version %s of it, not %s; change version or ref", address, slices.Max(versions), constraint)
	}
	return "", fmt.Errorf("%s has no chart %q; %s", address, name, suggest.Hint(name, names))
}
