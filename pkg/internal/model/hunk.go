package model

// Hunk is a run of changed lines with its context. Path is where the first change lies.
type Hunk struct {
	Path  string
	Lines []Line
}

// Line is one line of a diff. Op is '+', '-' or ' '.
type Line struct {
	Op   byte
	Text string
}
