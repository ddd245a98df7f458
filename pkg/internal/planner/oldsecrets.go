package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// renderRevisionAgain finds the hidden places of a revision that has not recorded them, such as one that
// Helm made. Its twins come from its own chart and values, with stand-ins wherever a secret is or was.
func (s *site) renderRevisionAgain(ctx context.Context, record *helm.Record) knownManifest {
	chart, _ := s.Chart()
	paths := slices.Concat(s.masking.secretPaths(s.history), movedSecrets(record.Values, chart), s.masking.unprovenPaths(record))
	hidden := twin.At(record.Values, paths)
	elsewhere := chart.Secrets.InShape || s.masking.lookups.sawSecret() || s.masking.isBlindTo(record.Revision)
	if hidden == nil && !elsewhere && record.Hidden == nil {
		return knownManifest{objects: record.AllObjects()}
	}
	input := helm.Input{ID: s.id, Chart: chart.Chart, Values: record.Values, Shape: chart.Shape, Capabilities: capabilities(s.apis)}
	input.Revision, input.Install = record.RenderedAs()

	renderer := s.twinRenderer(input)
	renderer.exact = false
	renderer.words = sync.OnceValue(record.Words)
	renderer.render = func(ctx context.Context, input helm.Input) (*helm.Rendered, error) {
		return s.planner.options.Engine.RenderStored(ctx, record, input)
	}
	renderer.secrets.Hidden = hidden
	renderer.secrets.Twin = func(ctx context.Context, variant twin.Variant) (current map[string]any, shape model.Shape, err error) {
		current, shape = chart.Values, chart.Shape
		if chart.Secrets.present() {
			current, shape, err = chart.Secrets.Twin(ctx, variant)
		}
		standIn := renderer.standIn(variant)
		return hidden.Replace(record.Values, func(path values.Path, old any) any {
			now, _ := path.Get(current)
			return oldStandIn(old, now, func(secret any) any { return standIn(path.String(), secret) })
		}), shape, err
	}
	return renderer.manifests(ctx).compare(record.Manifest, nil)
}

// movedSecrets returns the stored values that hold one of today's secrets at another path, as they do
// after a new version of the chart has renamed a key.
func movedSecrets(stored map[string]any, chart Chart) (paths []values.Path) {
	filter := redact.New(chart.Secrets.Texts...)
	values.Walk(stored, func(path values.Path, leaf any) {
		// A value that has stayed as it was is secret only if its path is.
		if text, _ := values.Text(leaf); text != textAt(path, chart.Values) && filter.Reveals(text) {
			paths = append(paths, path)
		}
	})
	return paths
}

// oldStandIn replaces a stored value that may hold a secret. Now is what today's twin has in its place, which is public.
func oldStandIn(old, now any, standIn func(secret any) any) any {
	switch old := old.(type) {
	case map[string]any, []any: // even its keys may be secret
		return now
	case string:
		if !strings.Contains(old, "\n") {
			return standIn(old)
		}
		text, _ := now.(string)
		public := strings.Split(text, "\n")
		lines := strings.Split(old, "\n")
		for i, line := range lines {
			if !slices.Contains(public, line) {
				lines[i] = fmt.Sprint(standIn(line))
			}
		}
		return strings.Join(lines, "\n")
	default:
		return standIn(old)
	}
}
