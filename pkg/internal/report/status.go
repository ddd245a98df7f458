package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// How a release stands to the state.
const (
	inSync       = "in sync"
	syncDrifted  = "drifted"
	syncPending  = "pending"
	notInstalled = "not installed"
	syncUnknown  = "unknown"
)

func syncOf(s *model.Step) string {
	switch {
	case actionOf(s) == syncUnknown || s.Result == model.ResultFailed:
		return syncUnknown
	case s.Action == model.ActionInstall:
		return notInstalled
	case s.Action != model.ActionNone:
		return syncPending
	case s.Drifted():
		return syncDrifted
	default:
		return inSync
	}
}

// standing is a release's cell in the grid. It spells out only what needs a look.
func standing(s *model.Step) cell {
	sync := syncOf(s)
	if s.From == "" && s.Action == model.ActionNone && sync == inSync {
		return cell{"-", faint} // installed: false, and absent
	}
	version := s.From
	if s.From != "" && s.To != "" && s.From != s.To {
		version += " -> " + s.To
	}
	words, t := []string{sync}, added
	if sync != inSync {
		t = changed
	}
	if sync == syncPending && s.Drifted() {
		words = append(words, syncDrifted)
	}
	if s.Unsettled() {
		words = append(words, s.RevisionStatus)
	}
	if s.From != "" && sync != syncUnknown {
		words = append(words, cmp.Or(s.Health.Status, "not gated"))
	}
	if s.Claim != nil {
		words = append(words, "claimed")
	}
	if s.Broken() {
		t = alarm
	}
	return cell{strings.TrimSpace(version + " " + strings.Join(words, ", ")), t}
}

// gridClusters is how many clusters stand side by side; the rest go into further grids.
const gridClusters = 5

func grids(plan *model.Plan) (all [][][]cell) {
	for clusters := range slices.Chunk(byCluster(plan.Steps), gridClusters) {
		names := convert(clusters, func(steps []*model.Step) string { return steps[0].Target.ID.Cluster })
		rows := [][]cell{cells(strong, append([]string{"RELEASE"}, names...)...)}
		for _, steps := range byRelease(slices.Concat(clusters...)) {
			row := append(cells(plain, release(steps[0].Target.ID)), cells(faint, slices.Repeat([]string{"-"}, len(names))...)...)
			for _, s := range steps {
				row[1+slices.Index(names, s.Target.ID.Cluster)] = standing(s)
			}
			rows = append(rows, row)
		}
		all = append(all, rows)
	}
	return all
}

// skewed returns the releases that run more than one chart version, grouped by version.
func skewed(plan *model.Plan) (releases [][][]*model.Step) {
	for _, steps := range byRelease(plan.Steps) {
		steps = slices.DeleteFunc(steps, func(s *model.Step) bool { return s.From == "" })
		if versions := groupBy(steps, func(s *model.Step) string { return s.From }); len(versions) > 1 {
			releases = append(releases, versions)
		}
	}
	return releases
}

// remark is a line beneath the grid.
type remark struct {
	tone        tone
	label, text string
}

func statusRemarks(plan *model.Plan) (remarks []remark) {
	for _, steps := range byCluster(plan.Steps) {
		if problem, ok := clusterProblem(steps); ok {
			remarks = append(remarks, remark{alarm, "cluster " + steps[0].Target.ID.Cluster, problem})
			continue
		}
		for _, s := range steps {
			if why := whyBroken(s); s.Broken() {
				remarks = append(remarks, remark{alarm, s.Target.ID.String(), why})
			}
		}
	}
	for _, versions := range skewed(plan) {
		parts := convert(versions, func(steps []*model.Step) string {
			return steps[0].From + " on " + strings.Join(clustersOf(steps), ", ")
		})
		remarks = append(remarks, remark{changed, "version skew", release(versions[0][0].Target.ID) + " is " + strings.Join(parts, "; ")})
	}
	for _, claim := range plan.Claims {
		remarks = append(remarks, remark{plain, "claim", describeClaim(claim)})
	}
	for _, note := range plan.Notes {
		remarks = append(remarks, remark{faint, "note", note})
	}
	for _, id := range plan.Orphans {
		remarks = append(remarks, remark{changed, "orphan", id.String() + " is no longer declared; apply --prune removes it"})
	}
	for _, warning := range plan.Warnings {
		remarks = append(remarks, remark{changed, "warning", warning})
	}
	return remarks
}

func whyBroken(s *model.Step) string {
	lines := []string{s.Error, s.Health.Message}
	if s.Unsettled() {
		lines = append(lines, fmt.Sprintf("revision %d is %s", s.Revision, s.RevisionStatus))
	}
	if syncOf(s) == syncUnknown {
		lines = append(lines, convert(s.Refusals, model.Refusal.String)...)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func statusTotals(plan *model.Plan) string {
	var t tally
	for _, sync := range []string{inSync, syncDrifted, syncPending, notInstalled, syncUnknown} {
		t.add(count(plan.Steps, func(s *model.Step) bool { return syncOf(s) == sync }), sync)
	}
	t.add(count(plan.Steps, func(s *model.Step) bool { return s.Broken() && syncOf(s) != syncUnknown }), "not healthy")
	return fmt.Sprintf("%s on %s: %s.", model.Count(len(plan.Steps), "release"), model.Count(len(byCluster(plan.Steps)), "cluster"), cmp.Or(t.String(), "nothing to show"))
}

// Status prints the fleet as releases by clusters, and then whatever needs a look.
func (t Text) Status(out io.Writer, plan *model.Plan) {
	p := t.printer(out)
	for _, grid := range grids(plan) {
		p.table(grid)
		p.line(plain, "")
	}
	remarks := statusRemarks(plan)
	for _, r := range remarks {
		first, rest, more := strings.Cut(r.text, "\n")
		if p.line(r.tone, "%s: %s", r.label, first); more {
			p.paragraph(plain, "  ", rest)
		}
	}
	if len(remarks) > 0 {
		p.line(plain, "")
	}
	p.line(strong, "%s", statusTotals(plan))
}

// Status prints what Text.Status does, with what needs a look first.
func (m Markdown) Status(out io.Writer, plan *model.Plan) {
	doc := m.document(statusTotals(plan))
	doc.addAll("\n", convert(statusRemarks(plan), func(r remark) string { return fmt.Sprintf("- **%s**: %s\n", m.inline(r.label), m.inline(r.text)) }))
	for _, grid := range grids(plan) {
		rows := convert(grid, func(row []cell) string { return m.row(convert(row, func(c cell) string { return c.text })) })
		doc.addAll("\n"+rows[0]+strings.Repeat("|---", len(grid[0]))+"|\n", rows[1:])
	}
	doc.print(out)
}
