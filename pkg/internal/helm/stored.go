package helm

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// RenderStored renders the chart that a revision was made from, with the same version of Helm. A record
// has no subcharts, so those of the input's chart stand in for them. That chart may be nil.
func (e *Engine) RenderStored(ctx context.Context, record *Record, input Input) (*Rendered, error) {
	stored := &chart.Chart{}
	if record.body.get("chart", stored) != nil || stored.Metadata == nil {
		return nil, errors.New("its record holds no chart")
	}
	stored.Metadata.Dependencies = nil // they were settled before the chart was stored
	input.HelmVersion = record.HelmVersion
	if input.Chart == nil {
		input.Chart = &charts.Chart{}
		return e.renderChart(ctx, input, stored)
	}
	current, err := input.Chart.CloneFor(input.HelmVersion)
	if err == nil {
		current, err = e.libraries[input.HelmVersion].settle(current, input.Values)
	}
	if err != nil {
		return nil, err
	}
	stored.SetDependencies(current.Dependencies()...)
	return e.renderChart(ctx, input, stored)
}

// Words returns the words in a chart's templates and default values, its subcharts included.
func Words(c *charts.Chart, version model.HelmVersion) twin.Words {
	words := twin.Words{}
	if loaded, err := c.CloneFor(version); err == nil { // the render reports the error
		addWords(words, loaded)
	}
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
