package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Display says how much of each object a step shows.
type Display struct {
	ShowSecrets bool
	// Context is the number of unchanged lines around a change.
	Context int
	// Values adds the changed fields and the whole object to the lines of a diff.
	Values bool
	// Tests adds the chart's test hooks, and HideNotes leaves out its notes.
	Tests, HideNotes bool
	// Advice adds what a new chart version means for the values, and the values that would keep a hand edit.
	Advice bool
	// Hide, if set, picks the objects whose contents are left out.
	Hide func(*plan.Step, model.Ref) bool
}

// present makes the step. Masking happens here, on copies, so no report can leak a secret and no
// mask can reach the cluster.
func present(ctx context.Context, p planned, refusals []plan.Refusal) *Release {
	release := &Release{
		Step:      p.summary(),
		Request:   p.Request,
		LoadErr:   p.loadErr,
		History:   p.history,
		Previous:  p.previous,
		Abandoned: p.abandoned,
		Record:    p.record,
		Marks:     p.marks(p.decision),
		AsInstall: p.asInstall(p.decision),
		Contents:  p.contents,
		rendering: p.rendering,
		masking:   p.masking,
	}
	release.Marks.ValuesRead = p.readsAllValues(p.decision)
	release.Marks.Stamp = p.newStamp()
	release.Marks.Hold = release.Hold
	release.Confirmation = p.confirmation()
	// A message may need the evidence after the planning has been cancelled. Gathering it makes no request.
	gathered := sync.OnceValue(func() evidence { return p.gatherEvidence(context.WithoutCancel(ctx)) })
	release.mask = sync.OnceValue(func() func(string) string {
		gathered()
		held := release.secretData()
		return func(text string) string { return held.Text(p.masking.filter.Field(text)) }
	})
	p.noteUpgradeOfValues()
	shown := slices.DeleteFunc(p.contents.all(), func(o *Object) bool { return !o.isShown() })
	shown = append(shown, p.shownTests()...)
	var known evidence
	if len(shown) > 0 || len(refusals) > 0 || len(p.findings.notes) > 0 || p.decision.Action != plan.None || p.decision.Adopt {
		known = gathered()
		release.Marks.Hidden = known.marked
	}
	display := p.planner.options.Display
	hidden := func(o *Object) bool { return display.Hide != nil && display.Hide(&release.Step, o.Ref) }

	release.fingerprinter = newFingerprinter(ctx, p, slices.ContainsFunc(shown, hidden))
	release.Fingerprint = release.fingerprinter.ofStep(p)
	fingerprint := release.fingerprinter.ofObjects(p)
	presenter := newPresenter(p.scope, known)
	presenter.backporter = p.newBackporter(ctx)
	for _, o := range shown {
		object := presenter.object(o, fingerprint(o))
		if hidden(o) {
			object = withoutContents(object)
		}
		release.Objects = append(release.Objects, object)
	}

	release.Evidence = p.vouching()
	p.noteDecision()
	p.addTexts(release, refusals)
	p.addChartNotes(release)
	if !display.ShowSecrets && slices.ContainsFunc(release.Objects, showsContents) {
		release.Warnings = append(release.Warnings, known.warnings...)
	}
	return release
}

func showsContents(o plan.Object) bool { return len(o.Hunks)+len(o.Drift) > 0 }

// addTexts gives the step its refusals, notes, warnings and error, all filtered.
func (p planned) addTexts(release *Release, refusals []plan.Refusal) {
	filter, ownWords := p.masking.filter.Text, p.masking.filter.Report
	for _, r := range refusals {
		masked := plan.Refusal{Object: filter(r.Object), Reason: filter(r.Reason), Remedy: filter(r.Remedy), Flag: ownWords(r.Flag)}
		release.Refusals = append(release.Refusals, masked)
	}
	// Objects are planned in parallel, and the output must not depend on which ended first.
	sorted := func(texts []string, mask func(string) string) (masked []string) {
		for _, text := range texts {
			masked = append(masked, mask(text))
		}
		slices.Sort(masked)
		return masked
	}
	release.Notes = sorted(p.findings.notes, filter)
	release.Warnings = sorted(p.findings.warnings, release.Mask)
	release.Error = strings.Join(sorted(p.findings.errors, release.Mask), "\n")
}

// summary is the step without its objects and texts.
func (p planned) summary() plan.Step {
	d, last := p.decision, p.history.Last()
	step := *p.Unplanned()
	step.Action = d.Action
	step.Reason = d.Reason
	step.Adopt = d.Adopt
	step.Regate = d.Regate
	step.Overridden = d.Overridden
	step.FirstInstall = p.installs()
	step.CreateNamespace = p.createNamespace
	step.Revision = last.Number
	step.RevisionStatus = string(last.Status)
	step.ReadsCluster = p.readsCluster
	step.Providers = slices.SortedFunc(slices.Values(p.findings.providers), model.ID.Compare)
	step.Provisional = p.findings.provisional || p.HasUserHooks && step.Writes()
	step.Holding = p.holding()
	if p.deployed {
		step.Deployed = p.previous.Number
	}
	if source, ok := p.Source.(Revision); ok && step.Writes() {
		step.RollbackTo = source.Number
	}
	if p.previous != nil {
		step.Chart = cmp.Or(step.Chart, p.previous.ChartName)
		step.From = p.previous.ChartVersion
	}
	if d.repeatsStored() {
		step.To = p.stored.ChartVersion
	}
	return step
}

func (p planned) noteDecision() {
	if p.decision.Note != "" {
		p.findings.note("%s", p.decision.Note)
	}
	if p.facts.Withheld {
		p.findings.note("the state asks for something else; revert that, or if it is safe to write, run %s", guard.Unhold(p.id))
	}
	if p.decision.Overridden {
		p.findings.note("it stays until the state changes, or until %s", guard.FlagFor(model.OverwriteDriftFlag, p.id))
	}
	chart, _ := p.Chart()
	upgradesDeployed := p.decision.Action == plan.Upgrade && p.history.Last().Status == helm.Deployed
	written := slices.Concat(p.contents.CRDs, p.contents.Manifest, p.contents.Deletes)
	if upgradesDeployed && p.render != nil && !chart.Force && !p.findings.failed() && !slices.ContainsFunc(written, (*Object).changes) {
		p.findings.note("no object changes; the new revision only records %s", strings.Join(p.recordedChanges(), ", and "))
	}
}

// recordedChanges names what an upgrade changes in the release's record.
func (p planned) recordedChanges() (changes []string) {
	if p.facts.VersionChanged || p.facts.FormerChart != "" {
		changes = append(changes, "the chart's version")
	}
	before, after := p.normalized(p.previous.AllObjects()), p.normalized(p.render.AllObjects())
	compared := map[model.Key]bool{}
	var fields []unstableField
	for _, object := range slices.Concat(p.previous.AllObjects(), p.render.AllObjects()) {
		ref := place(p.apis, p.id.Namespace, object.Ref)
		if compared[ref.Key()] {
			continue
		}
		compared[ref.Key()] = true
		for _, path := range diff.Changes(before[ref.Key()], after[ref.Key()]) {
			fields = append(fields, unstableField{ref, path})
		}
	}
	if len(fields) > 0 {
		changes = append(changes, "the state's new value for "+nameUnstable(fields))
	}
	if len(changes) == 0 {
		return []string{"the manifest as it is spelt now"}
	}
	return changes
}

func withoutContents(object plan.Object) plan.Object {
	object.Hunks = nil
	object.Fields = nil
	object.After = nil
	for i := range object.Drift {
		drift := &object.Drift[i]
		drift.Lines, drift.Before, drift.After, drift.Backport = nil, nil, nil, nil
	}
	return object
}
