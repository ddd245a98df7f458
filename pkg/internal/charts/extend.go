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
	extended := base.Clone()
	identity, renderIdentity := base.Digest, base.RenderDigest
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
		renderIdentity += "\n" + dependency.Alias + " " + sub.RenderDigest
	}
	c := newChart(extended, digestOf([]byte(identity)))
	c.RenderDigest = digestOf([]byte(renderIdentity))
	c.Kind = base.Kind
	return c, nil
}
