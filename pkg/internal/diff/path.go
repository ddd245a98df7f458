// Package diff compares Kubernetes objects. It is pure: it never talks to a cluster.
//
// Objects are JSON trees. A nil stands for an absent field, and no function here changes
// a tree that it is given.
package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Segment is one step into a tree: to a map's field, to the list item with a key, or to the
// list item at an index.
type Segment struct {
	Name string
	// By is the field that keys the list; "." for a list of scalars that is a set.
	By      string
	Index   int
	Indexed bool
}

// Path leads to a field.
type Path []Segment

// Fields builds a path through maps.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Name = name
	}
	return path
}

func (p Path) with(step Segment) Path { return append(slices.Clip(p), step) }

// Under reports whether p is the prefix or lies beneath it.
func (p Path) Under(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// Overlaps reports whether either path is the other or lies beneath it.
func (p Path) Overlaps(other Path) bool { return p.Under(other) || other.Under(p) }

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (p Path) String() string {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.Indexed:
			fmt.Fprintf(&out, "[%d]", step.Index)
		case step.By != "":
			fmt.Fprintf(&out, "[%s]", step.Name)
		case strings.ContainsAny(step.Name, ". "):
			fmt.Fprintf(&out, "[%q]", step.Name)
		default:
			out.WriteString("." + step.Name)
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// Pointer spells the path as a JSON pointer, if it passes through no keyed list.
func (p Path) Pointer() (string, bool) {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.By != "":
			return "", false
		case step.Indexed:
			out.WriteString("/" + strconv.Itoa(step.Index))
		default:
			out.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step.Name))
		}
	}
	return out.String(), true
}

// jq spells the path as a jq expression.
func (p Path) jq() string {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.Indexed:
			fmt.Fprintf(&out, "[%d]", step.Index)
		case isPort(step.By):
			port, _, _ := strings.Cut(step.Name, "/")
			fmt.Fprintf(&out, "[] | select(.%s == %s) | ", step.By, port)
		case step.By != "":
			fmt.Fprintf(&out, "[] | select(.%s == %q) | ", strings.TrimPrefix(step.By, "."), step.Name)
		case identifier.MatchString(step.Name):
			out.WriteString("." + step.Name)
		default:
			fmt.Fprintf(&out, ".%q", step.Name)
		}
	}
	return strings.TrimSuffix(out.String(), " | ")
}

func isPort(by string) bool { return by == "port" || by == "containerPort" }

// itemKey identifies a list's item. Ports are told apart by protocol too, which
// Kubernetes' own merge forgets: DNS has 53 twice.
func itemKey(by string, item any) (string, bool) {
	fields, isMap := item.(map[string]any)
	if by == "." {
		text, ok := item.(string)
		return text, ok
	}
	if !isMap || fields[by] == nil {
		return "", false
	}
	key := fmt.Sprint(fields[by])
	if protocol, _ := fields["protocol"].(string); isPort(by) && protocol != "" && protocol != "TCP" {
		key += "/" + protocol
	}
	return key, true
}

// Position returns the index of the item that the step leads to, or -1.
func (s Segment) Position(list []any) int {
	if s.Indexed {
		if s.Index < len(list) {
			return s.Index
		}
		return -1
	}
	return slices.IndexFunc(list, func(item any) bool {
		key, ok := itemKey(s.By, item)
		return ok && key == s.Name
	})
}

func (s Segment) inList() bool { return s.Indexed || s.By != "" }

func (s Segment) get(tree any) any {
	if !s.inList() {
		fields, _ := tree.(map[string]any)
		return fields[s.Name]
	}
	list, _ := tree.([]any)
	if i := s.Position(list); i >= 0 {
		return list[i]
	}
	return nil
}

// Get returns the value at the path, or nil.
func (p Path) Get(tree any) any {
	for _, step := range p {
		tree = step.get(tree)
	}
	return tree
}

// Text returns the string at the path, or "".
func (p Path) Text(tree any) string {
	text, _ := p.Get(tree).(string)
	return text
}

// Set returns a copy of the object with the value at the path, or without the field when
// the value is nil. Maps on the way are made; a missing list item on the way is not.
func (p Path) Set(object map[string]any, value any) map[string]any {
	out, _ := p.set(object, value).(map[string]any)
	return out
}

func (p Path) set(tree, value any) any {
	if len(p) == 0 {
		return value
	}
	step := p[0]
	current := step.get(tree)
	if current == nil && (value == nil || step.Indexed || step.By != "" && len(p) > 1) {
		return tree
	}
	child := p[1:].set(current, value)
	if child == nil && current == nil {
		return tree
	}
	if step.inList() {
		list, _ := tree.([]any)
		list = slices.Clone(list)
		switch i := step.Position(list); {
		case i < 0:
			return append(list, child)
		case child == nil:
			return slices.Delete(list, i, i+1)
		default:
			list[i] = child
			return list
		}
	}
	fields, _ := tree.(map[string]any)
	out := make(map[string]any, len(fields)+1)
	maps.Copy(out, fields)
	out[step.Name] = child
	if child == nil {
		delete(out, step.Name)
	}
	return out
}
