package planner

import (
	"context"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Request asks for the plan of one target.
type Request struct {
	Target *model.Target
	Source Source
	// Health has the target's bundles, and Ignore their rules.
	Health *health.Checker
	Ignore []model.IgnoreRule
	// Needs are the targets of this run that it needs.
	Needs []model.ID
	// HasUserHooks is set when a program of the user's runs before the release is written.
	HasUserHooks bool
	// NoHooks leaves out the chart's hooks.
	NoHooks bool
	// Undoes is set when the request takes back a failed revision of this run. It has the objects
	// that were there before that revision.
	Undoes map[model.Key]bool
	// adopted has the fields in which that revision only recorded what someone else had set. It has not changed them, so they stay.
	adopted map[model.Key][]diff.Path
	// Keyless is set for a request without a chart, for a target that may have secrets. It has the target's values
	// with placeholders for those.
	Keyless map[string]any

	// masking is set when an earlier plan of this run has learnt the target's secrets.
	masking *masking
}

// Source is what the release is to become: a Chart, a Revision, what is Running, or Nothing.
type Source interface{ isSource() }

// Chart is a chart with its values.
type Chart struct {
	*charts.Chart
	Values  map[string]any
	Shape   model.Shape
	Secrets Secrets
	// KeyDigests stand for the keys of the SOPS files that the secrets came from.
	KeyDigests []string
	// Unused returns the keys of Values that the chart does not read, but for those that are acknowledged.
	Unused func() []values.Path
	// Locate says where a key is written, or where it belongs. With secret, it belongs among the secrets.
	Locate func(key values.Path, secret bool) Written
	// Force asks for a new revision even if nothing has changed.
	Force bool
	// Load is set while the chart is only an outline, and returns the whole of it.
	Load func(context.Context) (Chart, error)
}

// Written is a key of the values as it may be shown, with its place in the user's files.
type Written struct {
	Key string
	At  model.Position
	// Secret is set if the key's present value comes from a SOPS file or a store, and FromStore if it is a store.
	Secret, FromStore bool
	// AlsoAt are the other places that set the key. Moves is set if a secret value must go from those to At.
	AlsoAt []string
	Moves  bool
	// Computed and Anchored are those of values.Origin.
	Computed, Anchored bool
}

// Revision is one of the release's stored revisions.
type Revision struct {
	// Number is 0 to have the planner choose: the revision At a commit, or else the last good one.
	Number int
	At     *Moment
	// Hold is the one that the rollback places. It is nil for the rollback of atomic.
	Hold *model.Hold
	// Resumes is set when the request was for something else, and an unfinished rollback has taken its place.
	Resumes bool
}

// Running is the release as it is, so that nothing is written.
type Running struct{}

// Nothing is no release at all. Reason says why it is to be uninstalled.
type Nothing struct {
	Reason string
	// Prune is set for an orphan.
	Prune guard.Prune
	// Destroy is set when the user has asked for it, and not the state.
	Destroy bool
	// Successor is the release that takes its place, if it has been renamed.
	Successor model.ID
}

func (Chart) isSource()    {}
func (Revision) isSource() {}
func (Running) isSource()  {}
func (Nothing) isSource()  {}

// Chart returns the request's source if that is a chart.
func (r Request) Chart() (chart Chart, ok bool) {
	chart, ok = r.Source.(Chart)
	return chart, ok
}

// Loaded returns the request with its whole chart.
func (r Request) Loaded(ctx context.Context) (Request, error) {
	chart, _ := r.Chart()
	if chart.Load == nil {
		return r, nil
	}
	loaded, err := chart.Load(ctx)
	if err == nil {
		r.Source = loaded
	}
	return r, err
}

// Removes reports whether the release is not to exist.
func (r Request) Removes() bool {
	_, nothing := r.Source.(Nothing)
	return nothing
}

// Unplanned returns what can be said of a request without its cluster.
func (r Request) Unplanned() *plan.Step {
	step := &plan.Step{
		Target:       r.Target,
		Action:       plan.None,
		Dependencies: plan.Dependencies{Removal: r.Removes(), Needs: r.Needs, Back: r.GoesBack()},
	}
	if nothing, ok := r.Source.(Nothing); ok {
		step.Successor = nothing.Successor
	}
	if chart, ok := r.Chart(); ok {
		step.Chart = chart.Name
		step.To = chart.Version
		step.PostRendered = chart.Shape.PostRenderer != nil
	}
	return step
}

// scope is what all stages of one request share.
type scope struct {
	Request
	planner  *Planner
	id       model.ID
	options  model.Options
	consent  guard.Consent
	findings *findings
	masking  *masking
	// earlier is the plan that this run has already made of the target, or nil.
	earlier *Release
	// fetched is the last revision, from when it is searched for a proof until it is read.
	fetched helm.Fetched
	// loadErr says why the chart could not be loaded.
	loadErr error
}

func (p *Planner) newScope(request Request) *scope {
	s := &scope{
		Request:  request,
		planner:  p,
		id:       request.Target.ID,
		options:  request.Target.Options,
		consent:  guard.ConsentFor(request.Target, p.options.Consent),
		findings: &findings{},
		masking:  request.masking,
	}
	if s.masking == nil {
		s.masking = newMasking(request, p.options.Redactor)
	}
	return s
}

// load fetches the request's chart, unless that has been done.
func (s *scope) load(ctx context.Context) {
	s.Request, s.loadErr = s.Loaded(ctx)
	s.findings.fail(s.loadErr)
}

// protects reports whether a health bundle protects the object's kind from deletion.
func (s *scope) protects(ref model.Ref) bool {
	return s.Health.Policy(ref.Group(), ref.Kind).Protected
}
