package diff

import "slices"

// orderMatters reports whether the order of a keyed list changes what the object does. A variable can refer
// only to those before it, containers start in order, and each mutating webhook sees what the one before has done.
func (m *merger) orderMatters(path Path) bool {
	name := path[len(path)-1].Name
	return slices.Contains([]string{"env", "initContainers", "containers"}, name) ||
		name == "webhooks" && m.managers.live["kind"] == "MutatingWebhookConfiguration"
}

// mergeOrder follows the state's order where the state changes it, or items come back, and
// the live order otherwise. Items that only one side has keep their neighbours.
func (m *merger) mergeOrder(path Path, by string, applied, desired, live branch) []string {
	if by == "" {
		return nil
	}
	shared := func(b branch) []string {
		return slices.DeleteFunc(slices.Clone(b.order), func(key string) bool {
			isIgnored := slices.ContainsFunc(m.ignored, path.with(Segment{Name: key, By: by}).Under)
			return isIgnored || applied.values[key] == nil || desired.values[key] == nil || live.values[key] == nil
		})
	}
	var was, want, is []string
	if !m.adopting && m.orderMatters(path) {
		was, want, is = shared(applied), shared(desired), shared(live)
	}
	if slices.Equal(was, is) || slices.Equal(want, is) {
		if slices.Equal(applied.order, desired.order) {
			return weave(live.order, desired.order)
		}
		return weave(desired.order, live.order)
	}
	edit := Edit{
		Path:      path,
		Applied:   rebuild(by, weave(was, live.order), live.values),
		Live:      rebuild(by, live.order, live.values),
		Conflict:  !slices.Equal(was, want) && !m.keepEdits,
		reordered: true,
	}
	m.edits = append(m.edits, edit) // the server does not record who moved an item
	if edit.Conflict || m.overwrite {
		return weave(desired.order, live.order)
	}
	return weave(live.order, desired.order)
}

// weave adds to order the keys that only others has. Each goes after the key that precedes it in others.
func weave(order, others []string) []string {
	order = slices.Clone(order)
	at := 0
	for _, key := range others {
		if i := slices.Index(order, key); i >= 0 {
			at = i + 1
		} else {
			order = slices.Insert(order, at, key)
			at++
		}
	}
	return order
}
