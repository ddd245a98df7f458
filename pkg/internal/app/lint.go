package app

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Linted is what Helm's linter says of one target.
type Linted struct {
	Target   model.ID
	Messages []string
	Failed   bool
}

// Lint runs Helm's linter on each selected chart, with its values.
func (a *App) Lint(ctx context.Context, kubeVersion string) ([]Linted, error) {
	s, err := a.open(ctx, state.Options{})
	if err == nil {
		err = s.prepare(ctx, "lint", false)
	}
	if err != nil {
		return nil, err
	}
	inputs := s.inputs(ctx)
	if err := s.check(); err != nil {
		return nil, err
	}
	linted := make([]Linted, len(inputs))
	err = s.forEach(s.selected.Targets, func(i int, target *model.Target) error {
		if !target.Installed {
			return nil
		}
		messages, failed, err := helm.Lint(offline(inputs[i], TemplateOptions{KubeVersion: kubeVersion}))
		for j, message := range messages {
			messages[j] = redact.New(inputs[i].Secrets...).Field(message)
		}
		linted[i] = Linted{target.ID, messages, failed}
		return err
	})
	return slices.DeleteFunc(linted, func(l Linted) bool { return l.Target == model.ID{} }), err
}
