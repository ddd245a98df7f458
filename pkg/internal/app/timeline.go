package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// History returns the stored revisions of the selection, newest first. With an error, it returns those that could be read.
func (a *App) History(ctx context.Context) (model.Timeline, error) {
	w, records, problems := a.openRecords(ctx)
	if w == nil {
		return model.Timeline{}, problems
	}
	timelines, err := mapRecords(a, records, func(r recorded) (revisions []model.Revision, err error) {
		for _, revision := range r.history {
			entry, readErr := r.describe(ctx, revision)
			revisions = append(revisions, entry)
			err = errlist.Join(err, readErr)
		}
		return revisions, err
	})
	revisions := slices.Concat(timelines...)
	// A server's times are whole seconds, so within one second the writers' clocks decide.
	slices.SortStableFunc(revisions, func(a, b model.Revision) int {
		return cmp.Or(b.Time.Compare(a.Time), b.Begun.Compare(a.Begun), cmp.Compare(b.Number, a.Number))
	})
	return model.Timeline{State: w.state.Name, Revisions: revisions}, errlist.Join(problems, err)
}

// describe reads the body of a revision only if it has no stamp.
func (r recorded) describe(ctx context.Context, revision helm.Revision) (model.Revision, error) {
	entry := model.Revision{
		Target:     r.target,
		Number:     revision.Number,
		Status:     string(revision.Status),
		Time:       revision.Created,
		Stamp:      revision.Stamp,
		Confirmed:  revision.Confirmed,
		SoakFailed: revision.SoakFailed(),
	}
	if revision.Number == r.history.Last().Number {
		entry.Hold = r.history.Hold()
	}
	if stamp := revision.Stamp; stamp != nil {
		entry.Begun = stamp.Time
		entry.Chart = stamp.Chart
		entry.RollbackTo = stamp.RollbackTo
		return entry, nil
	}
	record, err := r.store.Read(ctx, revision)
	if err == nil {
		entry.Begun = record.Made()
		entry.Chart = record.Chart()
		entry.RollbackTo = record.RollbackTo()
	}
	return entry, err
}

// mapRecords is mapTargets for their records.
func mapRecords[R any](a *App, records []recorded, f func(recorded) (R, error)) ([]R, error) {
	targets := make([]*model.Target, len(records))
	byTarget := map[*model.Target]recorded{}
	for i, r := range records {
		targets[i] = r.target
		byTarget[r.target] = r
	}
	return mapTargets(a, targets, func(target *model.Target) (R, error) { return f(byTarget[target]) })
}
