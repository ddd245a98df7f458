package usage

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

// render has the functions that run another template.
func (r *run) render(name string, args []value) (value, bool) {
	if len(args) != 2 || name != "include" && name != "tpl" {
		return value{}, false
	}
	texts, _ := args[0].spellings()
	if name == "tpl" {
		r.addTplDot(args[1].flat())
		if slices.Contains(texts, decodedText) {
			args[1].use()
		}
		return unknown(), true
	}
	var printed value
	for _, pattern := range texts {
		for _, name := range r.named(pattern) {
			printed = union(printed, r.call(name, args[1]))
		}
	}
	return printed.orUnknown(), true
}

// named returns the templates that a computed name may stand for.
func (r *run) named(pattern string) []string {
	if !strings.Contains(pattern, anyText) {
		return []string{pattern}
	}
	fits := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, anyText)), anyText, ".*") + "$")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.trees)), func(name string) bool {
		return !fits.MatchString(name) || slices.ContainsFunc(r.calls, func(c call) bool { return c.name == name })
	})
}

// addTplDot notes a dot for runTexts. The many tables that templates build for tpl are gathered into one.
func (r *run) addTplDot(dot value) {
	r.tplDot = union(r.tplDot, value{keys: dot.keys})
	for _, t := range dot.tables {
		if t.shared {
			r.tplDot = union(r.tplDot, ofTable(t))
			continue
		}
		r.tplDot = union(r.tplDot, ofTable(&r.tplTable))
		r.tplTable.rest = union(r.tplTable.rest, t.rest)
		for name, field := range t.fields {
			r.tplTable.fields[name] = union(r.tplTable.fields[name], field)
		}
	}
}

// runTexts follows every text that tpl may be given, with every dot that it is given.
func (r *run) runTexts() {
	if r.tplDot.isNothing() {
		return
	}
	done := map[string]bool{}
	for pending := r.pendingTexts(done); len(pending) > 0; pending = r.pendingTexts(done) {
		r.runEach(pending, r.tplDot)
	}
	// A chart that has braces in quotes may be assembling templates, out of any text that it has.
	if len(r.literals) > 0 {
		for _, chain := range r.quotedChains() {
			fields(r.tplDot, chain).use()
		}
	}
}

var valuesChain = regexp.MustCompile(`\.Values(\.\w+)+`)

// quotedChains returns those of the texts that are no templates as they stand: literals, what templates print, and files.
func (r *run) quotedChains() (chains [][]string) {
	for _, text := range slices.Concat(r.mentions, r.fileTexts) {
		chains = append(chains, chainsIn(text)...)
	}
	return chains
}

// note keeps a text that names a value, in case it becomes part of a template.
func (r *run) note(text string) {
	if strings.Contains(text, ".Values.") {
		r.mentions = joined(r.mentions, []string{text})
	}
}

// chainsIn returns the names in each .Values.a.b of a text.
func chainsIn(text string) (chains [][]string) {
	for _, chain := range valuesChain.FindAllString(text, -1) {
		chains = append(chains, strings.Split(chain[1:], "."))
	}
	return chains
}

// pendingTexts returns the texts that are not done yet, and marks them.
func (r *run) pendingTexts(done map[string]bool) (pending []string) {
	all := slices.Concat(r.defaultTexts, r.texts, r.literals)
	if r.files.whole || !r.files.open() {
		all = append(all, r.fileTexts...)
	}
	for _, text := range all {
		if !done[text] {
			done[text] = true
			pending = append(pending, text)
		}
	}
	return pending
}

var fieldChain = regexp.MustCompile(`(\.\w+)+`)

func (r *run) runEach(texts []string, dot value) {
	const mainName = "(tpl)"
	var mains []*parse.Tree
	for _, text := range texts {
		trees, err := parseText(mainName, text)
		if err != nil { // it may be a piece of a template
			for _, chain := range fieldChain.FindAllString(text, -1) {
				fields(dot, strings.Split(chain[1:], ".")).use()
			}
			continue
		}
		for name, tree := range trees {
			if name == mainName {
				mains = append(mains, tree)
			} else {
				r.defined[name] = append(r.defined[name], tree)
			}
		}
	}
	for _, tree := range mains {
		r.runTree(tree, dot)
	}
}

var verb = regexp.MustCompile(`%[-+# 0-9.]*[a-zA-Z]`)

// spell has the functions with which charts build the names of templates and of keys.
func spell(name string, args []value) (value, bool) {
	switch name {
	case "print":
		return fill(strings.Repeat("%v", len(args)), args), true
	case "b64dec":
		useAll(args)
		return value{texts: []string{decodedText}}, true
	case "toString":
		return fill("%v", args), true
	case "split", "splitList":
		return splitTexts(args), true
	case "printf":
		formats, exact := args[0].spellings()
		if !exact || len(formats) != 1 {
			return useAll(args), true
		}
		return fill(formats[0], args[1:]), true
	}
	return value{}, false
}

// splitTexts returns a list of the pieces that a text may have.
func splitTexts(args []value) value {
	separators, exact := args[0].spellings()
	texts, _ := args[len(args)-1].spellings()
	if !exact || len(separators) != 1 {
		return unknown()
	}
	pieces := &table{}
	for _, text := range texts {
		pieces.rest = union(pieces.rest, value{texts: strings.Split(text, separators[0])})
	}
	return ofTable(pieces)
}

// fill returns each text that a format may give.
func fill(format string, args []value) value {
	pieces := verb.Split(format, -1)
	plain := verb.ReplaceAllStringFunc(format, func(v string) string { return strings.Trim(v, "%svd") })
	if len(pieces) != len(args)+1 || plain != strings.Join(pieces, "") || strings.Contains(plain, "%") {
		return useAll(args)
	}
	results := []string{pieces[0]}
	for i, arg := range args {
		texts, _ := arg.spellings()
		if len(texts)*len(results) > maxTexts {
			texts = []string{anyText}
		}
		var longer []string
		for _, start := range results {
			for _, text := range texts {
				longer = append(longer, fmt.Sprint(start, text, pieces[i+1]))
			}
		}
		results = longer
	}
	return value{texts: results}
}
