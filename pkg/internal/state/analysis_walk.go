package state

import (
	"slices"
	"strings"
	"text/template/parse"
)

// walkTemplate parses and walks a text. With stateDot, its dot is known to be a templateData.
func walkTemplate(text string, stateDot bool) (analysis, error) {
	result := analysis{text: text}
	if !strings.Contains(text, "{{") {
		return result, nil
	}
	const mainName = "(main)"
	trees := map[string]*parse.Tree{}
	parser := parse.New(mainName)
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		return result, err
	}
	for name, tree := range trees {
		// The dot of a define does not matter, since any call of one sets readsAny.
		holdsValues := stateDot && name == mainName
		w := walker{result: &result, dot: holdsValues, variables: map[string]bool{"$": holdsValues}}
		w.list(tree.Root)
	}
	// Stored digests depend on this order.
	slices.SortStableFunc(result.references, func(a, b reference) int { return int(a.offset - b.offset) })
	return result, nil
}

// walker adds what a parse tree reads to an analysis.
//
// An expression "holds the values" if it is the template's data or its .Environment, from which all
// state values can be reached. The walker follows such an expression through with and through
// variables. If it goes anywhere else, such as into a function, the template may read anything.
type walker struct {
	result *analysis
	// dot and variables say which of them may hold the values.
	dot       bool
	variables map[string]bool
}

func (w walker) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		w.statement(node)
	}
}

func (w walker) statement(node parse.Node) {
	switch node := node.(type) {
	case *parse.TextNode, *parse.BreakNode, *parse.ContinueNode:
	case *parse.ActionNode:
		w.action(node.Pipe)
	case *parse.IfNode:
		w.consume(w.pipeline(node.Pipe))
		w.branches(node.BranchNode, w.dot)
	case *parse.RangeNode:
		w.consume(w.pipeline(node.Pipe))
		w.branches(node.BranchNode, false)
	case *parse.WithNode:
		w.branches(node.BranchNode, w.pipeline(node.Pipe))
	case *parse.TemplateNode:
		w.indirect()
		if node.Pipe != nil {
			w.pipeline(node.Pipe)
		}
	default:
		w.result.readsAny = true
	}
}

// branches walks the body of an if, range or with, which has a dot of its own, and then its else.
func (w walker) branches(node parse.BranchNode, dot bool) {
	body := w
	body.dot = dot
	body.list(node.List)
	w.list(node.ElseList)
}

func (w walker) action(pipe *parse.PipeNode) {
	before := len(w.result.references)
	holdsValues := w.pipeline(pipe)
	if len(pipe.Decl) > 0 {
		return
	}
	w.consume(holdsValues)
	if printsFetched(pipe) {
		w.result.unprintedFetches--
	}
	if len(w.result.references) == before+1 && onlyPrints(pipe) {
		w.result.references[before].printed = true
	}
}

// consume records that an expression goes where the walker cannot follow it.
func (w walker) consume(holdsValues bool) {
	if holdsValues {
		w.result.readsAny = true
	}
}

// indirect records that the template reads values through something that is not in its text.
func (w walker) indirect() {
	w.result.readsAny = true
	w.result.needsHelpers = true
}

// pipeline reports whether a pipeline's result holds the values.
func (w walker) pipeline(pipe *parse.PipeNode) (holdsValues bool) {
	commands := pipe.Cmds
	if path := pathOfGet(commands); path != nil {
		w.addReference(path, commands[0].Position())
		commands = commands[1:]
	}
	for _, command := range commands {
		for _, argument := range command.Args {
			w.consume(holdsValues) // this argument is not the pipeline's result after all
			holdsValues = w.expression(argument)
		}
		if len(command.Args) > 1 {
			w.consume(holdsValues)
		}
	}
	// An assignment in a loop can reach a use of the variable that has been walked already.
	w.consume(holdsValues && pipe.IsAssign)
	for _, variable := range pipe.Decl {
		name := variable.Ident[0]
		w.variables[name] = w.variables[name] || holdsValues
	}
	return holdsValues
}

// expression reports whether an expression holds the values.
func (w walker) expression(node parse.Node) (holdsValues bool) {
	switch node := node.(type) {
	case *parse.BoolNode, *parse.NumberNode, *parse.NilNode:
	case *parse.DotNode:
		return w.dot
	case *parse.FieldNode:
		return w.fields(w.dot, node.Ident, node.Pos)
	case *parse.VariableNode:
		return w.fields(w.variables[node.Ident[0]], node.Ident[1:], node.Pos)
	case *parse.ChainNode:
		return w.fields(w.expression(node.Node), node.Field, node.Pos)
	case *parse.PipeNode:
		return w.pipeline(node)
	case *parse.StringNode:
		w.quotedTemplate(node)
	case *parse.IdentifierNode:
		if node.Ident == "tpl" || node.Ident == "include" {
			w.indirect()
		}
		if isFetch(node.Ident) {
			w.result.unprintedFetches++
		}
	default:
		w.result.readsAny = true
	}
	return false
}

// fields records a chain such as .Values.a.b, and reports whether it holds the values. A field
// that is named Values counts as the state values, whatever it is a field of.
func (w walker) fields(baseHoldsValues bool, names []string, offset parse.Pos) bool {
	for i, name := range names {
		switch path := names[i+1:]; {
		case name == "Defaults":
			w.indirect()
		case !isValuesField(name):
			continue
		case len(path) == 0:
			w.result.readsAny = true
		default:
			w.addReference(path, offset)
		}
		return false
	}
	return baseHoldsValues && (len(names) == 0 || slices.Equal(names, []string{"Environment"}))
}

func isValuesField(name string) bool { return name == "Values" || name == "StateValues" }

func (w walker) addReference(path []string, offset parse.Pos) {
	w.result.references = append(w.result.references, reference{path: path, offset: offset})
}

// quotedTemplate records what a template inside a string reads, since a state may write one into a
// release's field to be rendered later. Most such strings are meant for other programs, such as
// Prometheus, so one that cannot be parsed counts only if it mentions the values.
func (w walker) quotedTemplate(node *parse.StringNode) {
	inner, err := walkTemplate(node.Text, false)
	if inner.readsAny || err != nil && strings.Contains(node.Text, "Values") {
		w.result.readsAny = true
	}
	if inner.needsHelpers {
		w.indirect()
	}
	for _, ref := range inner.references {
		w.addReference(ref.path, node.Pos)
	}
}

// pathOfGet returns the path in a pipeline that starts with `.Values | get "a.b"`, or nil.
func pathOfGet(commands []*parse.CommandNode) []string {
	if len(commands) < 2 || len(commands[0].Args) != 1 || len(commands[1].Args) < 2 {
		return nil
	}
	names := fieldNames(commands[0].Args[0])
	endsAtValues := len(names) > 0 && slices.IndexFunc(names, isValuesField) == len(names)-1 && !slices.Contains(names, "Defaults")
	function := functionName(commands[1])
	path, isString := commands[1].Args[1].(*parse.StringNode)
	if !endsAtValues || function != "get" && function != "getOrNil" || !isString || path.Text == "" {
		return nil
	}
	return strings.Split(path.Text, ".")
}

// fieldNames returns the names in .a.b or $x.a.b, and nil for any other expression.
func fieldNames(node parse.Node) []string {
	switch node := node.(type) {
	case *parse.FieldNode:
		return node.Ident
	case *parse.VariableNode:
		return node.Ident[1:]
	}
	return nil
}

// functionName returns the function that a command calls, or "".
func functionName(command *parse.CommandNode) string {
	if function, isFunction := command.Args[0].(*parse.IdentifierNode); isFunction {
		return function.Ident
	}
	return ""
}

// onlyPrints reports whether a pipeline writes one value, through filters that keep all of it.
// Accepting more forms here would change the stored digests of the templates that use them.
func onlyPrints(pipe *parse.PipeNode) bool {
	first, filters := pipe.Cmds[0], pipe.Cmds[1:]
	if pathOfGet(pipe.Cmds) != nil {
		if hasDefault := len(filters[0].Args) > 2; hasDefault {
			return false
		}
		filters = filters[1:]
	}
	arguments := first.Args
	if slices.Contains([]string{"quote", "toYaml", "toJson", "b64enc"}, functionName(first)) {
		arguments = arguments[1:]
	}
	losesPart := func(filter *parse.CommandNode) bool { return !keepsValue(filter) }
	return len(arguments) == 1 && startsAtData(arguments[0]) && !slices.ContainsFunc(filters, losesPart)
}

func isFetch(function string) bool {
	return function == "fetchSecretValue" || function == "expandSecretRefs"
}

// printsFetched reports whether a pipeline writes what it fetches, so that a placeholder can still be told in its output.
func printsFetched(pipe *parse.PipeNode) bool {
	for _, command := range slices.Backward(pipe.Cmds) {
		function := functionName(command)
		if !keepsValue(command) || function == "b64enc" || function == "sha256sum" {
			return isFetch(function)
		}
	}
	return false
}

// startsAtData reports whether an expression is a chain of fields on the dot or on $.
func startsAtData(node parse.Node) bool {
	variable, isVariable := node.(*parse.VariableNode)
	return node.Type() == parse.NodeField || isVariable && variable.Ident[0] == "$"
}

// keepsValue reports whether a filter's output depends on nothing but the value that it is given.
func keepsValue(filter *parse.CommandNode) bool {
	arguments := filter.Args[1:]
	switch functionName(filter) {
	case "quote", "squote", "toYaml", "toJson", "toString", "b64enc", "sha256sum", "trim":
		return len(arguments) == 0
	case "indent", "nindent":
		return len(arguments) == 1 && arguments[0].Type() == parse.NodeNumber
	case "required":
		return len(arguments) == 1 && arguments[0].Type() == parse.NodeString
	}
	return false
}
