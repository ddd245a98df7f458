package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// loaders bounds the targets whose files and charts are read at once.
const loaders = 16

// forEach calls f for each target in parallel, and returns all their errors.
func (a *App) forEach(targets []*model.Target, f func(i int, target *model.Target) error) error {
	errs := make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(cmp.Or(a.Concurrency, loaders))
	for i, target := range targets {
		group.Go(func() error {
			errs[i] = f(i, target)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return attribute(targets, errs)
}

// attribute reports each distinct error once, with the targets that it concerns.
func attribute(targets []*model.Target, errs []error) error {
	var distinct []error
	concerned := map[string][]model.ID{}
	for i, err := range errs {
		for _, err := range errlist.Split(err) {
			if concerned[err.Error()] == nil {
				distinct = append(distinct, err)
			}
			concerned[err.Error()] = append(concerned[err.Error()], targets[i].ID)
		}
	}
	for i, err := range distinct {
		distinct[i] = fmt.Errorf("%s: %w", nameTargets(concerned[err.Error()]), err)
	}
	return errlist.Join(distinct...)
}

// warnEach gives each distinct warning once, with the targets that it concerns.
func (s *session) warnEach(targets []*model.Target, warnings [][]string) {
	errs := make([]error, len(targets))
	for i, texts := range warnings {
		for _, text := range texts {
			errs[i] = errlist.Join(errs[i], errors.New(text))
		}
	}
	for _, warning := range errlist.Split(attribute(targets, errs)) {
		s.Warn(warning.Error())
	}
}

func nameTargets(ids []model.ID) string {
	if len(ids) == 1 {
		return ids[0].String()
	}
	var releases, clusters []string
	for _, id := range ids {
		if name := id.Namespace + "/" + id.Name; !slices.Contains(releases, name) {
			releases = append(releases, name)
		}
		if !slices.Contains(clusters, id.Cluster) {
			clusters = append(clusters, id.Cluster)
		}
	}
	few := func(names []string, noun string) string {
		if len(names) > 3 {
			return model.Count(len(names), noun)
		}
		return strings.Join(names, ", ")
	}
	return strings.TrimSuffix(few(releases, "release")+" on "+few(clusters, "cluster"), " on ")
}

func (s *session) chart(ctx context.Context, target *model.Target) (*charts.Chart, error) {
	ref, position, err := s.state.Chart(target)
	if err != nil {
		return nil, err
	}
	ref.SkipDeps = ref.SkipDeps || s.SkipDeps
	dependencies, err := s.state.Dependencies(target)
	if err != nil {
		return nil, err
	}
	chart, err := s.storeOf(target).Get(ctx, ref)
	if err == nil {
		chart, err = s.storeOf(target).Extend(ctx, chart, dependencies)
	}
	if err != nil {
		return nil, position.Errorf("%w", err)
	}
	return chart, nil
}

// finalValues fetches the chart only where Argo CD's settings are compiled from it.
func (s *session) finalValues(ctx context.Context, target *model.Target) (*state.Values, error) {
	values, err := s.state.Values(ctx, target)
	if err != nil || target.Options.ArgoCD == nil {
		return values, err
	}
	chart, err := s.chart(ctx, target)
	if err != nil {
		return nil, err
	}
	return values, s.compileArgoCD(ctx, target, chart.Defaults(), values)
}

type valuesReader func(context.Context, *model.Target) (*state.Values, error)

func (s *session) input(ctx context.Context, target *model.Target, read valuesReader) (plan.Input, error) {
	input := plan.Input{Target: target}
	healthErr := s.withHealth(ctx, &input)
	if !target.Installed {
		input.Remove = "installed: false"
		return input, healthErr
	}
	values, valuesErr := read(ctx, target)
	chart, chartErr := s.chart(ctx, target)
	if valuesErr == nil && chartErr == nil {
		valuesErr = s.compileArgoCD(ctx, target, chart.Defaults(), values)
	}
	input.Chart, input.Values, input.Secrets = chart, values.Final, values.Secrets
	input.Shape, input.Hooked = values.Shape, s.state.HasHooks(target, model.PreApply, model.PreSync)
	if command := values.Shape.PostRenderer; command != nil && s.NoExec {
		valuesErr = errlist.Join(valuesErr, target.Position.Errorf("--no-exec forbids the postRenderer %s, and the render would be wrong without it", command.Name))
	}
	return input, errlist.Join(valuesErr, chartErr, healthErr)
}

// removal is the input for uninstalling a target, which needs neither its chart nor a key.
func (s *session) removal(ctx context.Context, target *model.Target, why string) (plan.Input, error) {
	input := plan.Input{Target: target, Remove: why}
	err := s.withHealth(ctx, &input)
	return input, err
}

// inputs loads the charts and values of the selected targets, and of no others.
func (s *session) inputs(ctx context.Context) []plan.Input {
	inputs := make([]plan.Input, len(s.selected.Targets))
	s.problems.Add(s.forEach(s.selected.Targets, func(i int, target *model.Target) (err error) {
		inputs[i], err = s.input(ctx, target, s.state.Values)
		return err
	}))
	return inputs
}
