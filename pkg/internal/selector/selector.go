// Package selector parses and matches label selectors such as "tier=web,name!=canary".
package selector

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Selector matches the labels for which all of its terms hold.
type Selector []term

type term struct {
	key, value string
	negated    bool
}

var termPattern = regexp.MustCompile(`^\s*([\w./+-]+)\s*(!?=)\s*([\w./+-]+)\s*$`)

// Parse reads terms of the form key=value or key!=value, with commas between them.
func Parse(text string) (Selector, error) {
	var s Selector
	for part := range strings.SplitSeq(text, ",") {
		m := termPattern.FindStringSubmatch(part)
		if m == nil {
			return nil, fmt.Errorf("%q is not a selector; write key=value or key!=value, with commas between terms", text)
		}
		s = append(s, term{key: m[1], negated: m[2] == "!=", value: m[3]})
	}
	return s, nil
}

// Matches reports whether every term holds. A label that is absent differs from every value.
func (s Selector) Matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(t term) bool { return (labels[t.key] == t.value) == t.negated })
}

// contradicts reports whether the two selectors demand different values of one label.
func (s Selector) contradicts(other Selector) bool {
	for _, a := range s {
		for _, b := range other {
			if !a.negated && !b.negated && a.key == b.key && a.value != b.value {
				return true
			}
		}
	}
	return false
}

// List matches what any of its selectors matches. An empty list matches everything.
type List []Selector

// Matches reports whether the list is empty or one of its selectors matches.
func (l List) Matches(labels map[string]string) bool {
	return len(l) == 0 || slices.ContainsFunc(l, func(s Selector) bool { return s.Matches(labels) })
}

// MatchesKnown is Matches for labels that are only partly known. A selector that asks about any
// other label does not match, not even with "!=".
func (l List) MatchesKnown(known map[string]string) bool {
	isUnknown := func(t term) bool { return known[t.key] == "" }
	return len(l) == 0 || slices.ContainsFunc(l, func(s Selector) bool { return s.Matches(known) && !slices.ContainsFunc(s, isUnknown) })
}

// Contradicts reports whether each selector of one list contradicts each of the other, as
// tier=web does tier=db. An empty list contradicts nothing.
func (l List) Contradicts(other List) bool {
	for _, a := range l {
		for _, b := range other {
			if !a.contradicts(b) {
				return false
			}
		}
	}
	return len(l) > 0 && len(other) > 0
}
