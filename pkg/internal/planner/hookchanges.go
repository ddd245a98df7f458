package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A hook may change the release's objects, as a migration does that first scales its application down.
// Under Helm the next write sets that back. The server does not say whether a hook or a person made a
// change, so one that comes while hooks run counts as theirs, unless `kubectl edit` made it.

// HookChange is a field that changed while hooks ran.
type HookChange struct {
	// Field is empty for an object that was deleted.
	Field string
	// Added is set for a field that the chart does not have. No upgrade removes it.
	Added bool
	// Digest stands for the object, the field and its new value. A further change to the field is drift again.
	Digest string
}

func hookChange(ref model.Ref, edit diff.Edit) HookChange {
	text, _ := json.Marshal([]any{ref.Group(), ref.Kind, ref.Namespace, ref.Name, edit.Path.String(), edit.Live}) // it was read from JSON
	digest := sha256.Sum256(text)
	return HookChange{Field: edit.Path.String(), Added: edit.Added, Digest: hex.EncodeToString(digest[:8])}
}

// HookChanges compares the live object as it was before hooks ran with how it is after them, which is nil if it is gone.
func (o *Object) HookChanges(before, after map[string]any) (changes []HookChange) {
	switch {
	case before == nil || diff.Meta(before, "resourceVersion") == diff.Meta(after, "resourceVersion"):
		return nil
	case after == nil:
		return []HookChange{hookChange(o.Ref, diff.Edit{})}
	}
	input := o.merge
	input.Live = after
	input.FindAdditions = true
	input.ByHooks = nil                                               // what an earlier revision notes, this one must note again
	input.Applied = append(slices.Clip(input.Applied), input.Desired) // either may be what the cluster had
	comparison, err := diff.Compare(input)
	if err != nil {
		return nil // they count as drift
	}
	comparison.DropServerRewrites(nil)
	for _, edit := range comparison.Edits {
		if mayBeAHooks(edit) && !reflect.DeepEqual(edit.Path.Get(before), edit.Live) {
			changes = append(changes, hookChange(o.Ref, edit))
		}
	}
	return changes
}

// mayBeAHooks is false where the field manager needs a person at a terminal. Hooks run kubectl's other commands too.
func mayBeAHooks(edit diff.Edit) bool { return !slices.Contains(edit.Managers, "kubectl-edit") }

// madeByHooks reports whether a stored revision notes the change as its hooks'. The zero edit asks about the object's deletion.
func (o observed) madeByHooks(ref model.Ref, edit diff.Edit) bool {
	return len(o.hookChanges) > 0 && mayBeAHooks(edit) && slices.Contains(o.hookChanges, hookChange(ref, edit).Digest)
}
