package app

import (
	"context"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// checkout is what git says of the state. Nothing is asked until it is needed.
type checkout struct {
	head    func() *branch.Head
	compare func([]*model.Stamp) planner.Checkout
	// uncommitted reports whether a target's inputs differ from those of the commit, or that cannot be told.
	uncommitted func(model.ID) bool
}

func (w *workspace) newCheckout(ctx context.Context) checkout {
	head := sync.OnceValue(func() *branch.Head { return branch.ReadHead(ctx, w.state, w.Branch) })
	// A file that no target reads, such as a saved plan, leaves the tree unclean and the inputs as they were.
	edited := sync.OnceValue(func() func(model.ID) bool {
		if head().IsClean(ctx) {
			return func(model.ID) bool { return false }
		}
		differs, err := w.history(ctx).ChangedSince(ctx, head().Stamp.Commit)
		return func(id model.ID) bool { return err != nil || differs(id) }
	})
	return checkout{
		head: head,
		compare: func(stamps []*model.Stamp) planner.Checkout {
			later, leads := head().Compare(ctx, stamps)
			isOther := func(stamp *model.Stamp) bool { return head().IsOtherBranch(ctx, stamp) }
			return planner.Checkout{Stamp: head().Stamp, Later: later, Leads: leads, OfOtherBranch: isOther}
		},
		uncommitted: func(id model.ID) bool { return edited()(id) },
	}
}
