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
)

// tally joins the counts that are not zero.
type tally []string

func (t *tally) add(n int, what string) {
	if n > 0 {
		*t = append(*t, fmt.Sprintf("%d %s", n, what))
	}
}

func (t tally) String() string { return strings.Join(t, ", ") }

func inSummary(s *model.Step) bool { return actionOf(s) != "unchanged" || obstacleOf(s) != "" }

// planTotals is the plan in one sentence.
func planTotals(plan *model.Plan) string {
	steps := plan.Steps
	var t tally
	for _, action := range []model.Action{model.ActionInstall, model.ActionUpgrade, model.ActionUninstall} {
		t.add(count(steps, func(s *model.Step) bool { return s.Action == action && s.Result != model.ResultFailed }), "to "+string(action))
	}
	t.add(count(steps, func(s *model.Step) bool { return s.Adopt }), "to adopt")
	t.add(count(steps, (*model.Step).Drifted), "drifted")
	t.add(count(steps, func(s *model.Step) bool { return obstacleOf(s) == "refused" }), "refused")
	t.add(count(steps, func(s *model.Step) bool { return obstacleOf(s) == "error" }), "with errors")
	t.add(count(steps, func(s *model.Step) bool { return s.Left }), "claimed by a branch")
	if len(steps) == 0 {
		return "No changes: no release is selected."
	}
	if len(t) == 0 {
		return fmt.Sprintf("No changes: %s on %s.", model.Count(len(steps), "release"), model.Count(len(byCluster(steps)), "cluster"))
	}
	t.add(count(steps, func(s *model.Step) bool { return !inSummary(s) }), "unchanged")
	return "Plan: " + t.String() + "."
}

func (p *printer) summary(plan *model.Plan) {
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "ACTION", "CHART", "OBJECTS")}
	for _, s := range slices.Concat(byCluster(plan.Steps)...) {
		if inSummary(s) {
			_, t := actionMark(s)
			rows = append(rows, []cell{
				{s.Target.ID.Cluster, plain}, {release(s.Target.ID), plain}, {actionOf(s), t}, {chartOf(s), plain}, {objectsOf(s), plain}, {obstacleOf(s), alarm},
			})
		}
	}
	if len(rows) > 1 {
		p.table(rows)
		p.line(plain, "")
	}
	p.line(strong, "%s", planTotals(plan))
}

func resultTotals(plan *model.Plan) string {
	var t tally
	for _, done := range []struct {
		action model.Action
		word   string
	}{{model.ActionInstall, "installed"}, {model.ActionUpgrade, "upgraded"}, {model.ActionUninstall, "uninstalled"}, {model.ActionNone, "unchanged"}} {
		t.add(count(plan.Steps, func(s *model.Step) bool { return s.Result == model.ResultDone && s.Action == done.action }), done.word)
	}
	for _, result := range []model.Result{model.ResultFailed, model.ResultRefused, model.ResultSkipped} {
		t.add(count(plan.Steps, func(s *model.Step) bool { return s.Result == result }), string(result))
	}
	return "Result: " + cmp.Or(t.String(), "nothing to do") + "."
}

func inResults(s *model.Step) bool {
	return s.Action != model.ActionNone || s.Result != model.ResultDone
}

// Results prints how a rollout ended.
func (t Text) Results(out io.Writer, plan *model.Plan) {
	p := t.printer(out)
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "ACTION", "RESULT", "REVISION", "HEALTH", "TIME")}
	for _, s := range slices.Concat(byCluster(plan.Steps)...) {
		if !inResults(s) {
			continue
		}
		result, revision, took, why := cell{string(s.Result), alarm}, "", "", ""
		switch s.Result {
		case model.ResultDone:
			result.tone = added
		case model.ResultSkipped:
			result.tone, why = changed, s.Error
		}
		if s.Revision > 0 && s.Action != model.ActionUninstall {
			revision = strconv.Itoa(s.Revision)
		}
		if s.Duration > 0 {
			took = s.Duration.Round(100 * time.Millisecond).String()
		}
		rows = append(rows, slices.Concat(
			cells(plain, s.Target.ID.Cluster, release(s.Target.ID), actionOf(s)), []cell{result}, cells(plain, revision, healthOf(s), took), cells(faint, why)))
	}
	if len(rows) > 1 {
		p.line(plain, "")
		p.table(rows)
		p.line(plain, "")
	}
	p.notGated(plan)
	p.line(strong, "%s", resultTotals(plan))
}

// notGated names the kinds that were written with no check of their health.
func (p *printer) notGated(plan *model.Plan) {
	var kinds []string
	for _, s := range plan.Steps {
		for _, object := range s.Health.NotGated {
			if kind, _, _ := strings.Cut(object, " "); inResults(s) && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if slices.Sort(kinds); len(kinds) > 0 {
		p.line(faint, "Not gated (no health check and no status, or exempt): %s", strings.Join(kinds, ", "))
	}
}
