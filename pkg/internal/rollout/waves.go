package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func isInWave(step *plan.Step) bool { return step.Wave > 0 && step.Writes() && !step.Back }

func nameWave(step *plan.Step) string {
	return fmt.Sprintf("wave %d of %d", step.Wave, len(step.Rollout.Waves))
}

// announce says that a step's wave starts, if it is the first to do so.
func (r *runner) announce(step *plan.Step) {
	if _, announced := r.announced.LoadOrStore(step.Phase(), true); announced || !isInWave(step) {
		return
	}
	const maxNamed = 8
	clusters := model.Few(writtenClusters(r.board.get(r.board.phases[step.Phase()]...)), maxNamed)
	r.means.Emit(model.Event{Subject: step.Target.Environment, Kind: model.EventNotice, Text: nameWave(step) + " starts: " + clusters})
}

// finish puts an outcome on the board, and counts its wave's clusters if it is the last of its own.
func (r *runner) finish(step *plan.Step, outcome *plan.Outcome) {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	r.board.set(outcome)
	isBusy := func(o *plan.Outcome) bool { return o.Result == plan.Planned && o.Writes() }
	if !isInWave(step) || !r.board.hasStarted(step) || slices.ContainsFunc(r.board.get(r.board.sites[siteOf(step)]...), isBusy) {
		return
	}
	wave := r.board.get(r.board.phases[step.Phase()]...)
	only := func(keep func(*plan.Outcome) bool) []string {
		return writtenClusters(slices.DeleteFunc(slices.Clone(wave), func(o *plan.Outcome) bool { return !keep(o) }))
	}
	all, short := writtenClusters(wave), only(func(o *plan.Outcome) bool { return o.Result != plan.Done })
	event := model.Event{Subject: step.Target.Environment, Kind: model.EventDone}
	event.Text = fmt.Sprintf("%s: %d of %s done", nameWave(step), len(all)-len(short), model.Count(len(all), "cluster"))
	if failed := only((*plan.Outcome).FailsCluster); len(failed) > 0 {
		event.Kind = model.EventFailed
		event.Text += fmt.Sprintf(", %d failed", len(failed))
	}
	r.means.Emit(event)
}

// undoIfStopped carries out `onFailure: rollback`, once all of the environment's steps have ended. After a
// signal nothing more is written, not even the way back.
func (r *runner) undoIfStopped(ctx context.Context, environment string) {
	undo := plan.ToUndo(r.board.get(r.board.environments[environment]...))
	if len(undo) == 0 || ctx.Err() != nil {
		return
	}
	_, _ = r.undone.Do(environment, func() (struct{}, error) { // it is done once, and has no error of its own
		text := "the rollout has failed; undoing its changes, because onFailure is rollback"
		r.means.Emit(model.Event{Subject: environment, Kind: model.EventNotice, Text: text})
		for _, back := range r.means.RollBack(ctx, undo, plan.WhyStopped(r.board.get(r.board.environments[environment]...))) {
			r.board.amend(back.Target.ID, func(o *plan.Outcome) { o.TakeBack(back) })
		}
		return struct{}{}, nil
	})
}
