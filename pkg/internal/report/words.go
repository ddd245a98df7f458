package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/plan"
)

func chartOf(s *plan.Outcome) string {
	switch {
	case s.From == "" || s.From == s.To:
		return strings.TrimSpace(s.Chart + " " + s.To)
	case s.To == "":
		return s.Chart + " " + s.From
	default:
		return fmt.Sprintf("%s %s -> %s", s.Chart, s.From, s.To)
	}
}

func actionOf(s *plan.Outcome) string {
	switch {
	case s.RollbackTo > 0:
		return "rollback"
	case s.Writes():
		return string(s.Action)
	case s.Held:
		return "held"
	case s.HoldChange == plan.HoldBegins:
		return "hold"
	case s.HoldChange == plan.HoldEnds:
		return "unhold"
	case s.SkippedForClaim:
		return "claimed"
	case s.Drifted():
		return "drift"
	case s.Adopt:
		return "adopt"
	case s.Revision == 0 && (s.Error != "" || len(s.Refusals) > 0):
		return "unknown"
	default:
		return "unchanged"
	}
}

func heading(s *plan.Outcome) string {
	details := slices.DeleteFunc([]string{chartOf(s), s.Reason}, func(text string) bool { return text == "" || text == "not installed" })
	text := s.Target.ID.Release() + ": " + actionOf(s)
	if len(details) > 0 {
		text += " (" + strings.Join(details, "; ") + ")"
	}
	if isProvisional(s) {
		text += ", provisional"
	}
	return text
}

func isProvisional(s *plan.Outcome) bool {
	return s.Provisional && s.Writes() && s.Result == plan.Planned
}

// isGrave reports whether the step is refused, fails, or deletes something. A short report keeps those.
func isGrave(s *plan.Outcome) bool {
	return obstacleOf(s) != "" || s.Action == plan.Uninstall || slices.ContainsFunc(s.Objects, loses)
}

func actionMark(s *plan.Outcome) (string, tone) {
	switch {
	case s.Result == plan.Failed:
		return "x", alarm
	case s.Action == plan.Install:
		return "+", added
	case s.Action == plan.Upgrade:
		return "~", changed
	case s.Action == plan.Uninstall:
		return "-", removed
	case s.Drifted():
		return "!", drifted
	default:
		return "=", plain
	}
}

// noteworthy reports whether there is anything to say about the step.
func noteworthy(s *plan.Outcome) bool {
	return s.Writes() || s.Drifted() || s.Adopt || s.SkippedForClaim || s.Hold != nil || s.Result == plan.Failed ||
		len(s.Refusals)+len(s.Notes)+len(s.Warnings) > 0
}

// clusterProblem returns the one thing that is wrong with all of a cluster's steps, if that
// is the whole story, as it is for a cluster that cannot be reached.
func clusterProblem(steps []*plan.Outcome) (string, bool) {
	first := steps[0]
	if len(steps) < 2 || first.SkippedForClaim || slices.ContainsFunc(steps, func(s *plan.Outcome) bool {
		return s.Error != first.Error || !slices.Equal(s.Refusals, first.Refusals) || len(s.Objects) > 0
	}) {
		return "", false
	}
	if len(first.Refusals) == 1 {
		return "refused: " + first.Refusals[0].String(), true
	}
	return "error: " + first.Error, first.Result == plan.Failed
}

func objectsOf(s *plan.Outcome) string {
	var t tally
	for _, change := range []plan.Change{plan.Create, plan.Update, plan.Replace, plan.Delete} {
		t.add(s.Count(change), "to "+string(change))
	}
	t.add(len(slices.DeleteFunc(slices.Clone(s.Objects), func(o plan.Object) bool { return len(o.Drift) == 0 })), "drifted")
	return t.String()
}

func obstacleOf(s *plan.Outcome) string {
	switch {
	case s.Result == plan.Failed:
		return "error"
	case len(s.Refusals) > 0:
		return "refused"
	default:
		return ""
	}
}

func healthOf(s *plan.Outcome) string {
	if s.Result != plan.Done && s.Result != plan.Failed || s.Action == plan.Uninstall {
		return ""
	}
	if s.Health.Status == "" && s.Result == plan.Done {
		return "not gated"
	}
	if n := len(s.Health.NotGated); n > 0 && s.Health.Status != "" {
		return fmt.Sprintf("%s (%d not gated)", s.Health.Status, n)
	}
	return s.Health.Status
}
