package twin

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/values"
)

// Places are the hidden parts of a tree. A nil hides nothing. They hold nothing of what they hide,
// and their JSON is stored with each revision: docs/reference/secrets.md describes it.
type Places struct {
	// All hides the whole value.
	All bool `json:"all,omitempty"`
	// Lines are those of a text.
	Lines []Line `json:"lines,omitempty"`
	// Fields are those of a map. With OnlyListed, any other key is hidden together with its value.
	Fields     map[string]*Places `json:"fields,omitempty"`
	OnlyListed bool               `json:"onlyListed,omitempty"`
	// Items are those of a list, by index.
	Items map[int]*Places `json:"items,omitempty"`
}

func all() *Places { return &Places{All: true} }

// field returns the places of a map's value, and whether its key is hidden.
func (p *Places) field(key string) (places *Places, hiddenKey bool) {
	if p == nil {
		return nil, false
	}
	places, listed := p.Fields[key]
	if p.All || p.OnlyListed && !listed {
		return all(), true
	}
	return places, false
}

func (p *Places) item(i int) *Places {
	if p == nil || p.All {
		return p
	}
	return p.Items[i]
}

// Comparison says how far twins can be trusted.
type Comparison struct {
	// Suspect is nil for a pair of blank twins. Other twins may have kept a part of a secret, so a line
	// that differs is hidden whole, and so is a line, a key or a number for which Suspect is true.
	Suspect func(text string) bool
}

// ComparisonFor returns the comparison for twins that are blank or not.
func ComparisonFor(blank bool, suspect func(text string) bool) Comparison {
	if blank {
		return Comparison{}
	}
	return Comparison{Suspect: suspect}
}

func (c Comparison) suspects(text string) bool { return c.Suspect != nil && c.Suspect(text) }

// Compare returns the places in which a tree differs from any of its twins. Without a twin, that is all of it.
func (c Comparison) Compare(actual any, twins []any) *Places {
	switch actual := actual.(type) {
	case map[string]any:
		return compareAs(actual, twins, c.compareMaps)
	case []any:
		return compareAs(actual, twins, c.compareLists)
	case string:
		return compareAs(actual, twins, c.compareTexts)
	}
	text, _ := values.Text(actual)
	differs := func(twin any) bool { return !reflect.DeepEqual(twin, actual) }
	if len(twins) == 0 || slices.ContainsFunc(twins, differs) || c.suspects(text) {
		return all()
	}
	return nil
}

// compareAs hides a value whole unless all its twins are of its type.
func compareAs[T any](actual T, twins []any, compare func(T, []T) *Places) *Places {
	var typed []T
	for _, twin := range twins {
		if twin, ok := twin.(T); ok {
			typed = append(typed, twin)
		}
	}
	if len(typed) == 0 || len(typed) < len(twins) {
		return all()
	}
	return compare(actual, typed)
}

func (c Comparison) compareMaps(actual map[string]any, twins []map[string]any) *Places {
	fields := map[string]*Places{}
	for key, value := range actual {
		var counterparts []any
		for _, twin := range twins {
			if counterpart, ok := twin[key]; ok {
				counterparts = append(counterparts, counterpart)
			}
		}
		if len(counterparts) == len(twins) && !c.suspects(key) {
			fields[key] = c.Compare(value, counterparts)
		}
	}
	if len(fields) < len(actual) {
		return &Places{Fields: fields, OnlyListed: true}
	}
	maps.DeleteFunc(fields, func(_ string, places *Places) bool { return places == nil })
	if len(fields) == 0 {
		return nil
	}
	return &Places{Fields: fields}
}

func (c Comparison) compareLists(actual []any, twins [][]any) *Places {
	counterparts := make([][]any, len(actual))
	for _, twin := range twins {
		positions := positionsIn(twin)
		for i, item := range actual {
			at, found := positions[identity(item)]
			// In lists of one length, position is the stricter test: a secret may be equal to another item.
			samePlace := len(twin) == len(actual) && (nameOf(item) == "" || nameOf(item) == nameOf(twin[i]))
			if samePlace || !found {
				at = i
			}
			if at < len(twin) {
				counterparts[i] = append(counterparts[i], twin[at])
			}
		}
	}
	items := map[int]*Places{}
	for i, item := range actual {
		if len(counterparts[i]) < len(twins) {
			items[i] = all()
		} else if places := c.Compare(item, counterparts[i]); places != nil {
			items[i] = places
		}
	}
	if len(items) == 0 {
		return nil
	}
	return &Places{Items: items}
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// identity is what finds an item in another version of its list: its name, or else its whole value.
func identity(item any) string {
	if name := nameOf(item); name != "" {
		return "name " + name
	}
	return "value " + spell(item)
}

// positionsIn returns the first position of each identity.
func positionsIn(list []any) map[string]int {
	positions := make(map[string]int, len(list))
	for i, item := range slices.Backward(list) {
		positions[identity(item)] = i
	}
	return positions
}

// Congruent reports whether the places of one tree fit another: they have the same keys, the same
// number of items, and lines of the same lengths.
func Congruent(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Congruent)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Congruent)
	}
	sameLength := func(a, b string) bool { return len(a) == len(b) }
	return a == b || slices.EqualFunc(strings.Split(spell(a), "\n"), strings.Split(spell(b), "\n"), sameLength)
}

// Texts returns what the places hide in a tree, for the filter of messages.
func (p *Places) Texts(tree any) (texts []string) {
	if p == nil {
		return nil
	}
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			places, hiddenKey := p.field(key)
			if hiddenKey && !p.All { // the keys deep in a hidden map are mostly the API's own
				texts = append(texts, key)
			}
			texts = append(texts, places.Texts(value)...)
		}
	case []any:
		for i, item := range tree {
			texts = append(texts, p.item(i).Texts(item)...)
		}
	default:
		text, _ := values.Text(tree)
		if p.All {
			return []string{text}
		}
		for line, at := range p.linesOf(strings.Split(text, "\n")) {
			texts = append(texts, at.middle(line))
		}
	}
	return texts
}
