package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Without --full, a rule shows at most doctorCases cases, and a list names at most doctorNames objects.
const (
	doctorCases = 5
	doctorNames = 8
)

// doctorCase is the findings that differ only in where they are.
type doctorCase struct {
	diagnosis.Finding
	places []string
}

// doctorGroup is one rule's findings.
type doctorGroup struct {
	id       string
	severity diagnosis.Severity
	count    int
	cases    []*doctorCase
	// others are the places of the cases that were cut.
	others []string
}

func groupFindings(findings []diagnosis.Finding, full bool) (groups []*doctorGroup) {
	cases := map[string]*doctorCase{}
	for _, f := range findings {
		if len(groups) == 0 || groups[len(groups)-1].id != f.ID {
			groups = append(groups, &doctorGroup{id: f.ID, severity: f.Severity})
		}
		g := groups[len(groups)-1]
		g.count++
		place := "cluster " + f.Cluster
		if f.Object != "" {
			place = f.Object + " on " + f.Cluster
		}
		switch key := fmt.Sprintf("%q", append([]string{f.ID, f.Message, f.Fix}, f.Evidence...)); {
		case cases[key] != nil:
			cases[key].places = append(cases[key].places, place)
		case full || len(g.cases) < doctorCases:
			cases[key] = &doctorCase{f, []string{place}}
			g.cases = append(g.cases, cases[key])
		default:
			g.others = append(g.others, place)
		}
	}
	return groups
}

func (g *doctorGroup) title() string {
	if g.count == 1 {
		return fmt.Sprintf("%s %s", g.severity, g.id)
	}
	return fmt.Sprintf("%s %s (%d)", g.severity, g.id, g.count)
}

func (g *doctorGroup) print(p *printer, full bool) {
	names := func(t tone, indent string, places []string) {
		for i, place := range places {
			if !full && i == doctorNames && len(places) > i+1 {
				p.line(faint, "%sand %d more; --full names them all", indent, len(places)-i)
				break
			}
			p.line(t, "%s%s", indent, place)
		}
	}
	for i, c := range g.cases {
		if i > 0 {
			p.line(plain, "")
		}
		names(strong, "  ", c.places)
		p.paragraph(plain, "    ", c.Message)
		for _, line := range c.Evidence {
			p.line(faint, "      %s", line)
		}
		label := "    fix: "
		for line := range strings.SplitSeq(c.Fix, "\n") {
			if strings.ContainsAny(line, "{[|$'") || strings.Contains(line, " -") {
				p.verbatim(added, label+line) // it is pasted into a shell or a file
			} else {
				p.paragraph(added, label, line)
			}
			label = spaces(len(label))
		}
	}
	if len(g.others) > 0 {
		p.line(plain, "")
		p.line(plain, "  Also, with evidence and fixes under --full:")
		names(plain, "    ", g.others)
	}
}

// unseenLines gives one line for each note, and names in it all clusters that have that note.
func unseenLines(notes []diagnosis.Note) []string {
	var order []diagnosis.Note
	clusters := map[diagnosis.Note][]string{}
	for _, note := range notes {
		key := diagnosis.Note{Subject: note.Subject, Reason: note.Reason}
		if clusters[key] == nil {
			order = append(order, key)
		}
		clusters[key] = append(clusters[key], note.Cluster)
	}
	return convert(order, func(n diagnosis.Note) string {
		return fmt.Sprintf("%s: %s: %s", strings.Join(clusters[n], ", "), n.Subject, n.Reason)
	})
}

func doctorTotals(r *diagnosis.Report) string {
	var counts []string
	for _, severity := range []diagnosis.Severity{diagnosis.Error, diagnosis.Warning} {
		if n := r.Count(severity); n > 0 {
			counts = append(counts, model.Count(n, string(severity)))
		}
	}
	if n := r.Count(diagnosis.Info); n > 0 {
		counts = append(counts, fmt.Sprintf("%d for information", n))
	}
	upgrade := ""
	if r.KubeVersion != "" {
		upgrade = ", also for Kubernetes " + r.KubeVersion
	}
	return fmt.Sprintf("%s. Examined %s and %s on %s%s.", cmp.Or(strings.Join(counts, ", "), "No findings"),
		model.Count(r.Releases, "release"), model.Count(r.Applications, "Application"), model.Count(r.Clusters, "cluster"), upgrade)
}

// Doctor prints the findings by rule, then what could not be seen, and the totals.
func (t Text) Doctor(out io.Writer, r *diagnosis.Report) {
	p := &t.printer(out).printer
	tones := map[diagnosis.Severity]tone{diagnosis.Error: alarm, diagnosis.Warning: changed, diagnosis.Info: strong}
	for _, g := range groupFindings(r.Findings, t.Full) {
		p.line(tones[g.severity], "%s", g.title())
		g.print(p, t.Full)
		p.line(plain, "")
	}
	if lines := unseenLines(r.Notes); len(lines) > 0 {
		p.line(strong, "Could not see:")
		for _, line := range lines {
			p.paragraph(plain, "  ", line)
		}
		p.line(plain, "")
	}
	p.line(strong, "%s", doctorTotals(r))
}

// Doctor prints the totals, what could not be seen, and a section for each rule, open for errors.
func (m Markdown) Doctor(out io.Writer, r *diagnosis.Report) {
	doc := m.document(doctorTotals(r))
	var sections []string
	for _, g := range groupFindings(r.Findings, m.Full) {
		var body strings.Builder
		g.print(&printer{out: &body}, m.Full)
		open := ""
		if g.severity == diagnosis.Error {
			open = " open"
		}
		block := fenced("text", strings.ReplaceAll("\n"+m.Mask(body.String()), "\n  ", "\n")[1:])
		sections = append(sections, fmt.Sprintf("\n<details%s><summary>%s</summary>\n\n%s\n</details>\n", open, g.title(), block))
	}
	doc.addAll("\nCould not see:\n\n", convert(unseenLines(r.Notes), func(line string) string { return "- " + m.inline(line) + "\n" }))
	doc.addAll("", sections)
	doc.print(out)
}
