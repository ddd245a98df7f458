package meter

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/keelson/keelson/pkg/internal/memo"
)

// Texts instruments templates for an engine that parses them itself, and whose functions are out of reach. The
// result renders the same, but its errors quote other lines and columns. It is safe for concurrent use.
type Texts struct {
	// Source is an operand that gives the Probe in that engine.
	Source string

	done memo.Map[[2]string, string]
}

// Instrument returns a text that cannot be parsed as it is, for the engine to report. file is empty for the text of a `tpl`.
func (t *Texts) Instrument(file, text string) string {
	if file == "" { // a loop may make any number of these, so they are not kept
		return t.rewrite(file, text)
	}
	out, _ := t.done.Do([2]string{file, text}, func() (string, error) { return t.rewrite(file, text), nil }) // it cannot fail
	return out
}

func (t *Texts) rewrite(file, text string) string {
	const top = "\x00" // no definition has this name
	trees := map[string]*parse.Tree{}
	parser := parse.New(top)
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		return text
	}
	in := &instrumenter{source: t.Source, call: new(checker).call, tpl: func(line int, command *parse.CommandNode) {
		command.Args[1] = pipeOf(probe("Text", number(line), command.Args[1]))
	}}
	var out strings.Builder
	for name, tree := range trees {
		in.tree(tree, file)
		partBraces(tree.Root)
		if name == top {
			out.WriteString(tree.Root.String())
		} else {
			fmt.Fprintf(&out, "{{define %q}}%s{{end}}", name, tree.Root)
		}
	}
	return out.String()
}

// partBraces keeps a text that ends in a brace from running into what follows, now that the comments and trimmed spaces are gone.
func partBraces(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if node, ok := node.(*parse.TextNode); ok && bytes.HasSuffix(node.Text, []byte("{")) {
			node.Text = append(node.Text[:len(node.Text)-1], `{{"{"}}`...)
		}
		if _, branch := partsOf(node); branch != nil {
			partBraces(branch.List)
			partBraces(branch.ElseList)
		}
	}
}

// checker puts a check before the calls of one text.
type checker struct{ variables int }

// call turns `a | f (b) .c` into `or ($_k.Piped LINE "f" ($1 := a) ($2 := b) .c) (f $2 .c $1)`. So each argument
// is worked out once and in its turn, and the function gets it exactly as it would have.
func (c *checker) call(line int, piped []*parse.CommandNode, call *parse.CommandNode) []*parse.CommandNode {
	name := functionOf(call)
	if len(call.Args) == 1 && len(piped) > 0 { // the commonest form has a shorter one, and most of the cost is in parsing
		return append(piped, probe("Pass", number(line), text(name)), call)
	}
	check := probe("Call", number(line), text(name))
	args := call.Args[1:]
	var last []parse.Node
	if len(piped) > 0 {
		kept, read := c.keep(piped...)
		check, last = probe("Piped", number(line), text(name), kept), []parse.Node{read}
	}
	lastCall := -1
	for i, arg := range args {
		if isCall(arg) {
			lastCall = i
		}
	}
	for i, arg := range args {
		switch node := arg.(type) {
		case *parse.ChainNode:
			kept, read := c.keep(command(node.Node))
			arg, args[i] = &parse.ChainNode{Node: kept, Field: node.Field}, &parse.ChainNode{Node: read, Field: node.Field}
		case *parse.PipeNode, *parse.IdentifierNode:
			arg, args[i] = c.keep(command(arg))
		case *parse.FieldNode, *parse.VariableNode:
			// A later call may change it. But a merge refuses a missing field, and takes a variable that holds one.
			if i < lastCall && !strings.Contains(strings.ToLower(name), "merge") {
				arg, args[i] = c.keep(command(arg))
			}
		}
		check.Args = append(check.Args, arg)
	}
	call.Args = append(call.Args, last...)
	return []*parse.CommandNode{command(parse.NewIdentifier("or"), pipeOf(check), pipeOf(call))}
}

func isCall(node parse.Node) bool {
	switch node.(type) {
	case *parse.PipeNode, *parse.ChainNode, *parse.IdentifierNode:
		return true
	default:
		return false
	}
}

// keep returns an operand that runs the commands and stores their result, and one that reads it again.
func (c *checker) keep(commands ...*parse.CommandNode) (store, read parse.Node) {
	c.variables++
	name := variable(probeVariable + strconv.Itoa(c.variables))
	return &parse.PipeNode{Decl: []*parse.VariableNode{name}, Cmds: slices.Clone(commands)}, name
}
