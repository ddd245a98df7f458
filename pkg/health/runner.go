package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/keelson/keelson/pkg/health/internal/script"
	"github.com/keelson/keelson/pkg/internal/errlist"
)

// TestOptions configures Bundle.Test.
type TestOptions struct {
	// NoPermute runs each fixture only with its conditions in the order in which they are written.
	NoPermute bool
}

// TestResult is the outcome of one fixture.
type TestResult struct {
	// Fixture is the object's file, after the bundle's name.
	Fixture string
	// Err is nil if the fixture passed.
	Err error
}

// Test runs the bundle's fixtures as Argo CD's harness does: the script is chosen by the
// fixture's group and kind, a deletion in progress plays no part, and both status and message
// must match. The status must also be the same in every order of status.conditions, unless
// bundle.yaml lists the script under orderMatters.
//
// The error is for what keeps the fixtures from running, such as a malformed health_test.yaml.
func (b *Bundle) Test(ctx context.Context, options TestOptions) ([]TestResult, error) {
	checker, conflicts := NewChecker(b)
	fixtures, err := b.fixtures()
	if err := errlist.Join(conflicts, err); err != nil {
		return nil, err
	}
	results := make([]TestResult, len(fixtures))
	inParallel(ctx, len(fixtures), func(i int) {
		results[i] = TestResult{b.display(fixtures[i].file), b.test(ctx, checker, fixtures[i], options)}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return results, nil
}

func (b *Bundle) test(ctx context.Context, checker *Checker, f fixture, options TestOptions) error {
	object, err := b.object(f)
	if err != nil {
		return err
	}
	p := checker.programFor(kindOf(object))
	if p == nil {
		return f.entry.Errorf("the bundle has no script for the fixture's kind, %s", kindOf(object).key())
	}
	got, err := p.run(ctx, object, f.now)
	switch {
	case err != nil:
		return err
	case got != f.want:
		return f.entry.Errorf("the verdict differs\nwant %s %q\ngot  %s %q", f.want.Status, f.want.Message, got.Status, got.Message)
	case options.NoPermute || b.orderMatters[p.Path]:
		return nil
	default:
		return p.permute(ctx, object, f.now, got)
	}
}

// Validate finds what would otherwise show only during a rollout or a test: a malformed
// health_test.yaml, a fixture that cannot be read, and a script that runs out of time
// on a fixture or on a new object of its kind. It does not look at verdicts.
func (b *Bundle) Validate(ctx context.Context) error {
	checker, err := NewChecker(b)
	if err != nil {
		return err
	}
	fixtures, err := b.fixtures()
	if err != nil {
		fixtures = nil
	}
	programs := slices.Concat(slices.Collect(maps.Values(checker.exact)), checker.wildcards)
	slices.SortStableFunc(programs, func(a, b *program) int { return strings.Compare(a.Path, b.Path) })

	// An endless loop takes a second to find, so a script is not run again after that.
	var runaways sync.Map
	try := func(p *program, object map[string]any, now time.Time, what string) error {
		if _, known := runaways.Load(p.Path); known {
			return nil
		}
		_, err := p.run(ctx, object, now)
		if _, exceeded := errors.AsType[*script.LimitError](err); exceeded {
			if _, known := runaways.LoadOrStore(p.Path, true); !known {
				return fmt.Errorf("%w (on %s)", err, what)
			}
		}
		return nil
	}
	onNew, onFixtures := make([]error, len(programs)), make([]error, len(fixtures))
	inParallel(ctx, len(programs), func(i int) {
		object := newObject(programs[i].match())
		bare := try(programs[i], object, time.Now(), "an object with no status")
		object["status"] = map[string]any{}
		onNew[i] = errlist.Join(bare, try(programs[i], object, time.Now(), "an object with an empty status"))
	})
	inParallel(ctx, len(fixtures), func(i int) {
		object, err := b.object(fixtures[i])
		if p := checker.programFor(kindOf(object)); err == nil && p != nil {
			err = try(p, object, fixtures[i].now, b.display(fixtures[i].file))
		}
		onFixtures[i] = err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errlist.Join(slices.Concat([]error{err}, onNew, onFixtures)...)
}

// newObject returns an object of some kind that matches, as it is before any controller has seen it.
func newObject(m Match) map[string]any {
	return map[string]any{
		"apiVersion": strings.TrimPrefix(strings.ReplaceAll(m.Group, "*", "example")+"/v1", "/"),
		"kind":       strings.ReplaceAll(m.Kind, "*", "Example"),
		"metadata":   map[string]any{"name": "example", "namespace": "default", "generation": int64(1)},
		"spec":       map[string]any{},
	}
}

func inParallel(ctx context.Context, count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // no work returns an error
}
