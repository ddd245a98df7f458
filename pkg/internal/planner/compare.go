package planner

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// compared is a request with all the facts that decide its action.
type compared struct {
	*site
	facts facts
	past  past
	// crds are the planned objects of crds/.
	crds []*Object
	// standing are the stored objects with their drift. They are read only if the records give no
	// reason to write.
	standing []*Object
	// tried are the planned objects of the render, if they were needed to tell whether anything changes.
	tried           []*Object
	createNamespace bool
	// deferred is set when the chart can be rendered only at its turn.
	deferred bool
}

func compareCluster(ctx context.Context, s *site) compared {
	c := compared{site: s, facts: s.facts}
	if s.findings.failed() {
		return c
	}
	c.deferred = s.reportRenderError()
	if s.findings.failed() {
		return c
	}
	if c.facts.Held {
		c.past = s.ownPast()
		c.reviewHold(ctx)
	}
	forecast := classify(c.facts)
	if len(s.history) == 0 && forecast.writesObjects() {
		var err error
		c.createNamespace, err = s.checkNamespace(ctx)
		s.findings.fail(err)
	}
	if c.deferred || c.facts.Held || s.findings.failed() {
		return c
	}
	c.past = s.ownPast()
	if s.render != nil && !forecast.Overridden {
		c.crds = newWritePlanner(c, forecast).planCRDs(ctx)
		c.facts.CRDsDiffer = slices.ContainsFunc(c.crds, (*Object).changes)
	}
	if c.mayChangeNothing(forecast) {
		w := newWritePlanner(c, forecast)
		w.preflight.expectDefinitions(c.crds)
		c.tried = w.planManifest(ctx)
		c.facts.ChangesNothing = !c.findings.failed() && !c.findings.provisional && !slices.ContainsFunc(c.tried, c.needsRevision)
		forecast = classify(c.facts)
	}
	if forecast.KeepsStored && !forecast.writesObjects() && !c.facts.CRDsDiffer {
		c.standing = c.findDrift(ctx, forecast)
		c.facts.Drifted = slices.ContainsFunc(c.standing, (*Object).Drifted)
		c.facts.FormerHasObjects = slices.ContainsFunc(c.standing, func(o *Object) bool {
			owner, owned := c.ownerOf(o.Live)
			return owned && owner == c.Target.RenamedFrom
		})
	}
	return c
}

// reportRenderError fails the plan, unless the release is held or may still render at its turn. It reports whether it may.
func (s *site) reportRenderError() (deferred bool) {
	switch {
	case s.renderErr == nil:
	case s.facts.Held:
		s.findings.warn("what the state asks for cannot be rendered: %v", s.renderErr)
	case s.readsCluster && s.upcoming.prerequisites:
		s.findings.warn("cannot be rendered until its needs are in place, and is planned when its turn comes: %v", s.renderErr)
		return true
	default:
		s.findings.fail(fmt.Errorf("render: %w", s.renderErr))
	}
	return false
}

// mayChangeNothing reports whether the render differs from the deployed revision only within its objects.
func (c compared) mayChangeNothing(forecast decision) bool {
	chart, ok := c.Chart()
	f := c.facts
	if !ok || chart.Force || forecast.Action != plan.Upgrade || f.Last.Status != helm.Deployed || f.SameAsLast || f.CRDsDiffer {
		return false
	}
	// A revision's marks say where its own manifest has secrets, so they cannot be taken from another.
	if f.VersionChanged || f.FormerChart != "" || f.MarksDiffer && chart.Secrets.present() {
		return false
	}
	return sameObjects(c.render.HookObjects(), c.previous.HookObjects()) && maps.Equal(c.keys(c.render.Objects), c.keys(c.previous.Objects))
}

// needsRevision reports whether a planned object is a reason for an upgrade. A value that the state takes over from
// someone else is one, since without a record of it the edit would stay drift. So is a new API version.
func (c compared) needsRevision(o *Object) bool {
	past := c.past.of(o.Ref)
	if o.Live == nil && model.RemovesItself(o.Ref, o.Body) && reflect.DeepEqual(past.proven, o.Body) {
		return false
	}
	return o.changes() || len(o.adopted) > 0 || o.unheeded || o.owner != nil || past.latest.origin.ref.APIVersion != o.Ref.APIVersion
}

// checkNamespace finds out who makes the release's namespace, if it is not there.
func (s *site) checkNamespace(ctx context.Context) (create bool, err error) {
	ref := namespaceRef(s.id.Namespace)
	live, err := s.planner.client.Get(ctx, ref)
	provider, provided := s.planner.selected.provider(ref.Key(), s.id)
	switch {
	case live != nil || cluster.Denied(err): // a user with a Role cannot see namespaces
	case err != nil:
		return false, fmt.Errorf("read %s: %w", ref, err)
	case s.options.CreateNamespace:
		s.findings.markProvisional()
		s.findings.note("creates the namespace %s", ref.Name)
		return true, nil
	case provided:
		s.dependOn(provider)
	case !s.upcoming.prerequisites:
		return false, fmt.Errorf("the namespace %s does not exist; create it, or set createNamespace: true", ref.Name)
	}
	return false, nil
}

// findDrift compares the stored revision's objects with the live ones.
func (c compared) findDrift(ctx context.Context, forecast decision) (objects []*Object) {
	for _, object := range c.stored.Objects {
		objects = append(objects, c.storedObject(object, c.id))
	}
	c.findings.checkEach(objects, func(o *Object) error {
		o.Live = c.provenDefinition(o)
		if o.Live != nil {
			return nil
		}
		if err := c.read(ctx, o); err != nil {
			return err
		}
		past := c.past.of(o.Ref)
		if o.Live == nil {
			return c.explainAbsence(ctx, o, past, forecast)
		}
		o.merge.Applied = past.versions
		o.proven = past.proven
		switch owner, owned := c.ownerOf(o.Live); {
		case !owned || owner == c.id:
		case o.Ref.IsCRD():
			o.ignoreMarks()
		case !c.planner.declares(owner):
			c.findings.warn("the release %s has taken over some of its objects; if that was a rename, "+
				"undo it with renamedFrom: %[1]s on this release", owner.Release())
		}
		return c.findEdits(ctx, o)
	})
	return objects
}

// explainAbsence is for an object of a revision that is not written again.
func (c compared) explainAbsence(ctx context.Context, o *Object, past pastObject, forecast decision) error {
	removesItself := model.RemovesItself(o.Ref, o.Body)
	switch {
	case forecast.Regate && model.RunsOnce(o.Ref, o.Body) && (removesItself || !past.settled):
		o.Change = plan.Create
		o.runsAgain = true
		o.note = "it is gone and has not passed, so it runs again"
		return newWritePlanner(c, forecast).preflight.checkCreate(ctx, o)
	case removesItself:
		o.Unobserved = !c.stored.JobsPassed
	default:
		o.deletedByHand = past.settled
	}
	return nil
}

// findEdits finds the hand edits to an object that is not patched.
func (s *site) findEdits(ctx context.Context, o *Object) error {
	comparison, err := s.compareLive(ctx, o, nil)
	if err != nil {
		return err
	}
	comparison.DropAdoptedEdits(o.Live)
	o.edits = comparison.Edits
	return nil
}

// compareLive compares the three views of an object that exists. The keys in leaving are those of
// the objects that the release is about to drop.
func (s *site) compareLive(ctx context.Context, o *Object, leaving map[model.Key]bool) (*diff.Comparison, error) {
	o.merge.Live = o.Live
	o.merge.Tolerate = diff.Injected(o.Ref, o.Live)
	o.merge.FindAdditions = o.owner == nil && s.owns(o.Live)
	comparison, err := diff.Compare(o.merge)
	if err != nil {
		return nil, err
	}
	replicasDiffer := !reflect.DeepEqual(replicas().Get(o.Live), replicas().Get(o.Body))
	if replicasDiffer && (len(comparison.Edits) > 0 || comparison.Patch(false) != nil) {
		if err := s.allowForAutoscaler(ctx, o, leaving); err != nil {
			return nil, err
		}
		comparison, err = diff.Compare(o.merge)
		if err != nil {
			return nil, err
		}
	}
	o.suspectedEdits = slices.Clone(comparison.Edits)
	if restore := comparison.RestorePatch(); restore != nil {
		restored, _ := s.dryPatch(ctx, o, restore, cluster.DryRun) // an edit that cannot be undone is an edit all the more
		comparison.DropServerRewrites(restored)
	}
	return comparison, nil
}
