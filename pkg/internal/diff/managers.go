package diff

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// manager is one entry of an object's managedFields.
type manager struct {
	name string
	// subresource is set for a write to the status or the scale.
	subresource string
	// time is that of its last write.
	time time.Time
	// fields returns the innermost fields that it owns. They are parsed at the first call, which most diffs never make.
	fields func() []fieldpath.Path
}

func managedFields(live map[string]any) []manager {
	entries, _ := Fields("metadata", "managedFields").Get(live).([]any)
	all := make([]manager, len(entries))
	for i, entry := range entries {
		at, _ := time.Parse(time.RFC3339, Fields("time").Text(entry)) // an entry may have none
		all[i] = manager{
			time:        at,
			subresource: Fields("subresource").Text(entry),
			name:        Fields("manager").Text(entry),
			fields:      sync.OnceValue(func() []fieldpath.Path { return parseFields(Fields("fieldsV1").Get(entry)) }),
		}
	}
	return all
}

func parseFields(fieldsV1 any) (paths []fieldpath.Path) {
	var set fieldpath.Set
	if set.FromJSON(bytes.NewReader(encode(fieldsV1))) != nil {
		return nil // the server stores no entry that this same parser refuses
	}
	set.Leaves().Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
	return paths
}

// managers says who last wrote each field of a live object.
type managers struct {
	live    map[string]any
	entries func() []manager
}

func managersOf(live map[string]any) managers {
	return managers{live, sync.OnceValue(func() []manager { return managedFields(live) })}
}

// Managers returns who, other than Helm, last wrote a field of a live object.
func Managers(live map[string]any, path Path) []string {
	_, others := managersOf(live).of(path)
	return others
}

// scaleManager stands for whoever has scaled a workload to zero.
const scaleManager = "scale"

// isHelm also covers the tools that embed Helm, whose releases can be adopted.
func isHelm(name string) bool {
	return strings.Contains(strings.ToLower(name), "helm") || name == "before-first-apply"
}

// of returns whether Helm owns the path or something beneath it, and who else does. If nobody
// does, it returns the owners of a map or list above it that is owned as one value.
func (m managers) of(path Path) (helm bool, others []string) {
	var owners, ownersAbove []string
	for _, entry := range m.entries() {
		for _, owned := range entry.fields() {
			if !sameBranch(owned, path, m.live) {
				continue
			}
			if len(owned) >= len(path) {
				owners = append(owners, entry.name)
			} else {
				ownersAbove = append(ownersAbove, entry.name)
			}
		}
	}
	if len(owners) == 0 {
		owners = ownersAbove
	}
	// The server records no owner for a count that was scaled to zero, since a Scale leaves a zero out.
	if len(owners) == 0 && len(m.entries()) > 0 && slices.Equal(path, Fields("spec", "replicas")) && path.Get(m.live) == int64(0) {
		return false, []string{scaleManager}
	}
	slices.Sort(owners)
	helm = slices.ContainsFunc(owners, isHelm)
	return helm, slices.DeleteFunc(slices.Compact(owners), isHelm)
}

// lastWrite returns when any of the named managers last wrote more than the status.
func (m managers) lastWrite(names []string) (last time.Time) {
	for _, entry := range m.entries() {
		if slices.Contains(names, entry.name) && entry.subresource != "status" && entry.time.After(last) {
			last = entry.time
		}
	}
	return last
}

// anyOther reports whether a manager other than Helm owns something at, above or beneath the path.
// It is cheap, because it does not parse Helm's entry, which is the largest.
func (m managers) anyOther(path Path) bool {
	onBranch := func(owned fieldpath.Path) bool { return sameBranch(owned, path, m.live) }
	return slices.ContainsFunc(m.entries(), func(entry manager) bool {
		return !isHelm(entry.name) && slices.ContainsFunc(entry.fields(), onBranch)
	})
}

// sameBranch reports whether two paths into an object agree for as far as both go.
func sameBranch(owned fieldpath.Path, path Path, tree any) bool {
	for i := range min(len(owned), len(path)) {
		element, step := owned[i], path[i]
		if !step.inList() && (element.FieldName == nil || *element.FieldName != step.Name) {
			return false
		}
		tree = step.get(tree)
		if step.inList() && !selects(element, tree) {
			return false
		}
	}
	return true
}

// selects reports whether an element of a path names a list's item, by its keys or, in a set, by its value.
func selects(element fieldpath.PathElement, item any) bool {
	switch {
	case element.Value != nil:
		return value.Equals(*element.Value, value.NewValueInterface(item))
	case element.Key != nil:
		fields, _ := item.(map[string]any)
		differs := func(key value.Field) bool { return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name])) }
		return !slices.ContainsFunc(*element.Key, differs)
	default:
		return false
	}
}

// pathsIn returns the paths of the manager's fields that the object has. See locate for byName.
func (m manager) pathsIn(object map[string]any, byName bool) (paths []Path) {
	for _, owned := range m.fields() {
		if path, ok := locate(object, stepsTo(owned, object), byName); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// stepsTo spells a managed field as names and indexes. A list item that the tree lacks gets the index -1.
func stepsTo(owned fieldpath.Path, tree any) (steps []any) {
	for _, element := range owned {
		if element.FieldName != nil {
			steps = append(steps, *element.FieldName)
			tree = Fields(*element.FieldName).Get(tree)
			continue
		}
		list, _ := tree.([]any)
		i := slices.IndexFunc(list, func(item any) bool { return selects(element, item) })
		steps = append(steps, i)
		if i < 0 {
			break
		}
		tree = list[i]
	}
	return steps
}
