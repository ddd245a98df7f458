package planner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// twinRenderer renders a chart again, with stand-ins for its secrets.
type twinRenderer struct {
	input   helm.Input
	secrets Secrets
	// lookups is nil if there is no cluster.
	lookups *lookups
	filter  *redact.Redactor
	render  func(context.Context, helm.Input) (*helm.Rendered, error)
	// words returns those of the chart.
	words func() twin.Words
}

func newTwinRenderer(engine *helm.Engine, input helm.Input, secrets Secrets, filter *redact.Redactor) twinRenderer {
	words := sync.OnceValue(func() twin.Words { return helm.Words(input.Chart) })
	return twinRenderer{input: input, secrets: secrets, filter: filter, render: engine.Render, words: words}
}

func (s *scope) twinRenderer(input helm.Input) twinRenderer {
	chart, _ := s.Chart()
	t := newTwinRenderer(s.planner.options.Engine, input, chart.Secrets, s.masking.filter)
	t.lookups = &s.masking.lookups
	return t
}

func (t twinRenderer) hasSecrets() bool { return t.secrets.present() || t.lookups.sawSecret() }

// base is the input of any twin, but for its values and its shape.
func (t twinRenderer) base(variant twin.Variant) helm.Input {
	input := t.input
	input.SkipSchema = true
	if t.lookups != nil {
		input.Lookup = t.lookups.replay(t.standIn(variant))
	}
	return input
}

func (t twinRenderer) standIn(variant twin.Variant) func(place string, secret any) any {
	var labels twin.Words
	if variant.KeepsForm {
		labels = t.words()
	}
	return func(place string, secret any) any { return variant.StandIn(place, secret, labels) }
}

func (t twinRenderer) renderTwin(ctx context.Context, variant twin.Variant) (_ *helm.Rendered, err error) {
	input := t.base(variant)
	if t.secrets.present() {
		input.Values, input.Shape, err = t.secrets.Twin(ctx, variant)
	}
	if err != nil {
		return nil, err
	}
	return t.render(ctx, input)
}

func (t twinRenderer) renderTwins(ctx context.Context) twin.Twins[*helm.Rendered] {
	return twin.Make(func(variant twin.Variant) (*helm.Rendered, error) { return t.renderTwin(ctx, variant) })
}

// hideInError leaves in the error of a render only what its twins fail with too.
func (t twinRenderer) hideInError(ctx context.Context, err error) error {
	if !t.hasSecrets() || ctx.Err() != nil {
		return err
	}
	// A schema's complaints quote nothing but values, whose hidden texts the filter knows.
	if !strings.HasPrefix(err.Error(), "values don't meet the specifications of the schema") {
		err = twin.Error(err, func(variant twin.Variant) error {
			_, err := t.renderTwin(ctx, variant)
			return err
		})
	}
	return errors.New(t.filter.Field(err.Error()))
}

// twinManifests are what the objects of a manifest are compared with.
type twinManifests struct {
	manifests  []twinManifest
	comparison twin.Comparison
	// missing says why there are no twins. Then the one manifest, if any, was rendered without the secrets.
	missing error
	// publicName returns a name without the words that are not known to be public.
	publicName func(name string) string
}

// twinManifest finds the counterpart of an object by its name or, since that may come from a secret, by its slot.
type twinManifest struct {
	named  map[origin]map[string]any
	inSlot map[slot]helm.Object
}

func newTwinManifest(render *helm.Rendered) twinManifest {
	m := twinManifest{named: map[origin]map[string]any{}, inSlot: bySlot(render.Manifest)}
	for _, object := range slices.Concat(render.CRDs, render.AllObjects()) {
		m.named[originOf(object)] = object.Body
	}
	return m
}

func (m twinManifest) counterpart(at slot, object helm.Object) map[string]any {
	sameSlot := m.inSlot[at]
	if body, ok := m.named[originOf(object)]; ok && sameSlot.Ref != object.Ref {
		return body
	}
	return sameSlot.Body
}

func (t twinRenderer) manifests(ctx context.Context) twinManifests {
	twins := t.renderTwins(ctx)
	public := t.secrets.Hidden.Without(t.input.Values)
	out := twinManifests{comparison: twin.ComparisonFor(twins.Blank, t.filter.Holds), missing: twins.Err, publicName: t.publicNames(public)}
	for _, render := range twins.Outcomes {
		out.manifests = append(out.manifests, newTwinManifest(render))
	}
	if twins.Err == nil {
		return out
	}
	input := t.base(twin.Variant{})
	input.Values = public
	if t.secrets.InShape {
		input.Shape = model.Shape{Namespace: input.Shape.Namespace, DeclaredNamespace: input.Shape.DeclaredNamespace}
	}
	if render, err := t.render(ctx, input); err == nil { // if not, nothing is known to be public
		out.manifests = []twinManifest{newTwinManifest(render)}
	}
	return out
}

// publicNames knows the words of the release's name, of its chart and of its public values.
func (t twinRenderer) publicNames(publicValues map[string]any) func(string) string {
	words := sync.OnceValue(func() twin.Words {
		words := maps.Clone(t.words())
		words.Add(fmt.Sprintln(t.input.ID, publicValues))
		return words
	})
	return func(name string) string {
		if name == t.input.ID.Name || name == t.input.ID.Namespace {
			return name
		}
		return words().Known(t.filter.Field(name))
	}
}

// places returns what is hidden in an object.
func (t twinManifests) places(at slot, object helm.Object) *twin.Places {
	var counterparts []any
	same := t.comparison.Suspect == nil
	for _, manifest := range t.manifests {
		if body := manifest.counterpart(at, object); body != nil {
			counterparts = append(counterparts, diff.ForTwins(body))
			same = same && reflect.DeepEqual(body, object.Body)
		}
	}
	switch {
	case len(counterparts) == 0 || len(counterparts) < len(t.manifests):
		return twin.Comparison{}.Compare(diff.ForTwins(object.Body), []any{t.outline(object)})
	case same:
		return nil
	default:
		return t.comparison.Compare(diff.ForTwins(object.Body), counterparts)
	}
}

// outline stands in for the twin of an object that has none. It has the kind, the public words of the
// name, and the keys that most objects have.
func (t twinManifests) outline(object helm.Object) map[string]any {
	return map[string]any{
		"apiVersion": object.Ref.APIVersion,
		"kind":       object.Ref.Kind,
		"metadata": map[string]any{
			"name":        t.publicName(object.Ref.Name),
			"namespace":   t.publicName(object.Ref.Namespace),
			"labels":      nil,
			"annotations": nil,
		},
		"spec": nil,
		"data": nil,
		"type": nil,
	}
}
