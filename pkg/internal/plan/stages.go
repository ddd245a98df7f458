package plan

import (
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Stage is a set of steps that must all succeed before those of the next start. Steps point at
// the stage before theirs, so that two large stages need no edge for each pair.
type Stage struct {
	Steps []*Step
	// Before is the stage that this one follows, if any.
	Before *Stage
}

// linkStages chains the stages of each cluster and environment. Removals have a chain of their own, in reverse.
func linkStages(steps []*Step) {
	type chain struct {
		cluster, environment string
		removes              bool
	}
	chains := map[chain]map[int][]*Step{}
	for _, step := range steps {
		if target := step.Target; target.Stage > 0 {
			key := chain{target.ID.Cluster, target.Environment, step.Input.Remove != ""}
			if chains[key] == nil {
				chains[key] = map[int][]*Step{}
			}
			chains[key][target.Stage] = append(chains[key][target.Stage], step)
		}
	}
	for key, stages := range chains {
		numbers := slices.Sorted(maps.Keys(stages))
		if key.removes {
			slices.Reverse(numbers)
		}
		var before *Stage
		written := false
		for _, number := range numbers {
			for _, step := range stages[number] {
				step.Prior = before
				// Coming later says nothing about needing, so only a render that read the cluster is in doubt.
				step.Provisional = step.Provisional || written && step.lookedUp && !key.removes
			}
			before = &Stage{Steps: stages[number], Before: before}
			written = written || slices.ContainsFunc(stages[number], (*Step).Writes)
		}
	}
}

// precedes reports whether a target is of an earlier stage than another on its cluster.
func precedes(a, b *model.Target) bool {
	return a != nil && b != nil && a.Stage > 0 && a.Stage < b.Stage && a.Environment == b.Environment
}
