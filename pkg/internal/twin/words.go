package twin

import (
	"regexp"
	"strings"
	"unicode"
)

// Words is a set of words.
type Words map[string]bool

// Add adds the words of a text.
func (w Words) Add(text string) {
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		w[word] = true
	}
	// A word with an underscore counts whole as well as in parts.
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c != '_' && isSeparator(c) }) {
		w[word] = true
	}
}

// Known returns a text without the words that are not in the set. It can serve as a twin of that text.
func (w Words) Known(text string) string {
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if w[found] {
			return found
		}
		return hole
	})
}

var word = regexp.MustCompile(`[\pL\pN]+`)

func isSeparator(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) }
