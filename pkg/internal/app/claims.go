package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// heldClaim is a claim, and where it is stored.
type heldClaim struct {
	branch.Stored
	store branch.Store
}

func (c heldClaim) release(ctx context.Context) error {
	if err := c.store.Delete(ctx, c.Stored); err != nil {
		return fmt.Errorf("%s: %w", c.Claim.Target, err)
	}
	return nil
}

// readClaims asks the clusters of the run's shared environments. It returns an error for each connection.
func (s *session) readClaims(ctx context.Context, connections []*connection) ([]heldClaim, []error) {
	claims, errs := make([][]heldClaim, len(connections)), make([]error, len(connections))
	var wg sync.WaitGroup
	for i, conn := range connections {
		if !s.isShared(conn.cluster) {
			continue
		}
		wg.Go(func() {
			if errs[i] = conn.usable(); errs[i] != nil {
				return
			}
			store := branch.Store{Client: conn.client}
			var found []branch.Stored
			found, errs[i] = store.List(ctx, s.namespaces(conn.cluster.Name))
			for _, stored := range found {
				claims[i] = append(claims[i], heldClaim{stored, store})
			}
		})
	}
	wg.Wait()
	return slices.Concat(claims...), errs
}

// findClaims fails a cluster whose claims cannot be read if the run would write to it.
func (s *session) findClaims(ctx context.Context, connections []*connection, writing bool) {
	var errs []error
	s.sharing.claims, errs = s.readClaims(ctx, connections)
	for i, err := range errs {
		conn := connections[i]
		if err == nil || conn.usable() != nil {
			continue
		}
		if s.Warn(fmt.Sprintf("cluster %s: %v", conn.cluster.Name, err)); writing {
			connections[i] = &connection{cluster: conn.cluster, client: conn.client, wait: func() error { return err }}
		}
	}
}

// selectedClaims returns the claims that could be read even with an error.
func (a *App) selectedClaims(ctx context.Context) (*session, []heldClaim, error) {
	s, err := a.open(ctx, state.Options{Keyless: true})
	if err != nil {
		return nil, nil, err
	}
	if s.problems.Len() > 0 {
		return nil, nil, s.problems.Err()
	}
	if !s.coversShared() {
		s.Warn("no environment of this run is shared between branches, so there is nothing to claim; see branches in the state")
	}
	targets := s.selected.Targets
	s.selected.Targets = nil // no cluster is needed for their sake
	s.selected.Clusters = slices.DeleteFunc(slices.Clone(s.selected.Clusters), func(c *model.Cluster) bool {
		return !s.isShared(c)
	})
	connections := s.connect(ctx, true)
	claims, errs := s.readClaims(ctx, connections)
	for i, err := range errs {
		if err != nil {
			errs[i] = fmt.Errorf("cluster %s: %w", connections[i].cluster.Name, err)
		}
	}
	identity := s.newHistory(ctx).stateIdentity()
	return s, slices.DeleteFunc(claims, func(held heldClaim) bool {
		claim := held.Claim
		selected := s.selected.MatchesOrphan(claim.Target, "") || slices.ContainsFunc(targets, func(t *model.Target) bool { return t.ID == claim.Target })
		return !selected || claim.State != identity || !s.state.Implicit && claim.Environment != s.state.Environments[0]
	}), errlist.Join(errs...)
}

// Claims lists this state's claims, expired ones too; with --branch, only that branch's.
func (a *App) Claims(ctx context.Context) (claims []*model.Claim, err error) {
	_, found, err := a.selectedClaims(ctx)
	for _, held := range found {
		if !a.BranchFlag || held.Claim.Branch == strings.TrimPrefix(a.Branch, "refs/heads/") {
			claims = append(claims, held.Claim)
		}
	}
	return claims, err
}

// ReleaseClaims removes a branch's claims, and leaves the releases as they are.
func (a *App) ReleaseClaims(ctx context.Context) (name string, released []*model.Claim, err error) {
	s, found, readErr := a.selectedClaims(ctx)
	if s == nil {
		return "", nil, readErr
	}
	if name, err = a.branchOf(ctx, s.state); err != nil {
		return "", nil, err
	}
	s.problems.Add(readErr)
	for _, held := range found {
		if held.Claim.Branch != name {
			continue
		}
		err := held.release(ctx)
		if s.problems.Add(err); err == nil {
			released = append(released, held.Claim)
		}
	}
	return name, released, s.problems.Err()
}
