package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// SavedPlan is a plan that was read from a file.
type SavedPlan struct {
	*plan.Plan
	// File is the file's name, for messages.
	File  string
	steps map[model.ID]*plan.Step
}

// NewSavedPlan fails for a document that cannot be applied.
func NewSavedPlan(file string, run plan.Run) (*SavedPlan, error) {
	switch {
	case run.ID == "":
		return nil, fmt.Errorf("%s comes from a Keelson that could not save plans; make a new plan with `keelson diff --out`", file)
	case run.Applied:
		return nil, fmt.Errorf("%s holds the results of an apply; make a new plan with `keelson diff --out`", file)
	default:
		return &SavedPlan{Plan: run.Plan, File: file, steps: run.StepsByID()}, nil
	}
}

// planFromSaved plans what the saved plan was made for, and fails unless that plan covers the new one.
func (a *App) planFromSaved(ctx context.Context, options PlanOptions) (*Planned, error) {
	saved := options.Saved
	if err := a.checkFlagsAgainst(saved, options.Consent); err != nil {
		return nil, err
	}
	options.Consent = saved.Consent.NarrowedTo(options.Consent)
	options.NoHooks = options.NoHooks || saved.Selection.NoHooks
	options.RequirePromotion = options.RequirePromotion || saved.Selection.RequirePromotion
	options.SkipCRDs = options.SkipCRDs || saved.Selection.SkipCRDs
	options.SkipSchema = options.SkipSchema || saved.Selection.SkipSchema

	w, err := a.openWithin(ctx, saved, options)
	if err != nil {
		return nil, err
	}
	planned, err := w.planRun(ctx, options)
	if _, noMatch := errors.AsType[*state.NoMatchError](err); noMatch {
		return nil, fmt.Errorf("within what %s selects: %w", saved.File, err)
	}
	if err != nil {
		return nil, err
	}
	if err := saved.check(planned.Header); err != nil {
		return nil, err
	}
	if differences := plan.Covers(saved.Plan, planned.Plan); len(differences) > 0 {
		return nil, &NotCoveredError{File: saved.File, Differences: differences}
	}
	for _, id := range plan.Dropped(saved.Plan, planned.Plan) {
		a.Warn(fmt.Sprintf("%s: %s changes it, but the state has changed since and asks for nothing now, so it is left as it is",
			id, saved.File))
	}
	return planned, nil
}

// checkFlagsAgainst lets the command line narrow a saved plan, and never widen it.
func (a *App) checkFlagsAgainst(saved *SavedPlan, consent model.Consent) error {
	for flag, scope := range consent.All {
		for _, pattern := range scope {
			if !saved.Consent.Scope(flag).Includes(pattern) {
				return usageErrorf("%s was made without %s=%s, and apply takes its consent from the plan; "+
					"make a new plan with that flag, or leave it out", saved.File, flag, model.ShellWord(pattern))
			}
		}
	}
	for _, flag := range saved.Selection.Overrides {
		if !slices.Contains(overrideFlags(a.Overrides), flag) {
			return usageErrorf("%s was made with %s, whose values a plan does not keep; pass the same again", saved.File, flag)
		}
	}
	planned := a.Environment == "" || a.Environment == saved.Selection.Environment ||
		slices.ContainsFunc(saved.Steps, func(step *plan.Step) bool { return step.Target.Environment == a.Environment })
	if !planned {
		return usageErrorf("%s does not include the environment %s; leave out --env, or make a new plan", saved.File, a.Environment)
	}
	return nil
}

// openWithin opens the state with the part of the saved plan's selection that the command line selects too.
func (a *App) openWithin(ctx context.Context, saved *SavedPlan, options PlanOptions) (*workspace, error) {
	settings := *a
	settings.Environment = cmp.Or(a.Environment, saved.Selection.Environment)
	opened, err := settings.openForPlan(ctx, options)
	if _, noMatch := errors.AsType[*state.NoMatchError](err); noMatch && a.Environment == "" && settings.Environment != "" {
		err = saved.misfit(err)
	}
	if err != nil {
		return nil, err
	}
	if err := saved.check(plan.Header{State: opened.state.Name}); err != nil {
		return nil, err
	}

	query := state.Selection{Clusters: saved.Selection.Clusters, Selectors: saved.Selection.Selectors, Unplaced: true}
	for needs, flag := range needsFlags() {
		if flag == saved.Selection.Needs {
			query.Needs = needs
		}
	}
	if changed := saved.Selection.Changed; changed != nil {
		query.Only = func(target *model.Target) bool { return slices.Contains(changed, target.ID) }
	}
	selected, err := opened.state.Select(query)
	if err != nil {
		return nil, cmp.Or(opened.problems, saved.misfit(err))
	}
	outer := newSelection(selected)
	outer.narrowed = query.Only != nil
	w := *opened
	w.selected = opened.selected.within(outer)
	if len(a.Selection.Clusters) == 0 && len(query.Clusters) > 0 { // the plan names the clusters, so the command line need not
		w.App = new(*opened.App)
		w.Selection.Clusters = query.Clusters
		w.selected.Unplaced = outer.Unplaced
	}
	return &w, nil
}

// misfit is for a selection that the state no longer has. That is no mistake in the command line.
func (s *SavedPlan) misfit(cause error) error {
	return fmt.Errorf("%s is for the state %q, and its selection does not fit this one: %s; "+
		"name the right state with -f, or make a new plan", s.File, s.State, cause.Error())
}

func (s *SavedPlan) check(fresh plan.Header) error {
	if refusal := guard.SavedPlan(s.Header, fresh); refusal != nil {
		return fmt.Errorf("%s: %s; nothing was written", s.File, refusal)
	}
	return nil
}

// NotCoveredError says what a run would do now that its saved plan did not show.
type NotCoveredError struct {
	File        string
	Differences []plan.Difference
}

func (e *NotCoveredError) Error() string {
	lines := []string{e.File + " does not cover what apply would do now:"}
	for _, difference := range e.Differences {
		lines = append(lines, fmt.Sprintf("  %s: %s", difference.Target, difference.Text))
	}
	return strings.Join(lines, "\n") + "\nnothing was written; make a new plan with `keelson diff --out`, and have it reviewed"
}
