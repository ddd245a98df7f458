package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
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

// connect starts connecting to the clusters, so that this overlaps with loading the inputs.
// A missing context is a problem of the input, if the cluster has a selected target.
func (s *session) connect(ctx context.Context, withoutTargets bool) []*connection {
	var connections []*connection
	for _, c := range s.state.Clusters {
		hasTargets := slices.ContainsFunc(s.selected.Targets, func(t *model.Target) bool { return t.Cluster == c })
		if !hasTargets && (!withoutTargets || !slices.Contains(s.selected.Clusters, c)) {
			continue
		}
		client, err := s.kubeconfigs.Open(c, s.UserAgent, s.Log)
		if err != nil && hasTargets {
			if c.Name != "" {
				err = fmt.Errorf("cluster %s: %w", c.Name, err)
			}
			s.problems.Add(c.Position.Errorf("%w", err))
		}
		conn := &connection{cluster: c, client: client, wait: sync.OnceValue(func() error {
			if err != nil {
				return err
			}
			return client.Connect(ctx)
		})}
		go func() { _ = conn.wait() }() // whoever uses the connection gets the error
		connections = append(connections, conn)
	}
	return connections
}

// wrongCluster is the guard against a context that leads somewhere else than the state means.
func (c *connection) wrongCluster() (model.Refusal, bool) {
	return model.Refusal{
		Reason: fmt.Sprintf("context %q leads to the cluster with uid %s, but %s says that %s has uid %s",
			c.cluster.Context, c.client.UID, c.cluster.Position, c.cluster.Name, c.cluster.UID),
		Remedy: "correct the kubeconfig; change uid only if the cluster was rebuilt",
	}, c.cluster.UID != "" && c.cluster.UID != c.client.UID
}

// usable returns once the connection is known to lead to the right cluster, or not to.
func (c *connection) usable() error {
	if err := c.wait(); err != nil {
		return err
	}
	if refusal, wrong := c.wrongCluster(); wrong {
		return errors.New(refusal.String())
	}
	return nil
}

// connected returns a target's connection, once it is usable.
func connected(connections []*connection, target *model.Target) (*connection, error) {
	conn := connections[slices.IndexFunc(connections, func(c *connection) bool { return c.cluster == target.Cluster })]
	return conn, conn.usable()
}

// declared returns the targets of every environment on a cluster.
func (s *session) declared(name string) (targets []*model.Target) {
	seen := map[model.ID]bool{}
	for _, target := range s.state.All() {
		if target.ID.Cluster == name && !seen[target.ID] {
			seen[target.ID] = true
			targets = append(targets, target)
		}
	}
	return targets
}

// namespaces returns those of a cluster's declared targets.
func (s *session) namespaces(cluster string) (namespaces []string) {
	for _, target := range s.declared(cluster) {
		if !slices.Contains(namespaces, target.ID.Namespace) {
			namespaces = append(namespaces, target.ID.Namespace)
		}
	}
	return namespaces
}

// refuseAliases is the guard against one release that is declared twice, under two names of
// one cluster: by their UIDs among the clusters of the run, and by address for the rest.
func (s *session) refuseAliases(ctx context.Context, steps []*plan.Step) {
	type release struct{ namespace, name string }
	declared := map[release][]*model.Target{}
	for _, target := range s.state.All() {
		key := release{target.ID.Namespace, target.ID.Name}
		declared[key] = append(declared[key], target)
	}
	identities := map[*model.Cluster]string{}
	for _, step := range steps {
		if step.Planner != nil {
			identities[step.Target.Cluster] = step.Planner.Client.Identity()
		}
	}
	for _, step := range steps {
		target := step.Target
		for _, other := range declared[release{target.ID.Namespace, target.ID.Name}] {
			if step.Planner == nil || other.Disabled || other.Cluster == target.Cluster {
				continue
			}
			identity, connected := identities[other.Cluster]
			if connected && identity == identities[target.Cluster] || !connected && s.sameServer(ctx, other.Cluster, step.Planner.Client) {
				step.Refusals = append(step.Refusals, model.Refusal{
					Reason: fmt.Sprintf("it is defined twice: %s (%s) is the same release, because both contexts lead to one cluster", other.ID, other.Position),
					Remedy: "correct the kubeconfig or the state's clusters; if they are two clusters behind one address, give each its uid",
				})
				break
			}
		}
	}
}

// sameServer reports whether a cluster that is not part of the run is the client's under another
// name. One address may front many clusters, as Teleport's does, so there it is asked for its UID.
func (s *session) sameServer(ctx context.Context, c *model.Cluster, client *cluster.Client) bool {
	if c.UID != "" && client.UID != "" {
		return c.UID == client.UID
	}
	if s.kubeconfigs.Host(*c) != client.Host {
		return false
	}
	uid, _ := s.uids.Do(c, func() (string, error) { // one that cannot be asked counts as the same
		other, err := s.kubeconfigs.Open(c, s.UserAgent, s.Log)
		if err != nil || other.Connect(ctx) != nil {
			return "", nil
		}
		return other.UID, nil
	})
	return uid == "" || client.UID == "" || uid == client.UID
}
