package model

import (
	"strings"
)

// Match reports whether text matches a pattern in which * stands for any run of
// characters, slashes included.
func Match(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	rest, ok := strings.CutPrefix(text, parts[0])
	if !ok {
		return false
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// Overlap reports whether some text matches both patterns, in which ? also stands for one character.
func Overlap(a, b string) bool {
	// reached[i][j] is set when one text can match both a[:i] and b[:j].
	reached := make([][]bool, len(a)+2)
	for i := range reached {
		reached[i] = make([]bool, len(b)+2)
	}
	reached[0][0] = true
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			switch {
			case !reached[i][j]:
			case i < len(a) && a[i] == '*' || j < len(b) && b[j] == '*':
				reached[i+1][j], reached[i][j+1] = true, true
			case i < len(a) && j < len(b) && (a[i] == b[j] || a[i] == '?' || b[j] == '?'):
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(a)][len(b)]
}
