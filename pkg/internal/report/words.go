package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

func release(id model.ID) string { return id.Namespace + "/" + id.Name }

func chartOf(s *model.Step) string {
	switch {
	case s.From == "" || s.From == s.To:
		return strings.TrimSpace(s.Chart + " " + s.To)
	case s.To == "":
		return s.Chart + " " + s.From
	default:
		return fmt.Sprintf("%s %s -> %s", s.Chart, s.From, s.To)
	}
}

func actionOf(s *model.Step) string {
	switch {
	case s.Action != model.ActionNone:
		return string(s.Action)
	case s.Left:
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

func heading(s *model.Step) string {
	details := slices.DeleteFunc([]string{chartOf(s), s.Reason}, func(text string) bool { return text == "" || text == "not installed" })
	if len(details) == 0 {
		return fmt.Sprintf("%s: %s", release(s.Target.ID), actionOf(s))
	}
	return fmt.Sprintf("%s: %s (%s)", release(s.Target.ID), actionOf(s), strings.Join(details, "; "))
}

func actionMark(s *model.Step) (string, tone) {
	switch {
	case s.Result == model.ResultFailed:
		return "x", alarm
	case s.Action == model.ActionInstall:
		return "+", added
	case s.Action == model.ActionUpgrade:
		return "~", changed
	case s.Action == model.ActionUninstall:
		return "-", removed
	case s.Drifted():
		return "!", drifted
	default:
		return "=", plain
	}
}

// noteworthy reports whether there is anything to say about the step.
func noteworthy(s *model.Step) bool {
	return s.Action != model.ActionNone || s.Drifted() || s.Adopt || s.Left || s.Result == model.ResultFailed ||
		len(s.Refusals)+len(s.Notes)+len(s.Warnings) > 0
}

// clusterProblem returns the one thing that is wrong with all of a cluster's steps, if that
// is the whole story, as it is for a cluster that cannot be reached.
func clusterProblem(steps []*model.Step) (string, bool) {
	first := steps[0]
	if len(steps) < 2 || first.Left || slices.ContainsFunc(steps, func(s *model.Step) bool {
		return s.Error != first.Error || !slices.Equal(s.Refusals, first.Refusals) || len(s.Objects) > 0
	}) {
		return "", false
	}
	if len(first.Refusals) == 1 {
		return "refused: " + first.Refusals[0].String(), true
	}
	return "error: " + first.Error, first.Result == model.ResultFailed
}

func objectsOf(s *model.Step) string {
	var t tally
	for _, change := range []model.Change{model.ChangeCreate, model.ChangeUpdate, model.ChangeReplace, model.ChangeDelete} {
		t.add(s.Count(change), "to "+string(change))
	}
	t.add(len(slices.DeleteFunc(slices.Clone(s.Objects), func(o model.ObjectChange) bool { return len(o.Drift) == 0 })), "drifted")
	return t.String()
}

func obstacleOf(s *model.Step) string {
	switch {
	case s.Result == model.ResultFailed:
		return "error"
	case len(s.Refusals) > 0:
		return "refused"
	default:
		return ""
	}
}

func healthOf(s *model.Step) string {
	if s.Result != model.ResultDone && s.Result != model.ResultFailed || s.Action == model.ActionUninstall {
		return ""
	}
	if s.Health.Status == "" && s.Result == model.ResultDone {
		return "not gated"
	}
	if n := len(s.Health.NotGated); n > 0 && s.Health.Status != "" {
		return fmt.Sprintf("%s (%d not gated)", s.Health.Status, n)
	}
	return s.Health.Status
}
