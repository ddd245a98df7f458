package twin

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/redact"
)

// knownLines is what the versions of a text say about the lines of another.
type knownLines struct {
	// verdicts has nil for a public line. The newest version that has a line decides.
	verdicts map[string]*Line
	// missing has the hidden lines that the other text lacks, each with a hole in place of its secret.
	missing frames
}

func (e Evidence) linesFor(lines []string) knownLines {
	present := count(lines)
	known := knownLines{verdicts: map[string]*Line{}}
	for _, version := range slices.Backward(e) {
		own := strings.Split(spell(version.Value), "\n")
		for _, line := range own {
			known.verdicts[line] = nil
		}
		for line, at := range version.Hidden.linesOf(own) {
			known.verdicts[line] = &at
			if present[line] == 0 {
				known.missing = append(known.missing, line[:at.Head]+hole+line[len(line)-at.Tail:])
			}
		}
	}
	known.missing = newFrames(known.missing)
	return known
}

func (e Evidence) maskText(text string, filter *redact.Redactor) string {
	lines := strings.Split(text, "\n")
	known := e.linesFor(lines)
	out := maskedText{filter: filter}
	for _, line := range lines {
		at, isKnown := known.verdicts[line]
		switch {
		case isBlank(line) && len(lines) > 1, isKnown && at == nil:
			out.show(line)
		case isKnown:
			out.hide(line, *at)
		case len(known.missing) > 0:
			out.hide(line, known.missing.around(line))
		default:
			out.show(filter.TagField(line))
		}
	}
	return out.String()
}

// maskedText gives a block of hidden lines one mask, so that their number and layout are hidden too.
type maskedText struct {
	filter *redact.Redactor
	lines  []string
	// block has the lines under the last mask, which is not among lines yet, and indent stands before it.
	block  []string
	indent string
}

func (m *maskedText) show(line string) {
	if len(m.block) > 0 && isBlank(line) {
		m.block = append(m.block, line)
		return
	}
	m.endBlock()
	m.lines = append(m.lines, line)
}

func (m *maskedText) hide(line string, at Line) {
	head, tail := line[:at.Head], line[len(line)-at.Tail:]
	if !isBlank(head + tail) {
		m.show(head + m.filter.Tag(at.middle(line)) + tail)
		return
	}
	if len(m.block) == 0 {
		m.indent = head
	}
	m.block = append(m.block, line)
}

func (m *maskedText) endBlock() {
	if len(m.block) > 0 {
		m.lines = append(m.lines, m.indent+m.filter.Tag(strings.Join(m.block, "\n")))
		m.block = nil
	}
}

func (m *maskedText) String() string {
	endsInNewline := len(m.lines) > 0 && len(m.block) > 1 && m.block[len(m.block)-1] == ""
	m.endBlock()
	if endsInNewline {
		m.lines = append(m.lines, "")
	}
	return strings.Join(m.lines, "\n")
}
