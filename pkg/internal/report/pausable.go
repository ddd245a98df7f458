package report

import (
	"sync"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Pausable is a Progress that can give way to a question. The rollout goes on meanwhile, so what it has to say is kept for later.
type Pausable struct {
	open func() Progress
	// asking lets one question at a time have the terminal.
	asking sync.Mutex

	mu sync.Mutex
	// current is nil during a pause.
	current Progress
	kept    []func(Progress)
}

// NewPausable takes the function that starts a display.
func NewPausable(open func() Progress) *Pausable { return &Pausable{open: open, current: open()} }

func (p *Pausable) show(f func(Progress)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		p.kept = append(p.kept, f)
	} else {
		f(p.current)
	}
}

// Emit shows an event.
func (p *Pausable) Emit(event model.Event) { p.show(func(current Progress) { current.Emit(event) }) }

// Print lets a function write lines.
func (p *Pausable) Print(write func()) { p.show(func(current Progress) { current.Print(write) }) }

// Close ends the display.
func (p *Pausable) Close() { p.show(Progress.Close) }

// Pause clears the display until the function that it returns is called.
func (p *Pausable) Pause() (resume func()) {
	p.asking.Lock()
	p.show(func(current Progress) {
		current.Close()
		p.current = nil
	})
	return func() {
		defer p.asking.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.current = p.open()
		for _, f := range p.kept {
			f(p.current)
		}
		p.kept = nil
	}
}
