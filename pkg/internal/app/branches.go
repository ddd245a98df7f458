package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// branchOf returns the branch that the run is for.
func (a *App) branchOf(ctx context.Context, loaded *state.State) (string, error) {
	if name := branch.Given(a.Branch, loaded.Pipeline.DefaultBranch, os.Getenv); name != "" {
		return name, nil
	}
	repository, err := branch.Open(ctx, filepath.Dir(loaded.Path))
	name := ""
	if err == nil {
		name, err = repository.Current(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("the state's environments depend on the branch, which is unknown (%w); check one out, or name it with --branch or KEELSON_BRANCH", err)
	}
	return name, nil
}

// writable keeps a run that names no environment to those that its branch may write to.
func (a *App) writable(ctx context.Context) func(*state.State) ([]string, error) {
	return func(loaded *state.State) ([]string, error) {
		if !loaded.Pipeline.UsesBranches() {
			return loaded.Environments, nil
		}
		name, err := a.branchOf(ctx, loaded)
		return slices.DeleteFunc(slices.Clone(loaded.Environments), func(e string) bool { return !loaded.Pipeline.Admits(e, name) }), err
	}
}

// learnBranch finds the branch if the run depends on it, and says what it may not write to.
func (s *session) learnBranch(ctx context.Context, options PlanOptions) (err error) {
	pipeline := s.state.Pipeline
	if !pipeline.UsesBranches() {
		if s.Branch != "" && s.BranchFlag {
			s.Warn("--branch has no effect, since no environment of the state sets branches")
		}
		return nil
	}
	if s.branch, err = s.branchOf(ctx, s.state); err != nil {
		if options.Writing || slices.ContainsFunc(s.state.Environments, pipeline.Shared) {
			return err
		}
		return nil
	}
	var closed []string
	for _, environment := range pipeline.Environments {
		if !pipeline.Admits(environment.Name, s.branch) && (s.state.Implicit || slices.Contains(s.state.Environments, environment.Name)) {
			closed = append(closed, environment.Name)
		}
	}
	if len(closed) > 0 && (s.state.Implicit || !options.Writing) {
		s.notes = append(s.notes, fmt.Sprintf("branch %s may not write to %s, so apply leaves %s out", s.branch, strings.Join(closed, ", "), pronoun(closed)))
	}
	s.narrowed = s.narrowed || len(s.state.Environments) == 0
	return nil
}

func pronoun(names []string) string {
	if len(names) == 1 {
		return "it"
	}
	return "them"
}

// refuseBranch is the guard against a write to an environment that does not admit the branch.
// It needs neither a cluster nor a key, since such a branch should have neither.
func (s *session) refuseBranch() *Run {
	pipeline := s.state.Pipeline
	if s.state.Implicit || len(s.selected.Targets) == 0 || pipeline.Admits(s.state.Environments[0], s.branch) {
		return nil
	}
	environment, run := s.state.Environments[0], &Run{Plan: &model.Plan{}}
	for _, target := range s.selected.Targets {
		step := plan.Unplanned(plan.Input{Target: target})
		step.Refusals = []model.Refusal{{
			Reason: fmt.Sprintf("branch %s may not write to environment %s, which admits %s", s.branch, environment, strings.Join(pipeline.Writers(environment), ", ")),
			Remedy: "merge the change, and apply from there; no flag lifts this",
		}}
		run.steps, run.Plan.Steps = append(run.steps, step), append(run.Plan.Steps, &step.Step)
	}
	return run
}

// noteBypass says where the selection leaves out an environment that should have come first.
func (s *session) noteBypass() {
	covered := map[string]bool{}
	for _, target := range s.state.Targets {
		covered[target.Environment] = covered[target.Environment] || slices.Contains(s.selected.Clusters, target.Cluster)
	}
	for _, environment := range s.state.Environments {
		skipped := slices.DeleteFunc(s.state.Pipeline.Before(environment), func(earlier string) bool {
			reached, hasTargets := covered[earlier]
			return reached || !hasTargets && slices.Contains(s.state.Environments, earlier)
		})
		if covered[environment] && len(skipped) > 0 {
			s.notes = append(s.notes, fmt.Sprintf("this run bypasses after: it writes to %s without %s first", environment, strings.Join(skipped, ", ")))
		}
	}
}
