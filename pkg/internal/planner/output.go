package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Output is a render that is to be printed as it is.
type Output struct {
	*helm.Rendered
	twins twinRenderer
}

// RenderOffline renders a chart without a cluster. With showSecrets, an error is left as it is.
func RenderOffline(ctx context.Context, engine *helm.Engine, input helm.Input, secrets Secrets, showSecrets bool) (Output, error) {
	filter := redact.New(secrets.Texts...)
	filter.Public(input.ID.Namespace, input.ID.Name)
	twins := newTwinRenderer(engine, input, secrets, filter)
	render, err := engine.Render(ctx, input)
	if err == nil {
		return Output{render, twins}, nil
	}
	if !showSecrets {
		err = twins.hideInError(ctx, err)
	}
	return Output{}, engine.BlameVersion(ctx, input, err)
}

// Render renders a target for the cluster as it is, with the target's own CRDs added.
func (p *Planner) Render(ctx context.Context, request Request) (Output, error) {
	r, err := p.renderAlone(ctx, request)
	if err != nil {
		return Output{}, err
	}
	return Output{r.render, r.twinRenderer(r.render.Input)}, nil
}

// MayHoldSecrets is false only if the text is known not to depend on a secret.
func (o Output) MayHoldSecrets(ctx context.Context, parts helm.Output) bool {
	if !o.twins.hasSecrets() {
		return false
	}
	twins := o.twins.renderTwins(ctx)
	text := cmp.Or(o.twins.renderPinned(ctx, twins), o.Rendered).Template(parts)
	differs := func(other *helm.Rendered) bool { return other.Template(parts) != text }
	return twins.Err != nil || slices.ContainsFunc(twins.Outcomes, differs) || !twins.Blank && o.twins.filter.Reveals(text)
}
