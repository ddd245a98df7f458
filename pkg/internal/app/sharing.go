package app

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// sharing is what a run does in shared environments. The zero value is a run that covers none.
type sharing struct {
	history *history
	writer  branch.Writer
	options PlanOptions
	// own, base and tip are read only for a branch other than the default.
	own, base, tip version

	// claims are all that were found, expired ones too.
	claims []heldClaim
	stakes map[model.ID]*branch.Stake
	// left are the targets that stay with the branches that have claimed them.
	left []*model.Step
	// withdrawn are releases that the branch added and no longer declares.
	withdrawn []*model.Target
	// spent are the claims that the run gives up or takes back, on releases that it does not declare.
	spent []heldClaim
}

func (sh *sharing) claimOn(id model.ID) *model.Claim {
	if i := slices.IndexFunc(sh.claims, func(c heldClaim) bool { return c.Claim.Target == id }); i >= 0 {
		return sh.claims[i].Claim
	}
	return nil
}

// governs reports whether the rules of sharing decide what the run does in an environment.
func (s *session) governs(environment string) bool {
	pipeline := s.state.Pipeline
	return s.branch != "" && slices.Contains(s.state.Environments, environment) && pipeline.Shared(environment) && pipeline.Admits(environment, s.branch)
}

func (s *session) coversShared() bool {
	return slices.ContainsFunc(s.state.Environments, s.state.Pipeline.Shared)
}

func (s *session) isShared(cluster *model.Cluster) bool {
	return slices.ContainsFunc(s.state.EnvironmentsOf(cluster.Name), s.state.Pipeline.Shared)
}

// share narrows the selection in shared environments to what the branch may write there.
func (s *session) share(ctx context.Context, connections []*connection, options PlanOptions) error {
	sh := &s.sharing
	sh.options, sh.stakes = options, map[model.ID]*branch.Stake{}
	governed := slices.ContainsFunc(s.state.Environments, s.governs)
	if governed {
		if err := s.learnWriter(ctx); err != nil {
			return err
		}
	}
	if s.findClaims(ctx, connections, options.Writing); !governed {
		return nil
	}
	before := len(s.selected.Targets)
	s.narrowed = s.narrowed || before > 0
	s.selected.Targets = slices.DeleteFunc(s.selected.Targets, func(target *model.Target) bool {
		if !s.governs(target.Environment) {
			return false
		}
		stake := s.stake(ctx, target.ID, target.Environment)
		if sh.stakes[target.ID] = stake; !stake.Shown.Apply && stake.IsDefault() {
			step := &model.Step{Target: target}
			step.Leave(stake.Claim, stake.Shown.Note)
			sh.left = append(sh.left, step)
		}
		return !stake.Shown.Apply
	})
	if n := before - len(s.selected.Targets); n > 0 && !sh.writer.IsDefault() {
		s.notes = append(s.notes, fmt.Sprintf("branch %s leaves out %s in %s that it has not changed since it left %s at %.8s",
			s.branch, model.Count(n, "release"), s.sharedNames(), sh.writer.DefaultBranch, sh.writer.BaseCommit))
	}
	if !options.Destroy {
		s.shareUndeclared(ctx)
	}
	return nil
}

func (s *session) sharedNames() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(s.state.Environments), func(e string) bool { return !s.governs(e) }), ", ")
}

// stateIdentity is what claims know the state by.
func (h *history) stateIdentity() string {
	if h.state.Name != "" {
		return h.state.Name
	}
	repository, _ := h.repository() // outside a repository, the file's name has to do
	return path.Join(".", repository.Prefix, h.stateFile())
}

func (s *session) learnWriter(ctx context.Context) error {
	sh := &s.sharing
	sh.history = s.newHistory(ctx)
	w := &sh.writer
	*w = branch.Writer{State: sh.history.stateIdentity(), Branch: s.branch, DefaultBranch: s.state.Pipeline.DefaultBranch}
	if w.IsDefault() || sh.options.Destroy {
		return nil
	}
	repository, err := sh.history.repository()
	var tip string
	if err == nil {
		tip, err = repository.Tip(ctx, w.DefaultBranch)
	}
	if err == nil {
		w.BaseCommit, err = repository.MergeBase(ctx, tip, w.DefaultBranch)
	}
	if err == nil {
		w.Commit, w.Author, err = repository.Head(ctx)
	}
	var versions []version
	if err == nil {
		versions, err = sh.history.all(ctx, workTree, w.BaseCommit, tip)
	}
	if err != nil {
		return fmt.Errorf("cannot tell what branch %s has changed: %w", w.Branch, err)
	}
	sh.own, sh.base, sh.tip = versions[0], versions[1], versions[2]
	return nil
}

func (s *session) stake(ctx context.Context, id model.ID, environment string) *branch.Stake {
	sh := &s.sharing
	stake := &branch.Stake{Claim: sh.claimOn(id), Case: branch.Case{
		Writer: sh.writer, Target: id, Environment: s.state.Pipeline.Environment(environment),
		Own: sh.own[id].inputs, Base: sh.base[id].inputs, Tip: sh.tip[id].inputs,
		Steal: sh.options.Consent.StealClaims.Covers(id), Destroy: sh.options.Destroy,
		Unmoved: func(claim *model.Claim) bool { return sh.unmoved(ctx, claim) },
	}}
	stake.Shown = stake.Decide(stake.Claim, time.Now())
	return stake
}

// unmoved reports whether the default branch's inputs are still those that a claim started
// from. Digests also differ where a template reads a variable that differs between two jobs, so
// the base is read again here if the clone has it.
func (sh *sharing) unmoved(ctx context.Context, claim *model.Claim) bool {
	h := sh.history
	own, err := h.at(ctx, workTree)
	if err != nil {
		h.Warn(fmt.Sprintf("cannot tell whether %s has changed what branches have claimed, so that is left to them: %v", sh.writer.Branch, err))
	}
	if err != nil || claim.State != sh.writer.State || own[claim.Target].inputs == claim.Base {
		return true
	}
	repository, err := h.repository()
	if err != nil || repository.Commit(ctx, claim.BaseCommit) != claim.BaseCommit {
		return false
	}
	// A run for an older commit has no news for a branch that started from a later one.
	if repository.Precedes(ctx, "HEAD", claim.BaseCommit) && repository.Commit(ctx, "HEAD") != claim.BaseCommit {
		return true
	}
	base, err := h.at(ctx, claim.BaseCommit)
	return err == nil && own[claim.Target].inputs == base[claim.Target].inputs
}

// shareUndeclared deals with this state's claims on releases that it does not declare here.
func (s *session) shareUndeclared(ctx context.Context) {
	sh := &s.sharing
	for _, held := range sh.claims {
		claim, id := held.Claim, held.Claim.Target
		if _, declared := sh.history.wanted[id]; declared || claim.State != sh.writer.State || !s.governs(claim.Environment) || !s.selected.MatchesOrphan(id, "") {
			continue
		}
		switch stake := s.stake(ctx, id, claim.Environment); {
		case stake.IsDefault() && stake.Shown.Apply:
			sh.spent = append(sh.spent, held)
			s.notes = append(s.notes, fmt.Sprintf("%s, which the state does not declare: %s", id, stake.Shown.Note))
		case !stake.Holds(claim) || cmp.Or(claim.Base, stake.Base, stake.Tip) != "" || s.state.Incomplete(id.Cluster) != nil:
		case !claim.Installs:
			sh.spent = append(sh.spent, held)
			s.notes = append(s.notes, fmt.Sprintf("%s was there before branch %s declared it, so it stays as it is, and its claim is released", id, s.branch))
		default:
			target := s.state.Orphan(id)
			target.Environment, sh.stakes[id] = claim.Environment, stake
			sh.withdrawn = append(sh.withdrawn, target)
		}
	}
}

// orphanRule says whether an undeclared release counts as an orphan and, with a stake or none,
// whether this run may prune it. One that a branch has added is no orphan, and neither is one
// that the default branch has added since this branch left it.
func (s *session) orphanRule(ctx context.Context, id model.ID) (orphan, prunable bool, stake *branch.Stake) {
	sh := &s.sharing
	claim, environment := sh.claimOn(id), s.state.Orphan(id).Environment
	if claim != nil {
		environment = claim.Environment
	}
	environment = cmp.Or(sh.base[id].environment, environment)
	if !s.governs(environment) {
		return !claim.Live(time.Now()), s.branch == "" || s.state.Pipeline.Admits(environment, s.branch), nil
	}
	if stake = s.stake(ctx, id, environment); stake.IsDefault() {
		return stake.Shown.Apply, true, stake
	}
	addedElsewhere := stake.Base == "" && (stake.Tip != "" || claim.Live(time.Now()))
	return sh.stakes[id] == nil && !addedElsewhere, stake.Shown.Apply, stake
}

// showSharing adds the claims, and what the run does about them, to a plan.
func (s *session) showSharing(ctx context.Context, run *Run) {
	sh := &s.sharing
	for _, step := range run.steps {
		if claim := sh.claimOn(step.Target.ID); claim.Live(time.Now()) {
			step.Claim = claim
		}
		switch stake := step.Input.Stake; {
		case stake == nil:
		case stake.Shown.Refusal != nil:
			step.Refusals = append([]model.Refusal{*stake.Shown.Refusal}, step.Refusals...)
		case !step.Writes() && len(step.History) == 0 && stake.Claim == nil:
			step.Input.Stake = nil // there is nothing to hold, and perhaps no namespace to hold it in
		case stake.Shown.Note != "":
			step.Notes = append(step.Notes, stake.Shown.Note)
		}
	}
	s.holdUntried(ctx, run)
	run.Plan.Steps, run.spent = append(run.Plan.Steps, sh.left...), sh.spent
	if len(sh.claims) == 0 {
		return
	}
	h := s.newHistory(ctx)
	for _, held := range sh.claims {
		if _, declared := h.wanted[held.Claim.Target]; held.Claim.Live(time.Now()) && (declared || held.Claim.State == h.stateIdentity()) {
			run.Plan.Claims = append(run.Plan.Claims, held.Claim)
		}
	}
}

// holdUntried keeps a claim from opening the way to later environments: a branch that starts
// from a change which failed, as one that fixes it does, hides that failure from the default branch.
func (s *session) holdUntried(ctx context.Context, run *Run) {
	for _, held := range s.sharing.claims {
		i := slices.IndexFunc(s.sharing.left, func(left *model.Step) bool { return left.Claim == held.Claim && left.Target.Installed })
		if i < 0 {
			continue
		}
		target := s.sharing.left[i].Target
		later := slices.DeleteFunc(slices.Clone(run.steps), func(step *plan.Step) bool {
			return step.Target.ID.Name != target.ID.Name || !step.Writes() || step.Input.Remove != "" || step.Untried != nil ||
				!slices.Contains(s.state.Pipeline.Before(step.Target.Environment), target.Environment)
		})
		if len(later) == 0 {
			continue
		}
		input, err := s.input(ctx, target, s.state.Values)
		if err == nil && s.planner(&connection{client: held.store.Client}, PlanOptions{}).HasPassed(ctx, input) {
			continue
		}
		for _, step := range later {
			step.Untried = branch.Untried(held.Claim, step.Target.Environment)
			step.Warnings = append(step.Warnings, "apply holds it back: "+step.Untried.String())
		}
	}
}

// withStakes gives the run's inputs their stakes, and adds the releases that the branch withdraws.
func (s *session) withStakes(ctx context.Context, inputs []plan.Input) []plan.Input {
	for _, target := range s.sharing.withdrawn {
		s.sharing.options.override(target)
		input, err := s.removal(ctx, target, "the branch that added it no longer declares it")
		inputs = append(inputs, input)
		s.problems.Add(err)
	}
	for i := range inputs {
		inputs[i].Stake = s.sharing.stakes[inputs[i].Target.ID]
	}
	return inputs
}
