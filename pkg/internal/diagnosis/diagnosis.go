// Package diagnosis holds the results of doctor as plain data, so that printing them needs no cluster client.
package diagnosis

import "fmt"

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
	// API is set for a finding about one of Kubernetes' APIs.
	API *API
}

// API is a kind at one version, with the places where a release has it.
type API struct {
	APIVersion, Kind string
	// DeprecatedIn and RemovedIn are versions such as 1.25, or empty.
	DeprecatedIn, RemovedIn string
	// Replacement is nil if no API takes its place.
	Replacement *Replacement
	Uses        []Use
}

// Replacement is the API to move to. Served is set if the cluster has it already.
type Replacement struct {
	APIVersion, Kind, Since string
	Served                  bool
}

// Use is one object in a render, or in a stored manifest.
type Use struct {
	Object, Template string
	// Hook has the events of a hook.
	Hook string
	// Revision is 0 for a render.
	Revision int
}

func (u Use) String() string {
	text := u.Object
	if u.Hook != "" {
		text += ", a " + u.Hook + " hook,"
	}
	switch {
	case u.Revision != 0:
		return fmt.Sprintf("%s is stored in revision %d", text, u.Revision)
	case u.Template != "":
		return text + " is rendered by " + u.Template
	default:
		return text + " is rendered"
	}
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
	// KubeVersion is the version of Kubernetes for which the releases were also examined, if any.
	KubeVersion string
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
