package report

import (
	"fmt"
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// markdownLimit is under GitHub's limit of 65,536 characters for a comment.
const markdownLimit = 60_000

// Markdown prints for a pull request.
type Markdown struct {
	// Full lifts the limit on the size.
	Full bool
	// Mask hides secrets. It runs before escaping, which would disguise them.
	Mask func(string) string
}

// budget is a document that takes pieces for as long as they fit.
type budget struct {
	text      strings.Builder
	left, cut int
	// shortened is set when a section is there, but not whole.
	shortened bool
}

func (m Markdown) document(totals string) *budget {
	doc := &budget{left: markdownLimit}
	if m.Full {
		doc.left = math.MaxInt
	}
	doc.addAll("", []string{"### Keelson\n\n**" + totals + "**\n"})
	return doc
}

// addAll puts the header before the first item that fits.
func (b *budget) addAll(header string, items []string) {
	for _, item := range items {
		if len(header)+len(item) > b.left {
			b.cut++
			continue
		}
		b.left -= len(header) + len(item)
		b.text.WriteString(header + item)
		header = ""
	}
}

// part is a list or a table.
type part struct {
	header string
	items  []string
}

func (p part) size() (n int) {
	for _, item := range p.items {
		n += len(item)
	}
	return n + len(p.header)
}

// assured is how much room each part has, however long those before it are.
const assured = markdownLimit / 5

func (b *budget) addParts(parts ...part) {
	for i, p := range parts {
		reserved := 0
		for _, later := range parts[i+1:] {
			reserved += min(later.size(), assured)
		}
		b.left -= reserved
		b.addAll(p.header, p.items)
		b.left += reserved
	}
}

func (b *budget) print(out io.Writer) {
	fmt.Fprint(out, b.text.String())
	if b.cut > 0 {
		fmt.Fprintf(out, "\n_%d of the rows and sections did not fit a comment; the text output has them all._\n", b.cut)
	} else if b.shortened {
		fmt.Fprint(out, "\n_Some sections are shortened to fit a comment; the text output has them whole._\n")
	}
}

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]|~#!@$]")

// inline makes text safe in a line of Markdown or HTML.
func (m Markdown) inline(text string) string {
	text = Safe(strings.ReplaceAll(m.Mask(text), "\n", " "))
	text = markdownSyntax.ReplaceAllStringFunc(text, func(c string) string { return "\x00" + fmt.Sprint(c[0]) + ";" })
	return strings.ReplaceAll(html.EscapeString(text), "\x00", "&#")
}

// Print writes a summary table and then a collapsed section for each distinct change. After a
// rollout, the table tells how that ended.
func (m Markdown) Print(out io.Writer, run plan.Run) {
	totals := planTotals(run)
	if run.Applied {
		totals = resultTotals(run)
	}
	doc := m.document(totals)
	doc.addAll("\n", m.identity(run.Header))
	doc.addParts(part{"\n", m.obstacles(run)}, part{"\n", m.deletions(run)}, part{"\n", m.remarks(run)}, m.summary(run))
	m.addSections(doc, run)
	doc.print(out)
}

// identity lets a reviewer tell which plan a comment shows.
func (m Markdown) identity(header plan.Header) []string {
	switch {
	case header.ID == "":
		return nil
	case header.Commit == "":
		return []string{fmt.Sprintf("Plan %s.\n", m.inline(header.ID))}
	default:
		return []string{fmt.Sprintf("Plan %s, made at commit %s.\n", m.inline(header.ID), m.inline(fmt.Sprintf("%.8s", header.Commit)))}
	}
}

// obstacles come first, since they decide whether the rest happens.
func (m Markdown) obstacles(run plan.Run) (items []string) {
	for _, s := range run.Outcomes {
		for _, refusal := range s.Refusals {
			items = append(items, fmt.Sprintf("- **Refused** %s: %s\n", m.inline(s.Target.ID.String()), m.inline(refusal.String())))
		}
		if s.Result == plan.Failed {
			items = append(items, fmt.Sprintf("- **Failed** %s: %s\n", m.inline(s.Target.ID.String()), m.inline(m.clip(s.Error))))
		}
	}
	return items
}

// clip keeps one long error from taking the room of all else, or from not fitting at all.
func (m Markdown) clip(text string) string {
	const limit = 2000
	text = m.Mask(text)
	if m.Full || len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + " ..."
}

func (m Markdown) deletions(run plan.Run) []string {
	list := func(label string, keep func(*plan.Outcome) bool) []string {
		steps := slices.DeleteFunc(slices.Clone(run.Outcomes), func(s *plan.Outcome) bool { return !keep(s) })
		return convert(onClusters(steps, describeLosses),
			func(text string) string { return "- **" + label + "** " + m.inline(text) + "\n" })
	}
	if !run.Applied {
		return list("Deletes", func(*plan.Outcome) bool { return true })
	}
	return slices.Concat(
		list("Deleted", func(s *plan.Outcome) bool { return s.Result == plan.Done }),
		list("May have deleted", func(s *plan.Outcome) bool { return s.Result == plan.Failed || s.Result == plan.Undone }),
	)
}

func (m Markdown) remarks(run plan.Run) (items []string) {
	for _, id := range run.Orphans {
		items = append(items, fmt.Sprintf("- **Orphan** %s: no longer declared; `apply --prune` removes it\n", m.inline(id.String())))
	}
	if len(run.Orphans) > 0 {
		items = append(items, "- **Note** "+m.inline(retireAdvice)+"\n")
	}
	for _, s := range run.Outcomes {
		if s.Held {
			items = append(items, fmt.Sprintf("- **Held** %s %s\n", m.inline(s.Target.ID.String()), m.inline(s.Hold.String())))
		}
	}
	for _, warning := range run.Warnings {
		items = append(items, "- **Warning** "+m.inline(warning)+"\n")
	}
	for _, claim := range run.Claims {
		items = append(items, "- **Claim** "+m.inline(describeClaim(claim))+"\n")
	}
	for _, rollout := range run.Rollouts {
		items = append(items, "- **Rollout** "+m.inline(describeRollout(rollout))+"\n")
		for _, wave := range describeWaves(rollout.Rollout) {
			items = append(items, "  - "+m.inline(wave)+"\n")
		}
	}
	for _, note := range notesOf(run) {
		items = append(items, "- **Note** "+m.inline(note)+"\n")
	}
	return items
}

func (m Markdown) row(texts []string) string {
	return "| " + strings.Join(convert(texts, m.inline), " | ") + " |\n"
}

// summary has a row for each target. If those are many, it has one for all clusters on which the same happens,
// and starts with those that are refused, fail or delete.
func (m Markdown) summary(run plan.Run) part {
	cellsOf := func(s *plan.Outcome) []string {
		outcome := obstacleOf(s)
		if run.Applied {
			outcome = strings.TrimSuffix(string(s.Result)+", "+healthOf(s), ", ")
		}
		return []string{s.Target.ID.Release(), actionOf(s), chartOf(s), objectsOf(s), outcome}
	}
	row := func(same []*plan.Outcome) string {
		return m.row(append([]string{nameClusters(same)}, cellsOf(same[0])...))
	}
	steps := slices.DeleteFunc(slices.Concat(byCluster(run.Outcomes)...), func(s *plan.Outcome) bool {
		return !inSummary(s) && (!run.Applied || !inResults(s))
	})
	table := part{"\n| Cluster | Release | Action | Chart | Objects | |\n|---|---|---|---|---|---|\n", nil}
	table.items = convert(slices.Collect(slices.Chunk(steps, 1)), row)
	if !m.Full && table.size() > assured {
		table.items = convert(groupBy(graveFirst(steps), func(s *plan.Outcome) string { return fmt.Sprintf("%q", cellsOf(s)) }), row)
	}
	return table
}

func nameClusters(steps []*plan.Outcome) string {
	const maxNamed = 12
	return model.Few(clustersOf(steps), maxNamed)
}

func graveFirst(steps []*plan.Outcome) []*plan.Outcome {
	grave := slices.DeleteFunc(slices.Clone(steps), func(s *plan.Outcome) bool { return !isGrave(s) })
	return append(grave, slices.DeleteFunc(slices.Clone(steps), isGrave)...)
}

var (
	backticks = regexp.MustCompile("`+")
	diffLine  = regexp.MustCompile(`(?m)^(      )([+-])`)
)

// fenced uses a fence longer than any in the text, and moves each line's sign to the first
// column, where the diff highlighter looks for it.
func fenced(language, text string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + language + "\n" + diffLine.ReplaceAllString(text, "$2$1") + fence + "\n"
}
