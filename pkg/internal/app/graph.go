package app

import (
	"context"
	"slices"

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
	return model.Graph{Targets: w.selected.Targets, Needs: w.state.Order(w.selected.Targets), Pipeline: w.state.Pipeline}, nil
}

// Groups returns the selected releases and all that they need, for each state file.
func (a *App) Groups(ctx context.Context) ([][]state.Grouped, error) {
	settings := *a
	settings.Selection.Needs = state.TransitiveNeeds
	w, err := settings.open(ctx, state.Options{})
	if err == nil {
		err = w.checkWithDisabled()
	}
	if err != nil {
		return nil, err
	}
	return w.state.Groups(slices.Concat(w.selected.Targets, w.selected.Disabled)), nil
}
