package app

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// RollbackOptions say where a rollback goes, and why.
type RollbackOptions struct {
	// To is a revision, a commit, or "" for each target's last good revision.
	To     string
	Reason string
}

// revisionNumber is too short to be the start of a commit's hash as git prints it.
var revisionNumber = regexp.MustCompile(`^\d{1,6}$`)

func (o RollbackOptions) checkUsage(w *workspace) error {
	toRevision := revisionNumber.MatchString(o.To)
	targets := w.selected.Targets
	isAnother := func(t *model.Target) bool { return t.ID.Name != targets[0].ID.Name }
	switch {
	case w.state.Implicit:
		return usageErrorf("rollback needs --env: it never covers every environment at once")
	case len(w.Selection.Selectors) == 0 && (o.To == "" || toRevision):
		return usageErrorf("select the releases to roll back with -l, or take all of them back to a commit with --to")
	case toRevision && strings.Trim(o.To, "0") == "":
		return usageErrorf("revisions count from 1; `keelson history` lists them")
	case toRevision && slices.ContainsFunc(targets, isAnother):
		return usageErrorf("each release counts its own revisions, so --to %s takes one release; narrow -l, or name a commit", o.To)
	default:
		return nil
	}
}

// rollbackRequests reads neither charts nor keys.
func (w *workspace) rollbackRequests(
	ctx context.Context, connections []*connection, targets []*model.Target, options PlanOptions,
) ([]planner.Request, error) {
	asked := options.Rollback
	source := planner.Revision{Hold: new(w.newHold(asked.Reason))}
	source.Hold.Diverged = true
	var err error
	if revisionNumber.MatchString(asked.To) {
		source.Number, err = strconv.Atoi(asked.To)
	} else if asked.To != "" {
		source.At, err = w.findMoment(ctx, connections, asked.To)
	}
	if err != nil {
		return nil, err
	}
	w.warnOfUninstalled(targets, source)
	targets = installed(targets)
	needs := w.state.Order(targets)
	var renamed map[model.ID]*model.Target
	if slices.ContainsFunc(targets, func(target *model.Target) bool { return formerSelf(target) != nil }) {
		records, _ := w.readRecords(ctx, connections) // the plan reports a cluster that cannot be read
		renamed = awaitingRename(records)
	}
	return mapTargets(w.App, targets, func(target *model.Target) (planner.Request, error) {
		request, err := w.removal(ctx, target, "")
		request.Target = cmp.Or(renamed[target.ID], target)
		request.Source = source
		for _, need := range needs[target.ID] {
			if former := renamed[need]; former != nil {
				need = former.ID
			}
			request.Needs = append(request.Needs, need)
		}
		// The commit that is rolled back may have broken the values, and then nothing is known to be public.
		if final, valuesErr := w.state.KeylessValues(ctx, target); valuesErr != nil {
			request.Keyless = map[string]any{}
		} else if final.Encrypted {
			request.Keyless = final.Final
		}
		return options.applyTo(request), err
	})
}

// warnOfUninstalled is for a rollback to a commit, which may have had releases that are gone now.
func (w *workspace) warnOfUninstalled(targets []*model.Target, source planner.Revision) {
	var names []string
	for _, target := range filter(targets, func(t *model.Target) bool { return !t.Installed }) {
		names = append(names, target.ID.Release())
	}
	if source.At != nil && len(names) > 0 {
		w.Warn(fmt.Sprintf("a rollback leaves out what has installed: false (%s); to bring such a release back, revert the commit that "+
			"removed it", strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")))
	}
}

// findMoment looks for a commit in the clone, and then in the selection's stamps.
func (w *workspace) findMoment(ctx context.Context, connections []*connection, name string) (*planner.Moment, error) {
	commit, err := w.head().Find(ctx, name, nil)
	if err != nil {
		var stamps []*model.Stamp
		records, _ := w.readRecords(ctx, connections) // the plan reports a cluster that cannot be read
		for _, r := range records {
			stamps = append(stamps, r.history.Stamps("")...)
		}
		commit, err = w.head().Find(ctx, name, stamps)
	}
	if err != nil {
		return nil, usageErrorf("--to: %v", err)
	}
	hasCommit := func(r helm.Revision) bool { return r.Stamp != nil && r.Stamp.Commit != "" }
	includes := func(history helm.History, revision helm.Revision) (bool, error) {
		followsStamped := slices.ContainsFunc(history, func(r helm.Revision) bool { return r.Number < revision.Number && hasCommit(r) })
		switch {
		case hasCommit(revision):
			isConfirmed := revision.Confirmed != nil && w.head().Includes(ctx, commit, revision.Confirmed)
			return isConfirmed || w.head().Includes(ctx, commit, revision.Stamp), nil
		case revision.Created.Before(commit.CommitTime):
			return true, nil
		case followsStamped: // it was made by hand, and belongs to no commit
			return false, nil
		default:
			return false, fmt.Errorf("revision %d has no stamp, so its commit is not known", revision.Number)
		}
	}
	return &planner.Moment{Commit: commit.Commit, Includes: includes}, nil
}

// warnOfMixedRollback is for a change that has reached only some of the selected clusters. The others would lose an earlier one.
func warnOfMixedRollback(steps []*plan.Step, options RollbackOptions) (warnings []string) {
	if options.To != "" && !revisionNumber.MatchString(options.To) {
		return nil
	}
	first := map[string]*plan.Step{}
	for _, step := range filter(steps, func(s *plan.Step) bool { return s.HoldChange == plan.HoldBegins }) {
		name := step.Target.ID.Name
		other := cmp.Or(first[name], step)
		first[name] = other
		// A cluster that has been rolled back already stays where it is, and the others may be there too.
		differs := other.Writes() != step.Writes()
		if other.Stamp != nil && step.Stamp != nil && step.Writes() {
			differs = differs || other.Stamp.Commit != step.Stamp.Commit
		}
		if differs {
			warnings = append(warnings, fmt.Sprintf("%s is not at the same commit on every cluster, or has gone back on some already, "+
				"so they may not all end at the same thing; to undo one change, name the commit before it with --to", name))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// warnOfIdleRollback is for someone who has given --to the bad commit or revision, and not the last good one.
func warnOfIdleRollback(steps []*plan.Step, options RollbackOptions) []string {
	isBusy := func(step *plan.Step) bool { return step.Writes() || step.HoldChange != plan.HoldBegins }
	if options.To == "" || len(steps) == 0 || slices.ContainsFunc(steps, isBusy) {
		return nil
	}
	return []string{fmt.Sprintf("nothing goes back, since the selected releases already run what --to %s names; "+
		"to undo a change, name the commit or the revision before it", options.To)}
}

// rollbackHints name the command that undoes each change that has failed.
func rollbackHints(run plan.Run, file string) (hints []string) {
	type release struct{ environment, selector string }
	var releases []release
	clusters := map[release][]string{}
	for _, o := range run.Outcomes {
		leftFailed := o.Result == plan.Failed && o.Recorded && o.Deployed > 0 && !o.Target.Options.Atomic
		if id := o.Target.ID; (leftFailed || o.SoakFailedNow && o.Revision > 1) && !o.Back && o.Hold == nil {
			key := release{o.Target.Environment, id.Selector()}
			if clusters[key] == nil {
				releases = append(releases, key)
			}
			clusters[key] = append(clusters[key], "--cluster", id.Cluster)
		}
	}
	for _, key := range releases {
		words := []string{"keelson", "rollback"}
		if file != "" {
			words = append(words, "-f", file)
		}
		words = slices.Concat(words, []string{"--env", key.environment}, clusters[key], []string{"-l", key.selector})
		hints = append(hints, "to go back to the last good revision: "+model.ShellCommand(words...))
	}
	return hints
}
