package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Listed is one target, with the fields of Helmfile's `list --output json` and two more.
type Listed struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Enabled     bool   `json:"enabled"`
	Installed   bool   `json:"installed"`
	Labels      string `json:"labels"`
	Chart       string `json:"chart"`
	Version     string `json:"version"`
	Environment string `json:"environment"`
	Cluster     string `json:"cluster"`
}

// List returns the selection, with locked versions. It reads no values and no chart, and fetches no secret.
// A wave other than 0 narrows it to the clusters of that wave. An environment with no rollout is one wave.
func (a *App) List(ctx context.Context, wave int) ([]Listed, error) {
	w, err := a.open(ctx, state.Options{NoFetch: true})
	if err == nil {
		err = w.checkWithDisabled()
	}
	if err != nil {
		return nil, err
	}
	if wave > 0 && len(w.state.Environments) > 1 {
		return nil, usageErrorf("--wave needs --env, since each environment has waves of its own")
	}
	listed := []Listed{}
	for _, target := range slices.Concat(w.selected.Targets, w.selected.Disabled) {
		if wave == 0 || wave == max(1, w.state.Pipeline.WaveOf(target)) {
			listed = append(listed, w.listed(target))
		}
	}
	slices.SortStableFunc(listed, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return listed, nil
}

func (w *workspace) listed(target *model.Target) Listed {
	ref, _, err := w.state.Chart(target)
	if err == nil {
		if version, _, err := w.lockOf(target).Pin(ref); err != nil {
			w.Warn(err.Error())
		} else {
			ref.Version = version
		}
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(target.Labels)) {
		labels = append(labels, key+":"+target.Labels[key])
	}
	mask := func(text string) string { return refs.HidePlaceholders(w.Redactor.Text(text)) }
	return Listed{
		Name:        mask(target.ID.Name),
		Namespace:   mask(target.Labels["namespace"]),
		Enabled:     !target.Disabled,
		Installed:   target.Installed,
		Labels:      mask(strings.Join(labels, ",")),
		Chart:       mask(ref.Text),
		Version:     mask(ref.Version),
		Environment: target.Environment,
		Cluster:     target.ID.Cluster,
	}
}
