package plan

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Order settles what each step waits for, once all clusters are planned. A release follows
// its needs and whatever brings its CRDs or namespace. Removals go in reverse, and before
// the other writes to their cluster, as in Helmfile.
func Order(steps []*Step) {
	byID := graph{}
	providers := map[*Step][]model.ID{}
	for _, step := range steps {
		byID[step.Target.ID] = step
		providers[step], step.After = step.After, nil
	}
	linkStages(steps)
	for _, step := range steps {
		for _, id := range step.Input.Needs {
			switch need := byID[id]; {
			case step.Input.Remove == "" && need.Input.Remove == "":
				step.After = append(step.After, id)
			case step.Input.Remove != "" && need.Input.Remove != "":
				need.After = append(need.After, step.Target.ID)
			}
		}
	}
	for _, step := range steps {
		for _, id := range providers[step] {
			switch name := id.Namespace + "/" + id.Name; {
			case step.Input.Remove != "" || byID.waitsFor(step, byID[id]):
			case byID.waitsFor(byID[id], step):
				step.Result = model.ResultFailed
				step.Error = fmt.Sprintf("it uses a CRD or namespace of %s, which waits for it in turn; move that into a release that both need", name)
			default:
				step.After = append(step.After, id)
				step.Notes = append(step.Notes, fmt.Sprintf("waits for %s, which brings a CRD or namespace that it uses; consider listing it under needs", name))
			}
		}
	}
	markProvisional(steps, byID)
	for _, removal := range steps {
		if removal.Action != model.ActionUninstall {
			continue
		}
		for _, step := range steps {
			if step.Input.Remove == "" && step.Target.ID.Cluster == removal.Target.ID.Cluster {
				step.Behind = append(step.Behind, removal.Target.ID)
			}
		}
	}
}

func markProvisional(steps []*Step, byID map[model.ID]*Step) {
	moves := map[*Step]bool{}
	var needsMove func(*Step) bool
	needsMove = func(step *Step) bool {
		if _, ok := moves[step]; !ok {
			moves[step] = slices.ContainsFunc(step.After, func(id model.ID) bool { return byID[id].Writes() || needsMove(byID[id]) })
		}
		return moves[step]
	}
	for _, step := range steps {
		if step.Input.Remove == "" && step.Planner != nil && needsMove(step) {
			step.Provisional = true
		}
	}
}
