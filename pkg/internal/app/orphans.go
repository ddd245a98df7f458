package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// findOrphans lists a cluster's orphans in out, and returns those to be pruned instead.
func (s *session) findOrphans(ctx context.Context, planner *plan.Planner, options PlanOptions, out *clusterPlan) (pruned []plan.Input) {
	name := planner.Client.Cluster.Name
	// Not knowing is a warning in a diff, and must stop a run that was asked to prune.
	unsure := func(err error) []plan.Input {
		if err = fmt.Errorf("cluster %s: cannot tell whether there are orphans: %w", name, err); len(options.Consent.Prune) > 0 {
			out.err = err
		}
		out.warnings = append(out.warnings, err.Error())
		return nil
	}
	owned, complete, err := planner.Owned(ctx, s.namespaces(name))
	if err != nil {
		return unsure(err)
	}
	if !complete {
		out.warnings = append(out.warnings, fmt.Sprintf("cluster %s: orphans were sought only in the state's namespaces, since these credentials cannot list Secrets in all", name))
	}
	for _, release := range owned {
		if s.isDeclared(ctx, release, planner) {
			continue
		}
		orphan, prunable, stake := s.orphanRule(ctx, release.ID)
		if !orphan {
			continue
		}
		chart, owned, err := planner.StillOwned(ctx, release.ID)
		switch {
		case err != nil:
			return unsure(err)
		case !owned:
		case s.state.Incomplete(name) != nil:
			return unsure(s.state.Incomplete(name))
		case prunable && options.Consent.Prune.Covers(release.ID) && s.selected.MatchesOrphan(release.ID, chart):
			target := s.state.Orphan(release.ID)
			options.override(target)
			input, err := s.removal(ctx, target, "no longer in the state")
			if err != nil {
				return unsure(err)
			}
			input.Stake = stake
			pruned = append(pruned, input)
		default:
			out.orphans = append(out.orphans, release.ID)
		}
	}
	return pruned
}

// isDeclared also recognises a release that is declared under another name of the same cluster.
func (s *session) isDeclared(ctx context.Context, release plan.Owned, planner *plan.Planner) bool {
	return slices.ContainsFunc(s.state.All(), func(t *model.Target) bool {
		return t.ID.Namespace == release.ID.Namespace && t.ID.Name == release.ID.Name &&
			(t.ID.Cluster == release.ID.Cluster || t.ID.Cluster == release.Cluster || s.sameServer(ctx, t.Cluster, planner.Client))
	})
}
