package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Owned is a release that carries the state's name.
type Owned struct {
	ID model.ID
	// Cluster is the name under which the cluster was known when the release was written.
	Cluster string
}

// Owned lists the cluster's releases that carry the state's name. A user who may not list
// Secrets everywhere sees only the given namespaces, and complete is false.
func (p *Planner) Owned(ctx context.Context, namespaces []string) (owned []Owned, complete bool, err error) {
	histories, err := p.Store.Owned(ctx, p.options.State, "")
	if complete = !cluster.Denied(err); !complete {
		histories, err = map[model.ID]helm.History{}, nil
		for _, namespace := range namespaces {
			found, listErr := p.Store.Owned(ctx, p.options.State, namespace)
			if !cluster.Denied(listErr) {
				err = cmp.Or(err, listErr)
			}
			maps.Copy(histories, found)
		}
	}
	for id, history := range histories {
		owned = append(owned, Owned{ID: id, Cluster: history.Last().Cluster})
	}
	slices.SortFunc(owned, func(a, b Owned) int { return cmp.Compare(a.ID.String(), b.ID.String()) })
	return owned, complete, err
}

// StillOwned reports whether a release's newest revision carries the state's name, and if so
// its chart. An older revision does too after another state has taken the release over.
func (p *Planner) StillOwned(ctx context.Context, id model.ID) (chart string, owned bool, err error) {
	history, err := p.Store.History(ctx, id)
	if err != nil || !history.Exists() || history.Last().State != p.options.State {
		return "", false, err
	}
	record, err := p.Store.Read(ctx, history.Last())
	if err != nil {
		return "", false, err
	}
	return record.ChartName, true, nil
}
