package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 200
)

// The ends of captures that have no text.
const (
	unclosed = -1
	position = -2
)

type capture struct{ start, end int }

// matcher finds a Lua pattern in a subject by backtracking, and tells the meter of each step.
type matcher struct {
	meter            *meter
	subject, pattern string
	anchored         bool

	// The latest match.
	start, end int
	captures   []capture
	// resume is where next goes on.
	resume int
}

// newMatcher takes the subject and the pattern from a call's first two arguments.
func (m *meter) newMatcher(l *lua.LState) *matcher {
	p := &matcher{meter: m, subject: l.CheckString(1)}
	p.pattern, p.anchored = strings.CutPrefix(l.CheckString(2), "^")
	return p
}

func (p *matcher) fail(message string) { p.meter.state.RaiseError("%s", message) }

// search finds the first match at or after an offset.
func (p *matcher) search(from int) bool {
	for p.start = from; p.start <= len(p.subject); p.start++ {
		p.captures = p.captures[:0]
		if p.matchAt(p.start, p.pattern, 0) {
			return true
		}
		if p.anchored {
			break
		}
	}
	return false
}

// next finds the match after the latest one.
func (p *matcher) next() bool {
	if p.anchored && p.resume > 0 || !p.search(p.resume) {
		return false
	}
	p.resume = max(p.end, p.start+1)
	return true
}

func (p *matcher) captured() []lua.LValue {
	var values []lua.LValue
	for _, c := range p.captures {
		switch c.end {
		case unclosed:
			p.fail("malformed pattern: a ( is not closed")
		case position:
			values = append(values, lua.LNumber(c.start+1))
		default:
			values = append(values, lua.LString(p.subject[c.start:c.end]))
		}
	}
	return values
}

// results returns the captures, or the whole match if the pattern has none.
func (p *matcher) results() []lua.LValue {
	if len(p.captures) == 0 {
		return []lua.LValue{lua.LString(p.subject[p.start:p.end])}
	}
	return p.captured()
}

// matchAt reports whether the rest of the pattern matches at an offset, and if so sets end.
func (p *matcher) matchAt(at int, pattern string, depth int) bool {
	if depth++; depth > maxPatternDepth {
		p.fail("pattern too complex")
	}
	for at >= 0 {
		p.meter.step()
		switch {
		case pattern == "", pattern == "$":
			p.end = at
			return pattern == "" || at == len(p.subject)
		case strings.HasPrefix(pattern, "()"):
			return p.openCapture(capture{at, position}, pattern[2:], depth)
		case pattern[0] == '(':
			return p.openCapture(capture{at, unclosed}, pattern[1:], depth)
		case pattern[0] == ')':
			return p.closeCapture(at, pattern[1:], depth)
		case strings.HasPrefix(pattern, "%f["):
			p.fail("%f is not part of Argo CD's Lua")
		case strings.HasPrefix(pattern, "%b"):
			if len(pattern) < 4 {
				p.fail("malformed pattern: %b needs two characters")
			}
			at, pattern = p.skipBalanced(at, pattern[2], pattern[3]), pattern[4:]
		case len(pattern) > 1 && pattern[0] == '%' && isDigit(pattern[1]):
			at, pattern = p.skipCapture(at, int(pattern[1])-'1'), pattern[2:]
		default:
			class, rest := p.cutClass(pattern)
			if rest != "" && strings.IndexByte("*+-?", rest[0]) >= 0 {
				return p.repeat(at, class, rest[0], rest[1:], depth)
			}
			if !p.has(at, class) {
				return false
			}
			at, pattern = at+1, rest
		}
	}
	return false
}

func (p *matcher) repeat(at int, class string, quantifier byte, rest string, depth int) bool {
	if quantifier == '-' {
		for ; !p.matchAt(at, rest, depth); at++ {
			if !p.has(at, class) {
				return false
			}
		}
		return true
	}
	end := at
	for p.has(end, class) && (quantifier != '?' || end == at) {
		p.meter.step()
		end++
	}
	if quantifier == '+' {
		at++
	}
	for ; end >= at; end-- {
		if p.matchAt(end, rest, depth) {
			return true
		}
	}
	return false
}

func (p *matcher) openCapture(c capture, rest string, depth int) bool {
	if len(p.captures) == maxCaptures {
		p.fail("too many captures")
	}
	p.captures = append(p.captures, c)
	if p.matchAt(c.start, rest, depth) {
		return true
	}
	p.captures = p.captures[:len(p.captures)-1]
	return false
}

func (p *matcher) closeCapture(at int, rest string, depth int) bool {
	i := len(p.captures) - 1
	for i >= 0 && p.captures[i].end != unclosed {
		i--
	}
	if i < 0 {
		p.fail("malformed pattern: a ) closes nothing")
	}
	p.captures[i].end = at
	if p.matchAt(at, rest, depth) {
		return true
	}
	p.captures[i].end = unclosed
	return false
}

// skipBalanced returns the offset after a bracketed text, or -1.
func (p *matcher) skipBalanced(at int, opening, closing byte) int {
	if at >= len(p.subject) || p.subject[at] != opening {
		return -1
	}
	for i, level := at+1, 1; i < len(p.subject); i++ {
		p.meter.step()
		switch p.subject[i] {
		case closing:
			if level--; level == 0 {
				return i + 1
			}
		case opening:
			level++
		}
	}
	return -1
}

// skipCapture returns the offset after a repeat of an earlier capture, or -1.
func (p *matcher) skipCapture(at, index int) int {
	if index < 0 || index >= len(p.captures) || p.captures[index].end < 0 {
		p.fail("invalid capture index")
	}
	text := p.subject[p.captures[index].start:p.captures[index].end]
	if !strings.HasPrefix(p.subject[at:], text) {
		return -1
	}
	return at + len(text)
}

// cutClass splits off the part of a pattern that stands for one character.
func (p *matcher) cutClass(pattern string) (class, rest string) {
	length := 1
	switch pattern[0] {
	case '%':
		length = 2
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			length++
		}
		// A ] that comes first is a member.
		for first := length; length < len(pattern) && (length == first || pattern[length] != ']'); length++ {
			if pattern[length] == '%' {
				length++
			}
		}
		length++
	}
	if length > len(pattern) {
		p.fail("malformed pattern: it ends inside " + pattern[:1])
	}
	return pattern[:length], pattern[length:]
}

// has reports whether the subject has a character of the class at an offset.
func (p *matcher) has(at int, class string) bool {
	if at >= len(p.subject) {
		return false
	}
	switch c := p.subject[at]; class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(c, class[1])
	case '[':
		members, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(c, members) != negated
	default:
		return c == class[0]
	}
}

func inSet(c byte, members string) bool {
	for found := false; members != ""; {
		switch {
		case len(members) > 1 && members[0] == '%':
			found, members = inNamedClass(c, members[1]), members[2:]
		case len(members) > 2 && members[1] == '-':
			found, members = members[0] <= c && c <= members[2], members[3:]
		default:
			found, members = c == members[0], members[1:]
		}
		if found {
			return true
		}
	}
	return false
}

func inNamedClass(c, name byte) bool {
	if !isLetter(name) {
		return c == name
	}
	var in bool
	switch lower(name) {
	case 'a':
		in = isLetter(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = 'a' <= c && c <= 'z'
	case 'p':
		in = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		in = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		in = 'A' <= c && c <= 'Z'
	case 'w':
		in = isLetter(c) || isDigit(c)
	case 'x':
		in = isDigit(c) || 'a' <= lower(c) && lower(c) <= 'f'
	case 'z':
		in = c == 0
	default:
		return c == name
	}
	return in == (name == lower(name)) // a capital negates the class
}

func lower(letter byte) byte { return letter | 0x20 }
func isLetter(c byte) bool   { return 'a' <= lower(c) && lower(c) <= 'z' }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
