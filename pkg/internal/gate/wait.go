package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

const (
	// defaultGrace is how long Degraded must last to fail the gate early.
	defaultGrace = 10 * time.Second
	// settling is how long a scripted or custom kind that reports no generation must stay healthy, since
	// its status may still be about the spec before ours.
	settling = 3 * time.Second
	// podDelay spares the workloads that are ready at once a watch on their pods.
	podDelay = time.Second
)

// watched is an object's state in a wait.
type watched struct {
	Object
	verdict Verdict
	// since is when the object last began to pass, or to be Degraded.
	since           time.Time
	deadline        time.Duration
	grace           time.Duration
	pods            podWatch
	podsAreFollowed bool
	// readAgain is set once the object has been read at its deadline, and settled once it has been read after its time to settle.
	readAgain, settled bool
}

// waiter is one wait. Watches only hand functions to its loop, so it needs no lock.
type waiter struct {
	*Gate
	objects []*watched
	started time.Time
	updates chan func()
	errs    chan error
	watches sync.WaitGroup
}

// Wait watches the objects until all of them pass at once. It fails when one has been Degraded
// for its grace, or has not passed by its timeout.
func (g *Gate) Wait(ctx context.Context, objects []Object) (model.Health, error) {
	return g.watch(ctx, objects, func(ctx context.Context, w *waiter) error { return w.loop(ctx) })
}

// watch runs a loop over the objects, and says how they stood when that ended.
func (g *Gate) watch(ctx context.Context, objects []Object, loop func(context.Context, *waiter) error) (model.Health, error) {
	watching, stop := context.WithCancel(ctx)
	w := &waiter{Gate: g, started: time.Now(), updates: make(chan func()), errs: make(chan error, len(objects))}
	for _, o := range objects {
		policy := g.Checker.Policy(o.Ref.Group(), o.Ref.Kind)
		item := &watched{Object: o, deadline: cmp.Or(policy.Timeout, g.Options.Timeout), grace: cmp.Or(policy.Grace, defaultGrace)}
		if g.Options.TimeoutForced {
			item.deadline = g.Options.Timeout
		}
		if !o.Written {
			item.Before = o.Live
		}
		w.see(ctx, item, o.Live)
		w.objects = append(w.objects, item)
	}
	err := loop(watching, w)
	stop()
	w.watches.Wait()

	verdicts := make([]Verdict, len(objects))
	for i, item := range w.objects {
		objects[i], verdicts[i] = item.Object, item.verdict
	}
	if err == nil || ctx.Err() != nil {
		return g.summarize(objects, verdicts), err
	}
	summary := g.explain(ctx, objects, verdicts)
	return summary, errors.New(strings.TrimSpace(err.Error() + "\n" + summary.Message))
}

func (w *waiter) see(ctx context.Context, item *watched, live map[string]any) {
	if live == nil && model.RunsOnce(item.Ref, item.Live) && item.verdict.By != health.ByNothing {
		item.seeGone()
		return
	}
	item.Live = live
	verdict := w.Judge(ctx, item.Object)
	if item.since.IsZero() || verdict.Passes() != item.verdict.Passes() ||
		!verdict.Passes() && (verdict.Status != item.verdict.Status || verdict.Stuck != item.verdict.Stuck) {
		item.since = time.Now()
		item.settled = false
	}
	item.verdict = verdict
}

// seeGone keeps the last sight of a Job, which is all that will ever be known of it.
func (item *watched) seeGone() {
	switch item.verdict.Status {
	case health.Healthy:
	case health.Degraded:
		item.verdict.Final = true
	default:
		item.verdict.Status, item.verdict.Message = health.Missing, "it is gone, and was not seen to succeed"
		item.verdict.Final = true
	}
}

// lookAgain reads the objects that are out of time, or that have settled, since a watch may have missed their last change.
func (w *waiter) lookAgain(ctx context.Context) {
	var reads sync.WaitGroup
	for _, item := range w.objects {
		settles := item.verdict.Passes() && item.timeToSettle() > 0
		switch {
		case settles && !item.settled && time.Since(item.since) >= item.timeToSettle():
			item.settled = true
		case !item.verdict.Passes() && !item.readAgain && time.Since(w.started) >= item.deadline:
			item.readAgain = true
		default:
			continue
		}
		reads.Go(func() {
			if live, err := lastLook(ctx, w.Client, item.Ref); err == nil {
				w.see(ctx, item, live)
			} else if settles { // a failing verdict stands as it is
				item.verdict.Status, item.verdict.Message = health.Unknown, "it could not be read again: "+err.Error()
			}
		})
	}
	reads.Wait()
}

func (w *waiter) loop(ctx context.Context) error {
	for first := true; ; first = false {
		w.lookAgain(ctx)
		pending, next, err := w.review(ctx)
		if err != nil || len(pending) == 0 {
			return err
		}
		if first {
			w.followAll(ctx)
		}
		w.Progress(describeWait(pending))
		if err := w.await(ctx, next); err != nil {
			return err
		}
	}
}

// await returns once a watch has seen something, or the limit has passed.
func (w *waiter) await(ctx context.Context, limit time.Duration) error {
	select {
	case update := <-w.updates:
		update()
	case <-time.After(limit):
	case err := <-w.errs:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// review returns what the gate is waiting for, and how soon time alone can change that.
func (w *waiter) review(ctx context.Context) (pending []*watched, next time.Duration, err error) {
	next = time.Hour
	// elapsed reports whether a span that began at from is over, and otherwise sets the alarm.
	elapsed := func(from time.Time, span time.Duration) bool {
		left := span - time.Since(from)
		if left > 0 {
			next = min(next, left)
		}
		return left <= 0
	}
	for _, item := range w.objects {
		v := item.verdict
		if v.Passes() && (item.timeToSettle() == 0 || item.settled) {
			continue
		}
		pending = append(pending, item)
		if v.Passes() {
			if elapsed(item.since, item.timeToSettle()) {
				next = 0
			}
			continue
		}
		switch err := item.failure(elapsed); {
		case err != nil:
			return nil, 0, err
		case elapsed(w.started, item.deadline):
			next = 0
		case !item.podsAreFollowed && item.Written && elapsed(w.started, podDelay):
			w.followPods(ctx, item, lastWrite(item.Live))
		}
	}
	return pending, next, nil
}

// timeToSettle is how long an object must pass, where its status may be from before our write.
func (item *watched) timeToSettle() time.Duration {
	switch {
	case !item.Written || item.verdict.Dated:
		return 0
	case item.verdict.By == health.ByScript, item.verdict.By == health.ByKstatus && item.Before != nil && !diff.IsBuiltIn(item.Live):
		return settling
	case item.Ref.Is("", "Pod") && !item.isNews() && !reflect.DeepEqual(item.Before["spec"], item.Live["spec"]):
		return item.grace // its node has yet to try the new image
	default:
		return 0
	}
}

// failure says why there is no point in waiting any longer for an object that does not pass, or returns nil.
func (item *watched) failure(elapsed func(from time.Time, span time.Duration) bool) error {
	switch v := item.verdict; {
	case v.Final:
		return fmt.Errorf("%s has failed", item.Ref)
	case v.Stuck && elapsed(item.since, item.grace):
		return fmt.Errorf("%s has been paused by hand", item.Ref)
	case v.Status == health.Degraded && item.isNews() && elapsed(item.since, item.grace):
		return fmt.Errorf("%s has been Degraded for %s", item.Ref, item.grace)
	case item.pods.problem != "" && item.pods.patience > 0 && elapsed(item.pods.since, item.pods.patience*item.grace):
		item.verdict.Status = health.Degraded
		return fmt.Errorf("the new pods of %s have been failing for %s", item.Ref, item.pods.patience*item.grace)
	case item.readAgain:
		return fmt.Errorf("%s is not healthy after %s", item.Ref, item.deadline)
	default:
		return nil
	}
}

// isNews reports whether the verdict is newer than our write. An older failure may be the
// very one that this revision repairs, so it gets the whole timeout.
func (item *watched) isNews() bool {
	if item.Written && item.verdict.Dated || item.Before == nil {
		return true
	}
	if item.Live["status"] != nil {
		return !reflect.DeepEqual(item.Live["status"], item.Before["status"])
	}
	// Kinds with no status are judged by their annotations.
	annotations := diff.Fields("metadata", "annotations")
	return !reflect.DeepEqual(annotations.Get(item.Live), annotations.Get(item.Before))
}

func (w *waiter) send(ctx context.Context, update func()) {
	select {
	case w.updates <- update:
	case <-ctx.Done():
	}
}

// followAll watches what passes too, since it may stop doing so, and custom resources that
// have no status yet, since they may get one.
func (w *waiter) followAll(ctx context.Context) {
	for _, item := range w.objects {
		if item.verdict.By == health.ByNothing && (!isCustom(item.Ref) || w.exempt(item.Ref)) {
			continue
		}
		ref, known := item.Ref, item.Live
		w.watches.Go(func() {
			err := w.Client.Follow(ctx, ref, known, func(live map[string]any) bool {
				w.send(ctx, func() { w.see(ctx, item, live) })
				return false
			})
			if ctx.Err() == nil {
				w.errs <- fmt.Errorf("watch %s: %w", ref, err)
			}
		})
	}
}

// followPods watches those that were made since the given time.
func (w *waiter) followPods(ctx context.Context, item *watched, since time.Time) {
	item.podsAreFollowed = true
	options, ok := podsOf(item.Ref, item.Live)
	if !ok {
		return
	}
	w.watches.Go(func() {
		w.Client.FollowPods(ctx, item.Ref.Namespace, options, func(pods []corev1.Pod) {
			w.send(ctx, func() { item.pods.see(pods, since) })
		})
	})
}

func describeWait(pending []*watched) string {
	item := pending[0]
	for _, other := range pending {
		if severity(other.verdict.Status) > severity(item.verdict.Status) || item.pods.problem == "" && other.pods.problem != "" {
			item = other
		}
	}
	why, _, _ := strings.Cut(cmp.Or(item.pods.problem, item.verdict.Message, string(item.verdict.Status)), "\n")
	switch {
	case item.verdict.Passes():
		why = "healthy, and settling"
	case item.verdict.Status != health.Progressing:
		why = fmt.Sprintf("%s, %s", item.verdict.Status, why)
	}
	if len(pending) > 1 {
		return fmt.Sprintf("waiting for %s and %d more: %s", item.Ref, len(pending)-1, why)
	}
	return fmt.Sprintf("waiting for %s: %s", item.Ref, why)
}
