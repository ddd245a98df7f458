package guard

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// WrongCluster refuses a context that leads somewhere else than the state means.
func WrongCluster(declared *model.Cluster, uid string) *plan.Refusal {
	if declared.UID == "" || declared.UID == uid {
		return nil
	}
	return &plan.Refusal{
		Reason: fmt.Sprintf("context %q leads to the cluster with uid %s, but %s says that %s has uid %s",
			declared.Context, uid, declared.Position, declared.Name, declared.UID),
		Remedy: "correct the kubeconfig; change uid only if the cluster was rebuilt",
	}
}

// Namesake is a target with the same namespace and name as ours, on a cluster with another name.
type Namesake struct {
	Target *model.Target
	// SameServer is set when its cluster is ours, or cannot be told from ours.
	SameServer bool
}

// DefinedTwice refuses one release that is declared under two names of one cluster.
func DefinedTwice(namesakes []Namesake) *plan.Refusal {
	i := slices.IndexFunc(namesakes, func(n Namesake) bool { return n.SameServer })
	if i < 0 {
		return nil
	}
	other := namesakes[i].Target
	return &plan.Refusal{
		Reason: fmt.Sprintf("it is defined twice: %s (%s) is the same release, because both contexts lead to one cluster",
			other.ID, other.Position),
		Remedy: "correct the kubeconfig or the state's clusters; if they are two clusters behind one address, give each its uid",
	}
}

// SavedPlan refuses a saved plan that was made for another state, or for other clusters.
func SavedPlan(saved, fresh plan.Header) *plan.Refusal {
	if saved.State != fresh.State {
		return &plan.Refusal{
			Reason: fmt.Sprintf("it is for the state %s, and this is the state %s", stateName(saved.State), stateName(fresh.State)),
			Remedy: "name the right state with -f, or make a new plan",
		}
	}
	for _, now := range fresh.Clusters {
		i := slices.IndexFunc(saved.Clusters, func(was plan.Cluster) bool { return was.Name == now.Name })
		if i >= 0 && !plan.SameCluster(saved.Clusters[i], now) {
			return &plan.Refusal{
				Reason: fmt.Sprintf("%s is another cluster than the plan was made for: it was %s, and is now %s",
					now.Name, describeCluster(saved.Clusters[i]), describeCluster(now)),
				Remedy: "correct the kubeconfig, or make a new plan",
			}
		}
	}
	return nil
}

func stateName(name string) string {
	if name == "" {
		return "with no name"
	}
	return fmt.Sprintf("%q", name)
}

func describeCluster(c plan.Cluster) string {
	if c.UID == "" {
		return c.Server
	}
	return fmt.Sprintf("%s (uid %s)", c.Server, c.UID)
}
