package planner

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/helm"
)

// noteHelmVersion says so if the render differs from a revision only because another version of Helm made that.
func (r rendered) noteHelmVersion(ctx context.Context, record *helm.Record) {
	own := r.render.Input.HelmVersion
	theirs, err := r.planner.store.RenderedWith(ctx, record, r.history)
	if err != nil || own == theirs || record.ChartVersion != r.render.Input.Chart.Version {
		return
	}
	other, err := r.renderWith(ctx, func(input *helm.Input) { input.HelmVersion = theirs })
	if err != nil {
		return
	}
	r.render = other
	if same, _ := r.sameAs(ctx, record); same {
		r.findings.note("revision %d was rendered with Helm %s, and differs only because this run renders with Helm %s; "+
			"to leave it as it is, %s", record.Number, theirs, own, theirs.Remedy())
	}
}
