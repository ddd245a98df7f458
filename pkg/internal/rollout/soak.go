package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// soak watches the earlier phases until their changes have been healthy for long enough. It watches their other
// releases too, since a change may break those. It ends early once a failure stops the phase anyway.
func (c *checkpoint) soak(ctx context.Context) {
	earlier, now := c.board.get(c.earlier...), time.Now()
	spans := map[plan.Phase]time.Duration{}
	var changes []*plan.Outcome
	for _, o := range earlier {
		if left := o.SoakLeft(now); left > 0 && o.Result == plan.Done && (o.Writes() || c.promoted[o.Target.ID.Name]) {
			spans[o.Phase()] = max(spans[o.Phase()], left)
			changes = append(changes, o)
		}
	}
	if len(changes) == 0 {
		return
	}

	watching, stop := context.WithCancel(ctx)
	defer stop()
	var watches sync.WaitGroup
	// The clock runs to its end even if there is nothing to watch, as after an uninstall.
	watches.Go(func() { c.countDown(watching, spans) })
	for _, o := range earlier {
		isWatched := o.Health.Status != "" || slices.Contains(changes, o)
		if spans[o.Phase()] == 0 || o.Result != plan.Done || o.Removal || !isWatched {
			continue
		}
		watches.Go(func() {
			if failed := c.watch(watching, o, spans[o.Phase()]); !failed {
				return
			}
			c.recordSoak(ctx, onCluster(changes, o), false)
			if c.isStopped() {
				stop()
			}
		})
	}
	watches.Wait()
	c.endSoak(ctx, changes, watching.Err() == nil)
}

func onCluster(outcomes []*plan.Outcome, beside *plan.Outcome) []*plan.Outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o *plan.Outcome) bool { return siteOf(&o.Step) != siteOf(&beside.Step) })
}

// watch reports whether a target has failed its soak.
func (c *checkpoint) watch(ctx context.Context, outcome *plan.Outcome, span time.Duration) (failed bool) {
	now, err := c.read(ctx, outcome)
	if err != nil {
		return c.fail(ctx, outcome, err, model.Health{})
	}
	health, err := c.gateOf(now).Soak(ctx, standing(now), span)
	return err != nil && c.fail(ctx, outcome, errors.New("soak: "+now.Mask(err.Error())), maskHealth(now, health))
}

func (c *checkpoint) endSoak(ctx context.Context, changes []*plan.Outcome, passed bool) {
	event := model.Event{Subject: c.phase.Environment, Kind: model.EventDone}
	if passed {
		event.Text = "the soak is over"
		c.recordSoak(ctx, slices.DeleteFunc(slices.Clone(changes), func(o *plan.Outcome) bool {
			return !o.SoakFailed || c.board.get(o.Target.ID)[0].SoakFailedNow
		}), true)
	}
	c.means.Emit(event)
}

// recordSoak notes the end of a soak on the revisions, so that a later run does not take one that failed for one that is over.
func (c *checkpoint) recordSoak(ctx context.Context, changes []*plan.Outcome, passed bool) {
	for _, o := range changes {
		id := o.Target.ID
		c.board.amend(id, func(o *plan.Outcome) {
			o.SoakFailed = !passed
			o.SoakFailedNow = !passed
		})
		if o.Witness || o.Removal {
			continue
		}
		if err := c.means.Clusters[id.Cluster].storeSoak(ctx, o, passed); err != nil {
			c.means.Emit(model.Event{Subject: id.String(), Kind: model.EventNotice, Text: err.Error()})
		}
	}
}

// storeSoak writes even if the run is ending.
func (c Cluster) storeSoak(ctx context.Context, o *plan.Outcome, passed bool) error {
	if err := c.Store.RecordSoak(context.WithoutCancel(ctx), o.Target.ID, o.Revision, passed); err != nil {
		return fmt.Errorf("could not record how its soak ended: %w", err)
	}
	return nil
}

// foundUnhealthyInSoak reports whether a run has taken over a soak that an earlier one began, and has found its release unhealthy.
// No checkpoint sees that, since the steps that wait for the soak are stopped before theirs.
func (r *runner) foundUnhealthyInSoak(o *plan.Outcome) bool {
	if !o.UnhealthyBeforeRun || o.Writes() || o.Witness || o.Hold != nil || o.SoakFailed || o.SoakLeft(time.Now()) == 0 {
		return false
	}
	waits := func(other *plan.Outcome) bool {
		return other.Result == plan.Planned && other.Spreads(&o.Step) && r.means.Precedes(o.Target, other.Target)
	}
	for _, ids := range r.board.environments {
		if slices.ContainsFunc(r.board.get(ids...), waits) {
			return true
		}
	}
	return false
}

// resumeSoak fails the soak if the trouble lasts. That is then a failure of this run, as it would have been of the run that
// began the soak.
func (t *turn) resumeSoak(ctx context.Context, o *plan.Outcome) {
	health, err := t.gate().Soak(ctx, standing(t.release), 0)
	if err == nil || ctx.Err() != nil {
		t.emit(model.EventFailed, "its change waits for the next run")
		return
	}
	o.SoakFailed = true
	o.SoakFailedNow = true
	o.UnhealthyBeforeRun = false
	o.Error = "soak: " + t.release.Mask(err.Error())
	o.Health = maskHealth(t.release, health)
	if err := t.storeSoak(ctx, o, false); err != nil {
		t.notice(err.Error())
	}
	t.emit(model.EventFailed, firstLine("failed: "+o.Error))
}

// countDown shows the time that is left, in steps that keep a log short.
func (c *checkpoint) countDown(ctx context.Context, spans map[plan.Phase]time.Duration) {
	var names []string
	for phase := range spans {
		names = append(names, phase.String())
	}
	slices.Sort(names)
	longest := slices.Max(slices.Collect(maps.Values(spans)))
	for end := time.Now().Add(longest); time.Now().Before(end); {
		left, step := time.Until(end), 5*time.Second
		if left > 2*time.Minute {
			step = time.Minute
		}
		roundedUp := min((left + step - 1).Truncate(step), (longest + time.Second - 1).Truncate(time.Second))
		c.progress(fmt.Sprintf("waiting for the soak of %s: %s left", strings.Join(names, " and "), model.Span(roundedUp)))
		select {
		case <-time.After(min(left, time.Second)):
		case <-ctx.Done():
			return
		}
	}
}
