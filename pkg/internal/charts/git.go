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

func (s *Store) fromGit(ctx context.Context, ref model.ChartRef) (*Chart, error) {
	var checkout string
	var err error
	if ref.Repository.URL != "" {
		checkout, ref.Location, err = s.findInGit(ctx, ref.Repository, ref.Location, ref.Version)
	} else {
		address, _ := gitsource.Parse(ref.Location) // the state has parsed it
		checkout, ref.Location, err = s.checkOut(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	return s.local(ctx, ref, checkout)
}

// checkOut returns where the repository is on this machine, and the address's path within it.
func (s *Store) checkOut(ctx context.Context, address gitsource.Address) (checkout, path string, err error) {
	path, err = s.options.Git.Fetch(ctx, address)
	if err != nil {
		return "", "", err
	}
	if _, err := os.Stat(path); err != nil {
		return "", "", fmt.Errorf("the repository has no %s at that ref; correct the path or ref", address.Path)
	}
	address.Path = ""
	checkout, err = s.options.Git.Fetch(ctx, address)
	return checkout, path, err
}

// findInGit takes a folder of a git repository for a Helm repository, as the helm-git plugin
// does: it holds the chart that it is itself, and those in the folders just beneath it.
func (s *Store) findInGit(ctx context.Context, repository model.Repository, name, constraint string) (checkout, dir string, err error) {
	address, _ := gitsource.Parse(repository.URL) // the caller has parsed it
	checkout, root, err := s.checkOut(ctx, address.WithCredentials(repository.Username, repository.Password))
	if err != nil {
		return "", "", err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return "", "", fmt.Errorf("%s: there is no such folder at that ref", address)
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
			return checkout, dir, nil
		default:
			versions = append(versions, metadata.Version)
		}
	}
	if len(versions) > 0 {
		return "", "", fmt.Errorf("%s has version %s of it, not %s; change version or ref", address, slices.Max(versions), constraint)
	}
	return "", "", fmt.Errorf("%s has no chart %q; %s", address, name, suggest.Hint(name, names))
}
