package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/doctor"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Doctor examines the selection. What is wrong with a cluster, a chart or a key is in the
// report; an error means that the state itself cannot be read.
func (a *App) Doctor(ctx context.Context, stuckAfter time.Duration) (*doctor.Report, error) {
	s, locked, err := a.openWithoutKeys(ctx)
	if err != nil {
		return nil, err
	}
	narrowed := len(s.Selection.Selectors) > 0 || s.narrowed
	if err := s.check(); err != nil && (narrowed || len(s.selected.Clusters) == 0) {
		return nil, err
	}
	connections := s.connect(ctx, !narrowed)
	targets, inputs := s.doctorInputs(ctx, len(locked) > 0)
	checker := s.doctorChecker(ctx)
	// A release that a branch has added and claimed is no orphan.
	seeksOrphans := s.state.Name != "" && !narrowed
	claimErrs := make([]error, len(connections))
	if seeksOrphans {
		s.sharing.claims, claimErrs = s.readClaims(ctx, connections)
	}

	subjects := make([]doctor.Subject, len(connections))
	var wg sync.WaitGroup
	for i, conn := range connections {
		own := slices.DeleteFunc(slices.Clone(targets), func(t doctor.Target) bool { return t.Cluster != conn.cluster })
		wg.Go(func() {
			subjects[i] = s.doctorSubject(ctx, conn, own, inputs, seeksOrphans)
			subjects[i].Faults = locked
			subjects[i].Shared = s.isShared(conn.cluster)
			if err := claimErrs[i]; err != nil && len(subjects[i].Orphans) > 0 {
				subjects[i].Orphans = nil
				subjects[i].Notes = append(subjects[i].Notes, doctor.Note{Subject: "whether undeclared releases are orphans, or claimed by a branch", Reason: err.Error()})
			}
		})
	}
	wg.Wait()
	report := doctor.Examine(ctx, subjects, doctor.Options{
		File: a.File, StuckAfter: stuckAfter, Narrowed: narrowed, Checker: checker, Engine: s.engine, Redactor: s.Redactor,
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return report, nil
}

// openWithoutKeys falls back on placeholders where the state's own templates read a SOPS file
// that has no key here. It returns the errors of those files.
func (a *App) openWithoutKeys(ctx context.Context) (s *session, locked []error, err error) {
	if s, err = a.open(ctx, state.Options{}); err == nil {
		err = s.problems.Err()
	}
	locked = slices.DeleteFunc(slices.Clone(errlist.Split(err)), func(err error) bool { return !errors.Is(err, secrets.ErrNoKey) })
	if len(locked) == 0 {
		return s, nil, err
	}
	if s, keylessErr := a.open(ctx, state.Options{Keyless: true}); keylessErr == nil && s.problems.Len() == 0 {
		return s, locked, nil
	}
	return nil, nil, err
}

// doctorInputs loads what it can. The inputs are those of the targets that can be planned.
func (s *session) doctorInputs(ctx context.Context, placeholders bool) ([]doctor.Target, map[model.ID]plan.Input) {
	// A cached chart would hide a repository that refuses us.
	cached := s.charts
	s.charts = &stores{options: cached.options}
	s.charts.options.CacheDir = ""

	targets := make([]doctor.Target, len(s.selected.Targets))
	loaded := make([]*plan.Input, len(targets))
	_ = s.forEach(s.selected.Targets, func(i int, target *model.Target) error { // the errors are in targets
		t := &targets[i]
		t.Target = target
		if placeholders { // which must not be sent to a repository as its password
			input, err := s.removal(ctx, target, "")
			t.Checker, t.Faults = input.Health, errlist.Split(err)
			return nil
		}
		input, err := s.input(ctx, target, s.state.Values)
		if t.Checker = input.Health; err == nil {
			loaded[i] = &input
			return nil
		}
		if target.Installed {
			_, t.ChartErr = s.chart(ctx, target)
		}
		if ref, _, err := s.state.Chart(target); t.ChartErr != nil && err == nil {
			_, err = cached.with(s.lockOf(target)).Get(ctx, ref)
			t.Cached = err == nil
		}
		for _, err := range errlist.Split(err) {
			if t.ChartErr == nil || !strings.Contains(t.ChartErr.Error(), err.Error()) {
				t.Faults = append(t.Faults, err)
			}
		}
		return nil
	})
	inputs, order := map[model.ID]plan.Input{}, s.state.Order(s.selected.Targets)
	for _, input := range loaded {
		if input != nil {
			input.Needs = order[input.Target.ID]
			inputs[input.Target.ID] = *input
		}
	}
	// Without the CRDs and namespaces of what it needs, a target's plan would fail for no fault of its own.
	for count := -1; count != len(inputs); {
		count = len(inputs)
		maps.DeleteFunc(inputs, func(_ model.ID, input plan.Input) bool {
			return slices.ContainsFunc(input.Needs, func(need model.ID) bool { return inputs[need].Target == nil })
		})
	}
	return targets, inputs
}

// doctorChecker has the state's bundles, else those that are shipped. It is nil if they are broken.
func (s *session) doctorChecker(ctx context.Context) *health.Checker {
	loaded, err := s.loadChecks(ctx, orShipped(s.state.Bundles))
	if err != nil {
		return nil
	}
	return loaded.checker
}

func (s *session) doctorSubject(ctx context.Context, conn *connection, targets []doctor.Target, inputs map[model.ID]plan.Input, seeksOrphans bool) doctor.Subject {
	subject := doctor.Subject{Cluster: conn.cluster, Client: conn.client, Targets: targets}
	if err := conn.wait(); err != nil && conn.client == nil {
		subject.OpenErr = err
		return subject
	} else if err != nil {
		subject.ConnectErr = err
		return subject
	}
	if _, wrong := conn.wrongCluster(); wrong {
		return subject
	}
	var own []plan.Input
	var unplanned []string
	for _, t := range targets {
		if input, ok := inputs[t.ID]; ok {
			own = append(own, input)
		} else {
			unplanned = append(unplanned, t.ID.Namespace+"/"+t.ID.Name)
		}
	}
	if len(unplanned) > 0 {
		subject.Notes = append(subject.Notes, doctor.Note{
			Subject: "whether apply could plan " + strings.Join(unplanned, ", "), Reason: "a chart or values are not at hand, so only what is installed was examined",
		})
	}
	planned := s.planCluster(ctx, conn, own, PlanOptions{}, seeksOrphans)
	for _, step := range planned.steps {
		if i := slices.IndexFunc(targets, func(t doctor.Target) bool { return t.ID == step.Target.ID }); i >= 0 {
			targets[i].Step = step
		}
	}
	for _, id := range planned.orphans {
		subject.Orphans = append(subject.Orphans, s.state.Orphan(id))
	}
	for _, warning := range planned.warnings {
		subject.Notes = append(subject.Notes, doctor.Note{Subject: "all that a plan shows", Reason: strings.TrimPrefix(warning, "cluster "+conn.cluster.Name+": ")})
	}
	return subject
}
