package planner

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
)

// Undone says how someone has taken back a change that no deployed revision has had yet, or returns "".
// The object's health then says nothing about that change. Written is the object as this run left it.
func (o *Object) Undone(written, live map[string]any) string {
	untouched := len(o.edits) == 0 && diff.Meta(live, "resourceVersion") == diff.Meta(written, "resourceVersion")
	if live == nil || untouched {
		return ""
	}
	changes := diff.Changes(o.proven, o.merge.Desired)
	if len(changes) == 0 {
		return ""
	}
	input := o.merge
	input.Live = live
	input.Applied = []map[string]any{input.Desired}
	input.FindAdditions = true
	comparison, err := diff.Compare(input)
	if err != nil {
		return "it cannot be compared with what was written: " + err.Error()
	}
	for _, edit := range comparison.Edits {
		wasPlanned := slices.ContainsFunc(o.edits, func(planned diff.Edit) bool { return planned.Path.Overlaps(edit.Path) })
		isNew := !reflect.DeepEqual(edit.Path.Get(written), edit.Live)
		if (wasPlanned || isNew) && (o.undoes(edit, changes) || o.parks(edit, changes, live)) {
			return fmt.Sprintf("%s was edited by hand%s, so it does not run this change; "+
				"put the live value into the state, or pass --overwrite-drift", edit.Path, guard.By(edit))
		}
	}
	return ""
}

func (o *Object) undoes(edit diff.Edit, changes []diff.Path) bool {
	switch {
	case edit.Path[0].Name == "metadata":
		return false
	case edit.Live == nil: // nobody is recorded for a removal, and an operator may remove a field of its own kinds
		return diff.IsBuiltIn(o.Body) && slices.ContainsFunc(changes, edit.Path.Overlaps)
	case !edit.ByPerson(): // a controller may change the field, but it has undone the change if the old value is back
		return reflect.DeepEqual(edit.Path.Get(o.proven), edit.Live) && slices.ContainsFunc(changes, edit.Path.Overlaps)
	case slices.Equal(edit.Path, replicas()) && edit.Live == int64(0): // no pod has tried the new template
		return slices.ContainsFunc(changes, diff.Fields("spec", "template").Overlaps) || slices.ContainsFunc(changes, edit.Path.Overlaps)
	case edit.Added:
		return edit.Path.Get(o.proven) != nil
	default:
		return slices.ContainsFunc(changes, edit.Path.Overlaps)
	}
}

// parks reports whether an edit keeps a DaemonSet off every node, so that no pod has tried its new template.
func (o *Object) parks(edit diff.Edit, changes []diff.Path, live map[string]any) bool {
	template := diff.Fields("spec", "template")
	hasNoPods := o.Ref.Is("apps", "DaemonSet") && diff.Fields("status", "desiredNumberScheduled").Get(live) == int64(0)
	choosesNodes := slices.ContainsFunc([]string{"nodeSelector", "affinity"}, func(field string) bool {
		return edit.Path.Under(diff.Fields("spec", "template", "spec", field))
	})
	return hasNoPods && choosesNodes && edit.ByPerson() && slices.ContainsFunc(changes, template.Overlaps)
}
