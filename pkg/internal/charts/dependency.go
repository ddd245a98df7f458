package charts

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// builder obtains the dependencies of one local folder.
type builder struct {
	store    *Store
	dir      folder
	parents  []string
	vendored []*chart.Chart
}

// dependency returns a subchart that belongs to no other chart. Locked is the version in Chart.lock, or "".
func (b builder) dependency(ctx context.Context, d *chart.Dependency, locked string) (*chart.Chart, error) {
	if !isConstraint(d.Version) || d.Version == "" {
		return nil, fmt.Errorf("%q is neither a version nor a range; correct it in Chart.yaml", d.Version)
	}
	if d.Repository == "" {
		if sub := findVendored(b.vendored, d.Name, d.Version); sub != nil {
			return sub, nil
		}
		return nil, fmt.Errorf("charts/ has no version %s of it; put one there, or give its repository in Chart.yaml", d.Version)
	}
	version := cmp.Or(locked, d.Version)
	if path, isFile := strings.CutPrefix(d.Repository, "file://"); isFile {
		return b.sibling(ctx, d, path, version)
	}
	repository, err := b.store.dependencyRepository(d.Repository, d.Name)
	// A copy of the pinned version is what a download would bring, but for its signature. Any other may be stale.
	for _, sub := range b.vendored {
		if sub.Name() == d.Name && sameVersion(sub.Metadata.Version, version) && !repository.Verify {
			return sub, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return b.remote(ctx, d, repository, version)
}

// remote fetches a dependency from its repository.
func (b builder) remote(ctx context.Context, d *chart.Dependency, repository model.Repository, version string) (*chart.Chart, error) {
	ring, err := b.store.keyringFor(b.dir.verification, repository)
	if err != nil {
		return nil, err
	}
	if gitsource.Is(repository.URL) {
		if ring != nil {
			return nil, fmt.Errorf("repository %s has verify: true, and a folder in git has no signature; remove verify from it",
				repository.Name)
		}
		checkout, dir, err := b.store.findInGit(ctx, repository, d.Name, version)
		if err != nil {
			return nil, err
		}
		b.dir.checkout = checkout
		return b.sibling(ctx, d, dir, version)
	}
	req, err := newRequest(model.ChartRef{
		Source: model.ChartRepository, Repository: repository, Location: d.Name, Version: version,
		PlainHTTP: b.dir.plainHTTP, SkipTLSVerify: b.dir.skipTLSVerify,
	}, nil)
	if err != nil {
		return nil, err
	}
	req.keyring = ring
	c, _, err := b.store.fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	return c.Clone(), nil
}

// sibling builds a file:// dependency from its source, never from a vendored copy.
func (b builder) sibling(ctx context.Context, d *chart.Dependency, path, version string) (*chart.Chart, error) {
	dir := b.dir
	dir.path = filepath.FromSlash(path)
	if !filepath.IsAbs(dir.path) {
		dir.path = filepath.Join(b.dir.path, dir.path)
	}
	if dir.checkout != "" && !gitsource.Holds(dir.checkout, dir.path) {
		return nil, fmt.Errorf("%s leads out of the git repository; tell the chart's owner", d.Repository)
	}
	sub, err := b.store.build(ctx, dir, b.parents)
	if err != nil {
		return nil, err
	}
	name := textfile.Display(dir.path)
	switch {
	case sub.Name() != d.Name:
		return nil, fmt.Errorf("the chart in %s is named %s; use that name in Chart.yaml, with an alias if need be", name, sub.Name())
	case !satisfies(sub.Metadata.Version, d.Version):
		return nil, fmt.Errorf("%s is version %s, and Chart.yaml wants %s; correct one of them", name, sub.Metadata.Version, d.Version)
	case !satisfies(sub.Metadata.Version, version):
		return nil, fmt.Errorf("%s is version %s, and Chart.lock has %s; run `helm dependency update %s`",
			name, sub.Metadata.Version, version, textfile.Display(b.dir.path))
	}
	return sub, nil
}

// dependencyRepository resolves the repository field of a dependency.
func (s *Store) dependencyRepository(text, chartName string) (model.Repository, error) {
	if name, isAlias := aliasOf(text); isAlias {
		return s.namedRepository(name)
	}
	if !strings.Contains(text, "://") {
		return model.Repository{}, fmt.Errorf("its repository %q must be an address, or \"@name\" for one that the state declares", text)
	}
	if gitsource.Is(text) {
		return model.Repository{URL: text}, nil
	}
	isOCI, within := strings.HasPrefix(text, ociScheme), text
	if isOCI {
		within = strings.TrimRight(text, "/") + "/" + chartName
	}
	repository := enclosing(within, s.options.Repositories)
	// The declared address is kept when it is the same, for the token that its query may carry.
	if isOCI || strings.Contains(text, "?") || !s.sameRepository(repository.URL, text) {
		repository.URL = text
		repository.OCI = isOCI
	}
	return repository, nil
}

func aliasOf(repository string) (string, bool) {
	if name, found := strings.CutPrefix(repository, "@"); found {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}

func (s *Store) namedRepository(name string) (model.Repository, error) {
	var names []string
	for _, repository := range s.options.Repositories {
		if repository.Name == name {
			return repository, nil
		}
		names = append(names, repository.Name)
	}
	if s.options.Added != nil {
		for _, repository := range s.options.Added() {
			if repository.Name == name {
				return repository, nil
			}
		}
	}
	return model.Repository{}, fmt.Errorf("no repository %q is declared under repositories; %s", name, suggest.Hint(name, names))
}
