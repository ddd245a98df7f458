package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/rollout"
)

// clusterPlanner is a connected cluster with its planner.
type clusterPlanner struct {
	rollout.Cluster
	*planner.Planner
}

func (w *workspace) newPlanner(client *cluster.Client, options PlanOptions, planID string) clusterPlanner {
	keys := planner.Keys{PlanID: planID, Portable: options.Saving || options.Saved != nil}
	if options.Saved != nil {
		keys.Approved = options.Saved.steps
	}
	store := helm.NewStore(client, w.engine)
	settings := planner.Options{
		State:            w.state.Name,
		Consent:          options.Consent,
		NeedsWriteAccess: options.Writing,
		Display:          options.Display,
		Keys:             keys,
		Build:            w.Program,
		NoProofs:         w.NoCache,
		Engine:           w.engine,
		Redactor:         w.Redactor,
		Declared:         w.declared,
		Checkout:         w.compare,
		Uncommitted:      w.uncommitted,
		FromFlags:        w.Overrides.ChangeInputs(),
	}
	if options.Rollback == nil {
		settings.Unselected = func(ctx context.Context, target *model.Target) (planner.Request, error) {
			return w.request(ctx, target, w.state.KeylessValues)
		}
	}
	return clusterPlanner{Cluster: rollout.Cluster{Client: client, Store: store}, Planner: planner.New(client, store, settings)}
}

// clusterPlan is one cluster's part of a run. Its planner is nil if the cluster cannot be used.
type clusterPlan struct {
	clusterPlanner
	// wrongCluster is the client of a context that leads to another cluster than the state means.
	wrongCluster *cluster.Client
	releases     []*planner.Release
	orphans      []model.ID
	// removalClaims has the checks of the orphans and the renamed releases that are removed in a shared environment.
	removalClaims map[model.ID]*branch.ClaimCheck
	warnings      []string
}

// planCluster fails only if it is to prune, and cannot tell what.
func (w *workspace) planCluster(ctx context.Context, conn *connection, f fleet, seeksOrphans bool) (clusterPlan, error) {
	name := conn.cluster.Name
	requests := filter(f.requests, func(request planner.Request) bool { return request.Target.Cluster == conn.cluster })
	isUnplaced := slices.Contains(w.selected.Unplaced, conn.cluster)
	removes := f.options.prunes() || f.options.Destroy
	if err := conn.usable(); err != nil && isUnplaced && removes {
		return clusterPlan{}, fmt.Errorf("cluster %s: %w", name, err)
	} else if err != nil {
		return unusableCluster(ctx, conn, requests), nil
	}

	part := clusterPlan{clusterPlanner: w.newPlanner(conn.client, f.options, f.header.ID)}
	part.removalClaims = map[model.ID]*branch.ClaimCheck{}
	if f.options.followsState() {
		requests = withRenames(ctx, part.clusterPlanner, requests, f.share, part.removalClaims)
	}
	if apis := conn.client.APIs(); !apis.ValidatesFields() {
		part.warnings = append(part.warnings, fmt.Sprintf("cluster %s runs Kubernetes %s, which is older than Keelson supports: "+
			"its dry runs let misspelt fields pass", name, apis.Version))
	}
	if seeksOrphans && (isUnplaced || !f.options.Destroy) {
		found, err := w.findOrphans(ctx, part.clusterPlanner, f)
		part.warnings = append(part.warnings, found.warnings...)
		if err != nil {
			err = fmt.Errorf("cluster %s: cannot tell whether there are orphans: %w", name, err)
			if removes {
				return part, err
			}
			part.warnings = append(part.warnings, err.Error())
		}
		part.orphans = found.kept
		if isUnplaced && len(found.kept) > 0 && !removes {
			part.warnings = append(part.warnings, fmt.Sprintf("cluster %s is in no environment, so no prune of an environment "+
				"reaches it; remove its orphans with `keelson destroy --cluster %[1]s`", name))
		}
		maps.Copy(part.removalClaims, found.claims)
		requests = append(requests, found.pruned...)
	}
	part.releases = part.Plan(ctx, requests)
	if part.ReadOnly() && !f.options.Writing {
		part.warnings = append(part.warnings, fmt.Sprintf("cluster %s: these credentials are read-only, "+
			"so the server could not dry-run the changes; they were normalised locally, "+
			"and invalid or immutable fields will show only at apply", name))
	}
	return part, nil
}

// unusableCluster gives each request the reason why its cluster cannot be planned.
func unusableCluster(ctx context.Context, conn *connection, requests []planner.Request) (part clusterPlan) {
	var problem, stepError string
	var refusals []plan.Refusal
	if err := conn.wait(); err != nil {
		problem = err.Error()
		stepError = "connect: " + problem
	} else {
		refusals = []plan.Refusal{*conn.wrongCluster()}
		problem = refusals[0].Reason
		part.wrongCluster = conn.client
	}
	for _, request := range requests {
		request, err := request.Loaded(ctx)
		release := &planner.Release{Step: *request.Unplanned(), Request: request, LoadErr: err}
		release.Error = stepError
		release.Refusals = slices.Clone(refusals)
		part.releases = append(part.releases, release)
	}
	if len(requests) == 0 {
		part.warnings = []string{fmt.Sprintf("cluster %s was not searched for orphans or claims: %s", conn.cluster.Name, problem)}
	}
	return part
}
