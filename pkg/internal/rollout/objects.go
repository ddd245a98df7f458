package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// maxConflicts bounds the attempts to patch an object whose controller keeps writing it.
const maxConflicts = 10

// writer makes the writes of one plan: the turn's own, or the one that undoes it.
type writer struct {
	*turn
	release *planner.Release
	// allLogs shows the logs of hooks that do not ask for it.
	allLogs bool

	// recorded is set once the revision is stored, and health once it is judged.
	recorded bool
	// wroteObjects is set once only the gate and the last hooks are left.
	wroteObjects bool
	health       model.Health

	mu sync.Mutex
	// latest has each written object as the server returned it.
	latest  map[*planner.Object]map[string]any
	created map[*planner.Object]bool
	// left says what the way back could not take back, and failed has those of its objects whose write failed.
	left   []string
	failed map[*planner.Object]bool
}

func (t *turn) newWriter(release *planner.Release) *writer {
	return &writer{
		turn:    t,
		release: release,
		latest:  map[*planner.Object]map[string]any{},
		created: map[*planner.Object]bool{},
		failed:  map[*planner.Object]bool{},
	}
}

// byKind splits objects into runs of one kind. As in Helm, the objects of a run are written at once,
// and the runs one after another.
func byKind(objects []*planner.Object) (runs [][]*planner.Object) {
	for i, o := range objects {
		if i == 0 || o.Ref.Kind != objects[i-1].Ref.Kind {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], o)
	}
	return runs
}

func inParallel(objects []*planner.Object, do func(*planner.Object) error) error {
	errs := make([]error, len(objects))
	var wg sync.WaitGroup
	for i, o := range objects {
		wg.Go(func() { errs[i] = do(o) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// writeAll writes the objects that change. After hooks it looks at the others too, since a hook may
// have deleted or changed one, counting on the upgrade to put that right.
func (w *writer) writeAll(ctx context.Context, objects []*planner.Object, afterHooks bool) error {
	pending := slices.DeleteFunc(slices.Clone(objects), func(o *planner.Object) bool { return o.Change == "" })
	if len(pending) > 0 {
		w.progress("writing " + model.Count(len(pending), "object"))
	}
	if afterHooks {
		pending = slices.DeleteFunc(slices.Clone(objects), func(o *planner.Object) bool { return o.StaysDeleted() || o.IsLeft() })
	}
	for _, run := range byKind(pending) {
		write := func(o *planner.Object) error { return w.goOn(ctx, o, w.writeAndRemember(ctx, o, afterHooks)) }
		if err := inParallel(run, write); err != nil {
			return err
		}
		run = slices.DeleteFunc(run, func(o *planner.Object) bool { return w.failed[o] })
		if len(run) == 0 || !run[0].Ref.IsCRD() {
			continue
		}
		if err := w.awaitKinds(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeAndRemember(ctx context.Context, o *planner.Object, afterHooks bool) error {
	live, created, err := w.write(ctx, o, afterHooks)
	if err != nil {
		return fmt.Errorf("%s %s: %s", cmp.Or(o.Change, "write"), o.Ref, cluster.Describe(err))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest[o] = live
	w.created[o] = created && o.Live == nil
	return nil
}

func (w *writer) write(ctx context.Context, o *planner.Object, afterHooks bool) (live map[string]any, created bool, err error) {
	switch {
	case o.Outgoing != nil:
		err = w.awaitGone(ctx, o.Ref, o.Outgoing)
	case o.Change == plan.Replace:
		err = w.deleteAndWait(ctx, o.Ref, o.Live)
	case o.Contested || o.Change == "" || afterHooks && o.Live != nil:
		live, err = w.Client.Get(ctx, o.Ref)
	default:
		live = o.Live
	}
	untouched := !afterHooks || diff.Meta(live, "resourceVersion") == diff.Meta(o.Live, "resourceVersion")
	if err != nil || live != nil && o.Change == "" && !o.AlsoHook && untouched {
		return live, false, err
	}
	for attempt := 1; ; attempt++ {
		result, outdated, err := w.createOrPatch(ctx, o, live, afterHooks)
		if !outdated || attempt == maxConflicts {
			return result, live == nil, err
		}
		live, err = w.Client.Get(ctx, o.Ref)
		if err != nil {
			return nil, false, err
		}
	}
}

// createOrPatch tries one write. It reports whether that failed only because live was out of date.
func (w *writer) createOrPatch(
	ctx context.Context, o *planner.Object, live map[string]any, afterHooks bool,
) (_ map[string]any, outdated bool, _ error) {
	if live == nil {
		result, err := send(ctx, o, func(mode cluster.Mode) (map[string]any, error) {
			return w.Client.Create(ctx, o.Ref, o.Creation(mode), mode)
		})
		return result, o.Contested && apierrors.IsAlreadyExists(err), err
	}
	patch, restored, err := o.Patch(live, afterHooks)
	if err != nil || patch == nil {
		return live, false, err
	}
	result, err := send(ctx, o, func(mode cluster.Mode) (map[string]any, error) {
		return w.Client.Patch(ctx, o.Ref, patch, mode)
	})
	if err == nil && len(restored) > 0 {
		w.notice(fmt.Sprintf("%s: set back what changed while the hooks ran: %s", o.Ref, strings.Join(restored, ", ")))
	}
	return result, apierrors.IsConflict(err) || apierrors.IsNotFound(err), err
}

// send makes a write. An object whose CRD is new gets its strict dry run first, since the server
// would drop the fields that it has not heard of yet without a word.
func send(ctx context.Context, o *planner.Object, write func(cluster.Mode) (map[string]any, error)) (map[string]any, error) {
	if o.Unchecked {
		var err error
		passes := func(context.Context) (bool, error) {
			_, err = write(cluster.StrictDryRun)
			return !cluster.Malformed(err), nil
		}
		_ = wait.PollUntilContextTimeout(ctx, crdLagCheck, crdLag/5, true, passes) // err has the outcome
		if cluster.Malformed(err) {
			return nil, err
		}
	}
	return write(cluster.Real)
}
