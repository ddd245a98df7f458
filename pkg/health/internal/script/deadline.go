package script

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// ticks is the number of parts in which a script's time is counted. A pause of any length counts as
// one tick, so a process that was suspended does not blame a sound script when it wakes.
const ticks = 10

// LimitError reports a script that ran out of time.
type LimitError struct{ message string }

func (e *LimitError) Error() string { return e.message }

// tracer is the context of a Lua state, and records the line that the script has reached.
// gopher-lua has no debug hook, but mainLoopWithContext calls Done before each instruction:
// https://github.com/yuin/gopher-lua/blob/v1.1.2/vm.go
type tracer struct {
	context.Context
	state *lua.LState
	line  atomic.Int64
}

func (t *tracer) Done() <-chan struct{} {
	if frame, ok := t.state.GetStack(0); ok {
		_, _ = t.state.GetInfo("l", frame, lua.LNil) // it fails only for an unknown letter
		t.line.Store(int64(frame.CurrentLine))
	}
	return t.Context.Done()
}

// await waits for an evaluation to finish. It gives up when the time limit passes or the context ends.
// It looks at the context only after a tick, so that a quick script still gives its verdict when a gate has timed out.
func (s *Script) await(ctx context.Context, trace *tracer, finished <-chan struct{}) error {
	for range ticks {
		select {
		case <-finished:
			return nil
		case <-time.After(s.timeLimit / ticks):
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s: %w", s.name, ctx.Err())
		}
		runtime.Gosched() // in a busy process, let the script have a core before the next tick is counted
	}
	return &LimitError{fmt.Sprintf("%s: the script ran past its time limit of %s; look for an endless loop",
		s.position(trace), s.timeLimit)}
}

// abandon deals with an evaluation that has been told to stop. gopher-lua stops between instructions
// only, so one that is inside a library call, such as a pattern that backtracks, keeps a core busy until
// the call returns. The script is not run again until then, or such evaluations would pile up.
func (s *Script) abandon(finished <-chan struct{}) {
	select {
	case <-finished:
	case <-time.After(s.timeLimit / ticks):
		s.abandoned.Add(1)
		go func() {
			<-finished
			s.abandoned.Add(-1)
		}()
	}
}
