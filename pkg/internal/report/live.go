package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/keelson/keelson/pkg/internal/model"
)

const redraw = 120 * time.Millisecond

// liveProgress keeps the running targets at the foot of a terminal, and prints what has ended above them.
type liveProgress struct {
	palette palette
	mask    func(string) string
	size    func() (width, height int)
	stop    func()

	mu       sync.Mutex
	terminal io.Writer
	// ended has the lines that are yet to be printed above the foot, and drawn is the foot's height.
	ended string
	drawn int
	// active has the oldest first.
	active []running
}

// running is a target that is under way. Its texts are masked and safe.
type running struct {
	subject, text string
	since         time.Time
}

// NewLive returns the progress for a terminal. It moves the cursor, so it needs the terminal itself, and masks each
// text before drawing it.
func NewLive(terminal io.Writer, size func() (width, height int), color bool, mask func(string) string) Progress {
	p := &liveProgress{palette: newPalette(color), mask: mask, size: size, terminal: terminal}
	p.stop = every(redraw, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		width, height := p.size()
		p.draw(foot(p.active, time.Now(), width, height))
	})
	return p
}

// draw replaces the foot in one write, so that it does not flicker.
func (p *liveProgress) draw(rows []string) {
	var frame strings.Builder
	if p.drawn > 0 {
		frame.WriteString("\r" + ansi.CursorUp(p.drawn) + ansi.EraseScreenBelow)
	}
	frame.WriteString(p.ended)
	for _, row := range rows {
		frame.WriteString(row + "\n")
	}
	p.ended, p.drawn = "", len(rows)
	fmt.Fprint(p.terminal, frame.String())
}

// foot lays the running targets out. It cuts no text: a long one is wrapped beneath its target. If the screen is too
// low, the newest targets are only counted, since one that is in trouble has waited the longest.
func foot(active []running, now time.Time, width, height int) (rows []string) {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := spinner[now.UnixMilli()/redraw.Milliseconds()%int64(len(spinner))]
	for i, target := range active {
		seconds := int(now.Sub(target.since).Seconds())
		head := fmt.Sprintf("%c %02d:%02d  %s", frame, seconds/60, seconds%60, target.subject)
		lines := []string{head + spaces(gap) + target.text}
		if ansi.StringWidth(lines[0]) > width {
			lines = append([]string{head}, wrap(spaces(2*gap), target.text, spaces(2*gap), width)...)
		}
		// A row that the terminal wrapped would not be erased.
		lines = strings.Split(ansi.Hardwrap(strings.ReplaceAll(strings.Join(lines, "\n"), "\t", " "), width, true), "\n")
		room := max(height-2-len(rows), 0) // the count and the cursor have a row each
		if len(lines) > room && i > 0 {
			return append(rows, fmt.Sprintf("  and %d more", len(active)-i))
		}
		rows = append(rows, lines[:min(len(lines), room)]...)
	}
	return rows
}

func (p *liveProgress) Emit(event model.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	event.Subject, event.Text = Safe(p.mask(event.Subject)), Safe(p.mask(event.Text))
	i := slices.IndexFunc(p.active, func(r running) bool { return r.subject == event.Subject })
	switch {
	case event.Kind == model.EventProgress && i < 0:
		p.active = append(p.active, running{event.Subject, event.Text, time.Now()})
		return
	case event.Kind == model.EventProgress:
		p.active[i].text = event.Text
		return
	case event.Kind != model.EventNotice && i >= 0:
		// The cause must stay in sight until the run ends and prints its errors.
		if event.Kind == model.EventFailed && isWaiting(p.active[i].text) {
			event.Text += "; it was " + p.active[i].text
		}
		p.active = slices.Delete(p.active, i, i+1)
	}
	if event.Text != "" {
		width, _ := p.size()
		p.ended += eventLine(p.palette, event, width)
	}
}

func (p *liveProgress) Print(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw(nil)
	write()
}

func (p *liveProgress) Close() {
	p.stop()
	p.Print(func() {})
}
