package report

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/keelson/keelson/pkg/internal/plan"
)

// section is a change, with all the steps that make it.
type section struct {
	steps []*plan.Outcome
	text  string
}

// minSection is the least room for which a section is shortened. With less it would say nothing, so later ones are left out instead.
const minSection = 1500

// addSections shows a change that is the same on several clusters once. If they do not all fit, they share the room: a short
// one is whole, and a long one is shortened. Those that are refused, fail or delete come first.
func (m Markdown) addSections(doc *budget, run plan.Run) {
	steps := slices.DeleteFunc(graveFirst(run.Outcomes), func(s *plan.Outcome) bool { return !noteworthy(s) || s.SkippedForClaim })
	sections := convert(groupBy(steps, func(s *plan.Outcome) string { return m.body(s, 0) }), func(same []*plan.Outcome) section {
		return section{same, m.section(same, m.body(same[0], 0))}
	})
	sizes := convert(sections, func(s section) int { return len(s.text) })
	for i, s := range sections {
		if room := min(max(fairShare(sizes[i:], doc.left), minSection), doc.left); len(s.text) > room && room >= minSection {
			s.text = m.shorten(s.steps, room)
			doc.shortened = true
		}
		doc.addAll("", []string{s.text})
	}
}

// fairShare returns the largest size at which items must be cut off, for all of them to fit the room.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}

// shorten takes the lines from the last objects, and then their names, until the section fits. Deletions are kept the
// longest, and creations the shortest.
func (m Markdown) shorten(steps []*plan.Outcome, room int) string {
	s := *steps[0]
	order := []plan.Change{plan.Delete, plan.Replace, plan.Drifted, plan.Update, plan.Create}
	s.Objects = slices.SortedStableFunc(slices.Values(s.Objects), func(a, b plan.Object) int {
		return slices.Index(order, a.Change) - slices.Index(order, b.Change)
	})
	s.Error = m.clip(s.Error)
	text := func(cuts int) string { return m.section(steps, m.body(&s, cuts)) }
	return text(sort.Search(2*len(s.Objects), func(cuts int) bool { return len(text(cuts)) <= room }))
}

// body prints a step as the text output does. Each cut takes the lines of one more object, or once none has any, a name.
func (m Markdown) body(s *plan.Outcome, cuts int) string {
	var text strings.Builder
	p := Text{Full: m.Full}.printer(&text)
	p.bare, p.unnamed = cuts, max(cuts-len(s.Objects), 0)
	p.step(s)
	return m.Mask(text.String())
}

func (m Markdown) section(steps []*plan.Outcome, body string) string {
	title := m.inline(heading(steps[0]) + " on " + strings.Join(clustersOf(steps), ", "))
	_, body, _ = strings.Cut(body, "\n")
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n%s\n</details>\n", title, fenced("diff", body))
}
