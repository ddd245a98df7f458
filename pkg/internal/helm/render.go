// Package helm is the only user of Helm's engine and release format. It renders charts,
// and reads and writes the records that make the result an ordinary Helm release.
package helm

import (
	"cmp"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/meter"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/usage"
)

// OfflineKubeVersion is what a chart is told when there is no cluster to ask. Like Helm's
// own, it is the version of the Kubernetes libraries inside.
const OfflineKubeVersion = "v1.37.0"

// Engine renders charts and parses manifests. It is safe for concurrent use.
type Engine struct {
	cores     chan struct{}
	libraries libraries
	documents memo.Map[document, []Object]
	renders   memo.Map[string, *renderCache]
	// texts has one copy of each large part of the records, which are alike on every cluster.
	texts     texts
	manifests memo.Map[string, string]
	// outlines has each object of the proofs, by its JSON.
	outlines memo.Map[document, []Object]
	// instrumented has each template of a chart with the calls of its meter.
	instrumented *meter.Texts
	// upgrades has what a new version of a chart means for some values.
	upgrades memo.Map[[2]string, Advice]
	usages   *memo.Map[string, *usage.Chart]
}

// NewEngine returns an Engine for one run. A limit of 0 lets it render on every core.
func NewEngine(limit int) *Engine {
	return &Engine{
		cores: make(chan struct{}, cmp.Or(limit, runtime.GOMAXPROCS(0)+1)), libraries: newLibraries(),
		instrumented: &meter.Texts{Source: probeSource}, usages: &memo.Map[string, *usage.Chart]{},
	}
}

// WithEmptyCaches returns an Engine that shares this one's cores and what it knows of charts, and none of its renders and records.
func (e *Engine) WithEmptyCaches() *Engine {
	return &Engine{cores: e.cores, libraries: e.libraries, instrumented: e.instrumented, usages: e.usages}
}

// Capabilities describe the cluster to a chart.
type Capabilities struct {
	KubeVersion string
	// Minor, if set, is the server's own spelling, such as "30+".
	Minor       string
	APIVersions []string
}

// Offline returns the capabilities of `helm template`: the built-in APIs, and the extra ones.
func Offline(kubeVersion string, extra []string) Capabilities {
	return Capabilities{
		KubeVersion: cmp.Or(kubeVersion, OfflineKubeVersion),
		APIVersions: slices.Concat([]string(chartutil.DefaultVersionSet), extra),
	}
}

// Input is all that a render depends on.
type Input struct {
	ID           model.ID
	Chart        *charts.Chart
	Values       map[string]any
	Shape        model.Shape
	HelmVersion  model.HelmVersion
	Capabilities Capabilities
	Revision     int
	Install      bool
	// Lookup is nil when there is no cluster.
	Lookup     Lookup
	SkipSchema bool
	// ShiftClock makes `now` another time, to find the fields that depend on it.
	ShiftClock bool
	// PinChance fixes the time and random texts, so that renders differ only where their inputs do.
	PinChance bool
	// ForPrinting lets a document be no object, as `helm template` does. Such a render must not be deployed.
	ForPrinting bool
}

// Rendered is a render, ready to be recorded as a revision.
type Rendered struct {
	*Manifest
	// CRDs are the objects under crds/.
	CRDs  []Object
	Input Input
	// Pinned is set if Input.PinChance found something to fix.
	Pinned bool
	// ReadsClock is set if a template asked for the time, or for the time zone.
	ReadsClock bool
	// Undeployable is set if Input.ForPrinting let a document pass. The render then lacks objects.
	Undeployable bool

	chart    *chart.Chart
	crdFiles []document
	notes    string
	// record is made once for all targets that share the render.
	record func() (*Record, error)
}

func (e *Engine) render(ctx context.Context, input Input) (*Rendered, error) {
	c, err := input.Chart.CloneFor(input.HelmVersion)
	if err != nil {
		return nil, err
	}
	return e.renderChart(ctx, input, c)
}

// renderChart uses up the chart that it is given.
func (e *Engine) renderChart(ctx context.Context, input Input, c *chart.Chart) (*Rendered, error) {
	select {
	case e.cores <- struct{}{}:
		defer func() { <-e.cores }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	out := &Rendered{Input: input, chart: c}
	out.record = sync.OnceValues(func() (*Record, error) { return newRecord(out) })
	if err := e.loadCRDs(out); err != nil {
		return nil, err
	}
	out.Pinned = input.PinChance && pinChance(out.chart)
	if input.ShiftClock {
		shiftClock(out.chart)
	}
	files, err := e.execute(ctx, out)
	if err != nil {
		return nil, err
	}
	for name, text := range files {
		if strings.HasSuffix(name, "NOTES.txt") {
			if name == path.Join(out.chart.Name(), "templates", "NOTES.txt") {
				out.notes = text
			}
			delete(files, name)
		}
	}
	files, err = e.shape(out, files)
	if err != nil {
		return nil, err
	}
	hooks, manifest, err := e.libraries[input.HelmVersion].assemble(ctx, e, files, input.Shape.PostRenderer)
	if err != nil {
		return nil, err
	}
	out.Manifest, err = e.parseManifest(manifest, hooks)
	if out.excuses(err) {
		out.Manifest, err = unparsedManifest(manifest, hooks), nil
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// loadCRDs settles which subcharts take part, and reads the crds/ of those that do.
func (e *Engine) loadCRDs(out *Rendered) (err error) {
	out.chart, err = e.libraries[out.Input.HelmVersion].settle(out.chart, out.Input.Values)
	if err != nil {
		return err
	}
	for _, crd := range out.chart.CRDObjects() {
		text := e.texts.intern(string(crd.File.Data))
		objects, err := e.parseDocuments(text, crd.Filename)
		if err != nil && (out.Input.Shape.Patched() || !out.excuses(err)) {
			return err
		}
		out.CRDs, out.crdFiles = append(out.CRDs, objects...), append(out.crdFiles, document{text, crd.Filename})
	}
	return nil
}

// CRDs returns a chart's crds/ without rendering its templates, which may need them.
func (e *Engine) CRDs(input Input) ([]Object, error) {
	c, err := input.Chart.CloneFor(input.HelmVersion)
	if err != nil {
		return nil, err
	}
	out := &Rendered{Input: input, chart: c}
	err = e.loadCRDs(out)
	return out.CRDs, err
}

func writeDocument(out *strings.Builder, source, text string) {
	for _, piece := range []string{"---\n", sourceLine(source), text, "\n"} {
		out.WriteString(piece)
	}
}

func sourceLine(source string) string { return "# Source: " + source + "\n" }
