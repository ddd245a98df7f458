package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// pipeline returns the state's, without what the run's options set aside.
func (w *workspace) pipeline(options PlanOptions) model.Pipeline {
	return w.state.Pipeline.WithRollouts(func(rollout model.Rollout) *model.Rollout {
		if options.Destroy {
			return nil
		}
		if options.SkipSoak {
			rollout.Soak = 0
		}
		return &rollout
	})
}

// promotionNotes say where a run sets the rules of promotion aside. They also warn of a flag that has nothing to act on.
func (w *workspace) promotionNotes(options PlanOptions) (notes []string) {
	var soaks, follows bool
	for _, name := range w.state.Environments {
		environment := w.state.Pipeline.Environment(name)
		follows = follows || len(environment.After) > 0 || environment.Rollout != nil && len(environment.Rollout.Waves) > 1
		for _, soaking := range append(w.state.Pipeline.Before(name), name) {
			soaks = soaks || w.state.Pipeline.Environment(soaking).Rollout.Soaks()
		}
	}
	if options.RequirePromotion && !follows {
		w.Warn("--require-promotion has no effect, since no environment or wave comes before those of this run")
	}
	if options.RequirePromotion && follows && options.prunes() {
		w.Warn("--require-promotion does not cover what --prune removes; to retire a release in order, set installed: false")
	}
	if options.SkipSoak && !soaks {
		w.Warn("--skip-soak has no effect, since no environment of this run has a soak or follows one")
	} else if options.SkipSoak {
		notes = append(notes, "--skip-soak: each change moves on as soon as it is healthy, with no soak; that is for emergencies")
	}
	if !options.Writing || !options.followsState() || options.RequirePromotion {
		return notes
	}
	return slices.Concat(notes, w.bypassedEnvironments(), w.bypassedWaves())
}

const checkInstead = "; --require-promotion checks that instead"

// bypassedEnvironments says where a write leaves out an environment that should have come first.
func (w *workspace) bypassedEnvironments() (notes []string) {
	covered := map[string]bool{}
	for _, target := range w.state.Targets {
		covered[target.Environment] = covered[target.Environment] || slices.Contains(w.selected.Clusters, target.Cluster)
	}
	for _, environment := range w.state.Environments {
		skipped := slices.DeleteFunc(w.state.Pipeline.Before(environment), func(earlier string) bool {
			reached, hasTargets := covered[earlier]
			return reached || !hasTargets && slices.Contains(w.state.Environments, earlier)
		})
		if covered[environment] && len(skipped) > 0 {
			list := strings.Join(skipped, ", ")
			notes = append(notes, fmt.Sprintf("this run bypasses after: it writes to %s without %s first", environment, list)+checkInstead)
		}
	}
	return notes
}

// bypassedWaves says where --cluster leaves out a cluster of an earlier wave.
func (w *workspace) bypassedWaves() (notes []string) {
	isSelected := func(name string) bool {
		return slices.ContainsFunc(w.selected.Clusters, func(c *model.Cluster) bool { return c.Name == name })
	}
	for _, environment := range w.state.Pipeline.Environments {
		if environment.Rollout == nil {
			continue
		}
		var left, skipped []string
		for _, wave := range environment.Rollout.Waves {
			if slices.ContainsFunc(wave, isSelected) {
				skipped = slices.Clone(left)
			}
			left = append(left, slices.DeleteFunc(slices.Clone(wave), isSelected)...)
		}
		if len(skipped) > 0 {
			const maxNamed = 5
			notes = append(notes, fmt.Sprintf("this run bypasses the waves of %s: it writes to a later one without %s first",
				environment.Name, model.Few(skipped, maxNamed))+checkInstead)
		}
	}
	return notes
}
