package planner

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/helm"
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
	// exact is set if the input is the very one that gave the real manifest.
	exact bool
	// words returns those of the chart.
	words func() twin.Words
}

func newTwinRenderer(engine *helm.Engine, input helm.Input, secrets Secrets, filter *redact.Redactor) twinRenderer {
	words := sync.OnceValue(func() twin.Words { return helm.Words(input.Chart, input.HelmVersion) })
	return twinRenderer{input: input, secrets: secrets, filter: filter, render: engine.Render, exact: true, words: words}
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
	input.PinChance = true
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

// renderPinned renders the real inputs with the twins' time and random texts. It returns nil if the chart has none.
func (t twinRenderer) renderPinned(ctx context.Context, twins twin.Twins[*helm.Rendered]) *helm.Rendered {
	if !t.exact || twins.Err != nil || !twins.Outcomes[0].Pinned {
		return nil
	}
	input := t.base(twin.Variant{})
	if t.lookups != nil {
		input.Lookup = t.lookups.replay(func(_ string, secret any) any { return secret })
	}
	pinned, _ := t.render(ctx, input) // without it, what is random counts as secret
	return pinned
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
