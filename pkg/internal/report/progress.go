package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Progress shows a rollout's events. It is safe for concurrent use.
type Progress interface {
	Emit(model.Event)
	// Print writes a block of lines without tearing the display.
	Print(out io.Writer, text string)
	Close()
}

func eventLine(p palette, event model.Event) string {
	t := plain
	switch event.Kind {
	case model.EventDone:
		t = added
	case model.EventFailed:
		t = alarm
	case model.EventNotice:
		t = changed
	}
	return fmt.Sprintf("%s %s  %s\n", p.paint(faint, time.Now().Format(time.TimeOnly)), Safe(event.Subject), p.paint(t, event.Text))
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
	stop    chan struct{}
	stopped sync.WaitGroup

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
	p := &logProgress{out: out, palette: newPalette(color), stop: make(chan struct{}), active: map[string]*logged{}}
	p.stopped.Go(func() {
		for {
			select {
			case <-p.stop:
				return
			case <-time.After(time.Second):
				p.catchUp()
			}
		}
	})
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
		fmt.Fprint(p.out, eventLine(p.palette, event))
	}
}

func (p *logProgress) catchUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for subject, state := range p.active {
		if silent := time.Since(state.at); silent > logPulse || silent > state.quiet && state.latest != state.printed {
			state.printed, state.at, state.quiet = state.latest, time.Now(), logQuiet
			fmt.Fprint(p.out, eventLine(p.palette, model.Event{Subject: subject, Text: state.latest}))
		}
	}
}

func (p *logProgress) Print(out io.Writer, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(out, text)
}

func (p *logProgress) Close() {
	close(p.stop)
	p.stopped.Wait()
}

// liveProgress keeps one line for each running target at the foot of a terminal.
type liveProgress struct {
	display *mpb.Progress
	palette palette
	mask    func(string) string

	mu     sync.Mutex
	active map[string]*liveLine
}

type liveLine struct {
	bar  *mpb.Bar
	text atomic.Pointer[string]
}

// NewLive returns the progress for a terminal. It needs the terminal itself, to learn its
// size, so it masks each text before drawing it.
func NewLive(terminal io.Writer, color bool, mask func(string) string) Progress {
	return &liveProgress{
		display: mpb.New(mpb.WithOutput(terminal), mpb.WithRefreshRate(120*time.Millisecond)),
		palette: newPalette(color), mask: mask, active: map[string]*liveLine{},
	}
}

func (p *liveProgress) Emit(event model.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := p.active[event.Subject]
	if event.Kind == model.EventProgress {
		text := Safe(p.mask(event.Text))
		if line == nil {
			line = &liveLine{}
			line.text.Store(&text)
			line.bar = p.display.New(0, mpb.NopStyle(), mpb.BarRemoveOnComplete(), mpb.PrependDecorators(
				decor.Spinner(nil, decor.WC{W: 2, C: decor.DindentRight}),
				decor.Elapsed(decor.ET_STYLE_MMSS, decor.WC{W: 7, C: decor.DindentRight}),
				decor.Name(Safe(p.mask(event.Subject))+"  ", decor.WCSyncWidthR),
				decor.Any(func(decor.Statistics) string { return *line.text.Load() }),
			))
			p.active[event.Subject] = line
		}
		line.text.Store(&text)
		return
	}
	if line != nil && event.Kind != model.EventNotice {
		line.bar.Abort(true)
		delete(p.active, event.Subject)
	}
	if event.Text != "" {
		fmt.Fprint(p.display, p.mask(eventLine(p.palette, event)))
	}
}

func (p *liveProgress) Print(_ io.Writer, text string) { fmt.Fprint(p.display, p.mask(text)) }

func (p *liveProgress) Close() {
	for _, line := range p.active {
		line.bar.Abort(true)
	}
	p.display.Wait()
}
