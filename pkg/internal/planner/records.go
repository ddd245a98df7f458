package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// recordsCompared is a request whose render has been compared with the stored revisions.
type recordsCompared struct {
	rendered
	facts facts
	// stored is the revision that the release stays at, or goes back to, if the render is not written.
	stored *helm.Record
}

func compareRecords(ctx context.Context, r rendered) recordsCompared {
	last := r.history.Last()
	c := recordsCompared{rendered: r, stored: r.previous}
	c.facts = facts{
		Source:         r.Source,
		OverwriteDrift: r.consent.OverwriteDrift,
		Unreadable:     r.findings.failed(),
		RenderFailed:   r.renderErr != nil,
		Last:           last,
		Held:           r.history.Hold() != nil && r.yieldsToHold(),
		NoWayBack:      r.noWayBack != "",
	}
	if r.findings.failed() || c.facts.NoWayBack {
		return c
	}
	if revision, ok := r.Source.(Revision); ok {
		r.findings.fail(c.readSource(ctx, revision))
	} else if r.proof != nil {
		c.facts.SameAsLast = true
	} else if r.render != nil && r.history.Exists() {
		r.findings.fail(c.compareRender(ctx))
	}
	c.facts.Unreadable = r.findings.failed()
	return c
}

func (c *recordsCompared) readSource(ctx context.Context, source Revision) (err error) {
	i := slices.IndexFunc(c.history, func(revision helm.Revision) bool { return revision.Number == source.Number })
	last := c.history.Last()
	switch isAsked := source.Hold != nil; {
	case isAsked && (c.runs(source.Number) || last.Written && last.RollsBackTo(source.Number)):
		c.stored = c.applied[len(c.applied)-1]
		c.facts.SameAsLast = true
		return nil
	case i < 0:
		return fmt.Errorf("the record of revision %d is gone", source.Number)
	case c.previous == nil || c.previous.Number != source.Number:
		c.stored, err = c.readRecord(ctx, c.history[i], c.history)
	}
	if err == nil && source.Hold != nil {
		c.stored, err = c.withWhatStays(ctx, c.stored)
	}
	return err
}

func (c *recordsCompared) compareRender(ctx context.Context) error {
	chart, _ := c.Chart()
	last := c.history.Last()
	switch {
	case last.Written:
		c.stored = c.applied[len(c.applied)-1]
		c.facts.SameAsLast, _ = c.sameAs(ctx, c.stored)
	case c.resumes && last.Ours:
		record := c.applied[len(c.applied)-1]
		if _, install := record.RenderedAs(); install {
			c.stored = record
			c.facts.SameAsFailedInstall, _ = c.sameAs(ctx, record)
		}
	case last.Status == helm.Deployed:
		same, unstable := c.sameAs(ctx, c.previous)
		c.facts.SameAsLast = same
		c.facts.Unstable = len(unstable) > 0
		c.facts.MarksDiffer = !last.Ours || !last.Covers(c.baseMarks())
		c.facts.Description = c.previous.Description()
		c.facts.VersionChanged = c.previous.ChartVersion != chart.Version
		c.facts.Downgrade = isOlder(chart.Version, c.previous.ChartVersion)
		if c.previous.ChartName != chart.Name {
			c.facts.FormerChart = c.previous.ChartName
		}
		if !same {
			c.noteHelmVersion(ctx, c.previous)
		}
		if len(unstable) > 0 && !chart.Force {
			c.findings.note("unstable, so no reason to upgrade (the chart gives another value for the same inputs): %s",
				nameUnstable(unstable))
		}
	}
	if c.facts.SameAsLast || last.Ours {
		return nil
	}
	return c.compareOurLast(ctx)
}

// compareOurLast looks beneath someone else's revision for the last one that Keelson made.
func (c *recordsCompared) compareOurLast(ctx context.Context) error {
	for _, revision := range slices.Backward(c.history) {
		if !revision.Ours {
			continue
		}
		record, err := c.readRecord(ctx, revision, c.history)
		if err != nil {
			return err
		}
		c.facts.OurLast = revision.Number
		c.facts.SameAsOurLast, _ = c.sameAs(ctx, record)
		break
	}
	return nil
}

// forecast is the decision as far as the records tell. Only crds/ or drift can turn it into a write.
func (c recordsCompared) forecast() decision { return classify(c.facts) }

// manifest returns what the release consists of after a decision.
func (c recordsCompared) manifest(d decision) *helm.Manifest {
	switch {
	case d.KeepsStored:
		return c.stored.Manifest
	case c.render != nil:
		return c.render.Manifest
	default:
		return &helm.Manifest{}
	}
}

// asInstall reports whether a decision installs the release from a manifest that was rendered as an install.
func (c recordsCompared) asInstall(d decision) bool {
	if d.KeepsStored {
		_, install := c.stored.RenderedAs()
		return install && c.installs()
	}
	return c.render != nil && c.render.Input.Install
}

// phase returns the events whose hooks run.
func (c recordsCompared) phase(d decision) helm.Phase {
	_, rollsBack := c.Source.(Revision)
	phase := helm.Upgrade()
	switch {
	case d.Action == plan.None || c.NoHooks:
		return helm.Phase{}
	case d.Action == plan.Uninstall:
		return helm.Uninstall()
	case rollsBack:
		phase = helm.Rollback()
	case c.asInstall(d):
		phase = helm.Install()
		if c.resumes { // the hooks before the objects have done their work
			phase.Pre = ""
		}
	case c.installs():
		phase.Owed = helm.Install().Post
	}
	if d.Regate { // the hooks before the gate have run, and those after it have not
		phase.Pre = ""
	}
	return phase
}

// baseMarks are the marks that do not depend on the action.
func (o observed) baseMarks() helm.Marks {
	return helm.Marks{
		State:       cmp.Or(o.planner.options.State, o.history.Last().State),
		Cluster:     o.id.Cluster,
		SecretPaths: o.masking.paths,
		Plan:        o.planner.options.Keys.PlanID,
	}
}

// marks returns the labels and annotations of the revision that a decision writes or adopts.
func (c recordsCompared) marks(d decision) helm.Marks {
	marks, last := c.baseMarks(), c.history.Last()
	chart, fromChart := c.Chart()
	if fromChart {
		marks.ChartDigest = helm.ShortDigest(chart.Digest)
	}
	switch {
	case d.Adopt:
		marks.Repeats = last.Repeats
		marks.Plan = last.Plan
		if !c.previous.MadeFrom(c.render) {
			marks.ChartDigest = ""
		}
	case d.repeatsStored():
		marks.Repeats = c.stored.Repeated()
		if !fromChart {
			marks.ChartDigest = c.stored.ChartDigest
			marks.SecretPaths = slices.Concat(marks.SecretPaths, c.stored.SecretPaths)
		}
	case c.asInstall(d) && last.Number > 0:
		marks.Repeats = helm.RepeatedInstall(1)
	}
	return marks
}
