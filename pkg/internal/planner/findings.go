package planner

import (
	"fmt"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/model"
)

// findings gathers what the stages have to say about one target. Objects are planned in parallel,
// so it is safe for concurrent use.
type findings struct {
	mu                      sync.Mutex
	errors, warnings, notes []string
	provisional             bool
	providers               []model.ID
}

func (f *findings) add(list *[]string, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func (f *findings) note(format string, args ...any) { f.add(&f.notes, fmt.Sprintf(format, args...)) }
func (f *findings) warn(format string, args ...any) { f.add(&f.warnings, fmt.Sprintf(format, args...)) }

// fail records an error, unless it is nil.
func (f *findings) fail(err error) {
	if err != nil {
		f.add(&f.errors, err.Error())
	}
}

// failed reports whether an error has been recorded. Later stages then have nothing to build on.
func (f *findings) failed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.errors) > 0
}

// checkEach calls check for all objects at once, and records each error under its object's name.
func (f *findings) checkEach(objects []*Object, check func(*Object) error) {
	for i, err := range inParallel(objects, check) {
		if err != nil {
			f.fail(fmt.Errorf("%s (%s): %w", objects[i].Ref, objects[i].origin.template, err))
		}
	}
}

// markProvisional says that the plan rests on something that is yet to be written.
func (f *findings) markProvisional() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.provisional = true
}

// dependOn marks the plan provisional, and makes it wait for the target that provides something.
func (s *scope) dependOn(provider model.ID) {
	f := s.findings
	f.mu.Lock()
	defer f.mu.Unlock()
	f.provisional = true
	if provider != s.id && !slices.Contains(f.providers, provider) {
		f.providers = append(f.providers, provider)
	}
}
