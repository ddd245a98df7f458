package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

const (
	// minPrefetch is from how many objects of one kind and namespace a list is cheaper than a read of each.
	minPrefetch = 3
	// A list of names is cheaper still. It shows that objects are absent, unless there are more than maxNames.
	minNamesPrefetch = 2
	maxNames         = 250
)

// prefetcher reads the objects of a plan kind by kind. Whatever a list does not tell, for want of
// the label, of room or of permission, is read by name, so the answer is the same.
type prefetcher struct {
	client      *cluster.Client
	definitions definitions
	// stored counts the objects that a revision has, and added those that only a render has. All of these maps
	// are keyed by a reference with no name.
	stored, added map[model.Ref]int
	lists         memo.Map[model.Ref, map[string]map[string]any]
	names         memo.Map[model.Ref, map[string]bool]
}

func newPrefetcher(crds definitions, apis *cluster.APIs, targets ...rendered) *prefetcher {
	p := &prefetcher{client: crds.client, definitions: crds, stored: map[model.Ref]int{}, added: map[model.Ref]int{}}
	for _, r := range targets {
		seen := map[model.Ref]bool{}
		count := func(counts map[model.Ref]int, objects []helm.Object) {
			for _, object := range objects {
				if ref := place(apis, r.id.Namespace, object.Ref); !seen[ref] {
					seen[ref] = true
					counts[kindOf(ref)]++
				}
			}
		}
		if r.previous != nil {
			count(p.stored, r.previous.Objects)
		}
		if r.render != nil {
			count(p.added, slices.Concat(r.render.Objects, r.render.CRDs))
		}
	}
	return p
}

func kindOf(ref model.Ref) model.Ref {
	ref.Name = ""
	return ref
}

func (p *prefetcher) get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	switch kind := kindOf(ref); {
	case ref.IsCRD():
		return p.definitions.get(ctx, ref, p.stored[kind]+p.added[kind])
	case ref.Is("", "Secret"): // others may be many, large and none of our business
	case p.stored[kind] >= minPrefetch:
		objects, err := p.lists.Do(kind, func() (map[string]map[string]any, error) {
			return p.client.ListUpTo(ctx, kind, managedByLabel+"=Helm", 2*p.stored[kind])
		})
		if err == nil && objects[ref.Name] != nil {
			return objects[ref.Name], nil
		}
	case p.added[kind] >= minNamesPrefetch:
		names, err := p.names.Do(kind, func() (map[string]bool, error) { return p.client.Names(ctx, kind, maxNames) })
		if err == nil && !names[ref.Name] {
			return nil, nil
		}
	}
	return p.client.Get(ctx, ref)
}
