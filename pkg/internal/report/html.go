package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// HTML prints one file for a browser.
type HTML struct {
	// Full opens every diff.
	Full bool
	Mask func(string) string
}

// Print prints a plan, or what became of it. The page is made from the JSON's document, so it can show nothing that the JSON hides.
func (h HTML) Print(out io.Writer, run plan.Run) error {
	run = masker(h.Mask).document(run).run()
	b := h.newBuilder(run, plannedCell)
	p := page.Page{Title: joinParts(" for ", "Plan", run.State), Headline: page.Label{Text: planTotals(run)}}
	if run.Applied {
		b.cell = appliedCell
		p = page.Page{Title: joinParts(" of ", nameOfRun(run), run.State), Headline: page.Label{Text: resultTotals(run)}}
	}
	p.Facts = facts(
		"Planned", spellTime(run.Created),
		"From a checkout of", fmt.Sprintf("%.12s", run.Commit),
		"Plan", run.ID,
		"Selection", spellSelection(run.Selection),
	)
	b.fill(&p)
	p.Rollout = b.rollout()
	p.Timeline = b.timeline()
	return writePage(out, p)
}

// nameOfRun goes by what all its writes have in common.
func nameOfRun(run plan.Run) string {
	switch writes := count(run.Outcomes, (*plan.Outcome).Writes); {
	case writes == 0:
	case writes == count(run.Outcomes, func(s *plan.Outcome) bool { return s.RollbackTo > 0 }):
		return "Rollback"
	case writes == count(run.Outcomes, func(s *plan.Outcome) bool { return s.Action == plan.Uninstall }):
		return "Removal from the clusters"
	}
	return "Rollout"
}

// Status prints the fleet as it is.
func (h HTML) Status(out io.Writer, run plan.Run, now time.Time) error {
	masked := masker(h.Mask).document(run).run()
	for i, original := range run.Outcomes { // the JSON of status has these too
		s := masked.Outcomes[i]
		s.RevisionStatus = original.RevisionStatus
		s.Health.Passes = original.Health.Passes
		s.Since = original.Since
		if original.Stamp != nil {
			s.Stamp = &model.Stamp{Commit: original.Stamp.Commit}
		}
	}
	masked.Applied = false
	b := h.newBuilder(masked, func(s *plan.Outcome) page.Cell { return statusCell(s, now) })
	b.isStatus = true
	p := page.Page{Title: joinParts(" of ", "Status", masked.State), Headline: page.Label{Text: statusTotals(masked)}}
	p.Facts = facts("Seen", spellTime(now))
	b.fill(&p)
	return writePage(out, p)
}

// writePage keeps text from acting on a terminal or a CI system, should the page be printed to one.
func writePage(out io.Writer, p page.Page) error {
	var text strings.Builder
	if err := page.Write(&text, p); err != nil {
		return err
	}
	_, err := io.WriteString(out, strings.Join(convert(strings.Split(text.String(), "\n"), Safe), "\n"))
	return err
}

// facts takes names and values in turn, and leaves out those with no value.
func facts(pairs ...string) (all []page.Fact) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all = append(all, page.Fact{Name: pair[0], Value: pair[1]})
		}
	}
	return all
}

func spellTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return model.Minute(t)
}

func spellSelection(s plan.Selection) string {
	var flags []string
	if s.Environment != "" {
		flags = append(flags, "--env "+s.Environment)
	}
	for _, cluster := range s.Clusters {
		flags = append(flags, "--cluster "+cluster)
	}
	for _, selector := range s.Selectors {
		flags = append(flags, "-l "+selector)
	}
	if s.Changed != nil {
		flags = append(flags, "--changed-since")
	}
	return strings.Join(flags, " ")
}

// pageBuilder makes the parts of one page.
type pageBuilder struct {
	plan.Run
	anchors
	full, isStatus bool
	// cell words a target for the grid.
	cell func(*plan.Outcome) page.Cell
}

func (h HTML) newBuilder(run plan.Run, cell func(*plan.Outcome) page.Cell) *pageBuilder {
	return &pageBuilder{Run: run, anchors: newAnchors(), full: h.Full, cell: cell}
}

// fill adds the parts that plans and the status have alike.
func (b *pageBuilder) fill(p *page.Page) {
	var targets []gridTarget
	for _, s := range b.Outcomes {
		cell := b.cell(s)
		cell.To = b.anchor(s.Target.ID.String())
		targets = append(targets, gridTarget{Target: s.Target, wave: s.Wave, running: runningAfter(s), cell: cell})
		p.Filters = append(p.Filters, b.tags(s)...)
	}
	p.Filters = slices.Compact(slices.Sorted(slices.Values(p.Filters)))
	p.Grid = newGrid(targets, func(id model.ID) string { return b.anchor(id.Release()) })
	p.Releases = b.releases()
	p.Alerts = b.alerts()
	p.Remarks = b.remarks()
	if slices.ContainsFunc(b.Outcomes, b.isInTrouble) {
		p.Headline.Tone = page.Bad
	}
}

// anchors gives each name an ID that a URL can hold, and that no other name has.
type anchors struct {
	byName map[string]string
	taken  map[string]bool
}

func newAnchors() anchors { return anchors{map[string]string{}, map[string]bool{}} }

// The page's own IDs start with an underscore.
var notInAnchor = regexp.MustCompile(`^[^A-Za-z0-9]+|[^\w./-]+`)

func (a anchors) anchor(name string) string {
	if id, known := a.byName[name]; known {
		return id
	}
	base := notInAnchor.ReplaceAllString(name, "-")
	id := base
	for n := 2; a.taken[id]; n++ {
		id = fmt.Sprintf("%s-%d", base, n)
	}
	a.byName[name], a.taken[id] = id, true
	return id
}

func (b *pageBuilder) clusterLink(s *plan.Outcome) page.Link {
	return page.Link{Text: s.Target.ID.Cluster, To: b.anchor(s.Target.ID.String())}
}

// joinParts leaves out the parts that are empty.
func joinParts(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
