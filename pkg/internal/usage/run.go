package usage

import (
	"bytes"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

const (
	// A run may take maxSteps, and make maxKeys. Public charts need up to 150,000 and 40,000.
	// One that needs more counts as reading everything.
	maxSteps = 1_000_000
	maxKeys  = 100_000
	// maxRecursion is how often a define is followed into itself.
	maxRecursion = 2
)

// run follows a program's templates with every value that an expression may have, in place of the one that it has.
type run struct {
	*program
	question
	root *key
	// files stands for .Files, to tell whether a template reads one.
	files key
	steps int
	calls []call
	// stored has, in order, what was assigned to a variable or written into a table.
	stored []value
	// tplDot is any dot that tpl is given, and literals are the templates in quotes that it may be given.
	tplDot   value
	tplTable table
	literals []string
	// mentions are the plain texts that name a value.
	mentions []string
	// defined has the defines of the texts that tpl is given.
	defined map[string][]*parse.Tree
}

type call struct {
	name string
	dot  value
}

// frame is a place in one template.
type frame struct {
	*run
	dot       value
	variables []*variable
	printed   *output
}

// output is what a template has printed.
type output struct {
	pieces int
	last   value
}

func (o *output) add(piece value) {
	piece.use()
	o.pieces++
	o.last = piece
}

type variable struct {
	name  string
	value value
}

func (r *run) isExhausted() bool { return r.steps > maxSteps || *r.root.made > maxKeys }

// call follows the templates of a name, and returns what they may print.
func (r *run) call(name string, dot value) (printed value) {
	var outer []call
	for _, c := range r.calls {
		if c.name == name {
			outer = append(outer, c)
		}
	}
	if len(outer) >= maxRecursion {
		useNewKeys(outer[len(outer)-1].dot, dot)
		return unknown()
	}
	r.calls = append(r.calls, call{name, dot})
	for _, tree := range slices.Concat(r.trees[name], r.defined[name]) {
		printed = union(printed, r.runTree(tree, dot))
	}
	r.calls = r.calls[:len(r.calls)-1]
	return printed
}

// useNewKeys ends a recursion or a loop, which may go on beneath each key that has changed since the round before.
func useNewKeys(before, now value) {
	same := map[*key]bool{}
	before.visitKeys(func(k *key) { same[k] = true })
	now.visitKeys(func(k *key) { k.whole = k.whole || !same[k] })
}

// runTree returns what the template prints, if that is one text. Charts compute the names of keys so.
func (r *run) runTree(tree *parse.Tree, dot value) value {
	var printed output
	frame{run: r, dot: dot, variables: []*variable{{"$", dot}}, printed: &printed}.list(tree.Root)
	if printed.pieces != 1 {
		return unknown()
	}
	texts, _ := printed.last.spellings()
	return union(value{texts: texts}, absent())
}

// list has the frame by value, so the variables that it declares end with it.
func (f frame) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	f.variables = slices.Clip(f.variables)
	for _, node := range list.Nodes {
		f.steps++
		if f.isExhausted() {
			return
		}
		switch node := node.(type) {
		case *parse.TextNode:
			if len(node.Text) > 0 {
				f.printed.add(unknown())
			}
			if bytes.Contains(node.Text, []byte(".Values.")) {
				f.note(string(node.Text))
			}
		case *parse.ActionNode:
			if result := f.pipeline(node.Pipe); len(node.Pipe.Decl) == 0 {
				f.printed.add(result)
			}
		case *parse.IfNode:
			f.branch(&node.BranchNode)
		case *parse.WithNode:
			f.branch(&node.BranchNode)
		case *parse.RangeNode:
			f.loop(node)
		case *parse.TemplateNode:
			f.printed.add(f.call(node.Name, f.pipeline(node.Pipe)))
		}
	}
}

// branch follows an if or a with.
func (f frame) branch(node *parse.BranchNode) {
	f.variables = slices.Clip(f.variables)
	condition := f.pipeline(node.Pipe)
	condition.test()
	truth, known := f.truth(condition)
	if !truth {
		f.list(node.ElseList)
	}
	if node.NodeType == parse.NodeWith {
		f.dot = condition
	}
	if truth || !known {
		f.list(node.List)
	}
}

// truth is known only where the question has final values.
func (r *run) truth(v value) (truth, known bool) {
	if r.final == nil || !v.known {
		return false, false
	}
	return template.IsTrue(v.value)
}

func (f frame) loop(node *parse.RangeNode) {
	collection := f.commands(node.Pipe)
	f.list(node.ElseList)
	if truth, known := f.truth(collection); known && !truth {
		collection.test()
		return
	}
	f.dot = collection.items()
	f.dot.constant = constant{}
	f.variables = slices.Clip(f.variables)
	for i, declared := range slices.Backward(node.Pipe.Decl) {
		if i == len(node.Pipe.Decl)-1 {
			f.bind(declared.Ident[0], f.dot, node.Pipe.IsAssign)
		} else {
			f.bind(declared.Ident[0], collection.names(), node.Pipe.IsAssign)
		}
	}
	round := func() value {
		before, pieces := len(f.stored), f.printed.pieces
		f.list(node.List)
		if f.printed.pieces > pieces {
			f.printed.add(unknown()) // it may print that many times
		}
		return union(f.stored[before:]...)
	}
	if first := round(); !first.isNothing() { // the next round may read what this one has left
		useNewKeys(first, round())
	}
}

func (f *frame) bind(name string, v value, isAssignment bool) {
	if existing := f.variable(name); isAssignment && existing != nil {
		existing.value = union(existing.value, v)
		f.stored = append(f.stored, v)
		return
	}
	f.variables = append(f.variables, &variable{name, v})
}

func (f *frame) variable(name string) *variable {
	for _, v := range slices.Backward(f.variables) {
		if v.name == name {
			return v
		}
	}
	return nil
}

func (f *frame) pipeline(pipe *parse.PipeNode) value {
	if pipe == nil {
		return unknown()
	}
	result := f.commands(pipe)
	for _, declared := range pipe.Decl {
		f.bind(declared.Ident[0], result, pipe.IsAssign)
	}
	return result
}

func (f *frame) commands(pipe *parse.PipeNode) value {
	var piped []value
	for _, command := range pipe.Cmds {
		piped = []value{f.command(command, piped)}
		f.steps += len(piped[0].keys) + len(piped[0].tables)
	}
	return union(piped...)
}

func (f *frame) command(command *parse.CommandNode, piped []value) value {
	function, isFunction := command.Args[0].(*parse.IdentifierNode)
	if !isFunction && len(command.Args) == 1 && len(piped) == 0 {
		return f.operand(command.Args[0])
	}
	var args []value
	for _, node := range command.Args[1:] {
		arg := f.operand(node)
		args = append(args, arg)
		if truth, known := f.truth(arg); known && isFunction && decides(function.Ident, truth) {
			return arg
		}
	}
	args = append(args, piped...)
	if isFunction {
		return f.apply(function.Ident, args)
	}
	return useAll(append(args, f.receiver(command.Args[0])))
}

// receiver returns the value whose method a command calls, such as .Files in `.Files.Get "a"`.
func (f *frame) receiver(node parse.Node) value {
	base, names := f.chain(node)
	return fields(base, names[:max(len(names)-1, 0)])
}

func (f *frame) operand(node parse.Node) value {
	switch node := node.(type) {
	case *parse.StringNode:
		if strings.Contains(node.Text, "{{") {
			f.literals = joined(f.literals, []string{node.Text})
		}
		f.note(node.Text)
		return text(node.Text)
	case *parse.NumberNode:
		return value{texts: []string{node.Text}, constant: constant{node.IsFloat, node.Float64}}
	case *parse.BoolNode:
		return boolean(node.True)
	case *parse.IdentifierNode:
		return f.apply(node.Ident, nil)
	case *parse.PipeNode:
		return f.pipeline(node)
	default:
		return fields(f.chain(node))
	}
}

// chain splits an operand such as $root.Values.image into its start and its names.
func (f *frame) chain(node parse.Node) (value, []string) {
	switch node := node.(type) {
	case *parse.DotNode:
		return f.dot, nil
	case *parse.FieldNode:
		return f.dot, node.Ident
	case *parse.ChainNode:
		return f.operand(node.Node), node.Field
	case *parse.VariableNode:
		if v := f.variable(node.Ident[0]); v != nil {
			return v.value, node.Ident[1:]
		}
	}
	return unknown(), nil
}

func fields(v value, names []string) value {
	for _, name := range names {
		switch name {
		case "AsMap": // these two are methods of .Values
		case "YAML":
			v = useAll([]value{v})
		default:
			v = v.field(name)
		}
	}
	return v
}
