package branch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Run is what the rules of shared environments need to know of a run.
type Run struct {
	Access
	History *History
	Targets []*model.Target
	// SelectsUndeclared reports whether the selection covers a release that the state does not declare.
	SelectsUndeclared func(model.ID) bool
	// Claims are all that the clusters have, expired ones too.
	Claims []Stored
	Steal  model.Scope
	// Destroy and RollBack are set for those commands, which write a target whatever its inputs are.
	Destroy, RollBack bool
	Warn              func(string)
}

// Share is the part of a run that falls to its branch.
type Share struct {
	// Targets are the selected targets that are planned.
	Targets []*model.Target
	// Skipped are those that stay with the branches that have claimed them.
	Skipped []*plan.Step
	// Withdrawn are releases that the branch added and no longer declares.
	Withdrawn []*model.Target
	// Checks has the targets of shared environments, withdrawn ones too.
	Checks map[model.ID]*ClaimCheck
	// Spent are the claims that the run removes from releases that have no step.
	Spent []Stored
	// Narrowed is set when these rules, and no mistake, may have left nothing to plan.
	Narrowed bool
	Notes    []string

	run     Run
	changes changes
}

// Divide works out the branch's share of a run. Outside shared environments that is all of it.
func Divide(ctx context.Context, run Run) (*Share, error) {
	s := &Share{Targets: run.Targets, Checks: map[model.ID]*ClaimCheck{}, run: run}
	s.Narrowed = run.Branch != "" && len(run.State.Environments) == 0
	governed := run.governed()
	if len(governed) == 0 {
		return s, nil
	}
	s.Narrowed = len(run.Targets) > 0
	writer := Writer{State: run.History.StateIdentity(), Branch: run.Branch, DefaultBranch: run.State.Pipeline.DefaultBranch}
	s.changes = changes{Writer: writer, history: run.History}
	followsState := !run.Destroy && !run.RollBack
	if !writer.IsDefault() && followsState {
		var err error
		s.changes, err = s.changes.read(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what branch %s has changed: %w", run.Branch, err)
		}
	}

	s.divideDeclared(ctx)
	if n := len(run.Targets) - len(s.Targets); n > 0 && !writer.IsDefault() {
		s.note("branch %s leaves out %s in %s that it has not changed since it left %s at %.8s",
			run.Branch, model.Count(n, "release"), strings.Join(governed, ", "), writer.DefaultBranch, s.changes.BaseCommit)
	}
	if followsState {
		s.divideUndeclared(ctx)
	}
	return s, nil
}

func (s *Share) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Share) divideDeclared(ctx context.Context) {
	s.Targets = nil
	for _, target := range s.run.Targets {
		if !s.run.governs(target.Environment) {
			s.Targets = append(s.Targets, target)
			continue
		}
		check := s.check(ctx, target.ID, target.Environment)
		s.Checks[target.ID] = check
		if check.Shown.Apply {
			s.Targets = append(s.Targets, target)
		} else if check.IsDefault() {
			s.Skipped = append(s.Skipped, plan.SkipForClaim(target, check.Claim, check.Shown.Note))
		}
	}
}

// divideUndeclared deals with this state's claims on releases that it does not declare here.
func (s *Share) divideUndeclared(ctx context.Context) {
	loaded := s.run.State
	for _, stored := range s.run.Claims {
		claim, id := stored.Claim, stored.Claim.Target
		if s.declares(id) || claim.State != s.changes.State || !s.run.governs(claim.Environment) || !s.run.SelectsUndeclared(id) {
			continue
		}
		check := s.check(ctx, id, claim.Environment)
		addedByBranch := check.Holds(claim) && cmp.Or(claim.Base, check.Base, check.Tip) == ""
		switch {
		case check.IsDefault() && check.Shown.Apply:
			s.Spent = append(s.Spent, stored)
			s.note("%s, which the state does not declare: %s", id, check.Shown.Note)
		case !addedByBranch || loaded.Incomplete(id.Cluster) != nil:
		case !claim.Installs:
			s.Spent = append(s.Spent, stored)
			s.note("%s was there before branch %s declared it, so it stays as it is, and its claim is released", id, s.run.Branch)
		default:
			target := loaded.Orphan(id)
			target.Environment = claim.Environment
			s.Withdrawn = append(s.Withdrawn, target)
			s.Checks[id] = check
		}
	}
}

func (s *Share) declares(id model.ID) bool {
	return slices.ContainsFunc(s.run.State.All(), func(target *model.Target) bool { return target.ID == id })
}

func (s *Share) claimOn(id model.ID) *model.Claim {
	for _, stored := range s.run.Claims {
		if stored.Claim.Target == id {
			return stored.Claim
		}
	}
	return nil
}

func (s *Share) check(ctx context.Context, id model.ID, environment string) *ClaimCheck {
	unmoved := func(claim *model.Claim) bool {
		unmoved, err := s.changes.unmoved(ctx, claim)
		if err != nil {
			s.run.Warn(fmt.Sprintf("cannot tell whether %s has changed what branches have claimed, so that is left to them: %v",
				s.run.Branch, err))
		}
		return unmoved
	}
	inputs := ClaimInputs{
		Writer:      s.changes.Writer,
		Target:      id,
		Environment: s.run.State.Pipeline.Environment(environment),
		Own:         s.changes.own[id].Inputs,
		Base:        s.changes.base[id].Inputs,
		Tip:         s.changes.tip[id].Inputs,
		Unmoved:     unmoved,
		Steal:       s.run.Steal.Covers(id),
		Destroy:     s.run.Destroy,
		RollBack:    s.run.RollBack,
	}
	claim := s.claimOn(id)
	return &ClaimCheck{ClaimInputs: inputs, Claim: claim, Shown: inputs.Decide(claim, time.Now())}
}

// Undeclared is what the rules say of an installed release that the state does not declare.
type Undeclared struct {
	Orphan, Prunable bool
	// Check is set in a shared environment.
	Check *ClaimCheck
}

// Undeclared does not count a release as an orphan if a branch has added it, or if the default branch
// has added it since this branch left.
func (s *Share) Undeclared(ctx context.Context, id model.ID) Undeclared {
	claim, environment := s.claimOn(id), s.run.State.Orphan(id).Environment
	if claim != nil {
		environment = claim.Environment
	}
	environment = cmp.Or(s.changes.base[id].Environment, environment)
	claimed := claim.Live(time.Now())
	if !s.run.governs(environment) {
		return Undeclared{Orphan: !claimed, Prunable: s.run.Branch == "" || s.run.State.Pipeline.Admits(environment, s.run.Branch)}
	}
	check := s.check(ctx, id, environment)
	if check.IsDefault() {
		return Undeclared{Orphan: check.Shown.Apply, Prunable: true, Check: check}
	}
	addedElsewhere := check.Base == "" && (check.Tip != "" || claimed)
	return Undeclared{Orphan: s.Checks[id] == nil && !addedElsewhere, Prunable: check.Shown.Apply, Check: check}
}
