package rollout

import (
	"cmp"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// stages waits for each stage once, however many steps follow it.
type stages struct {
	nodes    map[model.ID]*node
	outcomes memo.Map[*plan.Stage, outcome]
}

// outcome names the first release, of a stage and those before it, that did not succeed, and
// the first whose change is only held back.
type outcome struct{ failed, heldBack string }

func (s *stages) await(stage *plan.Stage) outcome {
	if stage == nil {
		return outcome{}
	}
	result, _ := s.outcomes.Do(stage, func() (outcome, error) {
		result := s.await(stage.Before)
		for _, step := range stage.Steps {
			// A step that is running is rewritten when it ends, but keeps its input.
			id := step.Input.Target.ID
			other, name := s.nodes[id], id.Namespace+"/"+id.Name
			<-other.ended
			switch {
			// What was unhealthy before this run holds back nothing that does not need it.
			case step.Result == model.ResultDone || step.Left || other.ailing:
			case other.heldBack:
				result.heldBack = cmp.Or(result.heldBack, name)
			default:
				result.failed = cmp.Or(result.failed, name)
			}
		}
		return result, nil
	})
	return result
}

// awaitStage returns why the step must be skipped, if the stage before it says so.
func (n *node) awaitStage(stages *stages) string {
	switch before := stages.await(n.step.Prior); {
	case before.failed != "":
		return before.failed + " comes first, by the order of the state's files, and did not succeed"
	case before.heldBack != "" && n.step.Writes():
		n.heldBack = true
		return before.heldBack + " comes first, by the order of the state's files, and its change is held back"
	default:
		return ""
	}
}
