package report

import (
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// word matches what must stay on one line, with the spaces before it. A text in backticks is one word.
var word = regexp.MustCompile(` *(?:[^ ]*` + "`[^`]*`" + `)*[^ ]*`)

// command runs from the line's start or a colon to the line's end. It is not broken, since half of it may do more than the whole.
var command = regexp.MustCompile(`(?:^ *|: )((?:keelson|kubectl|helm|argocd|sops|git) [^:]*--?[a-z].*)$`)

func words(text string) []string {
	whole := ""
	if at := command.FindStringSubmatchIndex(text); at != nil {
		prose := strings.TrimRight(text[:at[2]], " ")
		text, whole = prose, text[len(prose):]
	}
	return append(word.FindAllString(text, -1), whole)
}

// wrap breaks a line at spaces. The first line starts with label, and the others with indent. A word that is wider
// than a line is left whole. A width of 0 is no limit.
func wrap(label, text, indent string, width int) (lines []string) {
	if width == 0 || ansi.StringWidth(label+text) <= width {
		return []string{label + text}
	}
	line, hasWord := label, false
	for _, next := range words(text) {
		if hasWord && strings.TrimSpace(next) != "" && ansi.StringWidth(line+next) > width {
			lines = append(lines, line)
			line, next = indent, strings.TrimLeft(next, " ")
		}
		line += next
		hasWord = hasWord || next != ""
	}
	return append(lines, line)
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func indentOf(text string) string { return spaces(len(text) - len(strings.TrimLeft(text, " "))) }
