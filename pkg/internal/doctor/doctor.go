// Package doctor finds the causes of trouble on a state's clusters. It gathers a snapshot of each
// cluster, and runs rules over it that make no request. It writes nothing.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
)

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
	// ID is the rule's. It never changes.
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

// Note is something that could not be seen, so that the absence of findings says nothing of it.
type Note struct{ Cluster, Subject, Reason string }

// Report is the outcome. Its text is masked.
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

// Subject is a cluster to examine, with what is known of it already.
type Subject struct {
	Cluster *model.Cluster
	// Client is connected, unless OpenErr or ConnectErr says why not.
	Client              *cluster.Client
	OpenErr, ConnectErr error
	Targets             []Target
	Orphans             []*model.Target
	// Shared is set when one of its environments is shared between branches, so that apply lists claims.
	Shared bool
	// Faults are of the state as a whole, and Notes what could not be seen so far.
	Faults []error
	Notes  []Note
}

// Target is a selected release, with what came of loading and planning it.
type Target struct {
	*model.Target
	Checker *health.Checker
	// ChartErr is why its chart cannot be fetched now, and Cached is set if the cache has a copy.
	ChartErr error
	Cached   bool
	// Faults are what else is wrong with its inputs.
	Faults []error
	// Step is nil if the target was not planned.
	Step *plan.Step
}

// Options are the same for all clusters.
type Options struct {
	// File is the state file, if the user named one. Fixes repeat it.
	File string
	// StuckAfter is how long something may be under way before it is a fault.
	StuckAfter time.Duration
	// Narrowed is set when releases were selected, by label or by change. Argo CD is then examined only
	// where one of them installs it.
	Narrowed bool
	// Checker judges the resources of Applications. It is nil if the bundles are broken.
	Checker  *health.Checker
	Engine   *helm.Engine
	Redactor *redact.Redactor
}

// Examine gathers the clusters at once, and runs every rule on each.
func Examine(ctx context.Context, subjects []Subject, options Options) *Report {
	fleet := gather(ctx, subjects, options)
	out := &Report{}
	for _, rule := range Rules() {
		for _, s := range fleet {
			for _, f := range rule.check(s) {
				f.ID, f.Severity, f.Cluster = rule.ID, rule.Severity, s.Cluster.Name
				out.Findings = append(out.Findings, s.masker.finding(f))
			}
		}
	}
	order := []Severity{Error, Warning, Info}
	slices.SortStableFunc(out.Findings, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	for _, s := range fleet {
		slices.SortFunc(s.Notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason)) })
		for _, note := range slices.Compact(s.Notes) {
			out.Notes = append(out.Notes, Note{s.Cluster.Name, s.masker.text(note.Subject), shorten(s.masker.text(note.Reason))})
		}
		if s.usable() {
			out.Clusters++
		}
		out.Releases += len(s.releases)
		out.Applications += len(s.applications)
	}
	return out
}
