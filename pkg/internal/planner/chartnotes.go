package planner

import (
	"context"
	"strings"

	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// ChartNotes returns the chart's NOTES.txt, masked, if the release is a first install.
func (r *Release) ChartNotes(ctx context.Context) string {
	if r.chartNotes == nil {
		return ""
	}
	return r.chartNotes(ctx)
}

// addChartNotes leaves the masking until the notes are wanted, since it takes more renders.
func (p planned) addChartNotes(release *Release) {
	display := p.planner.options.Display
	if display.HideNotes || !release.FirstInstall || release.Action == plan.Uninstall || p.record == nil || p.render == nil {
		return
	}
	notes := p.record.Notes()
	if strings.TrimSpace(notes) == "" {
		return
	}
	release.chartNotes = func(ctx context.Context) string {
		if display.ShowSecrets {
			return notes
		}
		return release.secretData().Text(p.twinRenderer(p.render.Input).maskNotes(ctx, notes))
	}
}

// maskNotes compares the notes with twins even if the release has no secret. Twins have fixed random
// texts, so a password that the chart generates is hidden too.
func (t twinRenderer) maskNotes(ctx context.Context, notes string) string {
	twins := t.renderTwins(ctx)
	if twins.Err != nil {
		return redact.Mask
	}
	var others []any
	for _, render := range twins.Outcomes {
		others = append(others, render.Notes())
	}
	hidden := twin.ComparisonFor(twins.Blank, t.filter.Holds).Compare(notes, others)
	masked, _ := twin.Evidence{{Value: notes, Hidden: hidden}}.Mask(notes, t.filter).(string)
	return redact.Untag(masked)
}
