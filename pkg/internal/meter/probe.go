package meter

import (
	"fmt"
	"reflect"
	"strings"
)

// Probe has the methods that an instrumented template calls. Those that return an empty text are actions of their own.
type Probe struct {
	m     *Meter
	texts *Texts
}

// Probe returns what the templates of this render call. texts is nil unless they were instrumented as text.
func (m *Meter) Probe(texts *Texts) *Probe { return &Probe{m, texts} }

// Enter starts a template.
func (p *Probe) Enter(file string, line int) *Probe {
	m := p.m
	m.mu.Lock()
	m.frames = append(m.frames, frame{file: file, line: line})
	m.mu.Unlock()
	if len(m.frames) > m.limits.Depth {
		m.refuse("templates call each other deeper than the limit of %d levels; look for one that calls itself without end", m.limits.Depth)
	}
	p.Step(line)
	return p
}

// Leave ends a template.
func (p *Probe) Leave() string {
	m := p.m
	m.lastOutput = m.top().output
	m.mu.Lock()
	m.frames = m.frames[:len(m.frames)-1]
	m.mu.Unlock()
	return ""
}

// Called follows a `template` action, whose output has gone straight into that of the caller.
func (p *Probe) Called(line int) string {
	p.Out(line, p.m.lastOutput, reflect.Value{})
	return ""
}

// At notes the line that the template has reached.
func (p *Probe) At(line int) string {
	m := p.m
	m.exitIfStopped()
	m.lastOutput = 0
	if top := m.top(); top.line != line {
		m.mu.Lock()
		top.line = line
		m.mu.Unlock()
	}
	return ""
}

// Clock comes before an action that depends on the clock.
func (p *Probe) Clock() string {
	p.m.readsClock = true
	return ""
}

// ReadsClock reports whether such an action has run.
func (m *Meter) ReadsClock() bool { return m.readsClock }

// Step counts a round of a loop.
func (p *Probe) Step(line int) string {
	m := p.m
	p.At(line)
	m.steps++
	if m.steps > m.limits.Steps {
		m.refuse("loops and calls of templates ran past the limit of %d steps; look for one without end", m.limits.Steps)
	}
	return ""
}

// Out takes a value on its way to the output, and counts it with the bytes of plain text around it.
func (p *Probe) Out(line, plain int, value reflect.Value) reflect.Value {
	m := p.m
	p.At(line)
	size := m.newExtent()
	size.addValue(value, 0)
	m.top().output += plain + size.bytes + size.values
	m.refuseDeep("the output", size)
	if m.top().output > m.limits.Bytes {
		m.refuse(outputTooLarge, m.limits.Bytes>>20)
	}
	return value
}

// Call comes before a function, and gets the same arguments. Its result makes `or` go on to the function.
func (p *Probe) Call(line int, name string, args ...any) bool {
	p.At(line)
	p.m.admit(name, args)
	return false
}

// Piped is Call for a function whose last argument comes through a pipe, and so is worked out first.
func (p *Probe) Piped(line int, name string, last any, args ...any) bool {
	return p.Call(line, name, append(args, last)...)
}

// Pass is Call for a function whose only argument comes through a pipe. It takes that on its way.
func (p *Probe) Pass(line int, name string, only reflect.Value) reflect.Value {
	if only.IsValid() {
		p.Call(line, name, only.Interface())
	}
	return only
}

// Text takes the text of a `tpl` on its way.
func (p *Probe) Text(line int, text string) string {
	p.At(line)
	if !strings.Contains(text, "{{") {
		return text
	}
	return p.texts.Instrument("", text)
}

const outputTooLarge = "its output is larger than the limit of %d MiB; check its loops"

// CheckOutput is for what a file has rendered, of which the probes count only the parts that can repeat.
func (m *Meter) CheckOutput(file, output string) error {
	if len(output) > m.limits.Bytes {
		return exceededError{file, fmt.Sprintf(outputTooLarge, m.limits.Bytes>>20)}
	}
	return nil
}

func (m *Meter) top() *frame { return &m.frames[len(m.frames)-1] }
