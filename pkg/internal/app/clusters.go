package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// connection is a cluster of the run.
type connection struct {
	cluster *model.Cluster
	client  *cluster.Client
	// wait returns once the client is connected, or cannot be.
	wait func() error
}

// connect starts connecting to the targets' clusters and to the others, so that this overlaps with
// loading the charts. A missing context is an error if its cluster has a target, and so is a target's bad name.
func (w *workspace) connect(ctx context.Context, targets []*model.Target, others []*model.Cluster) ([]*connection, error) {
	var connections []*connection
	var problems errlist.List
	problems.Add(w.state.CheckNames(targets))
	for _, c := range slices.Concat(w.state.Clusters, w.state.Unplaced) {
		hasTargets := slices.ContainsFunc(targets, func(t *model.Target) bool { return t.Cluster == c })
		if !hasTargets && !slices.Contains(others, c) {
			continue
		}
		client, err := w.kubeconfigs.Open(c, w.UserAgent, w.Log)
		if err != nil && hasTargets {
			if c.Name != "" {
				err = fmt.Errorf("cluster %s: %w", c.Name, err)
			}
			problems.Add(c.Position.Errorf("%w", err))
		}
		wait := sync.OnceValue(func() error {
			if err != nil {
				return err
			}
			return client.Connect(ctx)
		})
		go func() { _ = wait() }() // whoever uses the connection gets the error
		connections = append(connections, &connection{cluster: c, client: client, wait: wait})
	}
	return connections, problems.Err()
}

func (c *connection) wrongCluster() *plan.Refusal { return guard.WrongCluster(c.cluster, c.client.UID) }

// usable returns once the connection is known to lead to the right cluster, or not to.
func (c *connection) usable() error {
	if err := c.wait(); err != nil {
		return err
	}
	if refusal := c.wrongCluster(); refusal != nil {
		return errors.New(refusal.String())
	}
	return nil
}

// plannerFor returns a planner for a query about one target, once its cluster is usable.
func (w *workspace) plannerFor(connections []*connection, target *model.Target, options PlanOptions) (clusterPlanner, error) {
	conn := connections[slices.IndexFunc(connections, func(c *connection) bool { return c.cluster == target.Cluster })]
	if err := conn.usable(); err != nil {
		return clusterPlanner{}, err
	}
	return w.newPlanner(conn.client, options, newPlanID()), nil
}

// declared returns the targets of every environment on a cluster.
func (w *workspace) declared(name string) (targets []*model.Target) {
	seen := map[model.ID]bool{}
	for _, target := range w.state.All() {
		if target.ID.Cluster == name && !seen[target.ID] {
			seen[target.ID] = true
			targets = append(targets, target)
		}
	}
	return targets
}

// namespaces returns those of a cluster's declared targets.
func (w *workspace) namespaces(name string) (namespaces []string) {
	for _, target := range w.declared(name) {
		if !slices.Contains(namespaces, target.ID.Namespace) {
			namespaces = append(namespaces, target.ID.Namespace)
		}
	}
	return namespaces
}

// refuseAliases tells the guard against a release that is declared twice which clusters are one.
func (w *workspace) refuseAliases(ctx context.Context, steps []*plan.Step, connected map[string]clusterPlanner) {
	declared := map[string][]*model.Target{}
	for _, target := range w.state.All() {
		declared[target.ID.Release()] = append(declared[target.ID.Release()], target)
	}
	for _, step := range steps {
		own, ok := connected[step.Target.ID.Cluster]
		if !ok {
			continue
		}
		var namesakes []guard.Namesake
		for _, other := range declared[step.Target.ID.Release()] {
			if other.Disabled || other.Cluster == step.Target.Cluster {
				continue
			}
			namesake := guard.Namesake{Target: other}
			if theirs, ok := connected[other.ID.Cluster]; ok {
				namesake.SameServer = theirs.Client.Identity() == own.Client.Identity()
			} else {
				namesake.SameServer = w.sameServer(ctx, other.Cluster, own.Client)
			}
			namesakes = append(namesakes, namesake)
		}
		if refusal := guard.DefinedTwice(namesakes); refusal != nil {
			step.Refusals = append(step.Refusals, *refusal)
		}
	}
}

// sameServer reports whether a cluster that is not part of the run is the client's under another
// name. One address may front many clusters, as Teleport's does, so there it is asked for its UID.
func (w *workspace) sameServer(ctx context.Context, c *model.Cluster, client *cluster.Client) bool {
	if c.UID != "" && client.UID != "" {
		return c.UID == client.UID
	}
	if w.kubeconfigs.Host(*c) != client.Host {
		return false
	}
	uid, _ := w.uids.Do(c, func() (string, error) { // one that cannot be asked counts as the same
		other, err := w.kubeconfigs.Open(c, w.UserAgent, w.Log)
		if err != nil || other.Connect(ctx) != nil {
			return "", nil
		}
		return other.UID, nil
	})
	return uid == "" || client.UID == "" || uid == client.UID
}
