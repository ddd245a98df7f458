package app

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Names are what a state has for a shell to offer.
type Names struct {
	Environments []string
	Clusters     []*model.Cluster
	Targets      []*model.Target
}

// Names returns those of the selection. A state with mistakes gives what could be read.
func (a *App) Names(ctx context.Context) (Names, error) {
	w, err := a.peek(ctx)
	if err != nil {
		return Names{}, err
	}
	names := Names{Clusters: w.selected.Clusters, Targets: w.selected.Targets}
	for _, environment := range w.state.Pipeline.Environments {
		names.Environments = append(names.Environments, environment.Name)
	}
	return names, nil
}

// peek opens a state that the user has not asked to run: in silence, with no key and no network,
// and with none of its programs.
func (a *App) peek(ctx context.Context) (*workspace, error) {
	quiet := *a
	quiet.NoExec, quiet.ChangedSince, quiet.Warn = true, "", func(string) {}
	quiet.Overrides.NoRemote = true
	return quiet.open(ctx, state.Options{Every: true, Keyless: true})
}
