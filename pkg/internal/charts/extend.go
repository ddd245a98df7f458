package charts

import (
	"cmp"
	"context"
	"fmt"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Extend returns a chart with more subcharts. The value NAME.enabled can turn each off.
func (s *Store) Extend(ctx context.Context, base *Chart, dependencies []model.Dependency) (*Chart, error) {
	if len(dependencies) == 0 {
		return base, nil
	}
	extended, identity := base.Clone(), base.Digest
	for _, dependency := range dependencies {
		sub, err := s.Get(ctx, dependency.Chart)
		if err != nil {
			return nil, fmt.Errorf("dependencies: %w", err)
		}
		extended.Metadata.Dependencies = append(extended.Metadata.Dependencies, &chart.Dependency{
			Name: sub.Name, Version: sub.Version, Alias: dependency.Alias, Condition: cmp.Or(dependency.Alias, sub.Name) + ".enabled",
		})
		if !hasSubchart(extended.Dependencies(), sub.loaded) {
			extended.AddDependency(sub.Clone())
		}
		identity += "\n" + dependency.Alias + " " + sub.Digest
	}
	c := newChart(extended, digestOf([]byte(identity)))
	c.Kind = base.Kind
	return c, nil
}
