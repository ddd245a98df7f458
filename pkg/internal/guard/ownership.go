package guard

import (
	"fmt"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Owner is whoever has an object that we want to write. The zero value is nobody.
type Owner struct {
	// Application is an Argo CD Application, and Release the namespace/name of a Helm release.
	Application, Release string
	// Unrendered is set for a release of our own state that could not be rendered.
	Unrendered bool
}

// Explain says whose the object is, and how to settle that without taking it.
func (o Owner) Explain() (reason, remedy string) {
	switch {
	case o.Application != "":
		return "the Argo CD Application " + o.Application + " owns it",
			"have Argo CD give it up without deleting it, which a prune would do (see the guide docs/guides/move-out-of-argocd.md)"
	case o.Unrendered:
		return "the release " + o.Release + " owns it, and may still render it", "select that release too"
	case o.Release != "":
		return "the release " + o.Release + " owns it", "rename it, or remove it from that release"
	default:
		return "it exists, and no release owns it", "rename it or delete it"
	}
}

func checkOwner(c Consent, o Object) []plan.Refusal {
	if o.Owner == nil || c.TakeOwnership {
		return nil
	}
	reason, remedy := o.Owner.Explain()
	return c.refuse(o.Ref.String(), reason, remedy, model.TakeOwnershipFlag)
}

// Duplicate is an object that two templates render.
type Duplicate struct {
	Ref                 model.Ref
	Source, OtherSource string
	// OtherRelease is empty when both templates are this release's.
	OtherRelease string
}

func checkDuplicates(r Release) (refusals []plan.Refusal) {
	for _, d := range r.Duplicates {
		other := d.OtherSource
		if d.OtherRelease != "" {
			other = fmt.Sprintf("the release %s (%s)", d.OtherRelease, d.OtherSource)
		}
		refusals = append(refusals, plan.Refusal{
			Object: d.Ref.String(),
			Reason: fmt.Sprintf("it is rendered twice, by %s and by %s", d.Source, other),
			Remedy: "rename or remove one of them",
		})
	}
	return refusals
}

// checkRecord refuses a release that is someone else's, for good or for the moment.
func checkRecord(r Release) (refusals []plan.Refusal) {
	c, last := r.Consent, r.Record
	if last.OtherState != "" && !c.TakeRelease {
		reason := fmt.Sprintf("the release belongs to the state named %q", last.OtherState)
		refusals = c.refuse("", reason, "remove it from one of the states", model.TakeOwnershipFlag)
	}
	if last.OtherToolBusyFor > 0 {
		refusals = append(refusals, plan.Refusal{
			Reason: fmt.Sprintf("revision %d is %s, and another tool may still be writing it", last.Number, last.Status),
			Remedy: fmt.Sprintf("wait for it to end; Keelson takes over in %s, when it is older than the timeout",
				last.OtherToolBusyFor.Round(time.Second)),
		})
	}
	// A `helm rollback` that timed out has written its objects all the same.
	if len(refusals) == 0 && last.WouldRestore > 0 && !c.OverwriteDrift {
		reason := fmt.Sprintf("revision %d, which is %s, was not made by Keelson, and applying would put revision %d back over it",
			last.Number, last.Status, last.WouldRestore)
		return c.refuse("", reason, "finish it with helm, or change the state", model.OverwriteDriftFlag)
	}
	return refusals
}
