package model

// Event is one line of a rollout's progress.
type Event struct {
	// Subject is a target, or an environment.
	Subject string
	Kind    EventKind
	Text    string
}

// EventKind says how long an event matters.
type EventKind int

// The kinds of events.
const (
	// EventProgress replaces the subject's previous progress.
	EventProgress EventKind = iota
	// EventNotice must stay on the screen.
	EventNotice
	// EventDone and EventFailed end a subject.
	EventDone
	EventFailed
)
