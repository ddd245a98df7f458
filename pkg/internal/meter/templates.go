package meter

import (
	"text/template"
	"text/template/parse"
)

// Instrument makes parsed templates report to the meter. funcs are the functions that they were parsed with. These are
// wrapped, and their calls are left as they are, so that errors quote what the user wrote. file names the file that a
// template was parsed from, and is empty for the text of a `tpl`.
func (m *Meter) Instrument(t *template.Template, funcs template.FuncMap, file func(parseName string) string) {
	const source = "_probe"
	p := m.Probe(nil)
	added := template.FuncMap{source: func() *Probe { return p }}
	in := &instrumenter{source: source}
	in.tpl = func(int, *parse.CommandNode) { in.note = true }
	in.call = func(_ int, piped []*parse.CommandNode, command *parse.CommandNode) []*parse.CommandNode {
		in.note = true
		if name := functionOf(command); added[name] == nil {
			function := funcs[name]
			if function == nil {
				function = builtin(name)
			}
			added[name] = m.guard(name, function)
		}
		return append(piped, command)
	}
	for _, t := range t.Templates() {
		in.tree(t.Tree, file(t.ParseName))
	}
	t.Funcs(added)
}
