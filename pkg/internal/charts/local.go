package charts

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// folder is a local chart with the settings that decide its dependencies.
type folder struct {
	path                               string
	skipDeps, plainHTTP, skipTLSVerify bool
	// checkout is the root of the git repository that the folder was fetched with, if any.
	checkout string
	// version is set for a folder that has no Chart.yaml to tell it.
	version string
	// verification is for its dependencies.
	verification model.Verification
}

func (s *Store) local(ctx context.Context, ref model.ChartRef, checkout string) (*Chart, error) {
	ring, err := s.keyringFor(ref.Verification, ref.Repository)
	if err != nil {
		return nil, err
	}
	if ring != nil {
		return s.signedArchive(ref.Location, ring)
	}
	dir := folder{
		path:          ref.Location,
		skipDeps:      ref.SkipDeps,
		plainHTTP:     ref.PlainHTTP,
		skipTLSVerify: ref.SkipTLSVerify,
		checkout:      checkout,
		verification:  ref.Verification.ForDependency(),
	}
	kind := kindOf(dir.path)
	if kind != HelmChart {
		dir.version = ref.Version
	}
	return s.folders.Do(dir, func() (*Chart, error) {
		if kind != HelmChart {
			return chartFromObjects(dir, kind)
		}
		if info, err := os.Stat(dir.path); err == nil && !info.IsDir() {
			return s.localArchive(dir.path, info.Size())
		}
		loaded, err := s.build(ctx, dir, nil)
		if err != nil {
			return nil, err
		}
		sortSubcharts(loaded)
		c := newChart(loaded, contentDigest(loaded))
		c.RenderDigest = contentDigest(loaded, "Chart.lock")
		return c, nil
	})
}

func (s *Store) localArchive(path string, size int64) (*Chart, error) {
	if size > maxResponse {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxResponse>>20)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = checkArchive(data)
	}
	if err != nil {
		return nil, err
	}
	return s.load(data)
}

// build loads a folder as it would be after `helm dependency build`, but in memory.
// Parents are the folders that led here through file:// dependencies.
func (s *Store) build(ctx context.Context, dir folder, parents []string) (*chart.Chart, error) {
	name := textfile.Display(dir.path)
	resolved, err := filepath.EvalSymlinks(dir.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; check the path", name, innermost(err))
	}
	if slices.Contains(parents, resolved) {
		return nil, fmt.Errorf("%s depends on itself; remove one of the file:// dependencies that lead back to it", name)
	}
	if _, err := os.Stat(filepath.Join(dir.path, chartutil.ChartfileName)); err != nil {
		return nil, fmt.Errorf("%s has no Chart.yaml; give the path of a chart's folder", name)
	}
	if dir.checkout != "" {
		if err := checkFolder(resolved); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	c, err := loader.LoadDir(dir.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	sortSubcharts(c)
	if dir.skipDeps {
		s.warnOfOutdated(c, name)
		s.warnOfUnverified(c, name)
	}
	if dir.skipDeps || len(c.Metadata.Dependencies) == 0 {
		return c, nil
	}
	locked, err := s.lockedVersions(c)
	if err != nil {
		return nil, fmt.Errorf("%w; run `helm dependency update %s`", err, name)
	}
	b := builder{store: s, dir: dir, parents: append(slices.Clip(parents), resolved), vendored: c.Dependencies()}
	var subcharts []*chart.Chart
	for i, dependency := range c.Metadata.Dependencies {
		sub, err := b.dependency(ctx, dependency, locked[i])
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		// Several aliases can share one subchart.
		if !hasSubchart(subcharts, sub) {
			subcharts = append(subcharts, sub)
		}
	}
	c.SetDependencies(append(subcharts, s.undeclared(c, subcharts, name)...)...)
	return c, nil
}

func hasSubchart(subcharts []*chart.Chart, sub *chart.Chart) bool {
	return slices.ContainsFunc(subcharts, func(other *chart.Chart) bool {
		return other.Name() == sub.Name() && other.Metadata.Version == sub.Metadata.Version
	})
}

// undeclared returns the subcharts that Chart.yaml does not mention and that Helm's
// build leaves in place: it keeps folders and deletes archives.
func (s *Store) undeclared(c *chart.Chart, chosen []*chart.Chart, name string) []*chart.Chart {
	var kept []*chart.Chart
	for _, sub := range c.Dependencies() {
		switch {
		case slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return d.Name == sub.Name() }):
			// An outdated archive is routine. A folder may hold someone's edits.
			if !hasSubchart(chosen, sub) && isUnpacked(c, sub) {
				s.warn("%s: the folder of %s %s in charts/ is left out for another version; delete it, or pin that version in Chart.yaml",
					name, sub.Name(), sub.Metadata.Version)
			}
		case isUnpacked(c, sub):
			kept = append(kept, sub)
		default:
			s.warn("%s: the archive of %s in charts/ is left out, since Chart.yaml does not list it; delete it, or list it",
				name, sub.Name())
		}
	}
	return kept
}

// isUnpacked reports whether a subchart came from a folder, which the loader does not record.
func isUnpacked(parent, sub *chart.Chart) bool {
	own := slices.IndexFunc(sub.Raw, func(f *chart.File) bool { return f.Name == chartutil.ChartfileName })
	return own >= 0 && slices.ContainsFunc(parent.Raw, func(f *chart.File) bool {
		matched, _ := path.Match("charts/*/Chart.yaml", f.Name)
		return matched && bytes.Equal(f.Data, sub.Raw[own].Data)
	})
}

// warnOfOutdated reports vendored charts that Helm uses although their version is wrong.
func (s *Store) warnOfOutdated(c *chart.Chart, name string) {
	for _, dependency := range c.Metadata.Dependencies {
		named := func(sub *chart.Chart) bool { return sub.Name() == dependency.Name }
		if dependency.Version != "" && slices.ContainsFunc(c.Dependencies(), named) &&
			findVendored(c.Dependencies(), dependency.Name, dependency.Version) == nil {
			s.warn("%s: the copy of %s in charts/ is not version %s; run `helm dependency update` on it, or remove skipDeps",
				name, dependency.Name, dependency.Version)
		}
	}
}

// warnOfUnverified reports vendored charts whose repository asks for a signature, which a copy does not have.
func (s *Store) warnOfUnverified(c *chart.Chart, name string) {
	for _, dependency := range c.Metadata.Dependencies {
		if repository, _ := s.dependencyRepository(dependency.Repository, dependency.Name); repository.Verify {
			s.warn("%s: the copy of %s in charts/ is not verified, though its repository has verify: true; "+
				"remove skipDeps to have it checked", name, dependency.Name)
		}
	}
}

func findVendored(subcharts []*chart.Chart, name, constraint string) *chart.Chart {
	for _, sub := range subcharts {
		if sub.Name() == name && satisfies(sub.Metadata.Version, constraint) {
			return sub
		}
	}
	return nil
}
