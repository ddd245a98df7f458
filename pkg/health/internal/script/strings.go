package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// meterStrings bounds the string library. The functions that take a pattern are replaced,
// because gopher-lua's cannot be interrupted and a pattern can backtrack for hours.
func meterStrings(m *meter, library *lua.LTable) {
	for _, name := range []string{"upper", "lower", "reverse"} {
		before(library, name, func(l *lua.LState) { m.charge(3, len(l.CheckString(1))) })
	}
	before(library, "char", func(l *lua.LState) { m.charge(1, stringCost+l.GetTop()) })
	before(library, "rep", func(l *lua.LState) { m.charge(l.CheckInt(2), len(l.CheckString(1))) })
	before(library, "format", m.chargeFormat)
	m.state.SetFuncs(library, map[string]lua.LGFunction{"find": m.find, "match": m.match, "gmatch": m.gmatch, "gfind": m.gmatch, "gsub": m.gsub})
}

// chargeFormat counts the most that a format can produce: each verb may have the largest
// width that is written, and may quote the longest argument.
func (m *meter) chargeFormat(l *lua.LState) {
	const maxWidth = 1e7 // fmt refuses more
	format := l.CheckString(1)
	longest, widest, width := stringCost, 0, 0
	for i := 2; i <= l.GetTop(); i++ {
		longest = max(longest, len(lua.LVAsString(l.Get(i))))
	}
	inVerb := false
	for _, c := range []byte(format) {
		if inVerb && isDigit(c) {
			width = min(width*10+int(c-'0'), maxWidth)
			widest = max(widest, width)
		} else {
			width, inVerb = 0, c == '%' || inVerb && !isLetter(c)
		}
	}
	m.charge(1, len(format))
	m.charge(strings.Count(format, "%"), widest+4*longest)
}

// offset reads an optional position, which counts from the end when it is negative.
func offset(l *lua.LState, argument int, subject string) int {
	position := l.OptInt(argument, 1)
	if position < 0 {
		position += len(subject) + 1
	}
	return max(position, 1) - 1
}

func push(l *lua.LState, values ...lua.LValue) int {
	for _, value := range values {
		l.Push(value)
	}
	return len(values)
}

func (m *meter) find(l *lua.LState) int {
	p := m.newMatcher(l)
	from := offset(l, 3, p.subject)
	if pattern := l.CheckString(2); l.ToBool(4) && from <= len(p.subject) {
		if i := strings.Index(p.subject[from:], pattern); i >= 0 {
			return push(l, lua.LNumber(from+i+1), lua.LNumber(from+i+len(pattern)))
		}
	} else if p.search(from) {
		return push(l, lua.LNumber(p.start+1), lua.LNumber(p.end)) + push(l, p.captured()...)
	}
	return push(l, lua.LNil)
}

func (m *meter) match(l *lua.LState) int {
	if p := m.newMatcher(l); p.search(offset(l, 3, p.subject)) {
		return push(l, p.results()...)
	}
	return 0 // gopher-lua returns nothing here, where Lua returns nil
}

func (m *meter) gmatch(l *lua.LState) int {
	m.charge(2, closureCost)
	p := m.newMatcher(l)
	return push(l, l.NewFunction(func(l *lua.LState) int {
		if !p.next() {
			return 0
		}
		return push(l, p.results()...)
	}))
}

func (m *meter) gsub(l *lua.LState) int {
	p := m.newMatcher(l)
	l.CheckTypes(3, lua.LTString, lua.LTTable, lua.LTFunction)
	replacement, limit := l.Get(3), l.OptInt(4, -1)
	var out strings.Builder
	write := func(text string) {
		m.charge(2, len(text)) // the builder is copied as it grows
		out.WriteString(text)
	}
	count, copied := 0, 0
	for ; count != limit && p.next(); count++ {
		write(p.subject[copied:p.start])
		copied = p.end
		var value lua.LValue
		switch replacement := replacement.(type) {
		case lua.LString:
			p.expand(string(replacement), write)
			continue
		case *lua.LTable:
			value = l.GetTable(replacement, p.results()[0])
		default:
			l.Push(replacement)
			l.Call(push(l, p.results()...), 1)
			value = l.Get(-1)
			l.Pop(1)
		}
		if lua.LVIsFalse(value) {
			write(p.subject[p.start:p.end])
		} else {
			write(lua.LVAsString(value))
		}
	}
	write(p.subject[copied:])
	return push(l, lua.LString(out.String()), lua.LNumber(count))
}

// expand writes a replacement, in which %0 is the match and %1 to %9 are its captures.
func (p *matcher) expand(template string, write func(string)) {
	for {
		p.meter.step()
		literal, rest, found := strings.Cut(template, "%")
		if !found || rest == "" {
			write(template)
			return
		}
		write(literal)
		switch c, results := rest[0], p.results(); {
		case c == '%':
			write("%")
		case c == '0':
			write(p.subject[p.start:p.end])
		case !isDigit(c):
			write("%" + rest[:1]) // gopher-lua keeps the sign, where Lua drops it
		case int(c-'0') > len(results):
			p.fail("invalid capture index")
		default:
			write(lua.LVAsString(results[c-'1']))
		}
		template = rest[1:]
	}
}
