package app

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Graph returns the selected targets and what each of them waits for.
func (a *App) Graph(ctx context.Context) (model.Graph, error) {
	w, err := a.open(ctx, state.Options{})
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return model.Graph{}, err
	}
	graph := model.Graph{Targets: w.selected.Targets, Needs: w.state.Order(w.selected.Targets), After: map[string][]string{}}
	for _, environment := range w.state.Pipeline.Environments {
		graph.After[environment.Name] = environment.After
	}
	return graph, nil
}
