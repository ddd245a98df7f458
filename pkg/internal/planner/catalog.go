package planner

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// catalog says which targets of a cluster render which objects, and which of those targets change.
type catalog struct {
	entries map[model.ID]*entry
	objects map[model.Key][]declaration
	crds    []map[string]any
	// definers has the targets that bring each kind's CRD, and changingKinds those CRDs that may change.
	definers      map[schema.GroupKind][]model.ID
	changingKinds map[schema.GroupKind]bool
	// namespaces has the first target that would create each as its own.
	namespaces map[string]model.ID
	// firstChange has each environment's changing target of the earliest stage.
	firstChange map[string]*model.Target
	// sharing has the targets that declare an object which another declares too.
	sharing map[model.ID]bool
}

// entry is one target of a catalog.
type entry struct {
	target  *model.Target
	needs   []model.ID
	changes bool
	// needsChange is set when it needs a target that changes, directly or not.
	needsChange bool
	// unrendered is set when what it renders is not known.
	unrendered bool
	rollsBack  bool
	removes    bool
}

// declaration is one target's version of an object.
type declaration struct {
	helm.Object
	target *model.Target
	// inCRDs is set for an object under crds/.
	inCRDs bool
}

func newCatalog(crds []map[string]any) *catalog {
	return &catalog{
		crds:          crds,
		entries:       map[model.ID]*entry{},
		objects:       map[model.Key][]declaration{},
		definers:      map[schema.GroupKind][]model.ID{},
		changingKinds: map[schema.GroupKind]bool{},
		namespaces:    map[string]model.ID{},
		firstChange:   map[string]*model.Target{},
		sharing:       map[model.ID]bool{},
	}
}

// catalogOf returns the catalog of a cluster's selected targets.
func catalogOf(comparisons []recordsCompared, crds []map[string]any, apis *cluster.APIs) *catalog {
	c := newCatalog(crds)
	for _, compared := range comparisons {
		c.add(compared.rendered, compared.forecast(), apis)
		c.addStored(compared, apis)
	}
	c.findChangingNeeds()
	return c
}

func (c *catalog) declare(key model.Key, d declaration) {
	if others := c.objects[key]; len(others) > 0 && others[0].target.ID != d.target.ID {
		c.sharing[others[0].target.ID] = true
		c.sharing[d.target.ID] = true
	}
	c.objects[key] = append(c.objects[key], d)
}

func (c *catalog) add(r rendered, forecast decision, apis *cluster.APIs) {
	changes := forecast.Action != plan.None
	c.entries[r.id] = &entry{target: r.Target, needs: r.Needs, changes: changes, unrendered: r.render == nil && !r.Removes()}
	c.entries[r.id].removes = forecast.Action == plan.Uninstall
	first := c.firstChange[r.Target.Environment]
	if changes && !r.Removes() && !r.GoesBack() && (first == nil || inEarlierStage(r.Target, first)) {
		c.firstChange[r.Target.Environment] = r.Target
	}
	if r.render == nil {
		return
	}
	if _, taken := c.namespaces[r.id.Namespace]; !taken && r.options.CreateNamespace {
		c.namespaces[r.id.Namespace] = r.id
	}
	declare := func(objects []helm.Object, inCRDs bool) {
		for _, object := range objects {
			key := place(apis, r.id.Namespace, object.Ref).Key()
			c.declare(key, declaration{object, r.Target, inCRDs})
		}
	}
	declare(r.render.Objects, false)
	if r.options.CRDs != model.CRDsSkip {
		declare(r.render.CRDs, true)
	}
	for _, crd := range r.definitions() {
		for kind := range cluster.KindsOf(crd) {
			c.definers[kind.GroupKind()] = append(c.definers[kind.GroupKind()], r.id)
			// A change under crds/ is not known yet, so any change of the chart counts as one.
			if forecast.writesObjects() || r.chartChanged() {
				c.changingKinds[kind.GroupKind()] = true
			}
		}
	}
}

// addStored declares the objects of a target that stays at a stored revision, or goes back to one.
func (c *catalog) addStored(r recordsCompared, apis *cluster.APIs) {
	_, rollsBack := r.rollback()
	c.entries[r.id].rollsBack = rollsBack
	if r.stored == nil || !rollsBack && !r.facts.Held {
		return
	}
	for _, object := range r.stored.Objects {
		key := place(apis, r.id.Namespace, object.Ref).Key()
		c.declare(key, declaration{Object: object, target: r.Target})
	}
}

// givesBack reports whether a target's rollback drops an object, so that another's can take it again.
func (c *catalog) givesBack(id model.ID, key model.Key) bool {
	keepsIt := func(d declaration) bool { return d.target.ID == id }
	return c.has(id) && c.entries[id].rollsBack && !slices.ContainsFunc(c.objects[key], keepsIt)
}

// findChangingNeeds sets needsChange, once all targets are added. It visits each target once.
func (c *catalog) findChangingNeeds() {
	visited := map[model.ID]bool{}
	var leadsToChange func(model.ID) bool
	leadsToChange = func(id model.ID) bool {
		e := c.entries[id]
		if e == nil {
			return false
		}
		if !visited[id] {
			visited[id] = true
			e.needsChange = slices.ContainsFunc(e.needs, leadsToChange)
		}
		return e.changes || e.needsChange
	}
	for id := range c.entries {
		leadsToChange(id)
	}
}

func (c *catalog) has(id model.ID) bool { return c.entries[id] != nil }

// provider returns a target, other than the one that asks, that renders the object.
func (c *catalog) provider(key model.Key, asker model.ID) (model.ID, bool) {
	for _, d := range c.objects[key] {
		if d.target.ID != asker {
			return d.target.ID, true
		}
	}
	return model.ID{}, false
}

// definer returns the target that brings the CRD of an object's kind: the one that asks if it does
// so itself, else one that it needs, else the first.
func (c *catalog) definer(ref model.Ref, asker Request) (model.ID, bool) {
	definers := c.definers[groupKind(ref)]
	for _, id := range slices.Concat([]model.ID{asker.Target.ID}, asker.Needs, definers) {
		if slices.Contains(definers, id) {
			return id, true
		}
	}
	return model.ID{}, false
}

func groupKind(ref model.Ref) schema.GroupKind {
	return schema.GroupKind{Group: ref.Group(), Kind: ref.Kind}
}

// waitsFor reports whether a target needs another, directly or not, or is of a later stage.
func (c *catalog) waitsFor(id model.ID, other *model.Target) bool {
	seen := map[model.ID]bool{}
	for queue := []model.ID{id}; len(queue) > 0; queue = queue[1:] {
		e := c.entries[queue[0]]
		if e == nil || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		if inEarlierStage(other, e.target) || slices.Contains(e.needs, other.ID) {
			return true
		}
		queue = append(queue, e.needs...)
	}
	return false
}

// inEarlierStage reports whether a comes before b by the order of the state's files.
func inEarlierStage(a, b *model.Target) bool {
	return a != nil && a.Stage > 0 && a.Stage < b.Stage && a.Environment == b.Environment
}

// upcoming is what the run has yet to write before a target's turn. At that turn it is empty.
type upcoming struct {
	targets *catalog
	// prerequisites is set when a need, an earlier stage or a hook of the user's is still to run,
	// and may bring what the target lacks.
	prerequisites bool
}

func (c *catalog) upcomingFor(request Request) upcoming {
	target := request.Target
	earlierStageChanges := inEarlierStage(c.firstChange[target.Environment], target)
	return upcoming{
		targets:       c,
		prerequisites: !request.GoesBack() && (request.HasUserHooks || earlierStageChanges || c.entries[target.ID].needsChange),
	}
}

// catalogUnselected renders the cluster's other targets. Its error names those that cannot be rendered.
func (p *Planner) catalogUnselected(ctx context.Context) (*catalog, error) {
	others := newCatalog(nil)
	var observations []observed
	var problems errlist.List
	for _, target := range p.options.Declared(p.client.Cluster.Name) {
		if !target.Installed || target.Disabled || p.selected.has(target.ID) {
			continue
		}
		request, err := p.options.Unselected(ctx, target)
		if err != nil {
			problems.Add(fmt.Errorf("%s: %w", target.ID, err))
			others.entries[target.ID] = &entry{target: target, unrendered: true}
			continue
		}
		s := p.newScope(request)
		s.options.SkipSchemaValidation = true // its secrets are placeholders
		observations = append(observations, observed{scope: s})
	}
	apis := p.client.APIs().With(p.selected.crds)
	renders := inParallel(observations, func(o observed) rendered { return render(ctx, o, apis, false) })
	for _, r := range renders {
		if r.renderErr != nil {
			problems.Add(fmt.Errorf("%s: %w", r.id, r.renderErr))
		}
		others.add(r, decision{Action: plan.None}, apis)
	}
	return others, problems.Err()
}

// rivals returns what other targets of the state declare for the object, selected or not.
func (s *scope) rivals(ref model.Ref) []declaration {
	unselected, err := s.planner.unselected()
	if err != nil {
		s.findings.warn("could not check whether an object has moved to or from a release that is not selected: %v", err)
	}
	all := slices.Concat(s.planner.selected.objects[ref.Key()], unselected.objects[ref.Key()])
	return slices.DeleteFunc(all, func(d declaration) bool { return d.target.ID == s.id })
}

// declares reports whether the release is one of the state's, or is pruned by this run.
func (p *Planner) declares(id model.ID) bool {
	return p.selected.has(id) || slices.ContainsFunc(p.options.Declared(id.Cluster), func(t *model.Target) bool { return t.ID == id })
}
