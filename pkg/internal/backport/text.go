package backport

import "strings"

// change is the part in which two texts differ: before[start:len(before)-tail] became after[start:len(after)-tail].
type change struct {
	before, after string
	start, tail   int
}

func changeBetween(before, after string) change {
	c := change{before: before, after: after}
	shorter := min(len(before), len(after))
	for c.start < shorter && before[c.start] == after[c.start] {
		c.start++
	}
	for c.start+c.tail < shorter && before[len(before)-1-c.tail] == after[len(after)-1-c.tail] {
		c.tail++
	}
	return c
}

// replacing returns what became of a piece of the old text, if the whole change lies within that piece.
func (c change) replacing(piece string) (replacement string, found bool) {
	end := len(c.before) - c.tail
	for from := max(0, end-len(piece)); piece != "" && from <= c.start; from++ {
		if strings.HasPrefix(c.before[from:], piece) {
			tail := len(c.before) - from - len(piece)
			return c.after[from : len(c.after)-tail], true
		}
	}
	return "", false
}

// separators end the values that charts put into a text.
const separators = " \t\n\"'=:@,"

// newToken returns the new text from the separator before the change to the one after it.
func (c change) newToken() string {
	from := strings.LastIndexAny(c.after[:c.start], separators) + 1
	to := len(c.after) - c.tail
	if length := strings.IndexAny(c.after[to:], separators); length >= 0 {
		return c.after[from : to+length]
	}
	return c.after[from:]
}

// context returns what stands before the change on its line, which often names the setting.
func (c change) context() string {
	return c.before[strings.LastIndex(c.before[:c.start], "\n")+1 : c.start]
}
