// Package redact is the filter for texts that have no twin, such as logs and the API server's errors.
// It hides the secrets that it knows, and their parts. Everything that Keelson prints passes through
// one Redactor, which learns each value as it is decrypted.
package redact

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was. It says nothing of the length.
const Mask = "(hidden)"

// Redactor hides the values that it was given, and their common encodings. It is
// safe for concurrent use.
//
// A value that is too short to be told from ordinary text, such as "admin", would
// make all output unreadable if it were hidden everywhere. Text hides it only between
// quotes, which is how errors echo a value. Field, for the data of a release that is
// known to use the value, hides it wherever it stands as a word.
type Redactor struct {
	seed maphash.Seed

	mu      sync.RWMutex
	needles index
	public  map[string]bool
}

// New returns a Redactor that knows the given values.
func New(values ...string) *Redactor {
	r := &Redactor{seed: maphash.MakeSeed(), public: map[string]bool{}}
	r.Add(values...)
	return r
}

// Add makes values secret.
func (r *Redactor) Add(values ...string) { r.add(values, inMessages) }

// AddNames is Add for names that were made from a secret. Reports spell names out, so these are hidden there too.
func (r *Redactor) AddNames(names ...string) { r.add(names, anywhere) }

func (r *Redactor) add(values []string, ofWord reach) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		for text, reach := range needles(value, ofWord) {
			r.needles.add(text, reach)
		}
	}
}

// Public declares names that the state spells out in plain text. A SOPS file that
// holds one too (a database named like its namespace) does not make it unprintable.
func (r *Redactor) Public(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		r.public[name] = true
	}
}

// Empty reports whether the Redactor knows no secret.
func (r *Redactor) Empty() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.needles.reaches) == 0
}

// Text hides secrets in free text.
func (r *Redactor) Text(text string) string {
	return replace(text, r.find(text, false), func(string) string { return Mask })
}

// Report is Text for output that was masked where it was made. It passes over a secret that is short or a
// plain word: there that is a coincidence, and a mask would let the reader guess the secret from its place.
func (r *Redactor) Report(text string) string {
	spans := slices.DeleteFunc(r.find(text, false), func(s span) bool { return s.reach < anywhere })
	return replace(text, spans, func(string) string { return Mask })
}

// Field hides secrets, short ones too, in a value of a release that uses them.
func (r *Redactor) Field(text string) string {
	return replace(text, r.find(text, true), func(string) string { return Mask })
}

// Holds reports whether Field would hide anything in text.
func (r *Redactor) Holds(text string) bool { return len(r.find(text, true)) > 0 }

// Reveals reports whether text has a secret that is long enough not to be there by chance.
func (r *Redactor) Reveals(text string) bool {
	return slices.ContainsFunc(r.find(text, false), func(s span) bool { return s.reach >= inMessages })
}

// TagField is Field with masks that differ when the secrets beneath them differ, so
// that a diff of masked text still finds the change. Untag must follow.
func (r *Redactor) TagField(text string) string {
	return replace(text, r.find(text, true), r.Tag)
}

// TagText is Text with the masks of TagField.
func (r *Redactor) TagText(text string) string { return replace(text, r.find(text, false), r.Tag) }

// Tag returns the tagged mask for a whole value.
func (r *Redactor) Tag(secret string) string {
	return fmt.Sprintf("(hidden~%016x)", maphash.String(r.seed, secret))
}

var tagged = regexp.MustCompile(`\(hidden~[0-9a-f]{16}\)`)

// IsTag reports whether a text is one tagged mask.
func IsTag(text string) bool {
	return strings.HasPrefix(text, "(hidden~") && tagged.FindString(text) == text
}

// Untag turns tagged masks into plain ones.
func Untag(text string) string {
	if !strings.Contains(text, "(hidden~") { // the regular expression would make a copy
		return text
	}
	return tagged.ReplaceAllLiteralString(text, Mask)
}

type span struct {
	from, to int
	reach    reach
}

func (r *Redactor) find(text string, field bool) []span {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var spans []span
	for found := range r.needles.find(text) {
		if r.public[text[found.from:found.to]] {
			if !field {
				continue
			}
			found.reach = min(found.reach, asWord)
		}
		if s, ok := found.reach.match(text, found, field); ok {
			spans = append(spans, s)
		}
	}
	return spans
}

func replace(text string, spans []span, mask func(secret string) string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		s := spans[i]
		for i++; i < len(spans) && spans[i].from <= s.to; i++ {
			s.to = max(s.to, spans[i].to)
		}
		out.WriteString(text[done:s.from])
		out.WriteString(mask(text[s.from:s.to]))
		done = s.to
	}
	out.WriteString(text[done:])
	return out.String()
}
