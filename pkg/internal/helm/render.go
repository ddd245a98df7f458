// Package helm is the only user of Helm's engine and release format. It renders charts,
// and reads and writes the records that make the result an ordinary Helm release.
package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/stash"
)

// OfflineKubeVersion is what a chart is told when there is no cluster to ask. Like Helm's
// own, it is the version of the Kubernetes libraries inside.
const OfflineKubeVersion = "v1.37.0"

// Engine renders charts and parses manifests. It is safe for concurrent use.
type Engine struct {
	cores       chan struct{}
	helmVersion string
	stash       *stash.Stash
	documents   memo.Map[parseKey, []Object]
	renders     memo.Map[[sha256.Size]byte, *renderCache]
	// texts has one copy of each large part of the records, which are alike on every cluster.
	texts     texts
	manifests memo.Map[string, string]
}

// NewEngine returns an Engine for one run. A limit of 0 lets it render on every core.
func NewEngine(limit int, kept *stash.Stash) *Engine {
	return &Engine{cores: make(chan struct{}, cmp.Or(limit, runtime.GOMAXPROCS(0)+1)), helmVersion: Version(), stash: kept}
}

// Version is that of the Helm library inside.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "helm.sh/helm/v3" {
				return module.Version
			}
		}
	}
	return chartutil.DefaultCapabilities.HelmVersion.Version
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
}

// Rendered is a render, ready to be recorded as a revision.
type Rendered struct {
	*Manifest
	// CRDs are the objects under crds/.
	CRDs  []Object
	Input Input
	// Pinned is set if Input.PinChance found something to fix.
	Pinned bool

	chart    *chart.Chart
	crdFiles []document
	notes    string
}

func (e *Engine) render(ctx context.Context, input Input) (*Rendered, error) {
	return e.renderChart(ctx, input, input.Chart.Clone())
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
	if err := e.loadCRDs(out); err != nil {
		return nil, err
	}
	out.Pinned = input.PinChance && pinChance(out.chart)
	files, err := e.execute(out.chart, input)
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
	hooks, manifest, err := e.sortFiles(files)
	if err != nil {
		return nil, err
	}
	if command := input.Shape.PostRenderer; command != nil {
		manifest, err = postRender(ctx, command, manifest)
		if err != nil {
			return nil, err
		}
	}
	out.Manifest, err = e.parseManifest(manifest, hooks)
	if err != nil {
		return nil, err
	}
	return out, nil
}

// loadCRDs settles which subcharts take part, and reads the crds/ of those that do.
func (e *Engine) loadCRDs(out *Rendered) error {
	if err := chartutil.ProcessDependenciesWithMerge(out.chart, out.Input.Values); err != nil {
		return err
	}
	for _, crd := range out.chart.CRDObjects() {
		text := e.texts.intern(string(crd.File.Data))
		objects, err := e.parseCRDs(text, crd.Filename)
		if err != nil {
			return err
		}
		out.CRDs, out.crdFiles = append(out.CRDs, objects...), append(out.crdFiles, document{text, crd.Filename})
	}
	return nil
}

// CRDs returns a chart's crds/ without rendering its templates, which may need them.
func (e *Engine) CRDs(input Input) ([]Object, error) {
	out := &Rendered{Input: input, chart: input.Chart.Clone()}
	err := e.loadCRDs(out)
	return out.CRDs, err
}

func writeDocument(out *strings.Builder, source, text string) {
	for _, piece := range []string{"---\n", sourceLine(source), text, "\n"} {
		out.WriteString(piece)
	}
}

func sourceLine(source string) string { return "# Source: " + source + "\n" }

func (e *Engine) execute(c *chart.Chart, input Input) (map[string]string, error) {
	kubeVersion, err := chartutil.ParseKubeVersion(input.Capabilities.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	if strings.HasPrefix(input.Capabilities.KubeVersion, kubeVersion.Version) {
		kubeVersion.Version = input.Capabilities.KubeVersion // charts look for suffixes such as -eks
	}
	kubeVersion.Minor = cmp.Or(input.Capabilities.Minor, kubeVersion.Minor)
	if required := c.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, kubeVersion.Version) {
		return nil, fmt.Errorf("the chart requires Kubernetes %s, not %s; choose another version of the chart",
			required, kubeVersion.Version)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *kubeVersion, input.Capabilities.APIVersions
	capabilities.HelmVersion.Version = e.helmVersion
	if input.ShiftClock {
		shiftClock(c)
	}
	options := chartutil.ReleaseOptions{
		Name: input.ID.Name, Namespace: input.ID.Namespace, Revision: input.Revision, IsInstall: input.Install, IsUpgrade: !input.Install,
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, input.Values, options, capabilities, input.SkipSchema)
	if err != nil {
		return nil, err
	}
	if input.Lookup == nil {
		return engine.Render(c, top)
	}
	return engine.RenderWithClientProvider(c, top, input.Lookup)
}
