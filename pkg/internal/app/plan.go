package app

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/rollout"
	"github.com/keelson/keelson/pkg/internal/state"
)

// PlanOptions say what to plan.
type PlanOptions struct {
	// Writing is set when the plan is to be carried out, Force for sync, and Destroy to
	// uninstall all that is selected.
	Writing, Force, Destroy bool
	Consent                 model.Consent
	ShowSecrets             bool
	Context                 int
	// Timeout, unless it is 0, and Wait, unless it is nil, override the state's.
	Timeout                           time.Duration
	Wait                              *bool
	WaitForJobs, SkipCRDs, SkipSchema bool
	// Hide, if set, picks the objects whose lines are left out of what is shown.
	Hide func(*model.Step, model.Ref) bool
}

// command is what hooks are told that the user ran.
func (o PlanOptions) command() string {
	switch {
	case o.Destroy:
		return "destroy"
	case o.Force:
		return "sync"
	case o.Writing:
		return "apply"
	default:
		return "diff"
	}
}

// Run is a plan that can be carried out.
type Run struct {
	// Plan is what is shown. Apply fills in the results.
	Plan  *model.Plan
	steps []*plan.Step
	// spent are claims that Apply removes, on releases that have no step.
	spent   []heldClaim
	session *session
	options PlanOptions
}

// clusterPlan is one cluster's part of a run.
type clusterPlan struct {
	steps    []*plan.Step
	orphans  []model.ID
	warnings []string
	err      error
}

// Plan plans the selection against the live clusters. An error means that the input is bad;
// what is wrong with a cluster or a target is in the plan.
func (a *App) Plan(ctx context.Context, options PlanOptions) (*Run, error) {
	var load state.Options
	if options.Writing && !options.Destroy && len(options.Consent.Prune) == 0 {
		load.Narrow = a.writable(ctx)
	}
	s, err := a.open(ctx, load)
	if err != nil {
		return nil, err
	}
	if err := s.checkUsage(options); err != nil {
		return nil, err
	}
	if s.problems.Len() == 0 {
		if err := s.learnBranch(ctx, options); err != nil {
			return nil, err
		}
	}
	if options.Writing && s.problems.Len() == 0 {
		if refused := s.refuseBranch(); refused != nil {
			return refused, nil
		}
		if !options.Destroy {
			s.noteBypass()
		}
	}
	connections := s.connect(ctx, s.seeksOrphans(options) || s.coversShared())
	if s.problems.Len() == 0 {
		if err := s.share(ctx, connections, options); err != nil {
			return nil, err
		}
	}
	if err := s.prepare(ctx, options.command(), options.Writing); err != nil {
		return nil, err
	}
	return s.plan(ctx, connections, s.withStakes(ctx, s.planInputs(ctx, options)), options)
}

func (s *session) seeksOrphans(options PlanOptions) bool {
	return s.state.Name != "" && !options.Destroy
}

func (s *session) plan(ctx context.Context, connections []*connection, inputs []plan.Input, options PlanOptions) (*Run, error) {
	seeksOrphans := s.seeksOrphans(options)
	if s.problems.Len() > 0 || !seeksOrphans && len(inputs) == 0 && !s.narrowed {
		return nil, s.check()
	}
	plans := make([]clusterPlan, len(connections))
	var wg sync.WaitGroup
	for i, conn := range connections {
		own := slices.DeleteFunc(slices.Clone(inputs), func(in plan.Input) bool { return in.Target.Cluster != conn.cluster })
		wg.Go(func() { plans[i] = s.planCluster(ctx, conn, own, options, seeksOrphans) })
	}
	wg.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	run := &Run{Plan: &model.Plan{Notes: s.notes}, session: s, options: options}
	for _, part := range plans {
		run.steps = append(run.steps, part.steps...)
		run.Plan.Orphans = append(run.Plan.Orphans, part.orphans...)
		run.Plan.Warnings = append(run.Plan.Warnings, part.warnings...)
		s.problems.Add(part.err)
	}
	// Pruning is done once nothing is left to prune, so that it can stand in a pipeline.
	if s.problems.Len() > 0 || len(run.steps) == 0 && !s.narrowed && (len(s.Selection.Selectors) > 0 || len(run.Plan.Orphans) == 0 && len(options.Consent.Prune) == 0) {
		return nil, s.check()
	}
	s.refuseAliases(ctx, run.steps)
	plan.Order(run.steps)
	run.Plan.Warnings = append(run.Plan.Warnings, plan.Promote(run.steps, s.state.Pipeline)...)
	for _, step := range run.steps {
		run.Plan.Steps = append(run.Plan.Steps, &step.Step)
	}
	s.showSharing(ctx, run)
	s.warnIdleConsent(options.Consent, run)
	return run, nil
}

func (s *session) checkUsage(options PlanOptions) error {
	prunes := len(options.Consent.Prune) > 0
	switch {
	case s.problems.Len() > 0:
		return nil
	case s.state.Implicit && options.Destroy:
		return &UsageError{"destroy needs --env: it never covers every environment at once"}
	case s.state.Implicit && prunes:
		return &UsageError{"--prune needs --env: it never covers every environment at once"}
	case prunes && s.state.Name == "":
		return &UsageError{"--prune finds releases by the state's name, and " + s.state.File + " has none; add name: to it, and apply once"}
	default:
		return nil
	}
}

func (s *session) planInputs(ctx context.Context, options PlanOptions) []plan.Input {
	targets := s.selected.Targets
	var inputs []plan.Input
	if options.Destroy {
		for _, target := range targets {
			input, err := s.removal(ctx, target, "destroy")
			inputs = append(inputs, input)
			s.problems.Add(err)
		}
	} else {
		inputs = s.inputs(ctx)
	}
	order := s.state.Order(targets)
	for i, target := range targets {
		inputs[i].Needs = order[target.ID]
		options.override(target)
	}
	return inputs
}

func (o PlanOptions) override(target *model.Target) {
	if o.Timeout > 0 {
		target.Options.Timeout, target.Options.TimeoutForced = o.Timeout, true
	}
	if o.Wait != nil {
		target.Options.Wait = *o.Wait
	}
	if o.SkipCRDs {
		target.Options.CRDs = model.CRDsSkip
	}
	target.Options.WaitForJobs = target.Options.WaitForJobs || o.WaitForJobs
	target.Options.SkipSchemaValidation = target.Options.SkipSchemaValidation || o.SkipSchema
}

func (s *session) planner(conn *connection, options PlanOptions) *plan.Planner {
	return plan.New(conn.client, plan.Options{
		State: s.state.Name, Consent: options.Consent, Force: options.Force, Writing: options.Writing,
		ShowSecrets: options.ShowSecrets, Context: options.Context, Hide: options.Hide, Engine: s.engine, Redactor: s.Redactor,
		Declared: s.declared,
		Unselected: func(ctx context.Context, target *model.Target) (plan.Input, error) {
			return s.input(ctx, target, s.state.KeylessValues)
		},
	})
}

func (s *session) planCluster(ctx context.Context, conn *connection, inputs []plan.Input, options PlanOptions, seeksOrphans bool) (out clusterPlan) {
	unplanned := func(mark func(*plan.Step), problem string) clusterPlan {
		for _, input := range inputs {
			step := plan.Unplanned(input)
			mark(step)
			out.steps = append(out.steps, step)
		}
		if len(inputs) == 0 {
			out.warnings = []string{fmt.Sprintf("cluster %s was not searched for orphans or claims: %s", conn.cluster.Name, problem)}
		}
		return out
	}
	if err := conn.wait(); err != nil {
		return unplanned(func(step *plan.Step) { step.Result, step.Error = model.ResultFailed, "connect: "+err.Error() }, err.Error())
	}
	if refusal, wrong := conn.wrongCluster(); wrong {
		return unplanned(func(step *plan.Step) { step.Refusals = []model.Refusal{refusal} }, refusal.Reason)
	}
	if apis := conn.client.APIs(); !apis.ValidatesFields() {
		out.warnings = append(out.warnings, fmt.Sprintf("cluster %s runs Kubernetes %s, which is older than Keelson supports: "+
			"its dry runs let misspelt fields pass", conn.cluster.Name, apis.Version))
	}
	planner := s.planner(conn, options)
	if seeksOrphans {
		inputs = append(inputs, s.findOrphans(ctx, planner, options, &out)...)
	}
	out.steps = planner.Plan(ctx, inputs)
	if planner.ReadOnly() && !options.Writing {
		out.warnings = append(out.warnings, fmt.Sprintf("cluster %s: these credentials are read-only, so the server could not dry-run the changes; "+
			"they were normalised locally, and invalid or immutable fields will show only at apply", conn.cluster.Name))
	}
	return out
}

// warnIdleConsent points out a narrowed consent that can never apply, such as a misspelt one.
func (s *session) warnIdleConsent(consent model.Consent, run *Run) {
	for flag, scope := range map[string]model.Scope{
		"--overwrite-drift": consent.OverwriteDrift, "--allow-delete": consent.AllowDelete, "--take-ownership": consent.TakeOwnership, "--prune": consent.Prune,
		"--steal-claims": consent.StealClaims,
	} {
		for _, pattern := range scope {
			if pattern != "*" && !slices.ContainsFunc(run.steps, func(step *plan.Step) bool { return model.Match(pattern, step.Target.ID.String()) }) {
				s.Warn(fmt.Sprintf("%s=%s matches no target of this run; the form is cluster/namespace/name, with * for any part", flag, pattern))
			}
		}
	}
}

// Hold marks the steps that will not run, and reports whether any write is left.
func (r *Run) Hold() (writes bool) {
	rollout.Hold(r.steps)
	return slices.ContainsFunc(r.steps, func(step *plan.Step) bool { return step.Result == model.ResultPlanned && step.Locks() })
}

// Apply rolls out what Hold has left.
func (r *Run) Apply(ctx context.Context, options rollout.Options) {
	r.preApply(ctx)
	options.Programs = r.programs
	rollout.Run(ctx, r.steps, options)
	for _, held := range r.spent {
		if err := held.release(ctx); err != nil {
			options.Emit(model.Event{Target: held.Claim.Target, Kind: model.EventNotice, Text: err.Error()})
		}
	}
}

// Err gathers the targets that failed and, once the run is held or applied, those that were refused.
func (r *Run) Err() error {
	targets := make([]*model.Target, len(r.steps))
	errs := make([]error, len(r.steps))
	for i, step := range r.steps {
		var problems errlist.List
		if step.Result == model.ResultFailed {
			problems.Add(fmt.Errorf("%s", step.Error))
		}
		for _, refusal := range step.Refusals {
			if step.Result == model.ResultRefused {
				problems.Add(fmt.Errorf("refused: %s", refusal))
			}
		}
		targets[i], errs[i] = step.Target, problems.Err()
	}
	return attribute(targets, errs)
}
