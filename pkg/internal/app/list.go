package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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

// List returns the selection, with locked versions. It reads no values and no chart.
func (a *App) List(ctx context.Context) ([]Listed, error) {
	s, err := a.open(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	s.narrowed = s.narrowed || len(s.selected.Disabled) > 0
	if err := s.check(); err != nil {
		return nil, err
	}
	listed := []Listed{}
	for _, target := range slices.Concat(s.selected.Targets, s.selected.Disabled) {
		ref, _, err := s.state.Chart(target)
		if err == nil {
			if version, _, err := s.lockOf(target).Pin(ref); err != nil {
				s.Warn(err.Error())
			} else {
				ref.Version = version
			}
		}
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(target.Labels)) {
			labels = append(labels, key+":"+target.Labels[key])
		}
		mask := s.Redactor.Text
		listed = append(listed, Listed{
			Name: mask(target.ID.Name), Namespace: mask(target.Labels["namespace"]), Enabled: !target.Disabled, Installed: target.Installed,
			Labels: mask(strings.Join(labels, ",")), Chart: mask(ref.Text), Version: mask(ref.Version),
			Environment: target.Environment, Cluster: target.ID.Cluster,
		})
	}
	slices.SortStableFunc(listed, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return listed, nil
}
