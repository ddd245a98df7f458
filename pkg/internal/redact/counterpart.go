package redact

import (
	"slices"
	"strings"
)

// Counterparts returns the parts of other that stand where current holds a secret.
// That is how a rotated password, which is in no SOPS file any more, is recognised in
// what the cluster still has.
func (r *Redactor) Counterparts(current, other string) []string {
	if current == other || !r.Holds(current) {
		return nil
	}
	currentLines := strings.Split(current, "\n")
	var frames [][2]string
	for _, line := range currentLines {
		if spans := r.find(line, true); len(spans) > 0 {
			from, to := len(line), 0
			for _, s := range spans {
				from, to = min(from, s.from), max(to, s.to)
			}
			frames = append(frames, [2]string{line[:from], line[to:]})
		}
	}
	var found []string
	unframed, framed := []string(nil), 0
	for _, line := range strings.Split(other, "\n") {
		if slices.Contains(currentLines, line) {
			if r.Holds(line) {
				framed++
			}
		} else if secret, ok := unframe(line, frames); ok {
			found = append(found, secret)
			framed++
		} else {
			unframed = append(unframed, line)
		}
	}
	// While a secret's place is unaccounted for, any line that is gone may have held it.
	if framed < max(1, len(frames)) {
		for _, line := range unframed {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}

// unframe returns what line has between the texts that surround a secret.
func unframe(line string, frames [][2]string) (string, bool) {
	for _, frame := range frames {
		if rest, ok := strings.CutPrefix(line, frame[0]); ok {
			if secret, ok := strings.CutSuffix(rest, frame[1]); ok {
				return secret, true
			}
		}
	}
	return "", false
}

// Scramble returns text with the letters and digits of each secret replaced by others
// of their class. What differs in a render of scrambled values was derived from a secret.
func (r *Redactor) Scramble(text string) string {
	return replace(text, r.find(text, true), func(secret string) string {
		return strings.Map(func(c rune) rune {
			for _, class := range [][2]rune{{'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}, {'0', '9'}} {
				if class[0] <= c && c <= class[1] {
					return class[0] + (c-class[0]+1)%(class[1]-class[0]+1)
				}
			}
			return c
		}, secret)
	})
}

// Derived returns the lines of text that differ in scrambled, the same text made from
// scrambled secrets, and that show no secret as it is: a hash, say, or a password in
// upper case.
func (r *Redactor) Derived(text, scrambled string) []string {
	lines, others := strings.Split(text, "\n"), strings.Split(scrambled, "\n")
	if len(lines) != len(others) {
		return nil // a secret chose a branch of the template
	}
	var found []string
	for i, line := range lines {
		if line != others[i] && !r.Holds(line) {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}
