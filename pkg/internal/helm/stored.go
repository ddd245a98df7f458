package helm

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// RenderStored renders the chart that a revision was made from. A record has no subcharts, so those of
// the input's chart stand in for them. That chart may be nil.
func (e *Engine) RenderStored(ctx context.Context, record *Record, input Input) (*Rendered, error) {
	stored := &chart.Chart{}
	if record.body.get("chart", stored) != nil || stored.Metadata == nil {
		return nil, errors.New("its record holds no chart")
	}
	stored.Metadata.Dependencies = nil // they were settled before the chart was stored
	if input.Chart == nil {
		input.Chart = &charts.Chart{}
		return e.renderChart(ctx, input, stored)
	}
	current := input.Chart.Clone()
	if err := chartutil.ProcessDependenciesWithMerge(current, input.Values); err != nil {
		return nil, err
	}
	stored.SetDependencies(current.Dependencies()...)
	return e.renderChart(ctx, input, stored)
}

// Words returns the words in a chart's templates and default values, its subcharts included.
func Words(c *charts.Chart) twin.Words {
	words := twin.Words{}
	addWords(words, c.Clone())
	return words
}

// Words returns those of the revision's top chart, and of the names of all its templates.
func (r *Record) Words() twin.Words {
	words, stored := twin.Words{}, &chart.Chart{}
	if r.body.get("chart", stored) == nil {
		addWords(words, stored)
	}
	for _, object := range r.AllObjects() {
		words.Add(object.Source)
	}
	return words
}

func addWords(words twin.Words, c *chart.Chart) {
	words.Add(c.Name() + " " + fmt.Sprint(c.Values))
	for _, file := range c.Templates {
		if file != nil {
			words.Add(string(file.Data))
		}
	}
	for _, dependency := range c.Dependencies() {
		addWords(words, dependency)
	}
}
