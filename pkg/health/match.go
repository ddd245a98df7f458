package health

import (
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Match selects kinds. In either field, * stands for any text; "" is the core group.
type Match struct{ Group, Kind string }

func kindOf(object map[string]any) Match {
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return Match{group, kind}
	}
	return Match{Kind: kind}
}

// key spells a kind as Argo CD does: group/Kind, or only Kind in the core group.
func (m Match) key() string {
	if m.Group == "" {
		return m.Kind
	}
	return m.Group + "/" + m.Kind
}

func (m Match) wildcard() bool { return strings.Contains(m.key(), "*") }

func (m Match) covers(kind Match) bool {
	return model.Match(m.Group, kind.Group) && model.Match(m.Kind, kind.Kind)
}

// selects is covers for a script, where */* misses the core group as it does in Argo CD.
func (m Match) selects(kind Match) bool {
	return (m.Group == "") == (kind.Group == "") && m.covers(kind)
}

// overlaps reports whether some kind selects both scripts.
func (m Match) overlaps(other Match) bool {
	return (m.Group == "") == (other.Group == "") && model.Overlap(m.Group, other.Group) && model.Overlap(m.Kind, other.Kind)
}

// specificity ranks matches: by their number of exact fields, then by their literal text.
func (m Match) specificity() int {
	const exact = 1 << 16
	rank := 0
	for _, glob := range []string{m.Group, m.Kind} {
		stars := strings.Count(glob, "*")
		rank += len(glob) - stars
		if stars == 0 {
			rank += exact
		}
	}
	return rank
}
