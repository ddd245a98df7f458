package charts

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Chart is a loaded chart, shared by every target that uses it.
type Chart struct {
	Name    string
	Version string
	// Digest is "sha256:…": of the archive, or of a folder's content with its dependencies.
	Digest string
	// RenderDigest is Digest without a folder's Chart.lock. No template can read that file, and it
	// holds the time at which Helm wrote it.
	RenderDigest string
	Kind         Kind

	// loaded must not be changed, and so must not be rendered. It is nil in an outline.
	loaded        *chart.Chart
	loadedByHelm4 func() (*chart.Chart, error)
	unreadByHelm3 func() []string
	// packed is set if Digest is that of an archive.
	packed bool
	// lockedVersion is set in the outline of a chart that has an entry in the lock file.
	lockedVersion string
}

func newChart(loaded *chart.Chart, digest string) *Chart {
	return &Chart{
		Name:          loaded.Name(),
		Version:       loaded.Metadata.Version,
		Digest:        digest,
		RenderDigest:  digest,
		loaded:        loaded,
		loadedByHelm4: sync.OnceValues(func() (*chart.Chart, error) { return reloadForHelm4(loaded) }),
		unreadByHelm3: sync.OnceValue(func() []string { return findUnreadByHelm3(loaded) }),
	}
}

// Clone returns a copy for one render. Helm renames, removes and re-parents subcharts in
// place. It only reads files, and replaces default values rather than editing them, so
// those stay shared.
func (c *Chart) Clone() *chart.Chart { return clone(c.loaded) }

// Save unpacks the chart, with its dependencies, to a folder of its name within dir.
func (c *Chart) Save(dir string) error { return chartutil.SaveDir(c.Clone(), dir) }

func clone(original *chart.Chart) *chart.Chart {
	metadata := *original.Metadata
	metadata.Keywords = slices.Clone(metadata.Keywords)
	metadata.Sources = slices.Clone(metadata.Sources)
	metadata.Annotations = maps.Clone(metadata.Annotations)
	metadata.Maintainers = cloneEach(metadata.Maintainers)
	metadata.Dependencies = cloneEach(metadata.Dependencies)
	for _, dependency := range metadata.Dependencies {
		dependency.Tags = slices.Clone(dependency.Tags)
		dependency.ImportValues = slices.Clone(dependency.ImportValues)
	}
	copied := &chart.Chart{
		Metadata: &metadata, Lock: original.Lock, Values: original.Values, Schema: original.Schema,
		Raw: slices.Clone(original.Raw), Templates: slices.Clone(original.Templates), Files: slices.Clone(original.Files),
	}
	for _, sub := range original.Dependencies() {
		copied.AddDependency(clone(sub))
	}
	return copied
}

// cloneEach keeps a nil list nil, which Helm tells apart from an empty one.
func cloneEach[T any](items []*T) []*T {
	copied := slices.Clone(items)
	for i, item := range copied {
		copied[i] = new(*item)
	}
	return copied
}

// load parses an archive, once however many sources offer the same bytes.
func (s *Store) load(data []byte) (*Chart, error) {
	digest := digestOf(data)
	return s.archives.Do(digest, func() (*Chart, error) {
		loaded, err := loader.LoadArchive(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("not a valid chart archive, as `helm package` makes: %w", err)
		}
		sortSubcharts(loaded)
		c := newChart(loaded, digest)
		c.packed = true
		return c, nil
	})
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// sortSubcharts undoes the loader's random order, which would reach digests and the
// order of CRDs. Of two versions of one chart the newer comes first, and so wins.
func sortSubcharts(c *chart.Chart) {
	slices.SortStableFunc(c.Dependencies(), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), newestFirst(a.Metadata.Version, b.Metadata.Version))
	})
	for _, sub := range c.Dependencies() {
		sortSubcharts(sub)
	}
}

// contentDigest covers a chart's files, but for those that are named. It does not depend on where
// the folder lies, nor on whether a dependency was vendored or fetched.
func contentDigest(c *chart.Chart, except ...string) string {
	var lines []string
	for _, file := range c.Raw {
		if !strings.HasPrefix(file.Name, "charts/") && !slices.Contains(except, file.Name) {
			lines = append(lines, fmt.Sprintf("%q %s", file.Name, digestOf(file.Data)))
		}
	}
	for _, sub := range c.Dependencies() {
		lines = append(lines, "subchart "+contentDigest(sub, except...))
	}
	slices.Sort(lines)
	return digestOf([]byte(strings.Join(lines, "\n")))
}

// descendants yields the subcharts at every depth.
func descendants(c *chart.Chart) iter.Seq[*chart.Chart] {
	return func(yield func(*chart.Chart) bool) {
		for queue := slices.Clone(c.Dependencies()); len(queue) > 0; queue = append(queue[1:], queue[0].Dependencies()...) {
			if !yield(queue[0]) {
				return
			}
		}
	}
}

// missingDependencies names the declared dependencies that have no subchart.
func missingDependencies(c *chart.Chart) string {
	var missing []string
	for _, dependency := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == dependency.Name }) {
			missing = append(missing, dependency.Name)
		}
	}
	return strings.Join(slices.Compact(missing), ", ")
}
