package usage

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// anyText stands, within a text, for a part that is not known.
	anyText = "\x00"
	// decodedText is an unknown text that the chart has decoded, so that nothing can be seen of it.
	decodedText = anyText + "decoded"
	// maxTexts is how many spellings of one text are told apart, and maxAlternatives how many keys and tables.
	maxTexts        = 64
	maxAlternatives = 400
)

// value is everything that an expression may be.
type value struct {
	keys   []*key
	tables []*table
	// texts are the strings and numbers that it may be. Anything that is not followed counts as anyText.
	texts []string
	constant
}

// constant is what an expression is for certain, given the final values.
type constant struct {
	known bool
	value any
}

// table is a map or a list that a template has made. A list's fields are named by their positions.
type table struct {
	fields map[string]value
	// rest is what it holds under names that are not known.
	rest value
	// merged are the maps whose fields it has too.
	merged value
	// shared is set if other templates see the table.
	shared bool
}

func unknown() value { return value{texts: []string{anyText}} }

// absent is what a map has under a name that it lacks.
func absent() value { return value{texts: []string{""}} }

func text(s string) value { return value{texts: []string{s}, constant: constant{true, s}} }

func ofKey(k *key) value { return value{keys: []*key{k}, constant: k.actual} }

func ofTable(t *table) value { return value{tables: []*table{t}} }

func listOf(items []value) value {
	list := &table{fields: map[string]value{}}
	for i, item := range items {
		list.fields[strconv.Itoa(i)] = item
	}
	return ofTable(list)
}

func (v value) isNothing() bool { return len(v.keys)+len(v.tables)+len(v.texts) == 0 }

func (v value) orAbsent() value {
	if v.isNothing() {
		return absent()
	}
	return v
}

func (v value) orUnknown() value {
	if v.isNothing() {
		return unknown()
	}
	return v
}

func union(all ...value) (out value) {
	for _, v := range all {
		if out.isNothing() {
			out = v
		} else if !v.isNothing() {
			out = value{keys: joined(out.keys, v.keys), tables: joined(out.tables, v.tables), texts: joined(out.texts, v.texts)}
		}
	}
	if len(out.keys)+len(out.tables) > maxAlternatives {
		out.use()
		return unknown()
	}
	if len(out.texts) > maxTexts {
		out.texts = []string{anyText}
	}
	return out
}

func joined[T comparable](these, those []T) []T {
	these = slices.Clip(these)
	for _, item := range those {
		if !slices.Contains(these, item) {
			these = append(these, item)
		}
	}
	return these
}

// flat adds the maps that have been merged into the value's tables.
func (v value) flat() value {
	for i := 0; i < len(v.tables); i++ {
		v = union(v, v.tables[i].merged)
	}
	return v
}

// field returns what the value has under a name.
func (v value) field(name string) (out value) {
	v = v.flat()
	for _, k := range v.keys {
		out = union(out, ofKey(k.child(name)))
	}
	return union(out, v.fieldOfTables(name), v.inTexts()).orAbsent()
}

func (v value) fieldOfTables(name string) (out value) {
	for _, t := range v.tables {
		field, found := t.fields[name]
		if !found && t.shared {
			field = unknown() // such as .Release
		}
		out = union(out, field, t.rest)
	}
	return out
}

// inTexts is what may be inside the parts of the value that are not followed.
func (v value) inTexts() value {
	if slices.Contains(v.texts, anyText) {
		return unknown()
	}
	return value{}
}

// items returns all that the value holds.
func (v value) items() (out value) {
	v = v.flat()
	for _, k := range v.keys {
		out = union(out, ofKey(k.anyChild()))
	}
	for _, t := range v.tables {
		out = union(out, t.items())
	}
	return union(out, v.inTexts())
}

func (t *table) items() value {
	out := t.rest
	for _, field := range t.fields {
		out = union(out, field)
	}
	return out
}

// names returns the keys that a loop over the value sees.
func (v value) names() (out value) {
	v = v.flat()
	certain := len(v.keys) == 0 && v.inTexts().isNothing()
	for _, t := range v.tables {
		out = union(out, value{texts: slices.Collect(maps.Keys(t.fields))})
		certain = certain && t.rest.isNothing()
	}
	if !certain {
		return union(out, unknown())
	}
	return out
}

// index returns what the value has under a name that the template computes.
func (v value) index(name value) (out value) {
	names, exact := name.spellings()
	if !exact {
		return union(v.items(), unknown())
	}
	v = v.flat()
	for _, name := range names {
		if _, err := strconv.Atoi(name); err == nil { // a position, or a key such as 80
			out = union(out, value{keys: v.keys}.items(), v.fieldOfTables(name), v.inTexts())
		} else {
			out = union(out, v.field(name))
		}
	}
	return out.orAbsent()
}

// spellings uses the value as a text. It returns the texts that it may be, and whether all are known in full.
func (v value) spellings() (texts []string, exact bool) {
	v.use()
	texts = v.texts
	if len(v.keys)+len(v.tables) > 0 || len(texts) == 0 {
		texts = joined(texts, []string{anyText})
	}
	return texts, !slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(s, anyText) })
}

// use marks all that the value holds as read.
func (v value) use() {
	v.visitKeys(func(k *key) { k.whole = true })
}

// test marks that it matters whether the value is empty.
func (v value) test() {
	for _, k := range v.flat().keys {
		k.tested = true
	}
}

// visitKeys visits the keys of the value and of its tables, at any depth.
func (v value) visitKeys(visit func(*key)) {
	if len(v.tables) == 0 {
		for _, k := range v.keys {
			visit(k)
		}
		return
	}
	seen := map[*table]bool{}
	var walk func(value)
	walk = func(v value) {
		for _, k := range v.keys {
			visit(k)
		}
		for _, t := range v.tables {
			if !seen[t] {
				seen[t] = true
				for _, field := range t.fields {
					walk(field)
				}
				walk(t.rest)
				walk(t.merged)
			}
		}
	}
	walk(v)
}
