package app

import (
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// PlanOptions say what to plan.
type PlanOptions struct {
	// Writing is set when the plan is to be carried out, Force for sync, and Destroy to
	// uninstall all that is selected.
	Writing, Force, Destroy bool
	// Rollback, if set, takes the selection back to stored revisions.
	Rollback                   *RollbackOptions
	RequirePromotion, SkipSoak bool
	Consent                    model.Consent
	Display                    planner.Display
	// Saving is set when another process may apply the plan.
	Saving bool
	// Saved, if set, is a plan that must cover this one. It gives the selection and the consent.
	Saved *SavedPlan

	// Timeout, unless it is 0, and Wait, unless it is nil, override the state's.
	Timeout                       time.Duration
	Wait                          *bool
	WaitForJobs, DeleteWait       bool
	SkipCRDs, SkipSchema, NoHooks bool

	// witnessing is set when the plan only serves as another's evidence.
	witnessing bool
}

// command is what hooks are told that the user ran.
func (o PlanOptions) command() string {
	switch {
	case o.Destroy:
		return "destroy"
	case o.Rollback != nil:
		return "rollback"
	case o.Force:
		return "sync"
	case o.Writing:
		return "apply"
	default:
		return "diff"
	}
}

// followsState reports whether the run brings the clusters to what the state describes.
func (o PlanOptions) followsState() bool { return !o.Destroy && o.Rollback == nil }

func (o PlanOptions) prunes() bool { return len(o.Consent.Prune) > 0 }

// applyTo returns a request with the settings that the flags override. Its target is a copy.
func (o PlanOptions) applyTo(request planner.Request) planner.Request {
	target := *request.Target
	settings := &target.Options
	if o.Timeout > 0 {
		settings.Timeout = o.Timeout
		settings.TimeoutForced = true
	}
	if o.Wait != nil {
		settings.Wait = *o.Wait
	}
	if o.SkipCRDs {
		settings.CRDs = model.CRDsSkip
	}
	request.NoHooks = o.NoHooks
	settings.WaitForJobs = settings.WaitForJobs || o.WaitForJobs
	settings.DeleteWait = settings.DeleteWait || o.DeleteWait
	settings.SkipSchemaValidation = settings.SkipSchemaValidation || o.SkipSchema
	request.Target = &target

	if chart, ok := request.Chart(); ok {
		chart.Force = o.Force
		request.Source = chart
	}
	return request
}

func (o PlanOptions) checkUsage(w *workspace) error {
	loaded := w.state
	coversEnvironments := loaded.Implicit && (len(w.selected.Clusters) > 0 || len(w.Selection.Clusters) == 0)
	switch {
	case o.Rollback != nil:
		return o.Rollback.checkUsage(w)
	case coversEnvironments && o.Destroy:
		return usageErrorf("destroy needs --env: it never covers every environment at once")
	case coversEnvironments && o.prunes():
		return usageErrorf("--prune needs --env: it never covers every environment at once")
	case o.prunes() && loaded.Name == "":
		return usageErrorf("--prune finds releases by the state's name, and %s has none; add name: to it, and apply once", loaded.File)
	default:
		return nil
	}
}
