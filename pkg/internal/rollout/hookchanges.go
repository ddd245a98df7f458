package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// lives has live objects. One that is gone is nil, and one that could not be read is left out.
type lives map[*planner.Object]map[string]any

// lastLookTimeout bounds each read after hooks. A signal does not cancel them, since the next run needs what they find.
const lastLookTimeout = 10 * time.Second

// notePreHookChanges is for a revision that failed before it could set back what its first hooks changed.
func (w *writer) notePreHookChanges(ctx context.Context) {
	if !runPrograms(w.release.PreHooks) {
		return
	}
	before := lives{}
	for _, o := range slices.Concat(w.release.Manifest, w.release.Deletes) {
		if o.Live != nil && w.latest[o] == nil {
			before[o] = o.Live
		}
	}
	w.noteHookChanges(ctx, before, true)
}

// runPostHooks also notes what they change, so that the next run does not take it for drift.
func (w *writer) runPostHooks(ctx context.Context) error {
	hooks := w.release.PostHooks
	if !runPrograms(hooks) {
		return w.runHooks(ctx, hooks)
	}
	before := w.readAll(ctx, slices.DeleteFunc(slices.Clone(w.release.Manifest), func(o *planner.Object) bool { return o.Ref.IsCRD() }))
	err := w.runHooks(ctx, hooks)
	w.noteHookChanges(ctx, before, err != nil)
	return err
}

func runPrograms(hooks []*planner.Hook) bool {
	runs := func(o *planner.Object) bool { return o.Ref.Is("batch", "Job") || o.Ref.Is("", "Pod") }
	return slices.ContainsFunc(hooks, func(hook *planner.Hook) bool { return slices.ContainsFunc(hook.Objects, runs) })
}

// noteHookChanges notes a deleted object only if the revision has failed. Otherwise the release would pass without it.
func (w *writer) noteHookChanges(ctx context.Context, before lives, failed bool) {
	ctx = cluster.WithPatience(context.WithoutCancel(ctx), lastLookTimeout)
	objects := slices.Concat(w.release.Manifest, w.release.Deletes)
	objects = slices.DeleteFunc(objects, func(o *planner.Object) bool { return before[o] == nil })
	after := w.readAll(ctx, objects)
	for _, o := range objects {
		live, read := after[o]
		if !read || live == nil && !failed {
			continue
		}
		var digests, fields []string
		for _, change := range o.HookChanges(before[o], live) {
			digests = append(digests, change.Digest)
			if !change.Added {
				fields = append(fields, cmp.Or(change.Field, "it was deleted"))
			}
		}
		w.release.Record.NoteHookChanges(digests)
		if len(fields) > 0 {
			w.notice(fmt.Sprintf("%s: the next upgrade sets back what changed while the hooks ran: %s", o.Ref, strings.Join(fields, ", ")))
		}
	}
}

// readAll passes over a failed read, so that any change to that object counts as drift.
func (w *writer) readAll(ctx context.Context, objects []*planner.Object) lives {
	var mu sync.Mutex
	found := lives{}
	_ = inParallel(objects, func(o *planner.Object) error {
		live, err := w.Client.Get(ctx, o.Ref)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			found[o] = live
		}
		return err
	})
	return found
}
