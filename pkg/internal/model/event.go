package model

// Event is one line of a rollout's progress.
type Event struct {
	Target ID
	Kind   EventKind
	Text   string
}

// EventKind says how long an event matters.
type EventKind int

// The kinds of events.
const (
	// EventProgress replaces the target's previous progress.
	EventProgress EventKind = iota
	// EventNotice must stay on the screen.
	EventNotice
	// EventDone and EventFailed end a target.
	EventDone
	EventFailed
)
