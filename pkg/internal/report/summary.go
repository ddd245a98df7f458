package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// tally joins the counts that are not zero.
type tally []string

func (t *tally) add(n int, what string) {
	if n > 0 {
		*t = append(*t, fmt.Sprintf("%d %s", n, what))
	}
}

func (t tally) String() string { return strings.Join(t, ", ") }

func inSummary(s *plan.Outcome) bool { return actionOf(s) != "unchanged" || obstacleOf(s) != "" }

// planTotals is the plan's headline.
func planTotals(run plan.Run) string { return stepTotals(run) + orphanTotals(run) }

func orphanTotals(run plan.Run) string {
	if len(run.Orphans) == 0 {
		return ""
	}
	return fmt.Sprintf(" %s left running.", model.Count(len(run.Orphans), "orphan"))
}

// actionTally counts what the steps are to write.
func actionTally(steps []*plan.Outcome) (t tally) {
	for _, verb := range []string{"install", "upgrade", "uninstall", "roll back", "hold", "unhold"} {
		action := strings.ReplaceAll(verb, " ", "")
		t.add(count(steps, func(s *plan.Outcome) bool { return actionOf(s) == action && s.Result != plan.Failed }), "to "+verb)
	}
	t.add(count(steps, func(s *plan.Outcome) bool { return s.Adopt }), "to adopt")
	return t
}

func stepTotals(run plan.Run) string {
	steps := run.Outcomes
	t := actionTally(steps)
	t.add(count(steps, func(s *plan.Outcome) bool { return s.Held }), "held")
	t.add(count(steps, (*plan.Outcome).Drifted), "drifted")
	t.add(count(steps, func(s *plan.Outcome) bool { return obstacleOf(s) == "refused" }), "refused")
	t.add(count(steps, func(s *plan.Outcome) bool { return obstacleOf(s) == "error" }), "with errors")
	t.add(count(steps, func(s *plan.Outcome) bool { return s.SkippedForClaim }), "claimed by a branch")
	if len(steps) == 0 {
		return "No changes: no release is selected."
	}
	if len(t) == 0 {
		return fmt.Sprintf("No changes: %s on %s.", model.Count(len(steps), "release"), model.Count(len(byCluster(steps)), "cluster"))
	}
	t.add(count(steps, func(s *plan.Outcome) bool { return !inSummary(s) }), "unchanged")
	return "Plan: " + t.String() + "."
}

func (p *printer) summary(run plan.Run) {
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "ACTION", "CHART", "OBJECTS")}
	for _, s := range slices.Concat(byCluster(run.Outcomes)...) {
		if inSummary(s) {
			_, t := actionMark(s)
			rows = append(rows, []cell{
				{s.Target.ID.Cluster, plain}, {s.Target.ID.Release(), plain},
				{actionOf(s), t}, {chartOf(s), plain}, {objectsOf(s), plain}, {obstacleOf(s), alarm},
			})
		}
	}
	if len(rows) > 1 {
		p.table(rows)
		p.line(plain, "")
	}
	p.line(strong, "%s", planTotals(run))
	if note := blockedNote(run); note != "" {
		p.line(changed, "%s", note)
	}
}

// blockedNote keeps a headline's "to upgrade" from being taken for a promise, where a refusal or an error stops those writes.
func blockedNote(run plan.Run) string {
	var firsts []*plan.Outcome
	for _, steps := range byCluster(run.Outcomes) {
		blocked := slices.ContainsFunc(steps, func(s *plan.Outcome) bool { return obstacleOf(s) != "" })
		if blocked && !run.Applied && len(actionTally(steps)) > 0 {
			firsts = append(firsts, steps[0])
		}
	}
	if len(firsts) == 0 {
		return ""
	}
	return "Nothing is written to " + nameClusters(firsts) + " while a release there is refused or has an error."
}

func resultTotals(run plan.Run) string {
	var t tally
	for _, word := range []string{"installed", "upgraded", "rolled back", "uninstalled", "adopted", "held", "no longer held", "unchanged"} {
		t.add(count(run.Outcomes, func(s *plan.Outcome) bool { return s.Result == plan.Done && doneWord(s) == word }), word)
	}
	for _, result := range []plan.Result{plan.Failed, plan.Undone, plan.Refused, plan.Skipped} {
		t.add(count(run.Outcomes, func(s *plan.Outcome) bool { return s.Result == result }), string(result))
	}
	return "Result: " + cmp.Or(t.String(), "nothing to do") + "." + driftTotals(run) + orphanTotals(run)
}

// driftTotals keeps "unchanged" from being taken for "as the state describes".
func driftTotals(run plan.Run) string {
	n := count(run.Outcomes, func(s *plan.Outcome) bool { return s.Result == plan.Done && actionOf(s) == "drift" })
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" %s left drifted.", model.Count(n, "release"))
}

func doneWord(s *plan.Outcome) string {
	switch {
	case s.RollbackTo > 0:
		return "rolled back"
	case s.Hold != nil:
		return "held"
	case s.Adopt:
		return "adopted"
	case s.HoldChange == plan.HoldEnds && !s.Writes():
		return "no longer held"
	default:
		return map[plan.Action]string{
			plan.Install: "installed", plan.Upgrade: "upgraded", plan.Uninstall: "uninstalled", plan.None: "unchanged",
		}[s.Action]
	}
}

func inResults(s *plan.Outcome) bool {
	return s.Writes() || s.Adopt || s.Result != plan.Done || s.Hold != nil || s.HoldChange != ""
}

// Results prints how a rollout ended.
func (t Text) Results(out io.Writer, run plan.Run) {
	p := t.printer(out)
	p.chartNotes(run)
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "ACTION", "RESULT", "REVISION", "HEALTH", "TIME")}
	if p.width > 0 {
		rows[0][4].text = "REV"
	}
	// One failure skips every later release for the same reason, so a terminal gets one line for those with nothing to write.
	var idle []*plan.Outcome
	for _, s := range slices.Concat(byCluster(run.Outcomes)...) {
		if !inResults(s) {
			continue
		}
		if p.width > 0 && !p.full && s.Result == plan.Skipped && actionOf(s) == "unchanged" {
			idle = append(idle, s)
			continue
		}
		result, revision, took, why := cell{string(s.Result), alarm}, "", "", ""
		switch s.Result {
		case plan.Done:
			result.tone = added
			if s.Held {
				why = "held " + s.Hold.String()
			}
		case plan.Skipped, plan.Undone:
			result.tone, why = changed, strings.ReplaceAll(s.Error, "\n", "; ")
		}
		if s.Revision > 0 && s.Action != plan.Uninstall {
			revision = strconv.Itoa(s.Revision)
		}
		if s.Duration > 0 {
			took = s.Duration.Round(100 * time.Millisecond).String()
		}
		subject := cells(plain, s.Target.ID.Cluster, s.Target.ID.Release(), actionOf(s))
		details := cells(plain, revision, healthOf(s), took)
		rows = append(rows, slices.Concat(subject, []cell{result}, details, cells(faint, why)))
	}
	if len(rows) > 1 {
		p.line(plain, "")
		p.table(rows)
		p.line(plain, "")
	}
	for _, same := range groupBy(idle, func(s *plan.Outcome) string { return s.Error }) {
		clusters := convert(byCluster(same), func(steps []*plan.Outcome) string { return steps[0].Target.ID.Cluster })
		why := strings.ReplaceAll(same[0].Error, "\n", "; ")
		p.line(faint, "Skipped %s on %s: %s", model.Count(len(same), "unchanged release"), strings.Join(clusters, ", "), why)
	}
	p.notGated(run)
	p.line(strong, "%s", resultTotals(run))
}

// notGated names the kinds that were written with no check of their health.
func (p *printer) notGated(run plan.Run) {
	var kinds []string
	for _, s := range run.Outcomes {
		for _, object := range s.Health.NotGated {
			if kind, _, _ := strings.Cut(object, " "); inResults(s) && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	slices.Sort(kinds)
	if len(kinds) > 0 {
		p.line(faint, "Not gated (no health check and no status, or exempt): %s", strings.Join(kinds, ", "))
	}
}
