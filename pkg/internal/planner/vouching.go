package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Look reads a release again as it is now, with its hold and its hand edits. It renders nothing.
func (p *Planner) Look(ctx context.Context, earlier *Release) *Release {
	request := earlier.Request
	request.Source = Running{}
	request.Undoes = nil
	request.masking = earlier.masking
	return p.planAsItIs(ctx, request)
}

// HasPassed reports whether what the request renders is one of the release's good revisions, and the release is
// not held. What cannot be told has not passed.
func (p *Planner) HasPassed(ctx context.Context, request Request) bool {
	r, err := p.renderAlone(ctx, request)
	if err != nil || r.history.Hold() != nil {
		return false
	}
	passed, _ := r.findGood(ctx, func(record *helm.Record) bool {
		same, _ := r.sameAs(ctx, record)
		return same
	})
	return passed != nil
}

// vouching gathers what promotion needs to know of the release.
func (p planned) vouching() plan.Evidence {
	last := p.history.Last()
	evidence := plan.Evidence{Stamp: last.Stamp, SoakFailed: last.SoakFailed()}
	if last.Number > 0 {
		evidence.Since = last.Settled()
	}
	for _, o := range slices.Concat(p.contents.CRDs, p.contents.Manifest) {
		evidence.Edits = slices.Concat(evidence.Edits, p.stayingEdits(o), p.untried(o))
		if p.decision.Action != plan.None {
			evidence.Footprint = append(evidence.Footprint, p.footprint(o))
		}
	}
	return evidence
}

func (p planned) footprint(o *Object) plan.Footprint {
	footprint := plan.Footprint{Kind: o.Ref.Kind, Name: p.masking.filter.Text(o.Ref.Name)}
	switch {
	case o.Change == plan.Update && o.merged != nil:
		for _, path := range diff.Changes(diff.WithoutServerFields(o.Live), o.merged) {
			footprint.Paths = append(footprint.Paths, p.masking.aboveSecrets(path))
		}
	case o.changes():
		footprint.Created = true
	}
	return footprint
}

func (p planned) stayingEdits(o *Object) (edits []plan.Edit) {
	add := func(path diff.Path, added bool, format string, args ...any) {
		filter := p.masking.filter.Text
		text := filter(fmt.Sprintf(format, args...))
		edits = append(edits, plan.Edit{Kind: o.Ref.Kind, Name: filter(o.Ref.Name), Path: path, Added: added, Text: text})
	}
	if o.StaysDeleted() {
		add(nil, false, "%s was deleted by hand", o.Ref)
	}
	for _, edit := range o.edits {
		if path := p.masking.aboveSecrets(edit.Path); !o.overwrites(edit) {
			add(path, edit.Added, "%s of %s was edited by hand%s", path, o.Ref, guard.By(edit))
		}
	}
	return edits
}

// untried is for an object that passes its gate without showing that it works: a workload with no pods, or a Job that is gone unseen.
func (p planned) untried(o *Object) []plan.Edit {
	if slices.ContainsFunc(p.options.IgnoreHealth, func(m model.ObjectMatch) bool { return m.Matches(o.Ref) }) {
		return nil
	}
	now := o.Live
	if o.merged != nil {
		now = o.merged
	}
	filter := p.masking.filter.Text
	edit := plan.Edit{Kind: o.Ref.Kind, Name: filter(o.Ref.Name)}
	switch {
	case o.Ref.Group() == "apps" && replicas().Get(now) == int64(0) && replicas().Get(o.Body) != int64(0):
		edit.Path = diff.Fields("spec")
		edit.Text = filter(o.Ref.String()) + " has been scaled to zero, so no pod runs it"
		edit.Remedy = "scale it up there, list it under ignoreHealth"
	case o.Unobserved && p.options.WaitForJobs:
		edit.Text = filter(o.Ref.String()) + " is gone, and was not seen to succeed"
		edit.Remedy = "run it again there with `keelson sync --wait`, list it under ignoreHealth"
	default:
		return nil
	}
	return []plan.Edit{edit}
}
