package plan

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// declaration is one target's wish for an object.
type declaration struct {
	target *model.Target
	helm.Object
	// inCRDs is set for an object under crds/.
	inCRDs bool
}

// catalog says which targets of a cluster render which objects.
type catalog struct {
	objects map[model.Key][]declaration
	kinds   map[schema.GroupKind][]model.ID
	// changedKinds are those whose CRD a target may change.
	changedKinds map[schema.GroupKind]bool
	changing     map[model.ID]bool
	needs        map[model.ID][]model.ID
	targets      map[model.ID]*model.Target
	// firstChange has each environment's changing target of the earliest stage.
	firstChange map[string]*model.Target
	// namespaces has the first target that would create each as its own.
	namespaces map[string]model.ID
	// unknown are the targets that could not be rendered.
	unknown map[model.ID]bool
	crds    []map[string]any
}

func newCatalog() *catalog {
	return &catalog{
		objects: map[model.Key][]declaration{}, kinds: map[schema.GroupKind][]model.ID{}, changedKinds: map[schema.GroupKind]bool{},
		changing: map[model.ID]bool{}, needs: map[model.ID][]model.ID{}, namespaces: map[string]model.ID{}, unknown: map[model.ID]bool{},
		targets: map[model.ID]*model.Target{}, firstChange: map[string]*model.Target{},
	}
}

func (c *catalog) add(b *builder) {
	c.changing[b.id], c.needs[b.id] = b.Writes() || b.Regate, b.Input.Needs
	c.targets[b.id] = b.Target
	if first := c.firstChange[b.Target.Environment]; c.changing[b.id] && b.Input.Remove == "" && (first == nil || precedes(b.Target, first)) {
		c.firstChange[b.Target.Environment] = b.Target
	}
	if b.rendered == nil {
		c.unknown[b.id] = b.Input.Remove == ""
		return
	}
	if _, ok := c.namespaces[b.id.Namespace]; !ok && b.options.CreateNamespace {
		c.namespaces[b.id.Namespace] = b.id
	}
	for _, object := range b.rendered.Objects {
		key := b.place(object.Ref).Key()
		c.objects[key] = append(c.objects[key], declaration{b.Target, object, false})
	}
	if b.options.CRDs != model.CRDsSkip {
		for _, object := range b.rendered.CRDs {
			key := b.place(object.Ref).Key()
			c.objects[key] = append(c.objects[key], declaration{b.Target, object, true})
		}
	}
	for _, crd := range b.definitions() {
		for kind := range cluster.KindsOf(crd) {
			c.kinds[kind.GroupKind()] = append(c.kinds[kind.GroupKind()], b.id)
			// A change under crds/ is not known until the objects are planned.
			c.changedKinds[kind.GroupKind()] = c.changedKinds[kind.GroupKind()] || b.Writes() || b.chartChanged()
		}
	}
}

func (b *builder) chartChanged() bool {
	return b.Previous == nil || b.Previous.ChartDigest != helm.ShortDigest(b.Input.Chart.Digest)
}

// provider returns a target of the run, other than the one that asks, that renders the object.
func (c *catalog) provider(key model.Key, asker model.ID) (model.ID, bool) {
	for _, d := range c.objects[key] {
		if d.target.ID != asker {
			return d.target.ID, true
		}
	}
	return model.ID{}, false
}

// definer returns the target that brings the CRD of an object's kind: the one that asks if
// it does so itself, else one that it needs, else the first.
func (c *catalog) definer(ref model.Ref, asker model.ID) (model.ID, bool) {
	definers := c.kinds[schema.GroupKind{Group: ref.Group(), Kind: ref.Kind}]
	for _, id := range slices.Concat([]model.ID{asker}, c.needs[asker], definers) {
		if slices.Contains(definers, id) {
			return id, true
		}
	}
	return model.ID{}, false
}

func (c *catalog) changesAny(ids []model.ID) bool {
	return slices.ContainsFunc(ids, func(id model.ID) bool { return c.changing[id] || c.changesAny(c.needs[id]) })
}

// catalogOthers renders the cluster's targets that are not selected. A target that cannot
// be rendered is left out and reported.
func (p *Planner) catalogOthers(ctx context.Context, selected []Input) (*catalog, error) {
	others := newCatalog()
	var builders []*builder
	var problems errlist.List
	for _, target := range p.options.Declared(p.Client.Cluster.Name) {
		if !target.Installed || target.Disabled || slices.ContainsFunc(selected, func(in Input) bool { return in.Target.ID == target.ID }) {
			continue
		}
		input, err := p.options.Unselected(ctx, target)
		if err != nil {
			problems.Add(fmt.Errorf("%s: %w", target.ID, err))
			others.unknown[target.ID] = true
			continue
		}
		b := p.newBuilder(input)
		b.FirstInstall, b.options.SkipSchemaValidation = true, true // its secrets are placeholders
		builders = append(builders, b)
	}
	each(builders, func(b *builder) { b.render(ctx, p.Client.APIs().With(p.run.crds)) })
	for _, b := range builders {
		if b.renderErr != nil {
			problems.Add(fmt.Errorf("%s: %w", b.id, b.renderErr))
		}
		others.add(b)
	}
	return others, problems.Err()
}

// rivals returns what other targets of the state declare for the object, selected or not.
func (b *builder) rivals(key model.Key) []declaration {
	others, err := b.Planner.others()
	if err != nil {
		b.warn("could not check whether an object has moved to or from a release that is not selected: %v", err)
	}
	all := slices.Concat(b.Planner.run.objects[key], others.objects[key])
	return slices.DeleteFunc(all, func(d declaration) bool { return d.target.ID == b.id })
}

// sameCRD compares what two definitions define, not how the charts label them.
func sameCRD(a, b map[string]any) bool {
	return reflect.DeepEqual(diff.Normalize(a)["spec"], diff.Normalize(b)["spec"])
}

func isNamespace(name string) func(helm.Object) bool {
	return func(object helm.Object) bool { return object.Ref.Is("", "Namespace") && object.Ref.Name == name }
}

// needsAny reports whether a target needs another, directly or not, or is of a later stage.
func (c *catalog) needsAny(id, needed model.ID) bool {
	return precedes(c.targets[needed], c.targets[id]) || slices.ContainsFunc(c.needs[id], func(need model.ID) bool { return need == needed || c.needsAny(need, needed) })
}
