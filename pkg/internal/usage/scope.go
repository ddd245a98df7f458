package usage

import (
	"cmp"
	"path"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

// question says how a program is to be followed.
type question struct {
	// texts are further ones that may be passed to tpl.
	texts []string
	// final, if set, are the values that decide which branches are taken.
	final map[string]any
	// template, if set, is the only one to follow.
	template string
}

// follow returns the keys that the templates read.
func (p *program) follow(q question) *key {
	root := &key{chart: true, made: new(int), actual: constant{known: q.final != nil, value: q.final}}
	r := &run{program: p, question: q, root: root, files: key{made: root.made}, defined: map[string][]*parse.Tree{}}
	r.tplTable.fields = map[string]value{}
	r.runUnit(r.newScope(p.top, root))
	r.runTexts()
	root.whole = root.whole || p.broken || r.isExhausted()
	return root
}

// scope is a unit in one run.
type scope struct {
	*unit
	values *key
	dot    *table
	subs   []*scope
}

// newScope builds what Helm gives a unit's templates as their dot.
func (r *run) newScope(u *unit, values *key) *scope {
	values.chart = true
	global := r.root.child(globalKey)
	values.child(globalKey)
	values.named[globalKey] = global

	s := &scope{unit: u, values: values}
	subDots := &table{fields: map[string]value{}, shared: true}
	for _, sub := range u.subs {
		inner := r.newScope(sub, values.child(sub.name))
		s.subs = append(s.subs, inner)
		subDots.fields[sub.name] = ofTable(inner.dot)
	}
	s.dot = &table{shared: true, fields: map[string]value{
		"Values":    ofKey(values),
		"Subcharts": ofTable(subDots),
		"Files":     ofKey(&r.files),
		"Chart":     ofTable(&table{shared: true, fields: map[string]value{"Name": text(u.name)}}),
		"Template":  ofTable(&table{shared: true, fields: map[string]value{"BasePath": text(path.Join(u.folder, "templates"))}}),
	}}
	return s
}

func (r *run) runUnit(s *scope) {
	for _, name := range s.rendered {
		// What the notes read is in no manifest.
		isNotes := r.final != nil && path.Base(name) == "NOTES.txt"
		if !isNotes && (r.template == "" || r.template == name) {
			r.call(name, ofTable(s.dot))
		}
	}
	if r.template == "" {
		r.readDependencies(s)
	}
	for _, sub := range s.subs {
		if !r.isSwitchedOff(s, sub) {
			r.runUnit(sub)
		}
	}
}

// readDependencies marks the values that Helm itself reads for Chart.yaml.
func (r *run) readDependencies(s *scope) {
	for _, dependency := range s.chart.Metadata.Dependencies {
		for _, condition := range conditionsOf(dependency) {
			s.values.descend(condition).whole = true
		}
		for _, tag := range dependency.Tags {
			r.root.child("tags").child(tag).whole = true
		}
		sub := s.values.child(cmp.Or(dependency.Alias, dependency.Name))
		for _, imported := range dependency.ImportValues {
			switch imported := imported.(type) {
			case string:
				sub.descend("exports." + imported).whole = true
			case map[string]any:
				child, _ := imported["child"].(string)
				sub.descend(child).whole = true
			}
		}
	}
}

// isSwitchedOff reports whether the final values turn a subchart off by its first condition that has a value.
func (r *run) isSwitchedOff(parent, sub *scope) bool {
	declared := parent.dependency(sub.name)
	if declared == nil || r.final == nil {
		return false
	}
	for _, condition := range conditionsOf(declared) {
		if on, isSet := parent.values.descend(condition).actual.value.(bool); isSet {
			return !on
		}
	}
	return false
}

func conditionsOf(dependency *chart.Dependency) []string {
	return strings.FieldsFunc(dependency.Condition, func(c rune) bool { return c == ',' || c == ' ' })
}

// descend follows a dotted path.
func (k *key) descend(dotted string) *key {
	for name := range strings.FieldsFuncSeq(dotted, func(c rune) bool { return c == '.' }) {
		k = k.child(name)
	}
	return k
}
