// Package model holds the plain data that the steps of a run hand to each other.
// It imports nothing of Keelson's.
package model

import "fmt"

// Position is a place in a file. File is spelt for people: relative to the working
// directory where that is shorter. Line is 0 when it is not known.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error that starts with the position.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}
