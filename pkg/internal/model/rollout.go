package model

import (
	"slices"
	"time"
)

// Rollout is how a change spreads over one environment's clusters.
type Rollout struct {
	// Waves has the names of each wave's clusters. It is known only for the environments of a run.
	Waves [][]string
	Soak  time.Duration
	// MaxFailures is the number of clusters that may fail before no further one starts.
	MaxFailures int
	// RollBack is set for `onFailure: rollback`.
	RollBack bool
}

// WaveOf returns the number of a cluster's wave, counted from 1, or 0 if it is in none. It takes a nil.
func (r *Rollout) WaveOf(cluster string) int {
	if r == nil {
		return 0
	}
	return 1 + slices.IndexFunc(r.Waves, func(wave []string) bool { return slices.Contains(wave, cluster) })
}

// Soaks reports whether there is a soak. It takes a nil.
func (r *Rollout) Soaks() bool { return r != nil && r.Soak > 0 }

// WaveOf returns the number of a target's wave, or 0 if it is in none.
func (p Pipeline) WaveOf(target *Target) int {
	return p.Environment(target.Environment).Rollout.WaveOf(target.ID.Cluster)
}

// WithRollouts returns a copy of the pipeline in which change has replaced each environment's rollout, if it has one.
func (p Pipeline) WithRollouts(change func(Rollout) *Rollout) Pipeline {
	p.Environments = slices.Clone(p.Environments)
	for i, environment := range p.Environments {
		if environment.Rollout != nil {
			p.Environments[i].Rollout = change(*environment.Rollout)
		}
	}
	return p
}

// Precedes reports whether a change must pass on one target's cluster before it reaches another's.
func (p Pipeline) Precedes(earlier, later *Target) bool {
	if earlier.Environment != later.Environment {
		return slices.Contains(p.Before(later.Environment), earlier.Environment)
	}
	return p.WaveOf(earlier) < p.WaveOf(later)
}
