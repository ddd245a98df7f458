package diff

import (
	"maps"
	"reflect"
	"slices"
)

// merger makes the state's changes in a live object, field by field, and notes what
// others have edited on the way.
type merger struct {
	managers  managers
	overwrite bool
	// adopting is set when we never wrote the object, so that nothing in it is an edit.
	adopting  bool
	byHooks   func(Edit) bool
	keepEdits bool
	// ignored are the fields of the live object that are no drift, whoever changes them.
	ignored []Path

	edits []Edit
	// adopted are the fields that the state changes to the value that someone else has given them.
	adopted []Path
}

// baseline picks, for each field, the applied value that the cluster has. After a failed
// revision some fields are the old revision's and some the new one's, and none is drift.
func (m *merger) baseline(path Path, s shape, versions []any, live any) any {
	if len(versions) == 0 {
		return nil
	}
	if !slices.ContainsFunc(versions[1:], func(v any) bool { return !sameTree(v, versions[0]) }) {
		return versions[0]
	}
	if live == nil { // the server drops an empty value too
		if i := slices.IndexFunc(versions, func(v any) bool { return v == nil || s.matches(v, nil) }); i >= 0 {
			return versions[i]
		}
		return versions[0]
	}
	if branches, by, ok := s.open(append(slices.Clip(versions), live)...); ok {
		lives := branches[len(versions)]
		values, children := map[string]any{}, make([]any, len(versions))
		all := names(branches[:len(versions)]...)
		for _, name := range all {
			for i := range versions {
				children[i] = branches[i].values[name]
			}
			step := Segment{Name: name, By: by}
			if value := m.baseline(path.with(step), s.child(step), slices.Clone(children), lives.values[name]); value != nil {
				values[name] = value
			}
		}
		return rebuild(by, weave(lives.order, all), values)
	}
	// A version that only lacks a field matches too, so the fullest one is taken.
	var fullest any
	for _, version := range slices.Backward(versions) {
		if version != nil && s.matches(version, live) && (fullest == nil || !s.matches(version, fullest)) {
			fullest = version
		}
	}
	if fullest != nil {
		return fullest
	}
	if helm, others := m.managers.of(path); helm && len(others) == 0 {
		return live // one of the versions, as a webhook rewrote it
	}
	return versions[0]
}

func (m *merger) merge(path Path, s shape, applied, desired, live any) any {
	if applied == nil && desired == nil {
		return live
	}
	// Labels, a ConfigMap's data and keyed lists are shared with others, so they are merged
	// key by key even as they come and go. A struct that comes or goes does so whole.
	shared := s.is(reflect.Map) || s.by != "" || len(path) == 1 && path[0].Name != "spec"
	branches, by, ok := s.open(applied, desired, live)
	if ok && (shared || live != nil && desired != nil) && !renumbered(by, branches[0], branches[2]) {
		values := m.mergeChildren(path, s, by, branches[0], branches[1], branches[2])
		if len(values) == 0 && (live == nil || desired == nil) {
			return nil
		}
		return rebuild(by, m.mergeOrder(path, by, branches[0], branches[1], branches[2]), values)
	}
	return m.mergeWhole(path, s, applied, desired, live)
}

// renumbered reports whether someone changed a port's number, which is its key. Putting the
// old port back beside the new one would repeat its name, so the list is then one value.
func renumbered(by string, applied, live branch) bool {
	lacks := func(b branch) func(string) bool { return func(key string) bool { return b.values[key] == nil } }
	return isPort(by) && slices.ContainsFunc(applied.order, lacks(live)) && slices.ContainsFunc(live.order, lacks(applied))
}

func (m *merger) mergeChildren(path Path, s shape, by string, applied, desired, live branch) map[string]any {
	values := make(map[string]any, len(live.values))
	maps.Copy(values, live.values)
	mentioned := names(applied, desired)
	for _, name := range mentioned {
		step := Segment{Name: name, By: by}
		values[name] = m.merge(path.with(step), s.child(step), applied.values[name], desired.values[name], live.values[name])
		if values[name] == nil {
			delete(values, name)
		}
	}
	// When a union takes another alternative, the old one must go with its defaults: a
	// Deployment that becomes Recreate may not keep its rollingUpdate.
	if s.union && by == "" && switched(desired, live, values) {
		for _, name := range names(live) {
			if slices.Contains(mentioned, name) {
				continue
			}
			step := Segment{Name: name}
			if edit := m.newEdit(path.with(step), nil, live.values[name]); len(edit.Managers) > 0 && !m.adopting {
				edit.Conflict = true
				m.edits = append(m.edits, edit)
			}
			delete(values, name)
		}
	}
	return values
}

func switched(desired, live branch, merged map[string]any) bool {
	for name := range desired.values {
		_, isMap := merged[name].(map[string]any)
		if merged[name] != nil && (live.values[name] == nil || !isMap && !sameTree(merged[name], live.values[name])) {
			return true
		}
	}
	return false
}

// mergeWhole decides a value that is not merged further: a scalar, a list without keys, or
// a struct that comes or goes.
func (m *merger) mergeWhole(path Path, s shape, applied, desired, live any) any {
	changed := !sameTree(applied, desired)
	if sameTree(desired, live) {
		if _, edited := m.findEdit(path, s, applied, live); edited {
			m.adopted = append(m.adopted, path)
		}
		return live
	}
	edit, edited := m.findEdit(path, s, applied, live)
	if edited && m.byHooks != nil && m.byHooks(edit) {
		edited, changed = false, true
	}
	if edited && m.keepEdits {
		changed = false
	}
	if edited {
		edit.Conflict = changed
		edit.satisfiesDesired = s.matches(desired, live)
		m.edits = append(m.edits, edit)
	}
	if !changed && (!edited || !m.overwrite) {
		return live
	}
	if _, isText := live.(string); isText && s.matches(desired, live) {
		return live // the same quantity, spelt another way
	}
	if m.adopting && s.matches(desired, live) && s.matches(live, desired) {
		return live // the same but for empty fields, which the server drops
	}
	return desired
}

// findEdit decides whether someone else has changed a value since we applied it.
func (m *merger) findEdit(path Path, s shape, applied, live any) (Edit, bool) {
	if m.adopting || sameTree(applied, live) {
		return Edit{}, false
	}
	_, isMap := live.(map[string]any)
	_, isList := live.([]any)
	// An intact map or list has all that we set. It may still have additions, by the server or by someone else.
	intact := applied != nil && s.matches(applied, live)
	if intact && (!isMap && !isList || !m.managers.anyOther(path)) {
		return Edit{}, false
	}
	_, others := m.managers.of(path)
	edit := m.newEdit(path, applied, live)
	// Restoring a map leaves additions in place, so no dry run can confirm such an edit.
	edit.skipDryRun = isMap && len(others) > 0
	return edit, len(others) > 0 || applied != nil && !intact
}

func (m *merger) newEdit(path Path, applied, live any) Edit {
	helm, others := m.managers.of(path)
	edit := Edit{Path: path, Applied: applied, Live: live, ownedByHelm: helm && len(others) == 0}
	if live != nil { // the server does not record who removed a field
		edit.Managers = others
		edit.Time = m.managers.lastWrite(others)
	}
	return edit
}
