package app

import (
	"context"
	"sync"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

func (w *workspace) chart(ctx context.Context, target *model.Target) (*charts.Chart, error) {
	ref, position, err := w.state.Chart(target)
	if err != nil {
		return nil, err
	}
	ref.SkipDeps = ref.SkipDeps || w.SkipDeps
	dependencies, err := w.state.Dependencies(target)
	if err != nil {
		return nil, err
	}
	chart, err := w.storeOf(target).Get(ctx, ref)
	if err == nil {
		chart, err = w.storeOf(target).Extend(ctx, chart, dependencies)
	}
	if err != nil {
		return nil, position.Errorf("%w", err)
	}
	return chart, nil
}

func (w *workspace) finalValues(ctx context.Context, target *model.Target) (*state.Values, error) {
	final, err := w.state.Values(ctx, target)
	if err != nil {
		return final, err
	}
	return final, w.addCompiled(ctx, target, final)
}

// addCompiled fetches the chart only where Argo CD's settings are compiled from it.
func (w *workspace) addCompiled(ctx context.Context, target *model.Target, final *state.Values) error {
	if target.Options.ArgoCD == nil {
		return nil
	}
	chart, err := w.chart(ctx, target)
	if err != nil {
		return err
	}
	return w.compileArgoCD(ctx, target, chart.Defaults(target.Options.HelmVersion), final)
}

// valuesReader reads a target's values, with its secrets or with placeholders for them.
type valuesReader func(context.Context, *model.Target) (*state.Values, error)

// loadChart returns a target's chart with its final values, and reports the mistakes in both.
func (w *workspace) loadChart(ctx context.Context, target *model.Target, read valuesReader) (planner.Chart, error) {
	final, err := read(ctx, target)
	return w.addChart(ctx, target, final, err)
}

// outlineChart is loadChart for a plan, which fetches the chart only if no proof says what it renders.
func (w *workspace) outlineChart(ctx context.Context, target *model.Target, read valuesReader) (planner.Chart, error) {
	final, err := read(ctx, target)
	outline := w.outline(ctx, target)
	if err != nil || outline == nil {
		return w.addChart(ctx, target, final, err)
	}
	load := func(ctx context.Context) (planner.Chart, error) { return w.addChart(ctx, target, final, nil) }
	source := planner.Chart{Chart: outline, Values: final.Final, Shape: final.Shape, KeyDigests: final.KeyDigests, Load: load}
	if final.Secrets != nil {
		source.Secrets.Secrets = *final.Secrets
		source.Secrets.Twin = func(ctx context.Context, variant twin.Variant) (map[string]any, model.Shape, error) {
			loaded, err := load(ctx)
			if err != nil {
				return nil, model.Shape{}, err
			}
			return loaded.Secrets.Twin(ctx, variant)
		}
	}
	return source, nil
}

// outline returns nil where the values or the digest depend on the chart's content.
func (w *workspace) outline(ctx context.Context, target *model.Target) *charts.Chart {
	ref, _, refErr := w.state.Chart(target)
	dependencies, err := w.state.Dependencies(target)
	if refErr != nil || err != nil || len(dependencies) > 0 || target.Options.ArgoCD != nil {
		return nil
	}
	return w.storeOf(target).Outline(ctx, ref)
}

// addChart loads the chart for values that have been read, with or without success.
func (w *workspace) addChart(ctx context.Context, target *model.Target, final *state.Values, valuesErr error) (planner.Chart, error) {
	chart, chartErr := w.chart(ctx, target)
	if valuesErr == nil && chartErr == nil {
		valuesErr = w.compileArgoCD(ctx, target, chart.Defaults(target.Options.HelmVersion), final)
	}
	if chartErr == nil && target.Options.HelmVersion == model.Helm3 {
		for _, file := range chart.UnreadByHelm3() {
			w.Warn(file + " has several YAML documents, and Helm 3 reads only the first; to merge them, " + model.Helm4.Remedy())
		}
	}
	source := planner.Chart{Chart: chart, Values: final.Final, Shape: final.Shape, KeyDigests: final.KeyDigests}
	if valuesErr == nil && chartErr == nil {
		source.Unused = sync.OnceValue(func() []values.Path { return w.unusedValues(target, chart, final) })
		source.Locate = w.locator(ctx, target, final)
	}
	if final.Secrets != nil && chartErr == nil {
		source.Secrets = w.chartSecrets(target, chart, final)
	}
	return source, errlist.Join(valuesErr, chartErr)
}

// chartSecrets gives the planner twins of a target's values, made as the values themselves are.
func (w *workspace) chartSecrets(target *model.Target, chart *charts.Chart, final *state.Values) planner.Secrets {
	words := sync.OnceValue(func() twin.Words { return helm.Words(chart, target.Options.HelmVersion) })
	return planner.Secrets{
		Secrets: *final.Secrets,
		Twin: func(ctx context.Context, variant twin.Variant) (map[string]any, model.Shape, error) {
			other, err := final.Twin(ctx, variant, words)
			if err == nil {
				err = w.compileArgoCD(ctx, target, chart.Defaults(target.Options.HelmVersion), other)
			}
			return other.Final, other.Shape, err
		},
	}
}

// request asks for a target as the state declares it.
func (w *workspace) request(ctx context.Context, target *model.Target, read valuesReader) (planner.Request, error) {
	return w.requestWith(ctx, target, read, w.loadChart)
}

// chartLoader is loadChart or outlineChart.
type chartLoader func(context.Context, *model.Target, valuesReader) (planner.Chart, error)

func (w *workspace) requestWith(ctx context.Context, target *model.Target, read valuesReader, load chartLoader) (planner.Request, error) {
	request, healthErr := w.removal(ctx, target, "installed: false")
	if !target.Installed {
		return request, healthErr
	}
	chart, err := load(ctx, target, read)
	if command := chart.Shape.PostRenderer; command != nil && w.NoExec {
		const forbidden = "--no-exec forbids the postRenderer %s, and the render would be wrong without it"
		err = errlist.Join(err, target.Position.Errorf(forbidden, command.Name))
	}
	request.Source = chart
	request.HasUserHooks = w.state.HasHooks(target, model.PreApply, model.PreSync)
	return request, errlist.Join(err, healthErr)
}

// removal asks for a target to be uninstalled, which needs neither its chart nor a key.
func (w *workspace) removal(ctx context.Context, target *model.Target, why string) (planner.Request, error) {
	loaded, err := w.loadChecks(ctx, target.Options.Bundles)
	request := planner.Request{Target: target, Source: planner.Nothing{Reason: why}, Health: loaded.checker}
	for _, bundle := range loaded.bundles {
		request.Ignore = append(request.Ignore, argocd.IgnoreRules(bundle)...)
	}
	return request, err
}

// requests loads the charts and values of the targets, and of no others.
func (w *workspace) requests(ctx context.Context, targets []*model.Target, options PlanOptions) ([]planner.Request, error) {
	return w.requestsWith(ctx, targets, options, w.loadChart)
}

// requestsToPlan is requests for planFleet, which loads the charts that it needs.
func (w *workspace) requestsToPlan(ctx context.Context, targets []*model.Target, options PlanOptions) ([]planner.Request, error) {
	if w.NoCache || options.Force {
		return w.requests(ctx, targets, options)
	}
	requests, err := w.requestsWith(ctx, targets, options, w.outlineChart)
	if err != nil { // so that the user sees all mistakes at once
		return w.requests(ctx, targets, options)
	}
	return requests, nil
}

func (w *workspace) requestsWith(
	ctx context.Context, targets []*model.Target, options PlanOptions, load chartLoader,
) ([]planner.Request, error) {
	needs := w.state.Order(targets)
	return mapTargets(w.App, targets, func(target *model.Target) (request planner.Request, err error) {
		if options.Destroy {
			request, err = w.removal(ctx, target, "")
			request.Source = planner.Nothing{Reason: "destroy", Destroy: true}
		} else {
			request, err = w.requestWith(ctx, target, w.state.Values, load)
		}
		request.Needs = needs[target.ID]
		return options.applyTo(request), err
	})
}

// requestsByID loads the selected targets.
func (w *workspace) requestsByID(ctx context.Context, options PlanOptions) (map[model.ID]planner.Request, error) {
	requests, err := w.requests(ctx, w.selected.Targets, options)
	byID := map[model.ID]planner.Request{}
	for _, request := range requests {
		byID[request.Target.ID] = request
	}
	return byID, err
}
