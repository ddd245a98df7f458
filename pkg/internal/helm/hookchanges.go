package helm

import (
	"encoding/json"
	"maps"
	"slices"
)

// hookChanges is how a record notes what its hooks changed in the release's objects.
type hookChanges struct {
	Version int      `json:"version"`
	Digests []string `json:"digests"`
}

const (
	hookChangesVersion = 1
	// maxHookChanges keeps the annotation small. Any further changes count as drift.
	maxHookChanges = 1000
)

// HookChanges returns a digest of each change that the revision's hooks made. Without a note that
// this release can read there are none, and the changes count as drift.
func (r Revision) HookChanges() []string {
	var changes hookChanges
	if json.Unmarshal([]byte(r.meta.Annotations[hookChangesAnnotation]), &changes) != nil || changes.Version != hookChangesVersion {
		return nil
	}
	return changes.Digests
}

// NoteHookChanges adds to them, with the record's next write.
func (r *Record) NoteHookChanges(digests []string) {
	if len(digests) == 0 {
		return
	}
	digests = slices.Compact(slices.Sorted(slices.Values(append(r.HookChanges(), digests...))))
	text, _ := json.Marshal(hookChanges{hookChangesVersion, digests[:min(len(digests), maxHookChanges)]}) // it is plain data
	r.meta.Annotations = maps.Collect(maps.All(r.meta.Annotations))
	r.meta.Annotations[hookChangesAnnotation] = string(text)
}
