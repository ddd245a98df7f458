// Package diagnosis holds the results of doctor as plain data, so that printing them needs no cluster client.
package diagnosis

// Severity says how much a finding matters.
type Severity string

// The severities. Only an error fails the command.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one fault of one object.
type Finding struct {
	// ID names the rule. It never changes.
	ID       string
	Severity Severity
	Cluster  string
	// Object is "Kind namespace/name" or "release namespace/name", or empty for the whole cluster.
	Object   string
	Message  string
	Evidence []string
	// Fix is a command or an edit, with a line for each step.
	Fix string
}

// Note is something that could not be seen. It may have faults that no finding shows.
type Note struct{ Cluster, Subject, Reason string }

// Report is the outcome of an examination. Secrets in its text are masked.
type Report struct {
	// Findings come worst first, and those of one rule together.
	Findings []Finding
	Notes    []Note
	// Clusters, Releases and Applications count what was examined.
	Clusters, Releases, Applications int
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Rule describes one of doctor's rules.
type Rule struct {
	ID       string
	Severity Severity
	// Finds says in one line what the rule looks for.
	Finds string
}
