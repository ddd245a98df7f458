package helm

import (
	"bytes"
	"maps"
	"slices"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

// Helm lets no one replace a template function. So to take control of the clock and of chance, the
// calls are replaced in the text of a cloned chart.

// shiftClock makes `now` differ in every unit, from the year to the second. Without that, two renders
// in the same second agree on the time.
func shiftClock(c *chart.Chart) {
	replaceCalls(c, map[string]string{"now": `(dateModify "-9655h7m11s" now)`})
}

// pinChance gives the time and random texts fixed values of the same length, and reports whether the
// chart has any. Generated keys and salted hashes stay random.
func pinChance(c *chart.Chart) bool {
	const filler = `printf "%0*[1]x"` // as many characters as its argument says
	return replaceCalls(c, map[string]string{
		"now":          `(toDate "2006-01-02" "2011-11-11")`,
		"uuidv4":       `"00000000-0000-4000-8000-000000000000"`,
		"randAlphaNum": filler,
		"randAlpha":    filler,
		"randAscii":    filler,
		"randNumeric":  filler,
	})
}

// replaceCalls replaces the names of functions, and reports whether it found any.
func replaceCalls(c *chart.Chart, replacements map[string]string) (found bool) {
	c.Templates = slices.Clone(c.Templates)
	for i, file := range c.Templates {
		if file == nil {
			continue
		}
		if text, changed := replaceInText(file.Data, replacements); changed {
			c.Templates[i] = &chart.File{Name: file.Name, Data: text}
			found = true
		}
	}
	for _, dependency := range c.Dependencies() {
		found = replaceCalls(dependency, replacements) || found
	}
	return found
}

func replaceInText(text []byte, replacements map[string]string) ([]byte, bool) {
	isMentioned := func(name string) bool { return bytes.Contains(text, []byte(name)) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(replacements)), isMentioned) {
		return text, false
	}
	trees := map[string]*parse.Tree{}
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(string(text), "", "", trees); err != nil {
		return text, false // the engine reports it
	}
	var calls []*parse.IdentifierNode
	for _, tree := range trees {
		calls = findCalls(tree.Root, calls)
	}
	calls = slices.DeleteFunc(calls, func(call *parse.IdentifierNode) bool { return replacements[call.Ident] == "" })
	slices.SortFunc(calls, func(a, b *parse.IdentifierNode) int { return int(b.Pos - a.Pos) })
	text = slices.Clone(text)
	for _, call := range calls {
		text = slices.Replace(text, int(call.Pos), int(call.Pos)+len(call.Ident), []byte(replacements[call.Ident])...)
	}
	return text, len(calls) > 0
}

func findCalls(node parse.Node, calls []*parse.IdentifierNode) []*parse.IdentifierNode {
	var children []parse.Node
	branch := func(b parse.BranchNode) { children = []parse.Node{b.Pipe, b.List, b.ElseList} }
	switch node := node.(type) {
	case *parse.IdentifierNode:
		return append(calls, node)
	case *parse.ListNode:
		if node != nil {
			children = node.Nodes
		}
	case *parse.PipeNode:
		if node != nil {
			for _, command := range node.Cmds {
				children = append(children, command.Args...)
			}
		}
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.TemplateNode:
		children = []parse.Node{node.Pipe}
	case *parse.ChainNode:
		children = []parse.Node{node.Node}
	case *parse.IfNode:
		branch(node.BranchNode)
	case *parse.RangeNode:
		branch(node.BranchNode)
	case *parse.WithNode:
		branch(node.BranchNode)
	}
	for _, child := range children {
		calls = findCalls(child, calls)
	}
	return calls
}
