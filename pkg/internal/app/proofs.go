package app

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// leaveProofs lets later plans take the short way. It comes after the rollout, since the CRDs and objects of one release
// can change what another renders. A cluster that the run has not written to stays unwritten.
func (p *Planned) leaveProofs(ctx context.Context, outcomes []*plan.Outcome) {
	done, written := map[string][]*planner.Release{}, map[string]bool{}
	for _, outcome := range outcomes {
		id := outcome.Target.ID
		if outcome.Result != plan.Done || outcome.Held {
			continue
		}
		release := *p.releases[id]
		release.Step = outcome.Step
		done[id.Cluster] = append(done[id.Cluster], &release)
		if outcome.NeedsLease() {
			written[id.Cluster] = true
		}
	}
	flight := p.workspace.newFlight(false)
	inParallel(slices.Collect(maps.Keys(written)), func(name string) (struct{}, error) {
		_, land := flight.enter()
		defer land()
		if ctx.Err() == nil {
			p.workspace.prove(ctx, p.clusters[name], done[name])
		}
		return struct{}{}, nil
	})
}

// prove fails no run: a release without a proof is only planned in full.
func (w *workspace) prove(ctx context.Context, on clusterPlanner, releases []*planner.Release) {
	var requests []planner.Request
	for _, release := range releases {
		if release.WantsProof(on.Client.APIs()) {
			requests = append(requests, release.Request)
		}
	}
	if len(requests) == 0 {
		return
	}
	_, err := on.Client.Refresh(ctx)
	if err == nil {
		_, errs := inParallel(on.Proofs(ctx, requests), func(proof *helm.Proof) (struct{}, error) {
			return struct{}{}, on.Store.WriteProof(ctx, proof)
		})
		err = errors.Join(errs...)
	}
	if err != nil {
		w.Log.Debug("a proof was not stored", "cluster", on.Client.Cluster.Name, "reason", err)
	}
}
