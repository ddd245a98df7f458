package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/helm"
)

// load reads the release's history, and the revisions whose objects may be in the cluster.
func (b *builder) load(ctx context.Context) (err error) {
	if b.History, err = b.Planner.Store.History(ctx, b.id); err != nil {
		return err
	}
	if b.applied, b.deployed, err = b.readApplied(ctx, b.History); err != nil {
		return err
	}
	b.FirstInstall = !b.deployed
	b.Revision, b.RevisionStatus = b.History.Last().Number, string(b.History.Last().Status)
	if len(b.applied) > 0 {
		b.Previous = b.applied[len(b.applied)-1]
		if b.deployed {
			b.Previous = b.applied[0]
		}
		if last := b.applied[len(b.applied)-1]; last.Unfinished() {
			b.Abandoned = last
		}
		b.Chart, b.From = cmp.Or(b.Chart, b.Previous.ChartName), b.Previous.ChartVersion
	}
	// A revision that was fully written has replaced all before it.
	for i, record := range slices.Backward(b.applied) {
		if record.Written {
			b.applied = b.applied[i:]
			break
		}
	}
	b.Marks = helm.Marks{State: cmp.Or(b.Planner.options.State, b.History.Last().State), Cluster: b.id.Cluster, SecretPaths: b.secretPaths()}
	return nil
}

func (b *builder) readApplied(ctx context.Context, history helm.History) ([]*helm.Record, bool, error) {
	revisions, deployed := history.Applied()
	records := make([]*helm.Record, len(revisions))
	for i, revision := range revisions {
		var err error
		if records[i], err = b.Planner.Store.Read(ctx, revision); err != nil {
			return nil, false, err
		}
		b.learnStored(records[i], history)
	}
	return records, deployed, nil
}
