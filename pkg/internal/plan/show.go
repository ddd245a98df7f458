package plan

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// show fills in what is printed. Masking happens here, on copies, so no printer can leak a
// secret and no mask can reach the cluster.
func (b *builder) show(ctx context.Context) {
	shown := slices.DeleteFunc(b.all(), func(o *Object) bool { return o.Change == "" && !o.Drifted() })
	if len(shown) > 0 {
		b.learnFromObjects(ctx, shown)
	}
	hooks := map[*Object]string{}
	for _, hook := range slices.Concat(b.PreHooks, b.PostHooks) {
		for _, o := range hook.Objects {
			hooks[o] = hook.Event.String()
		}
	}
	for _, o := range shown {
		change := b.showObject(o)
		change.Hook = hooks[o]
		if hide := b.Planner.options.Hide; hide != nil && hide(&b.Step.Step, o.Ref) {
			change.Hunks = nil
			for i := range change.Drift {
				change.Drift[i].Lines = nil
			}
		}
		b.Objects = append(b.Objects, change)
	}
	b.explainEmptyUpgrade()

	// Objects are planned in parallel; the output must not depend on which ended first.
	slices.SortFunc(b.Refusals, func(x, y model.Refusal) int { return cmp.Compare(x.String(), y.String()) })
	for i := range b.Refusals {
		b.Refusals[i].Reason = b.secrets.Text(b.Refusals[i].Reason)
	}
	for _, list := range [][]string{b.errs, b.Notes, b.Warnings} {
		slices.Sort(list)
	}
	for _, list := range [][]string{b.errs, b.Warnings} {
		for i := range list {
			list[i] = b.Mask(list[i])
		}
	}
	if b.Error = strings.Join(b.errs, "\n"); b.Error != "" {
		b.Result = model.ResultFailed
	}
}

func (b *builder) explainEmptyUpgrade() {
	if b.Action == model.ActionUpgrade && len(b.errs) == 0 && b.History.Last().Status == helm.Deployed && !b.Planner.options.Force &&
		!slices.ContainsFunc(b.Objects, func(o model.ObjectChange) bool { return o.Change != model.ChangeDrift }) {
		b.note("only the release's record is written: the cluster has these changes already, or they are in ignored fields or in hooks that do not run now")
	}
}

func (b *builder) mask(o *Object, path diff.Path, value any) any {
	var r *redact.Redactor
	if !b.Planner.options.ShowSecrets {
		r = b.secrets
	}
	return diff.Mask(r, o.Ref, path, value)
}

func (b *builder) hunks(o *Object, before, after map[string]any) []model.Hunk {
	return diff.Hunks(b.mask(o, nil, before), b.mask(o, nil, after), b.Planner.options.Context)
}

func (b *builder) showObject(o *Object) model.ObjectChange {
	change := model.ObjectChange{Ref: o.Ref, Change: cmp.Or(o.Change, model.ChangeDrift), Note: o.note}
	switch o.Change {
	case model.ChangeCreate:
		// Planning again prints only what goes beyond the first plan.
		if !reflect.DeepEqual(o.previous, o.written) && (b.shown == nil || !b.shown.covers(o)) {
			change.Hunks = b.hunks(o, o.previous, diff.WithoutServerFields(o.written))
		}
		if o.previous != nil {
			change.LabelsOnly, _ = diff.LabelsOnly(diff.Changes(o.previous, o.written))
		}
	case model.ChangeUpdate, model.ChangeReplace:
		before := diff.WithoutServerFields(o.Live)
		change.Hunks = b.hunks(o, before, o.result)
		change.LabelsOnly, change.Restarts = diff.LabelsOnly(diff.Changes(before, o.result))
	}
	if o.vanished {
		change.Drift = []model.Drift{{Removed: true, Overwritten: o.Change != ""}}
	}
	for _, edit := range o.edits {
		drift := model.Drift{
			Path: b.secrets.Text(edit.Path.String()), Removed: edit.Live == nil, Manager: strings.Join(edit.Managers, ", "),
			Overwritten: o.Change != "" && (edit.Conflict || o.input.Overwrite || o.Change != model.ChangeUpdate),
		}
		for i, hunk := range diff.Hunks(b.mask(o, edit.Path, edit.Applied), b.mask(o, edit.Path, edit.Live), b.Planner.options.Context) {
			if i > 0 {
				drift.Lines = append(drift.Lines, model.Line{Op: ' ', Text: "..."})
			}
			drift.Lines = append(drift.Lines, hunk.Lines...)
		}
		change.Drift = append(change.Drift, drift)
	}
	if len(o.edits) > 0 && o.Change != model.ChangeDelete {
		change.IgnoreRule = b.secrets.Text(diff.IgnoreRule(o.Ref, o.edits))
	}
	return change
}
