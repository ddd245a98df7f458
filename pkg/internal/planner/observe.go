package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
)

// observed is a request with the history of its release.
type observed struct {
	*scope
	history helm.History
	// applied are the revisions whose objects may be in the cluster, oldest first.
	applied []*helm.Record
	// deployed is set if any revision has ever been deployed.
	deployed bool
	// resumes is set if none has, but an install that failed got as far as writing objects.
	resumes bool
	// hookChanges has the digests of what the applied revisions' hooks changed.
	hookChanges []string
	// See Release for previous and abandoned.
	previous, abandoned *helm.Record
	// noWayBack says why a rollback has no revision to go to.
	noWayBack string
}

func observe(ctx context.Context, s *scope) observed { return listHistory(ctx, s).withRecords(ctx) }

// listHistory reads the metadata of the revisions.
func listHistory(ctx context.Context, s *scope) observed {
	history, err := s.planner.store.History(ctx, s.id)
	s.findings.fail(err)
	return observed{scope: s, history: history}
}

// withRecords reads all that the full way needs besides: the chart, and the revisions that may have been applied.
func (o observed) withRecords(ctx context.Context) observed {
	o.load(ctx)
	if !o.findings.failed() {
		o = o.withApplied(ctx)
	}
	if !o.findings.failed() {
		o.findings.fail(o.settleSource(ctx))
	}
	return o
}

func (o observed) withApplied(ctx context.Context) observed {
	var err error
	o.applied, o.deployed, err = o.readApplied(ctx, o.history)
	o.findings.fail(err)
	if len(o.applied) == 0 {
		return o
	}

	last := o.applied[len(o.applied)-1]
	o.previous = last
	if o.deployed {
		o.previous = o.applied[0]
	}
	if last.Unfinished() {
		o.abandoned = last
	}
	if !o.deployed && last.Status != helm.Uninstalling && !o.Removes() {
		o.resumes, err = o.hasWrittenObjects(ctx)
		o.findings.fail(err)
	}
	o.applied = sinceWritten(o.applied)
	for _, record := range o.applied {
		o.hookChanges = append(o.hookChanges, record.HookChanges()...)
	}
	return o
}

func (s *scope) readApplied(ctx context.Context, history helm.History) (records []*helm.Record, deployed bool, err error) {
	revisions, deployed := history.Applied()
	for _, revision := range revisions {
		record, err := s.readRecord(ctx, revision, history)
		if err != nil {
			return nil, false, err
		}
		records = append(records, record)
	}
	return records, deployed, nil
}

// readRecord reads a revision, and learns the secrets in its values.
func (s *scope) readRecord(ctx context.Context, revision helm.Revision, history helm.History) (record *helm.Record, err error) {
	switch {
	case s.fetched.Is(revision):
		record, err = s.fetched.Record()
		s.fetched = helm.Fetched{}
	case s.earlier != nil && s.earlier.Previous.IsCurrent(revision):
		record = s.earlier.Previous.Clone()
	default:
		record, err = s.planner.store.Read(ctx, revision)
	}
	if err == nil {
		chart, _ := s.Chart()
		s.masking.learnStored(record, history, chart.Values)
	}
	return record, err
}

// installs reports whether the release has yet to be installed. That is so until a revision has been deployed,
// and again once an uninstall has begun, since its hooks may have undone what the install hooks did.
func (o observed) installs() bool { return !o.deployed || o.history.Last().Status == helm.Uninstalling }

// validates reports whether the release's writes get a strict dry run.
func (o observed) validates() bool {
	return !o.options.DisableValidation && (o.deployed || !o.options.DisableValidationOnInstall)
}

// chartChanged reports whether the chart is another than that of the previous revision.
func (o observed) chartChanged() bool {
	chart, _ := o.Chart()
	return o.previous == nil || o.previous.ChartDigest != helm.ShortDigest(chart.Digest)
}

// sinceWritten leaves out the revisions before one that was fully written, since that has replaced them.
func sinceWritten(records []*helm.Record) []*helm.Record {
	for i, record := range slices.Backward(records) {
		if record.Written {
			return records[i:]
		}
	}
	return records
}
