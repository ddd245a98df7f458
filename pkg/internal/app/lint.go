package app

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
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
	requests, err := w.requestsByID(ctx)
	if err := w.check(err); err != nil {
		return nil, err
	}
	return mapTargets(a, installed(w.selected.Targets), func(target *model.Target) (Linted, error) {
		chart, _ := requests[target.ID].Chart()
		messages, failed, err := helm.Lint(offline(target, chart, TemplateOptions{KubeVersion: kubeVersion}))
		known := redact.New(chart.Secrets...)
		for i, message := range messages {
			messages[i] = known.Field(message)
		}
		return Linted{target.ID, messages, failed}, err
	})
}
