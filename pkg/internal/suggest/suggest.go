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

// Hint ends an error about an unknown name: with the nearest known name, else with
// the known names themselves.
func Hint(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance && distance < len(name) {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there are none"
	case len(known) > listed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(known[:listed], ", "), len(known)-listed)
	default:
		return "choose from " + strings.Join(known, ", ")
	}
}
