package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// How a release stands to the state.
const (
	inSync       = "in sync"
	syncDrifted  = "drifted"
	syncPending  = "pending"
	notInstalled = "not installed"
	syncUnknown  = "unknown"
)

func syncOf(s *plan.Outcome) string {
	switch {
	case actionOf(s) == syncUnknown || s.Result == plan.Failed:
		return syncUnknown
	case s.Action == plan.Install:
		return notInstalled
	case s.Writes() || s.Withheld && !s.Drifted():
		return syncPending
	case s.Drifted():
		return syncDrifted
	default:
		return inSync
	}
}

// standing is a release's cell in the grid. It spells out only what needs a look.
func standing(s *plan.Outcome, now time.Time) cell {
	sync := syncOf(s)
	if s.From == "" && !s.Writes() && sync == inSync {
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
	if s.Hold != nil {
		words = append(words, "held")
		t = changed
	}
	if s.Broken() {
		t = alarm
	}
	return cell{strings.TrimSpace(version+" "+strings.Join(words, ", ")) + origin(s, now), t}
}

// origin gives the commit and the age of a release's newest revision.
func origin(s *plan.Outcome, now time.Time) string {
	if s.Since.IsZero() {
		return ""
	}
	age := duration.ShortHumanDuration(max(0, now.Sub(s.Since)))
	return " (" + strings.TrimPrefix(s.Stamp.ShortCommit()+", "+age, ", ") + ")"
}

// gridClusters is how many clusters stand side by side; the rest go into further grids.
const gridClusters = 5

func grids(run plan.Run, now time.Time) (all [][][]cell) {
	for clusters := range slices.Chunk(byCluster(run.Outcomes), gridClusters) {
		names := convert(clusters, func(steps []*plan.Outcome) string { return steps[0].Target.ID.Cluster })
		rows := [][]cell{cells(strong, append([]string{"RELEASE"}, names...)...)}
		for _, steps := range byRelease(slices.Concat(clusters...)) {
			row := append(cells(plain, steps[0].Target.ID.Release()), cells(faint, slices.Repeat([]string{"-"}, len(names))...)...)
			for _, s := range steps {
				row[1+slices.Index(names, s.Target.ID.Cluster)] = standing(s, now)
			}
			rows = append(rows, row)
		}
		all = append(all, rows)
	}
	return all
}

// skewed returns the releases that run more than one chart version, grouped by version.
func skewed(run plan.Run) (releases [][][]*plan.Outcome) {
	for _, steps := range byRelease(run.Outcomes) {
		steps = slices.DeleteFunc(steps, func(s *plan.Outcome) bool { return s.From == "" })
		if versions := groupBy(steps, func(s *plan.Outcome) string { return s.From }); len(versions) > 1 {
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

func statusRemarks(run plan.Run) (remarks []remark) {
	for _, steps := range byCluster(run.Outcomes) {
		if problem, ok := clusterProblem(steps); ok {
			remarks = append(remarks, remark{alarm, "cluster " + steps[0].Target.ID.Cluster, problem})
			continue
		}
		for _, s := range steps {
			if s.Hold != nil {
				remarks = append(remarks, remark{changed, "hold", fmt.Sprintf("%s is held %s", s.Target.ID, s.Hold)})
			}
			if why := whyBroken(s); s.Broken() {
				remarks = append(remarks, remark{alarm, s.Target.ID.String(), why})
			}
		}
	}
	for _, versions := range skewed(run) {
		parts := convert(versions, func(steps []*plan.Outcome) string {
			return steps[0].From + " on " + strings.Join(clustersOf(steps), ", ")
		})
		remarks = append(remarks, remark{changed, "version skew", versions[0][0].Target.ID.Release() + " is " + strings.Join(parts, "; ")})
	}
	for _, claim := range run.Claims {
		remarks = append(remarks, remark{plain, "claim", describeClaim(claim)})
	}
	for _, note := range run.Notes {
		remarks = append(remarks, remark{faint, "note", note})
	}
	for _, id := range run.Orphans {
		remarks = append(remarks, remark{changed, "orphan", id.String() + " is no longer declared; apply --prune removes it"})
	}
	for _, warning := range run.Warnings {
		remarks = append(remarks, remark{changed, "warning", warning})
	}
	return remarks
}

func whyBroken(s *plan.Outcome) string {
	lines := []string{s.Error, s.Health.Message}
	if s.Unsettled() {
		lines = append(lines, fmt.Sprintf("revision %d is %s", s.Revision, s.RevisionStatus))
	}
	if syncOf(s) == syncUnknown {
		lines = append(lines, convert(s.Refusals, plan.Refusal.String)...)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func statusTotals(run plan.Run) string {
	var t tally
	for _, sync := range []string{inSync, syncDrifted, syncPending, notInstalled, syncUnknown} {
		t.add(count(run.Outcomes, func(s *plan.Outcome) bool { return syncOf(s) == sync }), sync)
	}
	t.add(count(run.Outcomes, func(s *plan.Outcome) bool { return s.Broken() && syncOf(s) != syncUnknown }), "not healthy")
	releases := model.Count(len(run.Outcomes), "release")
	clusters := model.Count(len(byCluster(run.Outcomes)), "cluster")
	return fmt.Sprintf("%s on %s: %s.", releases, clusters, cmp.Or(t.String(), "nothing to show"))
}

// Status prints the fleet as releases by clusters, and then whatever needs a look. Ages count up to now.
func (t Text) Status(out io.Writer, run plan.Run, now time.Time) {
	p := t.printer(out)
	for _, grid := range grids(run, now) {
		p.table(grid)
		p.line(plain, "")
	}
	remarks := statusRemarks(run)
	for _, r := range remarks {
		first, rest, more := strings.Cut(r.text, "\n")
		p.line(r.tone, "%s: %s", r.label, first)
		if more {
			p.paragraph(plain, "  ", rest)
		}
	}
	if len(remarks) > 0 {
		p.line(plain, "")
	}
	p.line(strong, "%s", statusTotals(run))
}

// Status prints what Text.Status does, with what needs a look first.
func (m Markdown) Status(out io.Writer, run plan.Run, now time.Time) {
	doc := m.document(statusTotals(run))
	bullet := func(r remark) string { return fmt.Sprintf("- **%s**: %s\n", m.inline(r.label), m.inline(r.text)) }
	doc.addAll("\n", convert(statusRemarks(run), bullet))
	for _, grid := range grids(run, now) {
		rows := convert(grid, func(row []cell) string { return m.row(convert(row, func(c cell) string { return c.text })) })
		doc.addAll("\n"+rows[0]+strings.Repeat("|---", len(grid[0]))+"|\n", rows[1:])
	}
	doc.print(out)
}
