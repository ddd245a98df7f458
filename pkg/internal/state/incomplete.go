package state

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// gap is a reason why releases that belong to the state may be missing from it.
type gap struct {
	// clusters are those that the releases may be on. If it is nil, they may be on any.
	clusters []*model.Cluster
	why      error
}

func (s *State) addGaps(t *tree, clusters []*model.Cluster) {
	if !t.top.hasClusters() {
		clusters = nil // a file that was not read may name any context
	}
	for _, why := range t.unread {
		s.gaps = append(s.gaps, gap{clusters, why})
	}
}

// Incomplete says why the state may have releases on a cluster that are not among its targets.
// No release there may then be taken for an orphan. It returns nil if all targets are known.
func (s *State) Incomplete(cluster string) error {
	var problems errlist.List
	problems.Add(s.Unknown)
	if s.Overrides.Namespace != "" {
		problems.Add(fmt.Errorf("--namespace moves every release to %s; leave it out", s.Overrides.Namespace))
	}
	for _, gap := range s.gaps {
		if gap.clusters == nil || slices.Contains(gap.clusters, s.clusters[cluster]) {
			problems.Add(gap.why)
		}
	}
	return problems.Err()
}
