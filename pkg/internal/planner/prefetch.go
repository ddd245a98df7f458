package planner

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

// minPrefetch is from how many objects of one kind and namespace a list is cheaper than a read of each.
const minPrefetch = 3

// prefetcher reads the objects of a first plan kind by kind. Whatever a list does not bring, for
// want of the label, of room or of permission, is read by name, so the answer is the same.
type prefetcher struct {
	client *cluster.Client
	byName func(context.Context, model.Ref) (map[string]any, error)
	// expected and lists are keyed by a reference with no name.
	expected map[model.Ref]int
	lists    memo.Map[model.Ref, map[string]map[string]any]
}

func newPrefetcher(planner *Planner, apis *cluster.APIs, targets []recordsCompared) *prefetcher {
	p := &prefetcher{client: planner.client, byName: planner.definitions.get, expected: map[model.Ref]int{}}
	for _, o := range targets {
		if o.previous == nil {
			continue
		}
		for _, object := range o.previous.Objects {
			kind := place(apis, o.id.Namespace, object.Ref)
			kind.Name = ""
			// Other CRDs and Secrets may be many, large and none of our business.
			if !kind.IsCRD() && !kind.Is("", "Secret") {
				p.expected[kind]++
			}
		}
	}
	return p
}

func (p *prefetcher) get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	kind := ref
	kind.Name = ""
	if p.expected[kind] < minPrefetch {
		return p.byName(ctx, ref)
	}
	objects, err := p.lists.Do(kind, func() (map[string]map[string]any, error) {
		return p.client.ListUpTo(ctx, kind, managedByLabel+"=Helm", 2*p.expected[kind])
	})
	if err != nil || objects[ref.Name] == nil {
		return p.byName(ctx, ref)
	}
	return objects[ref.Name], nil
}
