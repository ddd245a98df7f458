package plan

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

// minBatch is from how many objects of one kind and namespace a list is cheaper than a read of each.
const minBatch = 3

// batches reads the objects of a first plan kind by kind. Whatever a list does not bring, for
// want of the label, of room or of permission, is read by name, so the answer is the same.
type batches struct {
	// sizes is by the reference with no name.
	sizes map[model.Ref]int
	lists memo.Map[model.Ref, map[string]map[string]any]
}

func (bs *batches) expect(b *builder) {
	if b.Previous == nil {
		return
	}
	for _, object := range b.Previous.Objects {
		// The other objects of a cluster-wide kind, or Secrets, may be many, large and none of our business.
		if ref := b.place(object.Ref); !ref.IsCRD() && !ref.Is("", "Secret") {
			ref.Name = ""
			bs.sizes[ref]++
		}
	}
}

func (b *builder) get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	bs, kind := &b.Planner.batches, ref
	kind.Name = ""
	if n := bs.sizes[kind]; n >= minBatch && !b.atTurn {
		objects, _ := bs.lists.Do(kind, func() (map[string]map[string]any, error) { // a failure leaves it to the read below
			return b.Planner.Client.ListUpTo(ctx, kind, managedByLabel+"=Helm", 2*n)
		})
		if object := objects[ref.Name]; object != nil {
			return object, nil
		}
	}
	return b.Planner.Client.Get(ctx, ref)
}
