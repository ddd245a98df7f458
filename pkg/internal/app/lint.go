package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// Linted is what Helm's linter says of one target.
type Linted struct {
	Target   model.ID
	Messages []string
	Failed   bool
}

// Lint runs Helm's linter on each selected chart, with its values.
func (a *App) Lint(ctx context.Context, kubeVersion string) ([]Linted, error) {
	w, err := a.openPrepared(ctx, "lint")
	if err != nil {
		return nil, err
	}
	requests, err := w.requestsByID(ctx, PlanOptions{})
	if err := w.check(err); err != nil {
		return nil, err
	}
	targets := installed(w.selected.Targets)
	w.warnEach(targets, func(i int) []string { return w.unusedWarnings(requests[targets[i].ID]) })
	return mapTargets(a, targets, func(target *model.Target) (Linted, error) {
		chart, _ := requests[target.ID].Chart()
		input := offline(target, chart, TemplateOptions{KubeVersion: kubeVersion})
		messages, failed, err := w.engine.Lint(ctx, input)
		if err == nil && len(messages) > 0 && chart.Secrets.Twin != nil {
			messages = w.hideInMessages(ctx, messages, chart, input)
		}
		if failed {
			input.HelmVersion = input.HelmVersion.Other()
			if _, failsToo, err := w.engine.Lint(ctx, input); err == nil && !failsToo {
				hint := fmt.Sprintf("[INFO] Helm %s finds no error, so %s", input.HelmVersion, input.HelmVersion.Remedy())
				messages = append(messages, hint)
			}
		}
		return Linted{target.ID, messages, failed}, err
	})
}

// hideInMessages leaves in the linter's messages only what it says of the twins too.
func (w *workspace) hideInMessages(ctx context.Context, messages []string, chart planner.Chart, input helm.Input) (shown []string) {
	asErrors := func(messages []string) error {
		var list errlist.List
		for _, message := range messages {
			list.Add(errors.New(message))
		}
		return list.Err()
	}
	hidden := twin.Error(asErrors(messages), func(variant twin.Variant) (err error) {
		input.Values, input.Shape, err = chart.Secrets.Twin(ctx, variant)
		if err != nil {
			return err
		}
		messages, _, err := w.engine.Lint(ctx, input)
		return cmp.Or(err, asErrors(messages))
	})
	filter := redact.New(chart.Secrets.Texts...)
	for _, message := range errlist.Split(hidden) {
		shown = append(shown, filter.Field(message.Error()))
	}
	return shown
}
