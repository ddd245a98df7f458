package helm

import (
	"bytes"
	"slices"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

// shiftedNow differs from now in every unit, from the year to the second.
const shiftedNow = `(dateModify "-9655h7m11s" now)`

// shiftClock rewrites each call of `now` in a cloned chart. Two renders in the same second
// agree on the time, and Helm lets no one replace the function, so the text is changed.
func shiftClock(c *chart.Chart) {
	c.Templates = slices.Clone(c.Templates)
	for i, file := range c.Templates {
		if file != nil && bytes.Contains(file.Data, []byte("now")) {
			c.Templates[i] = &chart.File{Name: file.Name, Data: shiftCalls(file.Data)}
		}
	}
	for _, dependency := range c.Dependencies() {
		shiftClock(dependency)
	}
}

func shiftCalls(text []byte) []byte {
	trees := map[string]*parse.Tree{}
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(string(text), "", "", trees); err != nil {
		return text // the engine reports it
	}
	var calls []int
	for _, tree := range trees {
		calls = findNow(tree.Root, calls)
	}
	slices.Sort(calls)
	text = slices.Clone(text)
	for _, at := range slices.Backward(calls) {
		text = slices.Replace(text, at, at+len("now"), []byte(shiftedNow)...)
	}
	return text
}

func findNow(node parse.Node, calls []int) []int {
	var children []parse.Node
	branch := func(b parse.BranchNode) { children = []parse.Node{b.Pipe, b.List, b.ElseList} }
	switch node := node.(type) {
	case *parse.IdentifierNode:
		if node.Ident == "now" {
			return append(calls, int(node.Pos))
		}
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
		calls = findNow(child, calls)
	}
	return calls
}
