package charts

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Catalog is what Helm last saw in the repositories that were added to it. It makes no request.
type Catalog struct {
	repositories []model.Repository
	indexes      []*index
}

// NewCatalog reads Helm's cached indexes. A repository without one has no charts.
func NewCatalog(added []model.Repository) *Catalog {
	dir := cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	c := &Catalog{}
	for _, repository := range added {
		if data, err := os.ReadFile(filepath.Join(dir, helmpath.CacheIndexFile(repository.Name))); err == nil {
			c.repositories = append(c.repositories, repository)
			c.indexes = append(c.indexes, newIndex(data))
		}
	}
	return c
}

// Offering returns the repositories that have a version of a chart. Of those that have the same
// archive it returns the first, so that more than one means different charts under one name.
func (c *Catalog) Offering(chart, version string) (offering []model.Repository) {
	var archives []string
	for i, repository := range c.repositories {
		entries, _ := c.indexes[i].entries(chart) // a broken index offers nothing
		for _, entry := range entries {
			archive := cmp.Or(entry.Digest, strings.TrimSuffix(repository.URL, "/"))
			if entry.Version == version && !slices.Contains(archives, archive) {
				archives, offering = append(archives, archive), append(offering, repository)
				break
			}
		}
	}
	return offering
}
