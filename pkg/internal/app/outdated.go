package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/bump"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Outdated compares the selection's charts with their repositories and with what the clusters run. With a level, it
// updates them. With an error, it returns what it could find out and do.
func (a *App) Outdated(ctx context.Context, level bump.Level) (outdated model.Outdated, err error) {
	if level != "" && a.Text != nil {
		return outdated, usageErrorf("--update edits the state, so name its file with -f in place of standard input")
	}
	w, err := a.open(ctx, state.Options{Every: true, Elsewhere: true})
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return outdated, err
	}
	targets := installed(w.selected.Targets)
	connections, _ := w.connect(ctx, targets, nil) // each connection has its own error
	surveys := &memo.Map[*model.Target, survey]{}
	surveyOf := func(target *model.Target) survey {
		found, _ := surveys.Do(target, func() (survey, error) { return w.survey(ctx, target), nil })
		return found
	}
	_, problems := mapTargets(a, targets, func(target *model.Target) (any, error) { return nil, surveyOf(target).Err })
	deployed := w.deployments(ctx, connections, targets, func(target *model.Target) string { return surveyOf(target).Wish.Name })
	if err := ctx.Err(); err != nil {
		return outdated, err
	}

	outdated.Level = string(level)
	var updates map[*model.Target]model.ChartUpdate
	if level != "" {
		updates, outdated.Files, err = w.update(ctx, bump.Request{
			State: w.state, Targets: targets, Level: level,
			Chart: func(target *model.Target) bump.Chart { return surveyOf(target).Chart },
		})
		problems = errlist.Join(problems, err)
	}
	rows := map[surveyKey]int{}
	for _, target := range targets {
		found := surveyOf(target)
		if _, listed := rows[found.key()]; !listed {
			rows[found.key()] = len(outdated.Charts)
			outdated.Charts = append(outdated.Charts, found.row())
		}
		row := &outdated.Charts[rows[found.key()]]
		row.Targets = append(row.Targets, model.OutdatedTarget{Target: target, Deployed: deployed[target], Update: updates[target]})
	}
	slices.SortStableFunc(outdated.Charts, func(a, b model.OutdatedChart) int { return cmp.Compare(a.Chart, b.Chart) })
	return outdated, problems
}

// survey is what a target's repository says of its chart.
type survey struct {
	bump.Chart
	deprecated bool
}

// surveyKey is what the targets of one row have in common.
type surveyKey struct {
	label, address, constraint, current, err string
	devel                                    bool
}

func (s survey) key() surveyKey {
	return surveyKey{s.Wish.Label, s.Wish.Address, s.Constraint, s.Current, fmt.Sprint(s.Err), s.Devel}
}

func (s survey) row() model.OutdatedChart {
	row := model.OutdatedChart{
		Chart: s.Wish.Label, Pinned: s.Current, Deprecated: s.deprecated, Skipped: s.Wish.Fixed,
		Patch: s.Newest(bump.Patch), Minor: s.Newest(bump.Minor), Major: s.Newest(bump.Major),
	}
	if !s.Exact() && s.Wish.Fixed == "" {
		row.Range = s.Constraint
	}
	if s.Err != nil {
		row.Error = s.Err.Error()
	}
	return row
}

func (w *workspace) survey(ctx context.Context, target *model.Target) (s survey) {
	var refErr error
	s.Ref, _, refErr = w.state.Chart(target)
	s.Wish, s.Err = charts.WishOf(s.Ref)
	if refErr != nil {
		s.Wish, s.Err = charts.Wish{Label: s.Wish.Label}, refErr
	}
	s.Constraint, s.Devel = s.Wish.Constraint, s.Ref.Devel
	if s.Exact() {
		s.Current = s.Constraint
	}
	if s.Err != nil || s.Wish.Fixed != "" {
		return s
	}
	if lock := w.lockOf(target); lock != nil && s.Ref.Lockable() {
		s.Lock = w.state.LockFile(target)
		if locked, _, err := lock.Pin(s.Ref); err != nil {
			w.Warn(err.Error())
		} else if s.Current == "" && (bump.Pin{Constraint: locked}).Exact() {
			s.Current = locked
		}
	}
	if !slices.Contains(w.state.Environments, target.Environment) {
		return s // it was read without a key, so its repository's password may be a placeholder
	}
	available, err := w.charts.with(nil).Available(ctx, s.Ref)
	s.Versions, s.deprecated, s.Err = available.Versions, available.Deprecated, err
	s.Current = cmp.Or(s.Current, available.Resolved)
	switch {
	case err != nil:
	case s.Current == "":
		s.Err = fmt.Errorf("chart %s: no version fits %s, and the newest is %s; correct the version, or set devel: true for pre-releases",
			s.Wish.Label, s.Constraint, s.Versions[0])
	case available.Resolved == "":
		w.Warn(fmt.Sprintf("chart %s: its repository does not have version %s", s.Wish.Label, s.Current))
	}
	return s
}

// deployments asks the clusters what they run. One that does not answer gives a warning.
func (w *workspace) deployments(
	ctx context.Context, connections []*connection, targets []*model.Target, chartOf func(*model.Target) string,
) map[*model.Target]model.Deployment {
	found, _ := inParallel(connections, func(conn *connection) (map[*model.Target]model.Deployment, error) {
		own := filter(targets, func(target *model.Target) bool { return target.Cluster == conn.cluster })
		deployments, err := make([]model.Deployment, len(own)), conn.usable()
		if err == nil {
			store := helm.NewStore(conn.client, w.engine)
			deployments, err = mapTargets(w.App, own, func(target *model.Target) (model.Deployment, error) {
				return deploymentOf(ctx, store, target.ID, chartOf(target))
			})
		}
		if err != nil && ctx.Err() == nil {
			w.Warn(fmt.Sprintf("what is deployed on %s is unknown: %v", cmp.Or(conn.cluster.Name, "the cluster"), err))
		}
		byTarget := map[*model.Target]model.Deployment{}
		for i, target := range own {
			byTarget[target] = cmp.Or(deployments[i], model.Deployment{Status: model.UnknownDeployment})
		}
		return byTarget, nil
	})
	all := map[*model.Target]model.Deployment{}
	for _, some := range found {
		maps.Copy(all, some)
	}
	return all
}

// deploymentOf gives the chart's name too, if the release has another chart than the named one.
func deploymentOf(ctx context.Context, store *helm.Store, id model.ID, chart string) (model.Deployment, error) {
	history, err := store.History(ctx, id)
	if err != nil {
		return model.Deployment{}, err
	}
	if !history.Exists() {
		return model.Deployment{Status: model.NotDeployed}, nil
	}
	deployment, revision := model.Deployment{Status: string(history.Last().Status)}, runningRevision(history)
	if revision.Stamp != nil { // which spares reading the record's body
		if version, ok := strings.CutPrefix(revision.Stamp.Chart, chart+"-"); ok && (bump.Pin{Constraint: version}).Exact() {
			deployment.Version = version
			return deployment, nil
		}
	}
	record, err := store.Read(ctx, revision)
	if err != nil {
		return model.Deployment{}, err
	}
	deployment.Version = record.ChartVersion
	if chart != "" && record.ChartName != chart {
		deployment.Version = record.Chart()
	}
	return deployment, nil
}

// runningRevision returns the deployed revision or, if none is, the last.
func runningRevision(history helm.History) helm.Revision {
	if applied, deployed := history.Applied(); deployed && len(applied) > 0 {
		return applied[0]
	}
	return history.Last()
}

// update moves what it can, and writes the state and its lock files together or not at all.
func (w *workspace) update(
	ctx context.Context, request bump.Request,
) (updates map[*model.Target]model.ChartUpdate, files []string, err error) {
	if w.state.Unknown != nil {
		return nil, nil, fmt.Errorf("nothing was updated, since an update is checked in every environment: %w", w.state.Unknown)
	}
	request.Usable = func(ref model.ChartRef, version string) error {
		_, err := w.charts.with(nil).Get(ctx, charts.AtVersion(ref, version))
		return err
	}
	result, err := bump.Plan(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	locks, err := w.relock(ctx, result.State, slices.Collect(maps.Keys(result.Locks)), result.Locks)
	edits := slices.Concat(result.Edits, locks)
	if err == nil {
		err = textfile.Apply(edits)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, edit := range edits {
		files = append(files, textfile.Display(edit.Path))
	}
	failures := make([]error, len(request.Targets))
	for i, target := range request.Targets {
		if update := result.Updates[target]; update.Failed {
			failures[i] = errors.New("not updated: " + update.Note)
		}
	}
	return result.Updates, files, attribute(request.Targets, failures)
}
