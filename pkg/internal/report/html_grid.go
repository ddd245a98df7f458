package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// gridTarget is a cell with its place.
type gridTarget struct {
	*model.Target
	wave int
	// running is the chart's version in the cluster, if it is installed.
	running string
	cell    page.Cell
}

func newGrid(targets []gridTarget, anchorOfRelease func(model.ID) string) (grid page.Grid) {
	type column struct{ environment, cluster string }
	columns := map[column]int{}
	for _, members := range groupBy(targets, func(t gridTarget) string { return t.Environment }) {
		slices.SortStableFunc(members, func(a, b gridTarget) int { return cmp.Compare(a.wave, b.wave) })
		environment := page.Environment{Name: cmp.Or(members[0].Environment, "no environment")}
		for _, cluster := range groupBy(members, func(t gridTarget) string { return t.ID.Cluster }) {
			columns[column{cluster[0].Environment, cluster[0].ID.Cluster}] = len(columns)
			environment.Clusters = append(environment.Clusters, cluster[0].ID.Cluster)
		}
		grid.Environments = append(grid.Environments, environment)
	}
	for _, members := range groupBy(targets, func(t gridTarget) string { return t.ID.Release() }) {
		id := members[0].ID
		row := page.Row{Release: page.Link{Text: id.Release(), To: anchorOfRelease(id)}, Cells: make([]*page.Cell, len(columns))}
		var versions []string
		for _, t := range members {
			row.Cells[columns[column{t.Environment, t.ID.Cluster}]] = &t.cell
			if t.running != "" && !slices.Contains(versions, t.running) {
				versions = append(versions, t.running)
			}
		}
		if len(versions) > 1 {
			row.Skew = model.Few(versions, 3)
		}
		grid.Rows = append(grid.Rows, row)
	}
	slices.SortFunc(grid.Rows, func(a, b page.Row) int { return cmp.Compare(a.Release.Text, b.Release.Text) })
	return grid
}

// runningAfter returns the version that a target has once the run is over. After a failure that is not certain, so it is the earlier one.
func runningAfter(s *plan.Outcome) string {
	switch {
	case s.Result != plan.Done || !s.Writes():
		return s.From
	case s.Action == plan.Uninstall:
		return ""
	default:
		return s.To
	}
}

func versionOf(s *plan.Outcome) string {
	if s.From != "" && s.To != "" && s.From != s.To {
		return s.From + " → " + s.To
	}
	return cmp.Or(s.To, s.From)
}

// actionLabel is what the plan does to a target, with the mark that the terminal has for it.
func actionLabel(s *plan.Outcome) page.Label {
	action := actionOf(s)
	switch {
	case s.Action == plan.Install:
		return page.Label{Text: "+ " + action, Tone: page.Good}
	case s.Action == plan.Uninstall:
		return page.Label{Text: "− " + action, Tone: page.Bad}
	case s.Writes():
		return page.Label{Text: "~ " + action, Tone: page.Changed}
	case action == "drift":
		return page.Label{Text: "! " + action, Tone: page.Drifted}
	case action == "unchanged":
		return page.Label{Text: "= " + action, Tone: page.Quiet}
	default:
		return page.Label{Text: "= " + action, Tone: page.Changed}
	}
}

func plannedCell(s *plan.Outcome) page.Cell {
	switch {
	case s.Result == plan.Failed:
		return newCell(s, page.Label{Text: "✕ error", Tone: page.Bad})
	case len(allRefusals(s)) > 0 && s.Writes():
		return newCell(s, page.Label{Text: "✕ " + actionOf(s) + " refused", Tone: page.Bad})
	case len(allRefusals(s)) > 0:
		return newCell(s, page.Label{Text: "✕ refused", Tone: page.Bad})
	default:
		return newCell(s, actionLabel(s))
	}
}

func resultLabel(s *plan.Outcome) page.Label {
	switch {
	case s.Result == plan.Done && s.Writes() && s.Health.Status == "": // green is for what has passed its gate
		return page.Label{Text: "✓ " + doneWord(s), Tone: page.Changed}
	case s.Result == plan.Done && s.Writes():
		return page.Label{Text: "✓ " + doneWord(s), Tone: page.Good}
	case s.Result == plan.Done:
		return page.Label{Text: "= " + doneWord(s), Tone: page.Quiet}
	case s.Result == plan.Failed || s.Result == plan.Refused:
		return page.Label{Text: "✕ " + string(s.Result), Tone: page.Bad}
	default:
		return page.Label{Text: "○ " + string(s.Result), Tone: page.Changed}
	}
}

func appliedCell(s *plan.Outcome) page.Cell {
	cell := newCell(s, resultLabel(s))
	if health := healthOf(s); health != "" {
		cell.Badges = append(cell.Badges, healthLabel(health, s.Health.Status != "" && s.Result == plan.Done, s.Result == plan.Failed))
	}
	return cell
}

func statusCell(s *plan.Outcome, now time.Time) page.Cell {
	sync := syncWord(s)
	label := page.Label{Text: "~ " + sync, Tone: page.Changed}
	switch {
	case s.Broken():
		label = page.Label{Text: "✕ " + sync, Tone: page.Bad}
	case sync == inSync && s.From == "":
		label = page.Label{Text: "= absent", Tone: page.Quiet}
	case sync == inSync:
		label = page.Label{Text: "= " + sync, Tone: page.Quiet}
	case sync == syncDrifted:
		label = page.Label{Text: "! " + sync, Tone: page.Drifted}
	}
	cell := newCell(s, label)
	if s.From == "" && s.To != "" { // the place of the running version must not show another
		cell.Version = "wants " + s.To
	}
	cell.Version += origin(s, now)
	if s.From != "" && sync != syncUnknown {
		judged := s.Health.Status != ""
		health := healthLabel(cmp.Or(s.Health.Status, "not gated"), judged && !s.Broken(), judged && !s.Health.Passes)
		cell.Badges = append(cell.Badges, health)
	}
	return cell
}

// healthLabel is green only for a release that was seen to pass.
func healthLabel(text string, passes, fails bool) page.Label {
	switch {
	case fails:
		return page.Label{Text: text, Tone: page.Bad}
	case passes:
		return page.Label{Text: text, Tone: page.Good}
	default:
		return page.Label{Text: text, Tone: page.Quiet}
	}
}

// newCell adds a badge for each thing that the label does not say.
func newCell(s *plan.Outcome, label page.Label) page.Cell {
	cell := page.Cell{Label: label, Version: versionOf(s)}
	add := func(holds bool, text string, tone page.Tone) {
		if holds && !strings.Contains(label.Text, text) {
			cell.Badges = append(cell.Badges, page.Label{Text: text, Tone: tone})
		}
	}
	add(s.Action != plan.Uninstall && s.Count(plan.Delete)+s.Count(plan.Replace) > 0, "deletes", page.Bad)
	add(s.Drifted(), "drift", page.Drifted)
	add(s.Hold != nil, "held", page.Changed)
	add(s.Claim != nil, "claimed", page.Changed)
	add(len(s.Warnings) > 0, "warning", page.Changed)
	return cell
}

// isInTrouble reports whether a target is refused, has failed or, in a status, is not healthy.
func (b *pageBuilder) isInTrouble(s *plan.Outcome) bool {
	if b.isStatus {
		return s.Broken()
	}
	return s.Result == plan.Failed || len(allRefusals(s)) > 0
}

func deletes(s *plan.Outcome) bool {
	return s.Action == plan.Uninstall || s.Count(plan.Delete)+s.Count(plan.Replace) > 0
}

// tags are what a target can be filtered by.
func (b *pageBuilder) tags(s *plan.Outcome) (tags []string) {
	add := func(holds bool, tag string) {
		if holds {
			tags = append(tags, tag)
		}
	}
	add(s.Writes(), "changes")
	add(deletes(s), "deletions")
	add(s.Drifted(), "drift")
	add(s.Hold != nil, "holds")
	add(b.isInTrouble(s), "problems")
	add(len(s.Warnings) > 0, "warnings")
	return tags
}
