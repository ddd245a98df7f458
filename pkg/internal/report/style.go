// Package report prints plans, results and progress: as text, JSON or Markdown.
package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// tone is what a line means, which a terminal shows as a colour.
type tone int

const (
	plain tone = iota
	added
	removed
	changed
	drifted
	faint
	strong
	alarm
)

// palette has a style for each tone, or is nil where there is no colour.
type palette map[tone]lipgloss.Style

func newPalette(color bool) palette {
	if !color {
		return nil
	}
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	base := renderer.NewStyle().TabWidth(lipgloss.NoTabConversion)
	return palette{
		added:   base.Foreground(lipgloss.Color("2")),
		removed: base.Foreground(lipgloss.Color("1")),
		changed: base.Foreground(lipgloss.Color("3")),
		drifted: base.Foreground(lipgloss.Color("5")),
		faint:   base.Faint(true),
		strong:  base.Bold(true),
		alarm:   base.Foreground(lipgloss.Color("1")).Bold(true),
	}
}

// paint colours one line, after making it safe.
func (p palette) paint(t tone, line string) string {
	line = Safe(line)
	if style, ok := p[t]; ok && line != "" {
		return style.Render(line)
	}
	return line
}

// Safe keeps one line of text from charts and objects text: it cannot act as a terminal
// escape, nor as a command to a CI system.
func Safe(line string) string {
	line = spellControls(strings.ToValidUTF8(line, "\uFFFD"))
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", `\::`, 1)
	}
	return strings.NewReplacer("##[", `##\[`, "##vso[", `##vso\[`).Replace(line)
}

func spellControls(line string) string {
	if !strings.ContainsFunc(line, isControl) {
		return line
	}
	var out strings.Builder
	for _, c := range line {
		if isControl(c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

func isControl(c rune) bool {
	return unicode.IsControl(c) && c != '\t' || unicode.Is(unicode.Bidi_Control, c)
}

// printer writes lines.
type printer struct {
	out     io.Writer
	palette palette
}

func (p *printer) line(t tone, format string, args ...any) {
	fmt.Fprintln(p.out, p.palette.paint(t, strings.TrimRight(fmt.Sprintf(format, args...), " ")))
}

// paragraph writes text after a label, with its further lines indented beneath the first.
func (p *printer) paragraph(t tone, label, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.line(t, "%s%s", label, line)
		label = strings.Repeat(" ", len(label))
	}
}

// cell is one entry of a table.
type cell struct {
	text string
	tone tone
}

func cells(t tone, texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i] = cell{text, t}
	}
	return row
}

func (p *printer) table(rows [][]cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], lipgloss.Width(c.text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			line.WriteString(p.palette.paint(c.tone, c.text) + strings.Repeat(" ", widths[i]-lipgloss.Width(c.text)+2))
		}
		fmt.Fprintln(p.out, strings.TrimRight(line.String(), " "))
	}
}

// Table prints rows under a header.
func (t Text) Table(out io.Writer, header []string, rows [][]string) {
	all := [][]cell{cells(strong, header...)}
	for _, row := range rows {
		all = append(all, cells(plain, row...))
	}
	t.printer(out).table(all)
}

// Message prints a labelled message, such as an error.
func Message(out io.Writer, color bool, label, text string) {
	p := &printer{out, newPalette(color)}
	t := changed
	if label == "error" {
		t = alarm
	}
	first, rest, more := strings.Cut(strings.TrimRight(text, "\n"), "\n")
	fmt.Fprintf(out, "%s %s\n", p.palette.paint(t, label+":"), Safe(first))
	if more {
		p.paragraph(plain, "", rest)
	}
}
