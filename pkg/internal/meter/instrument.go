package meter

import (
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// probeVariable holds the Probe in each template.
const probeVariable = "$_k"

// instrumenter adds the calls of a Probe to the trees of one text.
type instrumenter struct {
	// source is an operand that gives the Probe.
	source string
	// call deals with a command whose function has an estimate. It returns the commands that stand for
	// it and for those that pipe into it.
	call func(line int, piped []*parse.CommandNode, command *parse.CommandNode) []*parse.CommandNode
	// tpl deals with a call of tpl.
	tpl func(line int, command *parse.CommandNode)
	// note is set once the line of the current action must be noted before it runs.
	note bool
	// clock is set once the current action is known to depend on the clock.
	clock bool
}

// tree leaves an empty template empty, since only such a one gives way to another of its name.
func (in *instrumenter) tree(tree *parse.Tree, file string) {
	if parse.IsEmptyTree(tree.Root) {
		return
	}
	line := firstLine(tree.Root)
	isDefinition := tree.Name != tree.ParseName
	in.list(tree.Root, line, isDefinition)
	method := &parse.ChainNode{Node: parse.NewIdentifier(in.source), Field: []string{"Enter"}}
	enter := action(command(method, text(file), number(line)))
	enter.Pipe.Decl = []*parse.VariableNode{variable(probeVariable)}
	tree.Root.Nodes = slices.Concat([]parse.Node{enter}, tree.Root.Nodes, []parse.Node{action(probe("Leave"))})
}

func firstLine(list *parse.ListNode) int {
	for _, node := range list.Nodes {
		if call, ok := node.(*parse.TemplateNode); ok {
			return call.Line
		}
		if pipe, _ := partsOf(node); pipe != nil {
			return pipe.Line
		}
	}
	return 1
}

func partsOf(node parse.Node) (*parse.PipeNode, *parse.BranchNode) {
	switch node := node.(type) {
	case *parse.ActionNode:
		return node.Pipe, nil
	case *parse.TemplateNode:
		return node.Pipe, nil
	case *parse.IfNode:
		return node.Pipe, &node.BranchNode
	case *parse.WithNode:
		return node.Pipe, &node.BranchNode
	case *parse.RangeNode:
		return node.Pipe, &node.BranchNode
	default:
		return nil, nil
	}
}

// list counts all the plain text of a list with its first output, which saves a call for each piece. What is not
// repeated cannot make much output, and is left to CheckOutput.
func (in *instrumenter) list(list *parse.ListNode, line int, repeated bool) {
	if list == nil {
		return
	}
	plain := 0
	if repeated {
		plain = plainSize(list)
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		pipe, branch := partsOf(node)
		measured := isMeasured(node, repeated)
		in.note = false
		in.clock = false
		in.pipe(pipe)
		if in.clock {
			nodes = append(nodes, action(probe("Clock")))
		}
		if in.note {
			nodes = append(nodes, action(probe("At", number(pipe.Line))))
		}
		if measured {
			pipe.Cmds = append(pipe.Cmds, probe("Out", number(pipe.Line), number(plain)))
			plain = 0
		}
		if branch != nil {
			in.branch(branch, repeated)
		}
		nodes = append(nodes, node)
		if call, ok := node.(*parse.TemplateNode); ok && repeated {
			nodes = append(nodes, action(probe("Called", number(call.Line))))
		}
	}
	if plain > 0 {
		nodes = slices.Insert(nodes, 0, parse.Node(action(probe("Out", number(line), number(plain), text("")))))
	}
	list.Nodes = nodes
}

func plainSize(list *parse.ListNode) (size int) {
	for _, node := range list.Nodes {
		if plain, ok := node.(*parse.TextNode); ok {
			size += len(plain.Text)
		} else if quoted := quotedText(node); quoted != nil {
			size += len(quoted.Text)
		}
	}
	return size
}

// printedBy returns the command whose result an action prints, if it does.
func printedBy(node parse.Node) *parse.CommandNode {
	if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
		return action.Pipe.Cmds[len(action.Pipe.Cmds)-1]
	}
	return nil
}

// quotedText is for an action such as {{ "{{" }}, of which charts with dashboards and alerts have thousands.
func quotedText(node parse.Node) (quoted *parse.StringNode) {
	if last := printedBy(node); last != nil {
		quoted, _ = last.Args[0].(*parse.StringNode)
	}
	return quoted
}

// isMeasured reports whether a node prints something that may add up, or may be a map that holds itself.
func isMeasured(node parse.Node, repeated bool) bool {
	last := printedBy(node)
	if last == nil || quotedText(node) != nil {
		return false
	}
	switch functionOf(last) {
	case "include", "tpl", "indent", "nindent", "quote", "printf", "toYaml", "trunc", "trim", "trimSuffix", "b64enc":
		return repeated
	default:
		return true
	}
}

func (in *instrumenter) branch(branch *parse.BranchNode, repeated bool) {
	isLoop := branch.NodeType == parse.NodeRange
	in.list(branch.List, branch.Line, repeated || isLoop)
	in.list(branch.ElseList, branch.Line, repeated)
	if isLoop {
		branch.List.Nodes = slices.Insert(branch.List.Nodes, 0, parse.Node(action(probe("Step", number(branch.Line)))))
	}
}

func (in *instrumenter) pipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	var commands []*parse.CommandNode
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			if chain, ok := arg.(*parse.ChainNode); ok {
				arg = chain.Node
			}
			if inner, ok := arg.(*parse.PipeNode); ok {
				in.pipe(inner)
			}
			if function, ok := arg.(*parse.IdentifierNode); ok && usesClock(function.Ident) {
				in.clock = true
			}
		}
		name := functionOf(command)
		if name == "tpl" && len(command.Args) > 1 {
			in.tpl(pipe.Line, command)
		}
		if estimateFor(name) == nil || isModest(name, command) {
			commands = append(commands, command)
		} else {
			commands = in.call(pipe.Line, commands, command)
		}
	}
	pipe.Cmds = commands
}

func functionOf(command *parse.CommandNode) string {
	if function, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return function.Ident
	}
	return ""
}

// usesClock reports whether a function may read the time or the time zone. Those for dates take the present for a missing one.
func usesClock(name string) bool {
	switch name {
	case "now", "ago", "durationRound", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "toDate", "mustToDate":
		return true
	default:
		return false
	}
}

// isModest spares the commonest call in charts, such as `nindent 4`, a check.
func isModest(name string, command *parse.CommandNode) bool {
	const usualIndent = 32
	if !strings.HasSuffix(name, "indent") || len(command.Args) < 2 {
		return false
	}
	count, ok := command.Args[1].(*parse.NumberNode)
	return ok && count.IsInt && count.Int64 <= usualIndent
}

func probe(method string, args ...parse.Node) *parse.CommandNode {
	return command(slices.Concat([]parse.Node{variable(probeVariable, method)}, args)...)
}

func command(args ...parse.Node) *parse.CommandNode { return &parse.CommandNode{Args: args} }

func pipeOf(commands ...*parse.CommandNode) *parse.PipeNode { return &parse.PipeNode{Cmds: commands} }

func action(command *parse.CommandNode) *parse.ActionNode {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipeOf(command)}
}

func variable(names ...string) *parse.VariableNode { return &parse.VariableNode{Ident: names} }

func text(s string) parse.Node { return &parse.StringNode{Quoted: strconv.Quote(s), Text: s} }

func number(n int) parse.Node {
	return &parse.NumberNode{IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
}
