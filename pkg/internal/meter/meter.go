// Package meter stops a Go template that loops or allocates without end.
//
// text/template cannot be interrupted, and Helm lets no one replace its functions. So calls of a Probe are added to
// the template itself. They count, and end the render's goroutine at a limit. A watchdog covers what they do not see.
package meter

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Limits are those of one render.
type Limits struct {
	// Steps counts the rounds of all loops, and the templates that are called.
	Steps int
	// Depth is for templates that call each other, and for the maps and lists of a value.
	Depth int
	// Bytes is for the output of one template, and for the text that a function takes or makes.
	Bytes int
	// Values is for the maps and lists that a function takes or makes.
	Values int
	// Time and Memory leave out what passes while the template waits for a server or a program.
	Time   time.Duration
	Memory int
}

// Default returns limits that are far beyond any real chart. Only Time and Memory depend on the machine.
func Default() Limits {
	return Limits{Steps: 2_000_000, Depth: 1000, Bytes: textfile.MaxSize, Values: 5_000_000, Time: time.Minute, Memory: 2 << 30}
}

// ErrExceeded is in the error of a render that was stopped at a limit.
var ErrExceeded = errors.New("a template exceeded a limit")

type exceededError struct{ place, problem string }

func (e exceededError) Error() string      { return e.place + ": " + e.problem }
func (exceededError) Is(target error) bool { return target == ErrExceeded }

// Meter measures one render.
type Meter struct {
	limits Limits
	name   string

	steps int
	// lastOutput is the size of the output of a template that has just ended.
	lastOutput int
	readsClock bool

	waiting atomic.Bool
	stopped atomic.Pointer[error]

	// mu lets the watchdog read the place that the render has reached.
	mu     sync.Mutex
	frames []frame
}

// frame is a template that is running.
type frame struct {
	// file is empty for the text of a `tpl`.
	file   string
	line   int
	output int
}

// tick is the unit in which time is counted. A pause of any length counts as one, so a process that
// was suspended does not blame a sound template when it wakes.
const tick = 100 * time.Millisecond

// Run calls render, and gives up on it at a limit or when the context ends. An error names the file and
// line that the template had reached, or else name.
func Run[T any](ctx context.Context, limits Limits, name string, render func(*Meter) (T, error)) (T, error) {
	m := &Meter{limits: limits, name: name}
	var result, none T
	var err error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		result, err = render(m)
	}()
	m.watch(ctx, finished)
	if stopped := m.stopped.Load(); stopped != nil {
		return none, *stopped
	}
	return result, err
}

// watch returns once the render has ended. A function cannot be interrupted, so a render that is inside a
// slow one is left behind, and ends at its next probe.
func (m *Meter) watch(ctx context.Context, finished <-chan struct{}) {
	var spent time.Duration
	var heap, grown int
	for {
		select {
		case <-finished:
			return
		case <-time.After(tick):
		}
		before := heap
		heap = liveHeap()
		switch {
		case m.waiting.Load(): // the wait has a timeout of its own, and ends with the context
			continue
		case m.stopped.Load() != nil:
			return
		case before > 0:
			grown += heap - before
		}
		spent += tick
		switch {
		case ctx.Err() != nil:
			m.stop(context.Cause(ctx))
		case spent > m.limits.Time:
			m.stop(m.exceeded("the render ran past the limit of %g s; check its loops", m.limits.Time.Seconds()))
		case grown > m.limits.Memory:
			m.stop(m.exceeded("the render took more memory than the limit of %d MiB; check its loops", m.limits.Memory>>20))
		}
	}
}

// liveHeap is that of the whole process, since Go does not account for a goroutine's memory.
func liveHeap() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Wait stops the clock while the template waits for a server or a program, until resume is called.
func (m *Meter) Wait() (resume func()) {
	m.exitIfStopped()
	m.waiting.Store(true)
	return func() { m.waiting.Store(false) }
}

func (m *Meter) stop(err error) { m.stopped.CompareAndSwap(nil, &err) }

// exitIfStopped ends the goroutine. An error would be wrapped, with all its text, by each template on the stack.
func (m *Meter) exitIfStopped() {
	if m.stopped.Load() != nil {
		runtime.Goexit()
	}
}

// refuse does not return.
func (m *Meter) refuse(format string, args ...any) {
	m.stop(m.exceeded(format, args...))
	runtime.Goexit()
}

func (m *Meter) exceeded(format string, args ...any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	place := m.name
	for _, f := range m.frames {
		switch outer := m.frames[0].file; f.file {
		case "":
		case outer:
			place = fmt.Sprintf("%s:%d", f.file, f.line)
		default:
			place = fmt.Sprintf("%s: in %s:%d", outer, f.file, f.line)
		}
	}
	return exceededError{place, fmt.Sprintf(format, args...)}
}
