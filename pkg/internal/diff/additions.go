package diff

import (
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// isPerson reports whether a field manager is a program that people work in. The server names a manager
// after the first word of the client's user agent, which is Mozilla for a console in a browser.
func isPerson(manager string) bool {
	name := strings.ToLower(manager)
	program, _, _ := strings.Cut(strings.TrimSuffix(name, ".exe"), "-")
	consoles := []string{"mozilla", "dashboard", "headlamp", "lens", "freelens", "node-fetch", "curl", "postmanruntime"}
	return slices.Contains([]string{"kubectl", "oc", "k9s"}, program) || slices.Contains(consoles, name) || manager == scaleManager
}

// ByPerson reports whether someone made the edit by hand, as far as the field managers show.
func (e Edit) ByPerson() bool { return slices.ContainsFunc(e.Managers, isPerson) }

// SetByPerson reports whether a person last wrote a field of a live object.
func SetByPerson(live map[string]any, path Path) bool {
	return slices.ContainsFunc(Managers(live, path), isPerson)
}

// isBookkeeping is true of the annotations that people add without meaning to configure the object.
// The resource policy is among them, since it is how a person protects an object from us.
func isBookkeeping(path Path) bool {
	n := len(path)
	return n > 2 && path[n-2].Name == "annotations" && slices.Contains([]string{
		"kubectl.kubernetes.io/restartedAt",
		"kubernetes.io/change-cause",
		"deployment.kubernetes.io/revision",
		model.ResourcePolicyAnnotation,
	}, path[n-1].Name)
}

// findAdditions makes an edit of each field, key and list item that a person has set and that no manifest has.
func (c *Comparison) findAdditions(m *merger) {
	candidates := []Path{Fields("spec", "replicas")} // a count of zero has no entry
	for _, entry := range m.managers.entries() {
		if isPerson(entry.name) {
			candidates = append(candidates, entry.pathsIn(c.liveFields, false)...)
		}
	}
	for _, path := range candidates {
		if !c.isAddition(m, path) {
			continue
		}
		for c.belongsToParent(path) && c.isAddition(m, path[:len(path)-1]) {
			path = path[:len(path)-1]
		}
		edit := m.newEdit(path, nil, path.Get(c.liveFields))
		edit.Added = true
		if m.byHooks != nil && m.byHooks(edit) { // it stays, as under Helm
			continue
		}
		c.Edits = append(c.Edits, edit)
		if m.overwrite {
			c.Merged = path.Set(c.Merged, nil)
		}
	}
}

func (c *Comparison) isAddition(m *merger, path Path) bool {
	if len(path) == 0 || isEmpty(path.Get(c.Merged)) || path.Get(c.applied) != nil || path.Get(c.desired) != nil {
		return false
	}
	isKnown := slices.ContainsFunc(m.ignored, path.Overlaps) || slices.ContainsFunc(c.Edits, func(e Edit) bool {
		return !e.reordered && e.Path.Overlaps(path)
	})
	if isKnown || isBookkeeping(path) || slices.ContainsFunc(path, isIndexed) {
		return false
	}
	helm, others := m.managers.of(path)
	return !helm && len(others) > 0 && !slices.ContainsFunc(others, func(name string) bool { return !isPerson(name) })
}

// belongsToParent is true of a field of a struct. A list's items and a map's keys are each an edit of their own.
func (c *Comparison) belongsToParent(path Path) bool {
	parent := shapeOf(c.live)
	for _, step := range path[:len(path)-1] {
		parent = parent.child(step)
	}
	return !path[len(path)-1].inList() && !parent.is(reflect.Map)
}

// isEmpty is true of an absent field too.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil
	}
}
