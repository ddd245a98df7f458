package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// graph finds the steps that others wait for.
type graph map[model.ID]*Step

// reaches reports whether any of the steps waits, directly or not, for one that matches.
func (g graph) reaches(from []*Step, match func(*Step) bool) bool {
	seen, passed := map[model.ID]bool{}, map[*Stage]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if match(queue[0]) {
			return true
		}
		for stage := queue[0].Prior; stage != nil && !passed[stage]; stage = stage.Before {
			passed[stage], queue = true, append(queue, stage.Steps...)
		}
		for _, id := range slices.Concat(queue[0].After, queue[0].Behind, queue[0].Follows) {
			if !seen[id] {
				seen[id], queue = true, append(queue, g[id])
			}
		}
	}
	return false
}

func (g graph) waitsFor(step, other *Step) bool {
	return g.reaches([]*Step{step}, func(reached *Step) bool { return reached == other })
}

func idsOf(steps []*Step) (ids []model.ID) {
	for _, step := range steps {
		ids = append(ids, step.Target.ID)
	}
	return ids
}

// Promote makes ordered steps wait for the environments before theirs, and for their cluster's
// turn. The order of environments wins over a need, and a need over maxParallelClusters.
func Promote(steps []*Step, pipeline model.Pipeline) (warnings []string) {
	g, environments := graph{}, map[string][]*Step{}
	for _, step := range steps {
		g[step.Target.ID] = step
		environments[step.Target.Environment] = append(environments[step.Target.Environment], step)
	}
	promotes := false
	for name, own := range environments {
		var earlier []model.ID
		for _, before := range pipeline.Before(name) {
			earlier = append(earlier, idsOf(environments[before])...)
		}
		for _, step := range own {
			step.Follows, promotes = earlier, promotes || len(earlier) > 0
		}
	}
	for _, step := range steps {
		circular := func(id model.ID) bool {
			return promotes && g[id].Target.Environment != step.Target.Environment && g.waitsFor(g[id], step)
		}
		step.Behind = slices.DeleteFunc(slices.Clone(step.Behind), circular)
		step.After = slices.DeleteFunc(slices.Clone(step.After), func(id model.ID) bool {
			drop := circular(id)
			if drop {
				step.Notes = append(step.Notes, fmt.Sprintf("does not wait for %s, whose environment comes later", id))
			}
			return drop
		})
	}
	for _, environment := range pipeline.Environments {
		if environment.MaxParallelClusters > 0 {
			warnings = append(warnings, g.queueClusters(environments[environment.Name], environment)...)
		}
	}
	return warnings
}

// HasPassed reports whether what the input renders has been deployed here, in any revision
// that is still recorded. What cannot be told has not passed.
func (p *Planner) HasPassed(ctx context.Context, input Input) bool {
	b := p.newBuilder(input)
	if b.load(ctx) != nil {
		return false
	}
	b.render(ctx, b.apis)
	if b.render(ctx, b.apis.With(b.definitions())); b.renderErr != nil {
		return false
	}
	return slices.ContainsFunc(b.History, func(revision helm.Revision) bool {
		if revision.Status != helm.Deployed && revision.Status != helm.Superseded {
			return false
		}
		record, err := p.Store.Read(ctx, revision)
		if err != nil {
			return false
		}
		same, _ := b.sameAs(ctx, record)
		return same
	})
}

// queueClusters makes each cluster wait for the one that is a limit's length before it.
func (g graph) queueClusters(steps []*Step, environment model.Environment) (warnings []string) {
	var names []string
	clusters := map[string][]*Step{}
	for _, step := range steps {
		name := step.Target.ID.Cluster
		if clusters[name] == nil {
			names = append(names, name)
		}
		clusters[name] = append(clusters[name], step)
	}
	waits := func(name, other string) bool {
		return g.reaches(clusters[name], func(step *Step) bool {
			return step.Target.ID.Cluster == other && step.Target.Environment == environment.Name
		})
	}
	// Clusters go as they are declared, except that one which others need goes before them.
	var queue []string
	for _, name := range names {
		at := slices.IndexFunc(queue, func(earlier string) bool { return waits(earlier, name) })
		if at < 0 {
			at = len(queue)
		}
		queue = slices.Insert(queue, at, name)
	}
	for i := environment.MaxParallelClusters; i < len(queue); i++ {
		name, ahead := queue[i], queue[i-environment.MaxParallelClusters]
		if waits(ahead, name) {
			warnings = append(warnings, fmt.Sprintf("clusters %s and %s need each other's releases, so they run together in spite of maxParallelClusters", ahead, name))
			continue
		}
		for _, step := range clusters[name] {
			step.Behind = slices.Concat(step.Behind, idsOf(clusters[ahead]))
		}
	}
	return warnings
}
