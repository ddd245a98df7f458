package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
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
		evidence.Edits = append(evidence.Edits, p.stayingEdits(o)...)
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
		switch path := p.masking.aboveSecrets(edit.Path); {
		case o.overwrites(edit):
		case slices.Equal(edit.Path, replicas()) && edit.Live == int64(0): // no pod runs any of its fields
			add(diff.Fields("spec"), false, "%s was scaled to zero by hand", o.Ref)
		default:
			add(path, edit.Added, "%s of %s was edited by hand%s", path, o.Ref, guard.By(edit))
		}
	}
	return edits
}
