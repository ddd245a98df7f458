package helm

import (
	"cmp"
	"context"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/meter"
	"github.com/keelson/keelson/pkg/internal/model"
)

// `lookup` is the only function whose result Helm leaves to its caller, so that is how a template reaches its meter.
const (
	probeKind   = "keelson:probe"
	probeSource = `(lookup "" "` + probeKind + `" "" "probe").probe`
)

// execute runs a chart's templates within the limits.
func (e *Engine) execute(ctx context.Context, out *Rendered) (map[string]string, error) {
	c, input := out.chart, out.Input
	library := e.libraries[input.HelmVersion]
	return meter.Run(ctx, meter.Default(), c.Name(), func(m *meter.Meter) (map[string]string, error) {
		input := withProbe(input, m, e.instrumented)
		files, err := library.execute(e.instrument(c), input)
		if err != nil {
			// The chart fails before any limit. Its own text gives the error as Helm words it, with the true line and column.
			files, err = library.execute(c, input)
		}
		for name, output := range files {
			err = cmp.Or(err, m.CheckOutput(name, output))
		}
		out.ReadsClock = m.ReadsClock()
		return files, err
	})
}

// instrument returns a copy of the chart, since a record stores the templates.
func (e *Engine) instrument(c *chart.Chart) *chart.Chart {
	out := *c
	out.Templates = slices.Clone(c.Templates)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range c.Templates {
		if file == nil {
			continue
		}
		group.Go(func() error {
			text := e.instrumented.Instrument(path.Join(c.ChartFullPath(), file.Name), string(file.Data))
			out.Templates[i] = &chart.File{Name: file.Name, Data: []byte(text)}
			return nil
		})
	}
	_ = group.Wait() // no work returns an error
	out.SetDependencies()
	for _, dependency := range c.Dependencies() {
		out.AddDependency(e.instrument(dependency))
	}
	return &out
}

func withProbe(input Input, m *meter.Meter, texts *meter.Texts) Input {
	probe, lookup := map[string]any{"probe": m.Probe(texts)}, input.Lookup
	input.Lookup = func(ref model.Ref) (map[string]any, error) {
		switch {
		case ref.Kind == probeKind:
			return probe, nil
		case lookup == nil:
			return nil, nil
		default:
			defer m.Wait()()
			return lookup(ref)
		}
	}
	return input
}
