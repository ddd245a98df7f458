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

// printer writes lines. On a terminal it has a width, at which it wraps them between words.
type printer struct {
	out     io.Writer
	palette palette
	width   int
}

// clean makes text what the reader will see, so that it can be measured and wrapped. A writer that hides secrets
// would not find one that is spread over two lines, so its filter is applied first.
func (p *printer) clean(text string) string {
	if filtered, ok := p.out.(interface{ Filter(string) string }); ok && p.width > 0 {
		text = filtered.Filter(text)
	}
	return Safe(text)
}

// verbatim writes a line that is never wrapped, such as one of a diff.
func (p *printer) verbatim(t tone, text string) {
	fmt.Fprintln(p.out, p.palette.paint(t, strings.TrimRight(text, " ")))
}

func (p *printer) line(t tone, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.wrapped(t, "", text, indentOf(text)+spaces(2*gap))
}

func (p *printer) wrapped(t tone, label, text, indent string) {
	if p.width > 0 {
		text = p.clean(text)
	}
	for _, line := range wrap(label, text, indent, p.width) {
		p.verbatim(t, line)
	}
}

// paragraph writes text after a label, with its further lines indented beneath the first.
func (p *printer) paragraph(t tone, label, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		indent := spaces(len(label)) + indentOf(line)
		if strings.TrimSpace(label) == "" {
			indent += spaces(gap)
		}
		p.wrapped(t, label, line, indent)
		label = spaces(len(label))
	}
}

// Message prints a labelled message, such as an error.
func (t Text) Message(out io.Writer, label, text string) {
	p := t.printer(out)
	labelTone := changed
	if label == "error" {
		labelTone = alarm
	}
	first, rest, more := strings.Cut(strings.TrimRight(text, "\n"), "\n")
	lines := wrap(label+": ", p.clean(first), spaces(gap), p.width)
	fmt.Fprintln(out, p.palette.paint(labelTone, label+":")+strings.TrimPrefix(lines[0], label+":"))
	for _, line := range lines[1:] {
		p.verbatim(plain, line)
	}
	if more {
		p.paragraph(plain, "", rest)
	}
}

// Paragraph prints plain text after a label.
func (t Text) Paragraph(out io.Writer, label, text string) {
	t.printer(out).wrapped(plain, label, text, spaces(len(label)))
}
