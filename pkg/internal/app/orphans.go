package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// orphans are one cluster's releases that carry the state's name and are no longer declared.
type orphans struct {
	kept     []model.ID
	pruned   []planner.Request
	claims   map[model.ID]*branch.ClaimCheck
	warnings []string
}

func (w *workspace) findOrphans(ctx context.Context, p clusterPlanner, f fleet) (orphans, error) {
	name := p.Client.Cluster.Name
	found := orphans{claims: map[model.ID]*branch.ClaimCheck{}}
	owned, complete, err := p.Owned(ctx, w.namespaces(name))
	if err != nil {
		return found, err
	}
	if !complete {
		found.warnings = []string{fmt.Sprintf("cluster %s: orphans were sought only in the state's namespaces, "+
			"since these credentials cannot list Secrets in all", name)}
	}
	undeclared := filter(owned, func(release planner.Owned) bool { return !w.isDeclared(ctx, release, p.Client) })
	for _, release := range undeclared {
		id := release.ID
		rule := f.share.Undeclared(ctx, id)
		if !rule.Orphan {
			continue
		}
		chart, stillOwned, err := p.StillOwned(ctx, id)
		switch {
		case err != nil:
			return found, err
		case !stillOwned:
		case w.state.Incomplete(name) != nil:
			return found, w.state.Incomplete(name)
		case rule.Prunable && (f.options.Destroy || f.options.Consent.Prune.Covers(id)) && w.selected.matchesOrphan(id, chart):
			request, err := w.removal(ctx, w.state.Orphan(id), "no longer in the state")
			if err != nil {
				return found, err
			}
			found.pruned = append(found.pruned, f.options.applyTo(request))
			found.claims[id] = rule.Check
		default:
			found.kept = append(found.kept, id)
		}
	}
	all := len(owned) - len(undeclared) + len(found.kept) + len(found.pruned)
	for i, request := range found.pruned {
		source, _ := request.Source.(planner.Nothing)
		source.Destroy = f.options.Destroy
		if !source.Destroy {
			source.Prune = guard.Prune{Pruned: len(found.pruned), Declared: len(w.declared(name)), All: all}
		}
		found.pruned[i].Source = source
	}
	return found, nil
}

// isDeclared also recognises a release that is declared under another name of the same cluster, and one that is being renamed.
func (w *workspace) isDeclared(ctx context.Context, release planner.Owned, client *cluster.Client) bool {
	return slices.ContainsFunc(w.state.All(), func(t *model.Target) bool {
		return (t.ID.Release() == release.ID.Release() || t.RenamedFrom.Release() == release.ID.Release()) &&
			(t.ID.Cluster == release.ID.Cluster || t.ID.Cluster == release.Cluster || w.sameServer(ctx, t.Cluster, client))
	})
}
