package script

import (
	"context"
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// What gopher-lua allocates, in bytes, rounded up.
const (
	tableCost   = 2048 // the first key makes room for 32
	closureCost = 256
	entryCost   = 192 // an entry is kept in two maps and a list
	slotCost    = 48  // a list is copied as it grows
	frameCost   = 128 // each tail call is a line of a later stack trace
	stringCost  = 32
)

const (
	stepsPerClockCheck = 128
	// maxPause is the most that counts between two looks at the clock, so that a process that
	// was suspended or starved does not blame a sound script.
	maxPause = 100 * time.Millisecond
)

type limits struct {
	time   time.Duration
	memory int
}

// LimitError reports a script that ran out of time or memory.
type LimitError struct{ message string }

func (e *LimitError) Error() string { return e.message }

// meter holds one evaluation to its limits. It is the Lua state's context, because Done is
// the only thing that gopher-lua calls before each instruction.
//
// Memory is counted as it is asked for, and is never given back: Go cannot tell one
// goroutine's live heap from another's.
type meter struct {
	context.Context
	state  *lua.LState
	script *Script

	steps, allocated int
	spent            time.Duration
	lastCheck        time.Time
	returnLine       int

	// stopped stays set, so a script that catches the error fails at its next instruction.
	stopped error
	done    chan struct{}
}

func (m *meter) start() {
	m.lastCheck = time.Now()
	m.state.SetContext(m)
}

// Done counts one instruction. The channel is nil until the script has to stop.
func (m *meter) Done() <-chan struct{} {
	m.count()
	return m.done
}

// Err is not the reason itself, which gopher-lua would use as a format.
func (m *meter) Err() error {
	if m.stopped == nil {
		return nil
	}
	return context.Canceled
}

func (m *meter) count() {
	if m.steps++; m.steps%stepsPerClockCheck != 0 || m.stopped != nil {
		return
	}
	now := time.Now()
	m.spent += min(now.Sub(m.lastCheck), maxPause)
	m.lastCheck = now
	if err := m.Context.Err(); err != nil {
		m.stop(fmt.Errorf("%s: %w", m.script.name, err))
	} else if m.spent > m.script.limits.time {
		m.exceed(fmt.Sprintf("ran past its time limit of %s; look for an endless loop", m.script.limits.time))
	}
}

func (m *meter) exceed(what string) {
	position := m.script.name + ":"
	for level := range 8 {
		if where := m.state.Where(level); strings.HasPrefix(where, position) {
			position = where
			break
		}
	}
	m.stop(&LimitError{position + " the script " + what})
}

func (m *meter) stop(reason error) {
	if m.stopped == nil {
		m.stopped, m.done = reason, make(chan struct{})
		close(m.done)
	}
}

// step counts one unit of work inside a library function.
func (m *meter) step() {
	m.count()
	m.raiseIfStopped()
}

// charge counts count times size bytes, before they are allocated.
func (m *meter) charge(count, size int) {
	limit := m.script.limits.memory
	if size > 0 && count > (limit-m.allocated)/size {
		m.exceed(fmt.Sprintf("went past its memory limit of %d MiB; look for an endless loop, or a string or table that keeps growing", limit>>20))
	}
	m.raiseIfStopped()
	m.allocated += max(count, 0) * size
}

func (m *meter) raiseIfStopped() {
	if m.stopped != nil {
		m.state.RaiseError("stopped")
	}
}

func (m *meter) chargeText(value lua.LValue) {
	text, _ := value.(lua.LString)
	m.charge(1, stringCost+len(text))
}

// chargeKey counts a write to a table, which is nil when it is not known. A whole number
// beyond the end of a list makes gopher-lua fill the gap.
func (m *meter) chargeKey(target, key lua.LValue) {
	table, known := target.(*lua.LTable)
	if known && table.RawGet(key) != lua.LNil {
		return
	}
	m.charge(1, entryCost)
	if index, ok := key.(lua.LNumber); ok && index > 0 && index < lua.LNumber(lua.MaxArrayIndex) {
		gap := int(index)
		if known && table.Metatable == lua.LNil {
			gap -= table.Len()
		}
		m.charge(gap, slotCost)
	}
}

// hooks returns the functions that an instrumented script calls, in the order of hookNames.
// Each returns its first argument.
func (m *meter) hooks() []lua.LGFunction {
	hook := func(f func(l *lua.LState)) lua.LGFunction {
		return func(l *lua.LState) int {
			f(l)
			l.SetTop(1)
			return 1
		}
	}
	return []lua.LGFunction{
		hook(func(l *lua.LState) { m.chargeText(l.Get(1)) }),
		hook(func(l *lua.LState) { m.chargeKey(l.Get(2), l.Get(1)) }),
		hook(func(l *lua.LState) { m.charge(1, l.ToInt(2)) }),
		hook(func(l *lua.LState) {
			// A constructor that ends in a call can hold any number of values.
			m.charge(1, tableCost+l.ToInt(2)*entryCost+l.CheckTable(1).Len()*slotCost)
		}),
		hook(func(l *lua.LState) { m.returnLine = l.ToInt(1) }),
	}
}
