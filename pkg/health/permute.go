package health

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// maxExhaustive conditions have 5,040 orders.
	maxExhaustive = 7
	shuffles      = 500
)

// permute fails if some order of the object's conditions gives another status than the
// written order did. Messages may differ, since many scripts list conditions in theirs.
func (p *program) permute(ctx context.Context, object map[string]any, now time.Time, written Result) error {
	conditions, _ := fieldAt(object, "status", "conditions").([]any)
	if len(conditions) < 2 {
		return nil
	}
	status, _ := object["status"].(map[string]any)
	object, status = maps.Clone(object), maps.Clone(status)
	object["status"] = status
	for order := range orders(conditions) {
		status["conditions"] = order
		got, _ := p.run(ctx, object, now) // an error is Unknown, with its message
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if got.Status != written.Status {
			return fmt.Errorf("%s: the verdict depends on the order of status.conditions\n%s\n%s\n"+
				"read every condition before deciding, or list %s under orderMatters in %s",
				p.file, describeOrder(conditions, written), describeOrder(order, got), path.Dir(p.Path), settingsFile)
		}
	}
	return nil
}

func describeOrder(conditions []any, result Result) string {
	names := make([]string, len(conditions))
	for i, item := range conditions {
		entry, _ := item.(map[string]any)
		names[i] = fmt.Sprintf("%v=%v", entry["type"], entry["status"])
	}
	return fmt.Sprintf("[%s] gives %s %q", strings.Join(names, ", "), result.Status, result.Message)
}

// orders yields every order of a short list, and the same sample on each run of a long one.
// The slice is valid until the next is yielded.
func orders[T any](items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		order := slices.Clone(items)
		if len(items) <= maxExhaustive {
			arrange(order, 0, yield)
			return
		}
		// Most such faults need only one condition to come first or last.
		for i := range items {
			rotated := slices.Concat(items[i:], items[:i])
			if !yield(rotated) {
				return
			}
			slices.Reverse(rotated)
			if !yield(rotated) {
				return
			}
		}
		random := rand.New(rand.NewPCG(1, 1))
		for range shuffles {
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			if !yield(order) {
				return
			}
		}
	}
}

// arrange yields each order of the items that follow the fixed ones.
func arrange[T any](order []T, fixed int, yield func([]T) bool) bool {
	if fixed == len(order) {
		return yield(order)
	}
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		if !arrange(order, fixed+1, yield) {
			return false
		}
		order[fixed], order[i] = order[i], order[fixed]
	}
	return true
}
