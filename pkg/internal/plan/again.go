package plan

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Again plans a step anew when its turn has come. It keeps the render that was shown, random
// values and all, unless something that the render depends on has moved.
func (s *Step) Again(ctx context.Context) *Step {
	p := s.Planner
	b := p.newBuilder(s.Input)
	b.atTurn, b.shown, b.secrets = true, s, s.secrets
	b.try(func() (err error) {
		if s.Provisional {
			_, err = p.Client.Refresh(ctx)
		}
		return err
	})
	b.apis = p.Client.APIs().With(p.run.crds)
	b.try(func() error { return b.load(ctx) })
	if r := s.rendered; r != nil && r.Input.Revision == b.History.Last().Number+1 && r.Input.Install == b.FirstInstall {
		b.rendered, b.renderedFor, b.ownCRDs, b.lookedUp = r, s.renderedFor, r.CRDs, s.lookedUp
		switch {
		case !s.Provisional:
			b.renderedFor = b.apis.Names() // APIs that came meanwhile must not change what was shown
		case s.lookedUp:
			b.rendered = nil
		}
	}
	b.render(ctx, b.apis)
	b.try(func() error { return b.decide(ctx) })
	b.finish(ctx)
	b.Provisional, b.After, b.Behind = s.Provisional, s.After, s.Behind
	return b.Step
}

// Beyond returns the changes of s that shown, an earlier plan of the same target, lacks.
func (s *Step) Beyond(shown *Step) (extra []model.ObjectChange) {
	for _, o := range s.all() {
		if o.Change == "" || shown.covers(o) {
			continue
		}
		i := slices.IndexFunc(s.Objects, func(c model.ObjectChange) bool { return c.Ref == o.Ref })
		extra = append(extra, s.Objects[i])
	}
	return extra
}

// covers reports whether writing an object does no more than this plan showed.
func (s *Step) covers(o *Object) bool {
	if s.byKey == nil {
		s.byKey = map[model.Key][]*Object{}
		for _, shown := range s.all() {
			s.byKey[unplaced(shown.Ref)] = append(s.byKey[unplaced(shown.Ref)], shown)
		}
	}
	return slices.ContainsFunc(s.byKey[unplaced(o.Ref)], o.within)
}

// unplaced leaves the namespace out, which was a guess for a kind that was not known yet.
func unplaced(ref model.Ref) model.Key {
	key := ref.Key()
	key.Namespace = ""
	return key
}

// within reports whether writing o does no more than was shown.
func (o *Object) within(shown *Object) bool {
	if o.Change != model.ChangeCreate && o.Ref.Namespace != shown.Ref.Namespace {
		return false
	}
	switch {
	case shown.Change == "":
		return false
	case o.Change == model.ChangeDelete:
		return shown.Change == model.ChangeDelete
	case !reflect.DeepEqual(o.written, shown.written):
		return false
	case shown.Change == model.ChangeCreate && shown.Shared:
		return o.Change != model.ChangeReplace
	case o.Change == model.ChangeCreate:
		return shown.Change != model.ChangeUpdate
	case o.Change != shown.Change:
		return false
	}
	// The manifest is the same, so each field goes where it was shown to go if it starts from the same value.
	live, shownLive := diff.WithoutServerFields(o.Live), diff.WithoutServerFields(shown.Live)
	shownChanges := diff.Changes(shownLive, shown.result)
	return !slices.ContainsFunc(diff.Changes(live, o.result), func(path diff.Path) bool {
		return !slices.ContainsFunc(shownChanges, path.Under) || !reflect.DeepEqual(path.Get(live), path.Get(shownLive))
	})
}

// Undo plans the way back from a step that failed: to the last deployed revision, or to no
// release if there is none. Objects that the delete guard protects stay.
func (s *Step) Undo(ctx context.Context) *Step {
	input := s.Input
	if s.FirstInstall {
		input.Remove = "the install failed"
	}
	b := s.Planner.newBuilder(input)
	b.atTurn, b.undo, b.secrets = true, s, s.secrets
	b.try(func() error { return b.load(ctx) })
	b.try(func() error {
		if s.FirstInstall {
			return b.decide(ctx)
		}
		b.Action, b.Reason = model.ActionUpgrade, fmt.Sprintf("Rollback to %d", b.Previous.Number)
		b.manifest, b.phase, b.repair, b.To = b.Previous.Manifest, helm.Rollback(), true, b.Previous.ChartVersion
		b.Marks.ChartDigest = b.Previous.ChartDigest
		b.Marks.SecretPaths = append(b.Marks.SecretPaths, b.Previous.SecretPaths...)
		return nil
	})
	b.finish(ctx)
	return b.Step
}
