package diff

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Input is the three views of an object. Applied and Desired are normalised.
type Input struct {
	// Applied has the object as each revision that may have been written had it, oldest
	// first, with nil for a revision that lacked it. It is empty for an object that is adopted.
	Applied []map[string]any
	Desired map[string]any
	Live    map[string]any
	// FormerBlanks are those that were applied and that the state no longer has, and NewBlanks the reverse.
	FormerBlanks, NewBlanks []Blank
	// HelmsBlanks are those that Helm applied. Its patches remove such a key, so the lack of one is no edit.
	HelmsBlanks []Blank

	Ignore []model.IgnoreRule
	// Leave are fields that count as ignored.
	Leave []Path
	// Tolerate are fields that others may change without it being drift. Unlike ignored
	// ones, they are written when the state gives them a new value.
	Tolerate  []Path
	Overwrite bool
	// KeepEdits leaves an edited field as it is, even where the state changes it.
	KeepEdits bool
	// FindAdditions makes edits of the fields that people have added.
	FindAdditions bool
	// ByHooks, if set, picks the changes that the release's own hooks made. They are no edits, and a write sets them back.
	ByHooks func(Edit) bool
}

// Edit is a field that someone else seems to have changed.
type Edit struct {
	Path Path
	// Applied is nil if we never set the field, and Live is nil if it was removed.
	Applied, Live any
	Managers      []string
	// Time is when they last wrote the object. It is zero if that is not known.
	Time time.Time
	// Added is set for a field that a person has set, and that the state does not have.
	Added bool
	// Conflict is set when the state changes the field too.
	Conflict bool

	// ownedByHelm is set when the server still credits Helm with the live value.
	ownedByHelm bool
	// satisfiesDesired is set when the live value has all that the state wants.
	satisfiesDesired bool
	// skipDryRun is set for an edit that a dry run can neither confirm nor rule out.
	skipDryRun bool
	// reordered is set when only the order of a list's items differs.
	reordered bool
}

// Comparison is the outcome of a three-way merge.
type Comparison struct {
	// Merged is the live object, without server fields, with the state's changes made, and with others'
	// edits kept unless they conflict or are overwritten.
	Merged map[string]any
	// Edits may hold fields that the server itself rewrote, until DropServerRewrites has been called.
	Edits []Edit
	// Adopted are the fields that the state changes to a value that someone else has set already.
	Adopted []Path

	live, liveFields, applied, desired map[string]any
}

// Compare merges the state's changes into the live object.
func Compare(in Input) (*Comparison, error) {
	c := &Comparison{live: in.Live, liveFields: WithoutServerFields(in.Live)}
	// The live object was read at an older version if the desired one is yet to be served.
	c.liveFields = Fields("apiVersion").Set(c.liveFields, cmp.Or(in.Desired["apiVersion"], in.Live["apiVersion"]))
	m := &merger{managers: managersOf(in.Live), overwrite: in.Overwrite, adopting: len(in.Applied) == 0, byHooks: in.ByHooks}
	m.keepEdits = in.KeepEdits && !in.Overwrite
	root := shapeOf(in.Desired)
	versions := make([]any, len(in.Applied))
	for i, version := range in.Applied {
		if version != nil {
			versions[i] = Fields("apiVersion").Set(WithoutServerFields(version), in.Desired["apiVersion"])
		}
	}
	c.applied, _ = m.baseline(nil, root, versions, c.liveFields).(map[string]any)
	c.desired = withNewBlanks(WithoutServerFields(in.Desired), in)
	// Whether a blank was stored depends on whether it came with the object or with a patch.
	stored := slices.DeleteFunc(slices.Clone(in.FormerBlanks), func(b Blank) bool { return b.Path.Get(in.Live) != b.Value })
	c.applied = withoutAbsent(fill(c.applied, stored), in.HelmsBlanks, in.Live)
	if err := c.leaveIgnored(m, in); err != nil {
		return nil, err
	}
	c.acceptFilledPlaceholders(m)

	c.Merged, _ = m.merge(nil, root, c.applied, c.desired, c.liveFields).(map[string]any)
	c.Merged = withoutFormerNulls(c.Merged, in.FormerBlanks)
	c.Edits = m.edits
	c.Adopted = m.adopted
	if in.FindAdditions && !m.adopting {
		c.findAdditions(m)
	}
	return c, nil
}

// leaveIgnored gives both manifests the live values of the fields that are ignored or tolerated.
func (c *Comparison) leaveIgnored(m *merger, in Input) error {
	found, err := findIgnored(in.Ignore, m.managers, c.applied, c.desired)
	if err != nil {
		return err
	}
	for _, list := range found.lists {
		m.ignored = append(m.ignored, list.path)
		c.applied, c.desired = list.graft(c.liveFields, c.applied, c.desired)
	}
	ignored := found.fields
	for _, path := range in.Leave {
		ignored = append(ignored, ignoredField{path, path, path})
	}
	for _, path := range in.Tolerate {
		if want := path.Get(c.desired); want == nil || sameTree(want, path.Get(c.applied)) {
			ignored = append(ignored, ignoredField{path, path, path})
			continue
		}
		c.applied = path.Set(c.applied, path.Get(c.liveFields))
		if sameTree(path.Get(c.desired), path.Get(c.liveFields)) {
			m.adopted = append(m.adopted, path)
		}
	}
	for _, field := range ignored {
		m.ignored = append(m.ignored, field.live)
		// A field that is new in the state and absent from the cluster has nothing to protect.
		if value := field.live.Get(c.liveFields); value != nil || field.applied.Get(c.applied) != nil {
			c.applied, c.desired = graft(field.applied, c.applied, value), graft(field.desired, c.desired, value)
		}
	}
	return nil
}

// graft gives a manifest the live value of a field, unless it lacks the field's parent:
// then it is not about to touch the field, or it is removing the parent as a whole.
func graft(path Path, object map[string]any, value any) map[string]any {
	if len(path) == 0 || path[:len(path)-1].Get(object) == nil {
		return object
	}
	return path.Set(object, value)
}

// Patch returns the JSON merge patch that makes the live object Merged, or nil if it is
// that already. With guarded, the server refuses the patch if the object has moved on.
func (c *Comparison) Patch(guarded bool) []byte {
	patch := mergePatch(c.liveFields, c.Merged)
	if len(patch) == 0 {
		return nil
	}
	if guarded {
		patch = Fields("metadata", "resourceVersion").Set(patch, Meta(c.live, "resourceVersion"))
	}
	return encode(patch)
}

// RestorePatch returns the patch that would put every edit back, or nil if there is none.
// Its dry run shows which edits are the server's own doing.
func (c *Comparison) RestorePatch() []byte {
	if !slices.ContainsFunc(c.Edits, func(e Edit) bool { return e.Applied != nil || e.Added }) {
		return nil
	}
	m := &merger{managers: managersOf(c.live), overwrite: true}
	restored, _ := m.merge(nil, shapeOf(c.live), c.applied, c.applied, c.liveFields).(map[string]any)
	for _, edit := range c.Edits {
		if edit.Added {
			restored = edit.Path.Set(restored, nil)
		}
	}
	return encode(mergePatch(c.liveFields, restored))
}

// DropServerRewrites drops the edits that the server made itself, through a default or a webhook.
// restored is the result of a dry run of RestorePatch: a field that still has its live value there is such an edit.
// If there was no dry run, restored is nil, and the edits to fields that Helm still owns are dropped.
func (c *Comparison) DropServerRewrites(restored map[string]any) {
	c.Edits = slices.DeleteFunc(c.Edits, func(e Edit) bool {
		if restored == nil {
			return e.ownedByHelm
		}
		return (e.Applied != nil || e.Added) && !e.skipDryRun && sameTree(e.Path.Get(restored), e.Live)
	})
}

// DropAdoptedEdits drops the conflicts in which the state now asks for the edited value.
// result is the result of a dry run of Patch, or nil if there was none.
func (c *Comparison) DropAdoptedEdits(result map[string]any) {
	c.Edits = slices.DeleteFunc(c.Edits, func(e Edit) bool {
		adopted := e.Conflict && e.satisfiesDesired
		if result != nil {
			adopted = e.Conflict && sameTree(e.Path.Get(result), e.Live)
		}
		if adopted {
			c.Adopted = append(c.Adopted, e.Path)
		}
		return adopted
	})
}

// Unheeded returns the fields that the patch gives a new value, and that its dry run has left as they were.
func (c *Comparison) Unheeded(result map[string]any) []Path {
	if result == nil {
		return nil
	}
	return slices.DeleteFunc(Changes(c.liveFields, c.Merged), func(path Path) bool {
		s, want, live := shapeOf(c.live), path.Get(c.Merged), path.Get(c.liveFields)
		for _, step := range path {
			s = s.child(step)
		}
		return want == nil || s.isPlaceholder(want) || s.matches(want, live) || !sameTree(path.Get(result), live)
	})
}

// Replacement returns what to create in place of the live object: the desired one with the
// live values of ignored fields. What people have added is lost with the old object, so it
// moves from Merged to Edits.
func (c *Comparison) Replacement() map[string]any {
	for _, entry := range managedFields(c.live) {
		if isHelm(entry.name) || entry.name == "kube-controller-manager" {
			continue
		}
		for _, owned := range entry.pathsIn(c.liveFields, false) {
			path := c.wholeAddition(owned)
			setByControllers := path.Under(Fields("metadata", "finalizers")) || path.Under(Fields("metadata", "ownerReferences"))
			if setByControllers || path.Get(c.desired) != nil || path.Get(c.Merged) == nil {
				continue
			}
			if !slices.ContainsFunc(c.Edits, func(e Edit) bool { return e.Added && e.Path.Overlaps(path) }) {
				c.Edits = append(c.Edits, Edit{Path: path, Live: path.Get(c.liveFields), Managers: []string{entry.name}, Time: entry.time})
			}
			c.Merged = path.Set(c.Merged, nil)
		}
	}
	slices.SortFunc(c.Edits, func(a, b Edit) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	return c.desired
}

// wholeAddition widens a path to the outermost field that the desired object lacks, so that an added
// container is one edit. Labels and annotations stay one edit each.
func (c *Comparison) wholeAddition(path Path) Path {
	for len(path) > 1 && path[:len(path)-1].Get(c.desired) == nil && (len(path) > 3 || path[0].Name != "metadata") {
		path = path[:len(path)-1]
	}
	return path
}

func mergePatch(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for name, old := range from {
		if value, stays := to[name]; !stays || value == nil && old != nil {
			patch[name] = nil
		}
	}
	for name, value := range to {
		oldFields, wasMap := from[name].(map[string]any)
		if fields, isMap := value.(map[string]any); isMap && wasMap {
			if inner := mergePatch(oldFields, fields); len(inner) > 0 {
				patch[name] = inner
			}
		} else if !sameTree(from[name], value) {
			patch[name] = value
		}
	}
	return patch
}

func encode(tree any) []byte {
	text, _ := json.Marshal(tree) // the tree was decoded from JSON
	return text
}

// Changes lists the fields that differ between two objects.
func Changes(before, after map[string]any) []Path {
	return changes(nil, shapeOf(after), before, after, nil)
}

// PositionalChanges is Changes for objects whose list items may have unstable names.
func PositionalChanges(before, after map[string]any) []Path {
	return changes(nil, shape{}, before, after, nil)
}

func changes(path Path, s shape, before, after any, found []Path) []Path {
	if sameTree(before, after) {
		return found
	}
	if branches, by, ok := s.open(before, after); ok && before != nil && after != nil {
		count := len(found)
		for _, name := range names(branches...) {
			step := Segment{Name: name, By: by}
			found = changes(path.with(step), s.child(step), branches[0].values[name], branches[1].values[name], found)
		}
		if len(found) == count { // only the order differs, or a null
			found = append(found, path)
		}
		return found
	}
	oldItems, _ := before.([]any)
	if items, ok := after.([]any); ok && len(items) == len(oldItems) && len(items) > 0 {
		for i := range items {
			step := Segment{Indexed: true, Index: i}
			found = changes(path.with(step), s.child(step), oldItems[i], items[i], found)
		}
		return found
	}
	return append(found, path)
}

// Satisfies reports whether a live object has everything that want sets.
func Satisfies(live, want map[string]any) bool { return shapeOf(live).matches(want, live) }
