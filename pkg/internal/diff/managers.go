package diff

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// manager is one entry of an object's managedFields.
type manager struct {
	name   string
	fields map[string]any
}

// managers says who last wrote each field of a live object.
type managers struct {
	live    map[string]any
	entries []manager
}

func managersOf(live map[string]any) managers {
	m := managers{live: live}
	entries, _ := Fields("metadata", "managedFields").Get(live).([]any)
	for _, entry := range entries {
		fields, _ := Fields("fieldsV1").Get(entry).(map[string]any)
		m.entries = append(m.entries, manager{Fields("manager").Text(entry), fields})
	}
	return m
}

// isHelm also covers the tools that embed Helm, whose releases can be adopted.
func isHelm(name string) bool {
	return strings.Contains(strings.ToLower(name), "helm") || name == "before-first-apply"
}

// of returns whether Helm owns the path or something beneath it, and who else does.
func (m managers) of(path Path) (helm bool, others []string) {
	var direct, inherited []string
	for _, entry := range m.entries {
		switch owns, whole := entry.owns(path, m.live); {
		case owns:
			direct = append(direct, entry.name)
		case whole:
			inherited = append(inherited, entry.name)
		}
	}
	if len(direct) == 0 {
		direct = inherited
	}
	slices.Sort(direct)
	return slices.ContainsFunc(direct, isHelm), slices.DeleteFunc(slices.Compact(direct), isHelm)
}

// owns follows the path through the manager's field set. whole is set when the set ends
// above it, as it does at a map or list that is owned as one value.
func (e manager) owns(path Path, live any) (owns, whole bool) {
	set := e.fields
	for i, step := range path {
		if len(set) == 0 {
			return false, i > 0
		}
		live = step.get(live)
		var ok bool
		if set, ok = set[memberName(set, step, live)].(map[string]any); !ok {
			return false, false
		}
	}
	return true, false
}

func memberName(set map[string]any, step Segment, item any) string {
	if !step.inList() {
		return "f:" + step.Name
	}
	for name := range set {
		if selects(name, item) {
			return name
		}
	}
	return ""
}

// selects reports whether a field set's member, k:{"name":"web"} or v:"text", names the item.
func selects(member string, item any) bool {
	if text, ok := strings.CutPrefix(member, "v:"); ok {
		var value any
		return json.Unmarshal([]byte(text), &value) == nil && fmt.Sprint(value) == fmt.Sprint(item)
	}
	var key map[string]any
	if text, ok := strings.CutPrefix(member, "k:"); !ok || json.Unmarshal([]byte(text), &key) != nil {
		return false
	}
	for name, value := range key {
		if fmt.Sprint(value) != fmt.Sprint(Fields(name).Get(item)) {
			return false
		}
	}
	return true
}

// leaves lists what the manager owns, each as the names and indexes that lead to it in live.
func leaves(set map[string]any, live any, at []any) (paths [][]any) {
	for member, child := range set {
		childSet, _ := child.(map[string]any)
		var step, value any
		if name, ok := strings.CutPrefix(member, "f:"); ok {
			step, value = name, Fields(name).Get(live)
		} else if list, ok := live.([]any); ok {
			if i := slices.IndexFunc(list, func(item any) bool { return selects(member, item) }); i >= 0 {
				step, value = i, list[i]
			}
		}
		switch path := append(slices.Clip(at), step); {
		case value == nil:
		case len(childSet) == 0:
			paths = append(paths, path)
		default:
			paths = append(paths, leaves(childSet, value, path)...)
		}
	}
	return paths
}

// Managers returns who, other than Helm, last wrote a field of a live object.
func Managers(live map[string]any, path Path) []string {
	_, others := managersOf(live).of(path)
	return others
}
