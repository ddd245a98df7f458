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

// How a release stands whose newest revision is not deployed.
const (
	revisionFailed     = "failed"
	revisionUnfinished = "unfinished"
)

// syncWord is syncOf for people. A revision that failed or never ended is why a change is pending, so it is named instead.
func syncWord(s *plan.Outcome) string {
	switch sync := syncOf(s); {
	case sync == syncUnknown || !s.Unsettled():
		return sync
	case s.RevisionStatus == revisionFailed:
		return revisionFailed
	default:
		return revisionUnfinished
	}
}

// standing is a release's cell in the grid.
func standing(s *plan.Outcome, now time.Time) []cell {
	version, words, t := standingOf(s)
	return []cell{{strings.TrimSpace(version+" "+strings.Join(words, ", ")) + origin(s, now), t}}
}

// briefStanding is the cell for a narrow terminal. It has the version, and beneath that only what needs a look.
func briefStanding(s *plan.Outcome, _ time.Time) []cell {
	version, words, t := standingOf(s)
	from, to, moves := strings.Cut(version, " ")
	if moves {
		words = append([]string{to}, words...)
	}
	return cells(t, slices.DeleteFunc(append([]string{from}, words...), func(word string) bool {
		return word == "" || word == inSync || word == "Healthy"
	})...)
}

func standingOf(s *plan.Outcome) (version string, words []string, t tone) {
	sync := syncWord(s)
	if s.From == "" && !s.Writes() && sync == inSync {
		return "-", nil, faint // installed: false, and absent
	}
	version = s.From
	if s.From != "" && s.To != "" && s.From != s.To {
		version += " -> " + s.To
	}
	words, t = []string{sync}, added
	if sync == revisionFailed || sync == revisionUnfinished {
		words[0] = "revision " + sync
	}
	if sync != inSync {
		t = changed
	}
	if sync != syncDrifted && sync != syncUnknown && s.Drifted() {
		words = append(words, syncDrifted)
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
	return version, words, t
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

func isFewClusters(grid [][]cell) bool { return len(grid[0]) <= 1+gridClusters }

// spelling gives the lines of a release's cell.
type spelling func(*plan.Outcome, time.Time) []cell

// grids gives each grid as many clusters as fit, and at least one.
func grids(run plan.Run, now time.Time, spell spelling, fits func(grid [][]cell) bool) (all [][][]cell) {
	for clusters := byCluster(run.Outcomes); len(clusters) > 0; {
		n := 1
		for n < len(clusters) && fits(gridOf(clusters[:n+1], now, spell)) {
			n++
		}
		all = append(all, gridOf(clusters[:n], now, spell))
		clusters = clusters[n:]
	}
	return all
}

func gridOf(clusters [][]*plan.Outcome, now time.Time, spell spelling) [][]cell {
	names := convert(clusters, func(steps []*plan.Outcome) string { return steps[0].Target.ID.Cluster })
	grid := [][]cell{cells(strong, append([]string{"RELEASE"}, names...)...)}
	for _, steps := range byRelease(slices.Concat(clusters...)) {
		rows := [][]cell{append(cells(plain, steps[0].Target.ID.Release()), cells(faint, slices.Repeat([]string{"-"}, len(names))...)...)}
		for _, s := range steps {
			for i, c := range spell(s, now) {
				if i == len(rows) {
					rows = append(rows, make([]cell, 1+len(names)))
				}
				rows[i][1+slices.Index(names, s.Target.ID.Cluster)] = c
			}
		}
		grid = append(grid, rows...)
	}
	return grid
}

// fleet prints the grids. A terminal that is too narrow for all clusters side by side gets brief cells.
func (p *printer) fleet(run plan.Run, now time.Time) {
	fits := isFewClusters
	if p.width > 0 {
		fits = func(grid [][]cell) bool { return p.fitting(widthsOf(grid)) == len(grid[0]) }
	}
	all := grids(run, now, standing, fits)
	brief := p.width > 0 && len(all) > 1
	if brief {
		all = grids(run, now, briefStanding, fits)
	}
	for _, grid := range all {
		p.table(grid)
		p.line(plain, "")
	}
	if brief {
		p.line(faint, "In sync and Healthy unless it says otherwise; --cluster shows commits and ages.")
	}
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
				remarks = append(remarks, remark{changed, "hold", describeHold(s)})
			}
			if why := whyBroken(s); s.Broken() {
				if syncWord(s) == revisionUnfinished {
					why += ": a run is writing it, or was interrupted"
				}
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
		remarks = append(remarks, remark{changed, "orphan", describeOrphan(id)})
	}
	for _, warning := range run.Warnings {
		remarks = append(remarks, remark{changed, "warning", warning})
	}
	return remarks
}

func describeHold(s *plan.Outcome) string {
	text := fmt.Sprintf("%s is held %s", s.Target.ID, s.Hold)
	if s.HoldChange == plan.HoldEnds {
		text += "; an apply of this commit would end the hold"
	}
	return text
}

func describeOrphan(id model.ID) string {
	return id.String() + " is no longer declared; apply --env ENV --prune removes it"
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
	for _, sync := range []string{inSync, syncDrifted, syncPending, revisionFailed, revisionUnfinished, notInstalled, syncUnknown} {
		t.add(count(run.Outcomes, func(s *plan.Outcome) bool { return syncWord(s) == sync }), sync)
	}
	isUnhealthy := func(s *plan.Outcome) bool { return s.Broken() && syncOf(s) != syncUnknown && !s.Unsettled() }
	t.add(count(run.Outcomes, isUnhealthy), "not healthy")
	releases := model.Count(len(run.Outcomes), "release")
	clusters := model.Count(len(byCluster(run.Outcomes)), "cluster")
	return fmt.Sprintf("%s on %s: %s.", releases, clusters, cmp.Or(t.String(), "nothing to show"))
}

// Status prints the fleet as releases by clusters, and then whatever needs a look. Ages count up to now.
func (t Text) Status(out io.Writer, run plan.Run, now time.Time) {
	p := t.printer(out)
	p.fleet(run, now)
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
	for _, grid := range grids(run, now, standing, isFewClusters) {
		rows := convert(grid, func(row []cell) string { return m.row(convert(row, func(c cell) string { return c.text })) })
		doc.addAll("\n"+rows[0]+strings.Repeat("|---", len(grid[0]))+"|\n", rows[1:])
	}
	doc.print(out)
}
