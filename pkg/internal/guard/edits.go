package guard

import (
	"fmt"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// By spells who made an edit, as in " (kubectl)". It is empty if that is not known.
func By(edit diff.Edit) string {
	if len(edit.Managers) == 0 {
		return ""
	}
	return " (" + strings.Join(edit.Managers, ", ") + ")"
}

// checkEdits refuses a write that would lose a hand edit.
func checkEdits(c Consent, o Object) (refusals []plan.Refusal) {
	if c.OverwriteDrift {
		return nil
	}
	refuse := func(edit diff.Edit, how, remedy string) []plan.Refusal {
		reason := fmt.Sprintf("%s was edited by hand%s, %s", edit.Path, By(edit), how)
		return c.refuse(o.Ref.String(), reason, remedy, model.OverwriteDriftFlag)
	}
	if o.Change == plan.Delete {
		if len(o.Edits) == 0 || c.MayDelete(o.Ref) {
			return nil
		}
		return refuse(o.Edits[0], "and the state deletes the object", "keep the object in the state")
	}
	const adopt = "put the live value into the state"
	for _, edit := range o.Edits {
		switch {
		case edit.Conflict:
			refusals = append(refusals, refuse(edit, "and the state changes it to something else", adopt)...)
		case o.Change == plan.Replace:
			refusals = append(refusals, refuse(edit, "which the replacement would lose", adopt)...)
		}
	}
	return refusals
}

func checkDeletedByHand(c Consent, o Object) []plan.Refusal {
	if !o.DeletedByHand || c.OverwriteDrift {
		return nil
	}
	return c.refuse(o.Ref.String(), "someone deleted it, and the state changes it",
		"remove it from the state too", model.OverwriteDriftFlag)
}
