package report

import (
	"fmt"
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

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

func (b *budget) print(out io.Writer) {
	fmt.Fprint(out, b.text.String())
	if b.cut > 0 {
		fmt.Fprintf(out, "\n_%d of the rows and sections did not fit a comment; the text output has them all._\n", b.cut)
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
	doc.addAll("\n", m.obstacles(run))
	doc.addAll("\n| Cluster | Release | Action | Chart | Objects | |\n|---|---|---|---|---|---|\n", m.rows(run))
	doc.addAll("", m.sections(run))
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
			items = append(items, fmt.Sprintf("- **Failed** %s: %s\n", m.inline(s.Target.ID.String()), m.inline(s.Error)))
		}
	}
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
	for _, note := range run.Notes {
		items = append(items, "- **Note** "+m.inline(note)+"\n")
	}
	return items
}

func (m Markdown) row(texts []string) string {
	return "| " + strings.Join(convert(texts, m.inline), " | ") + " |\n"
}

func (m Markdown) rows(run plan.Run) (rows []string) {
	for _, s := range slices.Concat(byCluster(run.Outcomes)...) {
		outcome := obstacleOf(s)
		if run.Applied {
			outcome = strings.TrimSuffix(string(s.Result)+", "+healthOf(s), ", ")
		}
		if inSummary(s) || run.Applied && inResults(s) {
			id := s.Target.ID
			rows = append(rows, m.row([]string{id.Cluster, id.Release(), actionOf(s), chartOf(s), objectsOf(s), outcome}))
		}
	}
	return rows
}

// sections shows a change that is the same on several clusters once.
func (m Markdown) sections(run plan.Run) (sections []string) {
	var bodies []string
	steps := map[string][]*plan.Outcome{}
	for _, s := range run.Outcomes {
		if !noteworthy(s) || s.SkippedForClaim {
			continue
		}
		var text strings.Builder
		Text{Full: m.Full}.printer(&text).step(s)
		body := m.Mask(text.String())
		if steps[body] == nil {
			bodies = append(bodies, body)
		}
		steps[body] = append(steps[body], s)
	}
	for _, body := range bodies {
		title := m.inline(heading(steps[body][0]) + " on " + strings.Join(clustersOf(steps[body]), ", "))
		_, body, _ = strings.Cut(body, "\n")
		sections = append(sections, fmt.Sprintf("\n<details><summary>%s</summary>\n\n%s\n</details>\n", title, fenced("diff", body)))
	}
	return sections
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
