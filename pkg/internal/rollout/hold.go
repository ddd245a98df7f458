package rollout

import (
	"context"
	"fmt"
	"sync"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// placeHolds stores the holds of all rollbacks before any of them begins. Each names the revision to go back to, so
// if this run dies, the next one finishes them.
func (r *runner) placeHolds(ctx context.Context, steps []*plan.Step) {
	var writes sync.WaitGroup
	for _, step := range steps {
		id := step.Target.ID
		if step.HoldChange != plan.HoldBegins || step.PromotionBlock != nil || r.board.get(id)[0].Result != plan.Planned {
			continue
		}
		writes.Go(func() {
			err := r.means.Clusters[id.Cluster].Store.UpdateHold(ctx, id, func(helm.History) *model.Hold { return step.Hold })
			if err != nil {
				r.board.amend(id, func(o *plan.Outcome) {
					o.Result = plan.Failed
					o.Error = "place the hold: " + interrupted(ctx, err).Error()
					o.Hold = nil
				})
			}
		})
	}
	writes.Wait()
}

// updateHold ends the hold that the plan has seen, or notes that the state differs from what it holds.
func (t *turn) updateHold(ctx context.Context) error {
	change, seen := t.release.HoldChange, t.release.History.Hold()
	if change != plan.HoldEnds && change != plan.HoldDiverges {
		return nil
	}
	err := t.Store.UpdateHold(ctx, t.release.Target.ID, func(history helm.History) *model.Hold {
		hold := history.Hold()
		switch {
		case hold == nil || !hold.Since.Equal(seen.Since):
			return hold
		case change == plan.HoldEnds:
			return nil
		default:
			return t.release.Hold
		}
	})
	if err != nil {
		return fmt.Errorf("update the hold: %w", err)
	}
	return nil
}
