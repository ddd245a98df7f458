package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
)

// History prints the timeline, beneath a grid of each release's newest revision. Incomplete says what could not be read, if anything.
func (h HTML) History(out io.Writer, timeline model.Timeline, incomplete error, now time.Time) error {
	revisions := timeline.Revisions
	p := page.Page{Title: joinParts(" of ", "History", h.Mask(timeline.State))}
	p.Headline.Text = "No selected release is installed."
	p.Facts = facts("Seen", spellTime(now))
	ids, newest, ofRelease := newAnchors(), map[model.ID]bool{}, map[string]string{}
	var targets []gridTarget
	oldest := map[string]int{}
	for i, r := range revisions {
		oldest[r.Target.Environment] = i
		row := h.revision(r)
		target := &model.Target{ID: masker(h.Mask).id(r.Target.ID).id(), Environment: r.Target.Environment}
		row.Cluster, row.Release = target.ID.Cluster, target.ID.Release()
		row.ID = ids.anchor(fmt.Sprintf("%s/%d", target.ID, r.Number))
		ofRelease[row.Release] = cmp.Or(ofRelease[row.Release], row.ID)
		p.Revisions = append(p.Revisions, row)
		p.Filters = append(p.Filters, row.Tags...)
		if !newest[r.Target.ID] {
			newest[r.Target.ID] = true
			targets = append(targets, gridTarget{Target: target, running: r.Chart, cell: historyCell(r, row)})
		}
	}
	// The earlier an environment comes in the rollout, the older its first revision is.
	slices.SortStableFunc(targets, func(a, b gridTarget) int {
		return cmp.Or(cmp.Compare(oldest[b.Environment], oldest[a.Environment]), a.ID.Compare(b.ID))
	})
	p.Grid = newGrid(targets, func(id model.ID) string { return ofRelease[id.Release()] })
	p.Filters = slices.Compact(slices.Sorted(slices.Values(p.Filters)))
	if len(revisions) > 0 {
		p.Headline.Text = fmt.Sprintf("%s of %s.", model.Count(len(revisions), "revision"), model.Count(len(targets), "release"))
	}
	if incomplete != nil {
		p.Alerts = []page.Alert{alert("incomplete", page.Bad, h.Mask(incomplete.Error()))}
		p.Headline = page.Label{Text: p.Headline.Text + " Some clusters or releases could not be read.", Tone: page.Bad}
	}
	return writePage(out, p)
}

func (h HTML) revision(r model.Revision) page.Revision {
	origin := masker(h.Mask).origin(r.Stamp)
	row := page.Revision{
		Time:    r.Time.UTC().Format(time.DateTime),
		Number:  r.Number,
		Status:  page.Label{Text: r.Status, Tone: page.Quiet},
		Chart:   r.Chart,
		Commit:  cmp.Or(r.Stamp.ShortCommit(), "no commit"),
		Branch:  origin.Branch,
		Author:  origin.Author,
		Remarks: h.Mask(remarksOn(r)),
	}
	if r.Stamp == nil {
		row.Commit = "no stamp"
	}
	// That a revision is deployed says nothing of its health now, so it is not green.
	if r.SoakFailed || !slices.Contains([]string{"deployed", "superseded", "uninstalled"}, r.Status) {
		row.Status.Tone = page.Bad
		row.Tags = append(row.Tags, "problems")
	}
	if r.RollbackTo > 0 {
		row.Tags = append(row.Tags, "rollbacks")
	}
	if r.Hold != nil {
		row.Tags = append(row.Tags, "holds")
	}
	return row
}

func historyCell(r model.Revision, row page.Revision) page.Cell {
	label := page.Label{Text: fmt.Sprintf("%s, revision %d", r.Status, r.Number), Tone: row.Status.Tone}
	cell := page.Cell{To: row.ID, Label: label, Version: r.Chart + ", " + row.Commit}
	if r.SoakFailed {
		cell.Badges = append(cell.Badges, page.Label{Text: "failed its soak", Tone: page.Bad})
	}
	if r.RollbackTo > 0 {
		cell.Badges = append(cell.Badges, page.Label{Text: "rollback", Tone: page.Changed})
	}
	if r.Hold != nil {
		cell.Badges = append(cell.Badges, page.Label{Text: "held", Tone: page.Changed})
	}
	return cell
}
