// Package suggest finds the name that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// listed is how many names a hint spells out.
const listed = 12

// Slip reports whether two names differ by no more than case and one slip of the finger.
func Slip(a, b string) bool { return edits(a, b) <= 1 }

// edits counts two swapped letters as one edit, so that "wbe" is nearer to "web" than to "db".
func edits(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] && a[:i]+a[i+1:i+2]+a[i:i+1]+a[i+2:] == b {
			return 1
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

// Nearest returns the known name that is nearest, if one is near enough to have been meant. Of equals it takes the first.
func Nearest(name string, known []string) (best string, found bool) {
	bestDistance := max(2, len(name)/3) + 1
	for _, candidate := range known {
		distance := edits(name, candidate)
		if distance < bestDistance && distance < len(name) {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// Hint ends an error about an unknown name: with the nearest known name, else with
// the known names themselves.
func Hint(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, found := Nearest(name, known)
	switch {
	case found:
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there are none"
	case len(known) > listed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(known[:listed], ", "), len(known)-listed)
	default:
		return "choose from " + strings.Join(known, ", ")
	}
}
