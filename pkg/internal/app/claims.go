package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// readClaims asks the clusters of the run's shared environments. It returns an error for each connection.
func (w *workspace) readClaims(ctx context.Context, connections []*connection) ([]branch.Stored, []error) {
	claims, errs := inParallel(connections, func(conn *connection) ([]branch.Stored, error) {
		if !branch.IsShared(w.state, conn.cluster.Name) {
			return nil, nil
		}
		if err := conn.usable(); err != nil {
			return nil, err
		}
		return branch.Store{Client: conn.client}.List(ctx, w.namespaces(conn.cluster.Name))
	})
	return slices.Concat(claims...), errs
}

// share reads the claims, and works out the branch's share of the run. In the connections that it
// returns, a cluster whose claims cannot be read has failed if the run would write to it.
func (w *workspace) share(
	ctx context.Context, connections []*connection, access branch.Access, options PlanOptions,
) ([]*connection, *branch.Share, error) {
	claims, errs := w.readClaims(ctx, connections)
	connections = slices.Clone(connections)
	for i, conn := range connections {
		err := errs[i]
		if err == nil || conn.usable() != nil {
			continue
		}
		w.Warn(fmt.Sprintf("cluster %s: %v", conn.cluster.Name, err))
		if options.Writing {
			connections[i] = &connection{cluster: conn.cluster, client: conn.client, wait: func() error { return err }}
		}
	}
	share, err := w.divide(ctx, access, claims, options)
	return connections, share, err
}

func (w *workspace) divide(ctx context.Context, access branch.Access, claims []branch.Stored, options PlanOptions) (*branch.Share, error) {
	return branch.Divide(ctx, branch.Run{
		Access:            access,
		History:           w.history(ctx),
		Targets:           w.selected.Targets,
		SelectsUndeclared: func(id model.ID) bool { return w.selected.matchesOrphan(id, "") },
		Claims:            claims,
		Steal:             options.Consent.StealClaims,
		Destroy:           options.Destroy,
		RollBack:          options.Rollback != nil,
		Warn:              w.Warn,
	})
}

// selectedClaims returns this state's claims. With an error, it returns those that could be read.
func (w *workspace) selectedClaims(ctx context.Context) ([]branch.Stored, error) {
	if !branch.CoversShared(w.state) {
		w.Warn("no environment of this run is shared between branches, so there is nothing to claim; see branches in the state")
	}
	shared := filter(w.selected.Clusters, func(c *model.Cluster) bool { return branch.IsShared(w.state, c.Name) })
	connections, _ := w.connect(ctx, nil, shared) // with no targets, each connection has its own error
	claims, errs := w.readClaims(ctx, connections)
	for i, err := range errs {
		if err != nil {
			errs[i] = fmt.Errorf("cluster %s: %w", connections[i].cluster.Name, err)
		}
	}
	identity := w.history(ctx).StateIdentity()
	return filter(claims, func(stored branch.Stored) bool {
		claim := stored.Claim
		selected := w.selected.matchesOrphan(claim.Target, "") ||
			slices.ContainsFunc(w.selected.Targets, func(t *model.Target) bool { return t.ID == claim.Target })
		return selected && claim.State == identity && (w.state.Implicit || claim.Environment == w.state.Environments[0])
	}), errlist.Join(errs...)
}

// Claims lists this state's claims, expired ones too; with --branch, only that branch's.
func (a *App) Claims(ctx context.Context) (claims []*model.Claim, err error) {
	w, err := a.openSound(ctx, state.Options{Keyless: true})
	if err != nil {
		return nil, err
	}
	found, err := w.selectedClaims(ctx)
	for _, stored := range found {
		if !a.BranchFlag || stored.Claim.Branch == strings.TrimPrefix(a.Branch, "refs/heads/") {
			claims = append(claims, stored.Claim)
		}
	}
	return claims, err
}

// ReleaseClaims removes a branch's claims, and leaves the releases as they are.
func (a *App) ReleaseClaims(ctx context.Context) (name string, released []*model.Claim, err error) {
	w, err := a.openSound(ctx, state.Options{Keyless: true})
	if err != nil {
		return "", nil, err
	}
	found, problems := w.selectedClaims(ctx)
	name, err = branch.Of(ctx, w.state, a.Branch)
	if err != nil {
		return "", nil, err
	}
	for _, stored := range filter(found, func(stored branch.Stored) bool { return stored.Claim.Branch == name }) {
		if err := stored.Delete(ctx); err != nil {
			problems = errlist.Join(problems, fmt.Errorf("%s: %w", stored.Claim.Target, err))
		} else {
			released = append(released, stored.Claim)
		}
	}
	return name, released, problems
}
