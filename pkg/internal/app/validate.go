package app

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Validated says what a validation covered.
type Validated struct {
	File                            string
	Environments, Clusters, Targets int
	// Unfetched counts the targets whose chart is remote and was not looked at.
	Unfetched int
}

// Validate checks every environment with no cluster and no keys. Local charts are rendered;
// others only with fetch, since that needs the network.
func (a *App) Validate(ctx context.Context, fetch bool) (Validated, error) {
	s, err := a.open(ctx, state.Options{Every: true, Keyless: true})
	if err != nil {
		return Validated{}, err
	}
	for _, target := range s.selected.Targets {
		_, err := s.loadChecks(ctx, target.Options.Bundles)
		s.problems.Add(err)
	}
	var unfetched atomic.Int64
	warnings := make([][]string, len(s.selected.Targets))
	s.problems.Add(s.forEach(s.selected.Targets, func(i int, target *model.Target) error {
		if !target.Installed {
			return nil
		}
		values, valuesErr := s.state.Values(ctx, target)
		if ref, position, err := s.state.Chart(target); err == nil && ref.Source != model.ChartLocal && !fetch {
			unfetched.Add(1)
			if _, _, err = s.lockOf(target).Pin(ref); err != nil {
				err = position.Errorf("%w", err)
			}
			if valuesErr == nil {
				valuesErr = s.compileArgoCD(ctx, target, argocd.NoDefaults(), values)
			}
			return errlist.Join(valuesErr, err)
		}
		chart, chartErr := s.chart(ctx, target)
		if valuesErr == nil && chartErr == nil {
			valuesErr = s.compileArgoCD(ctx, target, chart.Defaults(), values)
		}
		if valuesErr != nil || chartErr != nil {
			return errlist.Join(valuesErr, chartErr)
		}
		if command := values.Shape.PostRenderer; command != nil && s.NoExec {
			s.Warn("--no-exec: the postRenderer " + command.Name + " is not run")
			values.Shape.PostRenderer = nil
		}
		var err error
		warnings[i], err = s.tryRender(ctx, plan.Input{Target: target, Chart: chart, Values: values.Final, Shape: values.Shape}, values.Encrypted)
		return err
	}))
	s.warnEach(s.selected.Targets, warnings)
	return Validated{
		File: s.state.File, Environments: len(s.state.Environments), Clusters: len(s.selected.Clusters),
		Targets: len(s.selected.Targets), Unfetched: int(unfetched.Load()),
	}, s.check()
}

func (s *session) tryRender(ctx context.Context, input plan.Input, placeholders bool) (warnings []string, err error) {
	rendered, err := s.render(ctx, input, nil, TemplateOptions{})
	switch {
	case err == nil:
		return plan.LargeNumbers(rendered), nil
	case placeholders:
		return []string{fmt.Sprintf("it does not render with placeholders for its secrets, which may or may not be the cause: %v", err)}, nil
	default:
		return nil, fmt.Errorf("render: %w", err)
	}
}
