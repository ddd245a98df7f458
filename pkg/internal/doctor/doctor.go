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
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// The results are defined in package diagnosis.
type (
	// Report is the outcome of an examination.
	Report = diagnosis.Report
	// Finding is one fault of one object.
	Finding = diagnosis.Finding
	// Note is something that could not be seen.
	Note = diagnosis.Note
)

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
	// Faults are errors in the state as a whole. Notes say what could not be seen so far.
	Faults []error
	Notes  []Note
}

// Target is a selected release, with the results of loading and planning it.
type Target struct {
	*model.Target
	Checker *health.Checker
	// ChartErr is why its chart cannot be fetched now, and Cached is set if the cache has a copy.
	ChartErr error
	Cached   bool
	// Faults are what else is wrong with its inputs.
	Faults []error
	// Step is nil if the target was not planned.
	Step *planner.Release
	// Outlook is set if it was, and an Upgrade is examined.
	Outlook planner.Outlook
}

func (t Target) String() string { return releaseName(t.ID) }

func releaseName(id model.ID) string { return "release " + id.Namespace + "/" + id.Name }

// Options are the same for all clusters.
type Options struct {
	// File is the state file, if the user named one. Fixes repeat it.
	File string
	// StuckAfter is how long something may be under way before it is a fault.
	StuckAfter time.Duration
	// Narrowed is set when releases were selected, by label or by change. Argo CD is then examined only
	// where one of them installs it.
	Narrowed bool
	// Upgrade is nil unless another version of Kubernetes is asked about.
	Upgrade *Upgrade
	// Checker judges the resources of Applications. It is nil if the bundles are broken.
	Checker  *health.Checker
	Engine   *helm.Engine
	Redactor *redact.Redactor
}

// Examine gathers the clusters at once, and runs every rule on each.
func Examine(ctx context.Context, subjects []Subject, options Options) *Report {
	fleet := gather(ctx, subjects, options)
	out := &Report{}
	if options.Upgrade != nil {
		out.KubeVersion = options.Upgrade.Text
	}
	for _, rule := range Rules() {
		for _, s := range fleet {
			for _, f := range rule.check(s) {
				f.ID = rule.ID
				f.Severity = rule.Severity
				f.Cluster = s.Cluster.Name
				out.Findings = append(out.Findings, s.masker.finding(f))
			}
		}
	}
	order := []diagnosis.Severity{diagnosis.Error, diagnosis.Warning, diagnosis.Info}
	slices.SortStableFunc(out.Findings, func(a, b Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	for _, s := range fleet {
		slices.SortFunc(s.Notes, func(a, b Note) int {
			return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
		})
		for _, note := range slices.Compact(s.Notes) {
			out.Notes = append(out.Notes, Note{
				Cluster: s.Cluster.Name,
				Subject: s.masker.text(note.Subject),
				Reason:  shorten(s.masker.text(note.Reason)),
			})
		}
		if s.usable() {
			out.Clusters++
		}
		out.Releases += len(s.releases)
		out.Applications += len(s.applications)
	}
	return out
}
