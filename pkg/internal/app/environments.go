package app

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// Environments returns what each state file sees of its environment. Without ShowSecrets, that is masked.
func (a *App) Environments(ctx context.Context) ([]state.FileEnvironment, error) {
	w, err := a.openSound(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	files, err := w.state.FileEnvironments(ctx)
	if err != nil || a.ShowSecrets || !w.state.HasReadSecrets() {
		return files, err
	}
	twins := w.state.TwinEnvironments(ctx)
	if twins.Err != nil {
		w.Warn("all values are hidden, since the state cannot be read with stand-ins for its secrets; --show-secrets prints them")
	}
	comparison := twin.ComparisonFor(twins.Blank, w.Redactor.Holds)
	for i, file := range files {
		var paths, contexts, values []any
		for _, outcome := range twins.Outcomes {
			paths = append(paths, outcome[i].FilePath)
			contexts = append(contexts, outcome[i].KubeContext)
			values = append(values, outcome[i].Values)
		}
		mask := func(actual any, others []any) any {
			masked := twin.Evidence{{Value: actual, Hidden: comparison.Compare(actual, others)}}.Mask(actual, w.Redactor)
			return plan.MapTexts(masked, func(text string) string { return w.Redactor.Report(redact.Untag(text)) })
		}
		files[i].FilePath, _ = mask(file.FilePath, paths).(string)
		files[i].Values = mask(file.Values, values)
		if file.KubeContext != "" {
			files[i].KubeContext, _ = mask(file.KubeContext, contexts).(string)
		}
	}
	return files, nil
}
