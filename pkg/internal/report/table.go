package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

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

const (
	// gap is the space between two columns.
	gap = 2
	// minProse is the narrowest column in which sentences are wrapped.
	minProse = 24
)

// Table prints rows under a header.
func (t Text) Table(out io.Writer, header []string, rows [][]string) {
	all := [][]cell{cells(strong, header...)}
	for _, row := range rows {
		all = append(all, cells(plain, row...))
	}
	t.printer(out).table(all)
}

// table prints rows, of which the first is the header. Columns beyond the header's hold remarks. Where a terminal is
// too narrow, clusters become headings, and the columns that still do not fit go beneath their row.
func (p *printer) table(rows [][]cell) {
	rows = convert(rows, func(row []cell) []cell {
		return convert(row, func(c cell) cell { return cell{p.clean(c.text), c.tone} })
	})
	header, widths := rows[0], widthsOf(rows)
	layout := columns{header: header, widths: widths}
	byCluster := header[0].text == "CLUSTER" && p.fitting(widths) < len(header)
	if byCluster {
		layout = columns{header: header[1:], widths: widths[1:], indent: spaces(gap)}
		rows = slices.Concat([][]cell{header}, slices.Concat(groupBy(rows[1:], func(row []cell) string { return row[0].text })...))
	}
	layout.fit(p.width, rows, len(header)-len(layout.header))
	p.row(layout, layout.header[:min(layout.beside, len(layout.header))])
	for i, row := range rows[1:] {
		if byCluster {
			if i == 0 || row[0].text != rows[i][0].text {
				p.line(strong, "%s", row[0].text)
			}
			row = row[1:]
		}
		p.row(layout, row)
	}
}

func widthsOf(rows [][]cell) (widths []int) {
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(c.text))
		}
	}
	return widths
}

// fitting returns how many of the columns have room side by side.
func (p *printer) fitting(widths []int) int {
	n, _ := sideBySide(widths, p.width)
	return n
}

// sideBySide returns how many columns fit a width, which is at least one, and the room that is left for the next.
func sideBySide(widths []int, width int) (n, room int) {
	room = width
	for n < len(widths) && (width == 0 || n == 0 || widths[n] <= max(room, 0)) {
		room -= widths[n] + gap
		n++
	}
	return n, room
}

// columns is the layout of a table.
type columns struct {
	header []cell
	widths []int
	indent string
	// beside is how many columns stand side by side.
	beside int
}

// fit decides which columns stand side by side. The header's last one is narrowed if its words allow that. The
// layout starts at the rows' column first.
func (c *columns) fit(width int, rows [][]cell, first int) {
	if width > 0 {
		width = max(width-len(c.indent), 1)
	}
	n, room := sideBySide(c.widths, width)
	c.beside = n
	hasWiderWord := func(row []cell) bool {
		return first+n < len(row) && slices.ContainsFunc(words(row[first+n].text), func(w string) bool {
			return ansi.StringWidth(strings.TrimSpace(w)) > room
		})
	}
	if n == len(c.header)-1 && room >= minProse && !slices.ContainsFunc(rows, hasWiderWord) {
		c.widths[n] = room
		c.beside++
	}
}

func (p *printer) row(layout columns, row []cell) {
	beside := row[:min(layout.beside, len(row))]
	line := layout.indent
	for i, c := range beside {
		parts := wrap("", c.text, "", layout.widths[i])
		start := spaces(ansi.StringWidth(line))
		line += strings.Join(convert(parts, func(part string) string { return p.palette.paint(c.tone, part) }), "\n"+start)
		line += spaces(layout.widths[i] - ansi.StringWidth(c.text) + gap)
		if len(parts) > 1 {
			break // only the last column is narrowed
		}
	}
	fmt.Fprintln(p.out, strings.TrimRight(line, " "))
	p.beneath(layout, row)
}

// beneath prints the cells that have no column, each with its header, as many on a line as fit.
func (p *printer) beneath(layout columns, row []cell) {
	indent := layout.indent + spaces(2*gap)
	line := ""
	flush := func() {
		if line != "" {
			fmt.Fprintln(p.out, indent+line)
		}
		line = ""
	}
	for i := layout.beside; i < len(row); i++ {
		text := row[i].text
		if text == "" {
			continue
		}
		if i < len(layout.header) {
			text = strings.ToLower(layout.header[i].text) + ": " + text
		}
		if line != "" && ansi.StringWidth(indent+line+text)+gap <= p.width {
			line += spaces(gap)
		} else {
			flush()
		}
		for j, part := range wrap("", text, spaces(gap), max(p.width-len(indent), 1)) {
			if j > 0 {
				flush()
			}
			line += p.palette.paint(row[i].tone, part)
		}
	}
	flush()
}
