package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// errLeft ends the turn of a target that a branch has claimed since the plan was made.
var errLeft = errors.New("left to a branch")

// claim is a target's claim, and what is to be done with it, as found under the Lease. Every
// run takes that Lease first, so two branches cannot both find a target unclaimed.
type claim struct {
	branch.Decision
	store  branch.Store
	stored branch.Stored
}

func (t *turn) readClaim(ctx context.Context) (c claim, err error) {
	stake := t.step.Input.Stake
	if stake == nil {
		return c, nil
	}
	c.store = branch.Store{Client: t.client()}
	if c.stored, err = c.store.Get(ctx, stake.Target); err != nil {
		return c, err
	}
	switch c.Decision = stake.Decide(c.stored.Claim, time.Now()); {
	case c.Refusal != nil:
		t.step.Refusals = append(t.step.Refusals, *c.Refusal)
		return c, errors.New(c.Refusal.String())
	case !c.Apply:
		t.step.Leave(c.stored.Claim, c.Note)
		return c, errLeft
	case c.Note != stake.Shown.Note:
		t.emit(model.EventNotice, c.Note)
	}
	return c, nil
}

// before is called before the first write, so that a rollout that fails is claimed too.
func (c claim) before(ctx context.Context, step *plan.Step) error {
	if c.Note != "" {
		step.Notes = append(step.Notes, c.Note)
	}
	switch step.Claim = c.stored.Claim; {
	case c.Take != nil:
		c.Take.Installs = !step.History.Exists() || step.Claim != nil && step.Claim.Installs
		step.Claim = c.Take
		return c.store.Put(ctx, c.Take, c.stored)
	case c.DropBefore:
		step.Claim = nil
		return c.store.Delete(ctx, c.stored)
	default:
		return nil
	}
}

func (c claim) after(ctx context.Context, step *model.Step) error {
	if !c.DropAfter {
		return nil
	}
	step.Claim = nil
	return c.store.Delete(ctx, c.stored)
}
