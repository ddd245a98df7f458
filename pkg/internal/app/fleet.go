package app

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// fleet is all that is planned in one run.
type fleet struct {
	header      plan.Header
	connections []*connection
	requests    []planner.Request
	share       *branch.Share
	options     PlanOptions
	notes       []string
	// conclude, if set, is given each cluster's part as soon as that is planned. It is for a run that writes nothing:
	// only the steps are kept afterwards, so that the run's memory follows the clusters in flight, and not the fleet.
	conclude func(clusterPlan)
}

// planFleet plans the clusters side by side, and makes one plan of their parts.
func (w *workspace) planFleet(ctx context.Context, f fleet) (*Planned, error) {
	seeksOrphans, mayBeEmpty := w.seeksOrphans(f.options), w.selected.narrowed || f.share.Narrowed
	if len(f.requests) == 0 && !seeksOrphans && !mayBeEmpty {
		return nil, w.state.NothingSelected(w.Selection)
	}
	flight := w.newFlight(f.conclude != nil)
	parts, errs := inParallel(f.connections, func(conn *connection) (clusterPlan, error) {
		_ = conn.wait() // a cluster that does not answer must not keep another's place; planCluster has the error
		inFlight, land := flight.enter()
		defer land()
		part, err := inFlight.planCluster(ctx, conn, f, seeksOrphans)
		if f.conclude != nil && part.Planner != nil {
			f.conclude(part)
			part.clusterPlanner = w.newPlanner(conn.client, f.options, f.header.ID)
			for i, release := range part.releases {
				part.releases[i] = release.WithoutObjects()
			}
		}
		return part, err
	})
	if err := cmp.Or(context.Cause(ctx), w.loadErrors(parts), errlist.Join(errs...)); err != nil {
		return nil, err
	}

	planned := w.join(f, parts)
	// A prune with nothing left to remove succeeds, so that it can stand in a pipeline.
	hasPurpose := len(w.Selection.Selectors) == 0 && (len(planned.Orphans) > 0 || f.options.prunes())
	if len(planned.Steps) == 0 && !mayBeEmpty && !hasPurpose {
		return nil, w.state.NothingSelected(w.Selection)
	}
	w.refuseAliases(ctx, planned.Steps, planned.clusters)
	if err := planned.order(ctx, f.share); err != nil {
		return nil, err
	}
	if !f.options.witnessing {
		w.warnOfIdleConsent(planned)
		w.warnOfIdleRules(planned)
	}
	if f.options.Display.Advice {
		planned.Warnings = append(planned.Warnings, planned.unusedWarnings(f.requests)...)
	}
	return planned, nil
}

// loadErrors returns why charts could not be loaded. Like any other mistake in the input, that stops the whole run.
func (w *workspace) loadErrors(parts []clusterPlan) error {
	failed := map[model.ID]error{}
	for _, part := range parts {
		for _, release := range part.releases {
			failed[release.Target.ID] = release.LoadErr
		}
	}
	errs := make([]error, len(w.selected.Targets))
	for i, target := range w.selected.Targets {
		errs[i] = failed[target.ID]
	}
	return attribute(w.selected.Targets, errs)
}

// order gives the steps their places, and holds back those that are known not to be promoted.
func (p *Planned) order(ctx context.Context, share *branch.Share) error {
	w := p.workspace
	share.BlockPromotions(p.Steps, func(target *model.Target) bool {
		request, err := w.request(ctx, target, w.state.Values)
		claimed, connected := p.clusters[target.ID.Cluster]
		return err == nil && connected && claimed.HasPassed(ctx, request)
	})
	blockHeldRenames(p.Plan)
	if rollback := p.options.Rollback; rollback != nil {
		p.Warnings = slices.Concat(p.Warnings, warnOfMixedRollback(p.Steps, *rollback), warnOfIdleRollback(p.Steps, *rollback))
	} else {
		// A rollback that an earlier run began may lack that run's consent, and must not stop the other releases.
		for _, step := range filter(p.Steps, func(s *plan.Step) bool { return s.Back }) {
			step.RefuseAlone()
		}
	}
	witnesses, err := p.addWitnesses(ctx, share)
	if err != nil {
		return err
	}
	ordered, err := plan.Order(slices.Concat(p.Steps, witnesses), w.pipeline(p.options))
	if err != nil {
		return err
	}
	guard.BlockUnvouched(ordered, w.state.Pipeline)
	p.Steps = slices.Concat(ordered.Steps, share.Skipped)
	p.Witnesses = ordered.Witnesses
	p.Edges = ordered.Edges
	p.Rollouts = ordered.Rollouts
	p.Warnings = append(p.Warnings, ordered.Warnings...)
	return nil
}

// join returns the clusters' parts as one plan, with its steps in no order yet.
func (w *workspace) join(f fleet, parts []clusterPlan) *Planned {
	planned := &Planned{
		Plan:      &plan.Plan{Header: f.header, Claims: f.share.LiveClaims(), Notes: slices.Concat(w.selected.notes, f.notes)},
		workspace: w,
		options:   f.options,
		clusters:  map[string]clusterPlanner{},
		releases:  map[model.ID]*planner.Release{},
		claims:    map[model.ID]*branch.ClaimCheck{},
		spent:     f.share.Spent,
	}
	for _, part := range parts {
		if part.Planner != nil {
			planned.clusters[part.Client.Cluster.Name] = part.clusterPlanner
			planned.Clusters = append(planned.Clusters, identify(part.Client))
		} else if part.wrongCluster != nil {
			planned.Clusters = append(planned.Clusters, identify(part.wrongCluster))
		}
		for _, release := range part.releases {
			id, step := release.Target.ID, release.Step
			if check := f.share.Annotate(&step, cmp.Or(part.removalClaims[id], f.share.Checks[id])); check != nil {
				planned.claims[id] = check
			}
			planned.releases[id] = release
			planned.Steps = append(planned.Steps, &step)
		}
		planned.Orphans = append(planned.Orphans, part.orphans...)
		planned.Warnings = append(planned.Warnings, part.warnings...)
	}
	return planned
}

// identify leaves a user's name and password out of the server's address.
func identify(client *cluster.Client) plan.Cluster {
	server := client.Host
	if address, err := url.Parse(server); err == nil {
		address.User = nil
		server = address.String()
	}
	return plan.Cluster{Name: client.Cluster.Name, UID: client.UID, Server: server}
}

// warnOfIdleConsent points out a narrowed consent that can never apply, such as a misspelt one.
func (w *workspace) warnOfIdleConsent(planned *Planned) {
	saved := planned.options.Saved
	for flag, scope := range planned.options.Consent.All {
		for _, pattern := range scope {
			if saved != nil && slices.Contains(saved.Consent.Scope(flag), pattern) {
				continue // the diff has warned, and this run may cover less
			}
			matches := func(step *plan.Step) bool { return model.Match(pattern, step.Target.ID.String()) }
			if pattern != "*" && !slices.ContainsFunc(planned.Steps, matches) {
				const form = "the form is cluster/namespace/name, with * for any part"
				w.Warn(fmt.Sprintf("%s=%s matches no target of this run; %s", flag, pattern, form))
			}
		}
	}
}
