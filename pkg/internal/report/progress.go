package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Progress shows a rollout's events. It is safe for concurrent use.
type Progress interface {
	Emit(model.Event)
	// Print lets a function write lines without tearing the display.
	Print(write func())
	Close()
}

// eventLine wraps at the width, unless that is 0.
func eventLine(p palette, event model.Event, width int) string {
	t := plain
	switch event.Kind {
	case model.EventDone:
		t = added
	case model.EventFailed:
		t = alarm
	case model.EventNotice:
		t = changed
	}
	now := time.Now().Format(time.TimeOnly)
	subject := " " + Safe(event.Subject) + spaces(gap)
	lines := wrap(now+subject, Safe(event.Text), spaces(2*gap), width)
	lines[0] = strings.TrimPrefix(lines[0], now+subject)
	return p.paint(faint, now) + subject + strings.Join(convert(lines, func(line string) string { return p.paint(t, line) }), "\n") + "\n"
}

// every calls f at an interval, until the function that it returns is called.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	var calling sync.WaitGroup
	calling.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				f()
			}
		}
	})
	return func() {
		close(done)
		calling.Wait()
	}
}

const (
	// A target's waiting lines are at least logQuiet apart, and at most logPulse, so that a
	// log stays short and a CI system does not take a long wait for a hung job.
	logQuiet = 5 * time.Second
	logPulse = 30 * time.Second
)

// logProgress writes timestamped lines.
type logProgress struct {
	out     io.Writer
	palette palette
	stop    func()

	mu     sync.Mutex
	active map[string]*logged
}

type logged struct {
	latest, printed string
	at              time.Time
	// quiet is 0 until one waiting line has followed another: the first is often out of date at once.
	quiet time.Duration
}

// NewLog returns the progress for a log file or CI.
func NewLog(out io.Writer, color bool) Progress {
	p := &logProgress{out: out, palette: newPalette(color), active: map[string]*logged{}}
	p.stop = every(time.Second, p.catchUp)
	return p
}

func isWaiting(text string) bool { return strings.HasPrefix(text, "waiting") }

func (p *logProgress) Emit(event model.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch state := p.active[event.Subject]; {
	case event.Kind == model.EventDone || event.Kind == model.EventFailed:
		delete(p.active, event.Subject)
	case event.Kind == model.EventNotice:
	case state != nil && isWaiting(state.printed) && isWaiting(event.Text):
		state.latest = event.Text
		return
	default:
		p.active[event.Subject] = &logged{latest: event.Text, printed: event.Text, at: time.Now()}
	}
	if event.Text != "" {
		fmt.Fprint(p.out, eventLine(p.palette, event, 0))
	}
}

func (p *logProgress) catchUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for subject, state := range p.active {
		if silent := time.Since(state.at); silent > logPulse || silent > state.quiet && state.latest != state.printed {
			state.printed, state.at, state.quiet = state.latest, time.Now(), logQuiet
			fmt.Fprint(p.out, eventLine(p.palette, model.Event{Subject: subject, Text: state.latest}, 0))
		}
	}
}

func (p *logProgress) Print(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	write()
}

func (p *logProgress) Close() { p.stop() }
