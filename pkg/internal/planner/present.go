package planner

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Display says how much of each object a step shows.
type Display struct {
	ShowSecrets bool
	// Context is the number of unchanged lines around a change.
	Context int
	// Values adds the changed fields and the whole object to the lines of a diff.
	Values bool
	// Hide, if set, picks the objects whose contents are left out.
	Hide func(*plan.Step, model.Ref) bool
}

// present makes the step. Masking happens here, on copies, so no report can leak a secret and no
// mask can reach the cluster.
func present(ctx context.Context, p planned, refusals []plan.Refusal) *Release {
	release := &Release{
		Step:      p.summary(),
		Request:   p.Request,
		History:   p.history,
		Previous:  p.previous,
		Abandoned: p.abandoned,
		Record:    p.record,
		Marks:     p.marks(p.decision),
		Contents:  p.contents,
		rendering: p.rendering,
		secrets:   p.secrets,
	}
	shown := slices.DeleteFunc(p.contents.all(), func(o *Object) bool { return !o.changes() && !o.Drifted() })
	if len(shown) > 0 {
		p.secrets.learnFromObjects(ctx, p.rendered, shown)
	}
	display := p.planner.options.Display
	hidden := func(o *Object) bool { return display.Hide != nil && display.Hide(&release.Step, o.Ref) }

	release.fingerprinter = newFingerprinter(ctx, p, slices.ContainsFunc(shown, hidden))
	release.Fingerprint = release.fingerprinter.ofStep(p)
	fingerprint := release.fingerprinter.ofObjects(p)
	presenter := newPresenter(p.scope)
	for _, o := range shown {
		object := presenter.object(o, fingerprint(o))
		if hidden(o) {
			object = withoutContents(object)
		}
		release.Objects = append(release.Objects, object)
	}

	p.noteDecision()
	release.Refusals = refusals
	for i, refusal := range refusals {
		refusals[i].Reason = p.secrets.redactor.Text(refusal.Reason)
	}
	// Objects are planned in parallel, and the output must not depend on which ended first.
	sortedAndMasked := func(texts []string) (masked []string) {
		for _, text := range slices.Sorted(slices.Values(texts)) {
			masked = append(masked, release.Mask(text))
		}
		return masked
	}
	release.Notes = slices.Sorted(slices.Values(p.findings.notes))
	release.Warnings = sortedAndMasked(p.findings.warnings)
	release.Error = strings.Join(sortedAndMasked(p.findings.errors), "\n")
	return release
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
	step.FirstInstall = !p.deployed
	step.CreateNamespace = p.createNamespace
	step.Revision = last.Number
	step.RevisionStatus = string(last.Status)
	step.ReadsCluster = p.readsCluster
	step.Providers = slices.SortedFunc(slices.Values(p.findings.providers), model.ID.Compare)
	step.Provisional = p.findings.provisional || p.HasUserHooks && step.Writes()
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
	if p.decision.Overridden {
		p.findings.note("it stays until the state changes, or until %s", guard.FlagFor(model.OverwriteDriftFlag, p.id))
	}
	chart, _ := p.Chart()
	upgradesDeployed := p.decision.Action == plan.Upgrade && p.history.Last().Status == helm.Deployed
	if upgradesDeployed && !chart.Force && !p.findings.failed() && !slices.ContainsFunc(p.contents.all(), (*Object).changes) {
		p.findings.note("only the release's record is written: the cluster has these changes already, " +
			"or they are in ignored fields or in hooks that do not run now")
	}
}

func withoutContents(object plan.Object) plan.Object {
	object.Hunks = nil
	object.Fields = nil
	object.After = nil
	for i := range object.Drift {
		object.Drift[i].Lines = nil
	}
	return object
}

// presenter makes the masked view of one release's objects.
type presenter struct {
	Display
	secrets *redact.Redactor
	// created has the objects that an earlier plan of the release showed as new, by their content.
	created map[string]plan.Object
}

func newPresenter(s *scope) presenter {
	p := presenter{Display: s.planner.options.Display, secrets: s.secrets.redactor, created: map[string]plan.Object{}}
	if s.earlier == nil {
		return p
	}
	for _, object := range s.earlier.Objects {
		if object.Change == plan.Create && object.Hook == "" && object.Fingerprint.Content != "" {
			p.created[object.Fingerprint.Content] = object
		}
	}
	return p
}

// mask hides secrets under tags that differ when the secrets do, so that a line diff finds the change.
func (p presenter) mask(o *Object, path diff.Path, value any) any {
	if p.ShowSecrets {
		return value
	}
	return diff.Mask(p.secrets, o.Ref, path, value)
}

func (p presenter) hunks(o *Object, path diff.Path, before, after any) []model.Hunk {
	return diff.Hunks(p.mask(o, path, before), p.mask(o, path, after), p.Context)
}

// value is always masked, since it is for a file that others read.
func (p presenter) value(o *Object, path diff.Path, value any) any {
	return plan.MapTexts(diff.Mask(p.secrets, o.Ref, path, value), redact.Untag)
}

func (p presenter) object(o *Object, fingerprint plan.ObjectFingerprint) plan.Object {
	object := plan.Object{
		Ref:         o.Ref,
		Change:      cmp.Or(o.Change, plan.Drifted),
		Hook:        o.hook,
		Note:        o.note,
		Drift:       p.drift(o),
		Fingerprint: fingerprint,
	}
	if len(o.edits) > 0 && o.Change != plan.Delete {
		object.IgnoreRule = p.secrets.Text(diff.IgnoreRule(o.Ref, o.edits))
	}
	switch o.Change {
	case plan.Create:
		p.addCreation(&object, o)
	case plan.Update, plan.Replace:
		p.addUpdate(&object, o)
	}
	return object
}

func (p presenter) addCreation(object *plan.Object, o *Object) {
	// Masking a large CRD takes a while, so it is not done again at the release's turn.
	if earlier, ok := p.created[object.Fingerprint.Content]; ok && earlier.Ref == o.Ref && o.hook == "" {
		object.Hunks = earlier.Hunks
		object.After = earlier.After
		return
	}
	if !reflect.DeepEqual(o.previousHook, o.normalized) {
		object.Hunks = p.hunks(o, nil, o.previousHook, diff.WithoutServerFields(o.normalized))
	}
	if o.previousHook != nil {
		object.LabelsOnly, _ = diff.LabelsOnly(diff.Changes(o.previousHook, o.normalized))
	}
	if p.Values {
		object.After, _ = p.value(o, nil, o.Body).(map[string]any)
	}
}

func (p presenter) addUpdate(object *plan.Object, o *Object) {
	before := diff.WithoutServerFields(o.Live)
	changes := diff.Changes(before, o.result)
	object.Hunks = p.hunks(o, nil, before, o.result)
	object.LabelsOnly, object.Restarts = diff.LabelsOnly(changes)
	if !p.Values {
		return
	}
	object.After, _ = p.value(o, nil, o.result).(map[string]any)
	for _, path := range changes {
		object.Fields = append(object.Fields, plan.Field{
			Path:   p.secrets.Text(path.String()),
			Before: p.value(o, path, path.Get(before)),
			After:  p.value(o, path, path.Get(o.result)),
		})
	}
}

func (p presenter) drift(o *Object) (all []plan.Drift) {
	if o.deletedByHand {
		return []plan.Drift{{Removed: true, Overwritten: o.changes()}}
	}
	for _, edit := range o.edits {
		drift := plan.Drift{
			Path:        p.secrets.Text(edit.Path.String()),
			Removed:     edit.Live == nil,
			Manager:     strings.Join(edit.Managers, ", "),
			Overwritten: o.overwrites(edit),
		}
		for i, hunk := range p.hunks(o, edit.Path, edit.Applied, edit.Live) {
			if i > 0 {
				drift.Lines = append(drift.Lines, model.Line{Op: ' ', Text: "..."})
			}
			drift.Lines = append(drift.Lines, hunk.Lines...)
		}
		all = append(all, drift)
	}
	return all
}
