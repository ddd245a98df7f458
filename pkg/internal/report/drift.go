package report

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func (p *textPrinter) drifts(s *plan.Step, o plan.Object) {
	for _, drift := range o.Drift {
		p.driftIn(s, drift)
		p.backport(drift.Backport)
	}
	if o.IgnoreRule != "" && slices.ContainsFunc(o.Drift, func(d plan.Drift) bool { return !d.Overwritten }) {
		p.line(faint, "      if that is expected, add to ignoreDifferences:")
		p.verbatim(faint, "        "+o.IgnoreRule)
	}
}

// fateOf says what the step does to a hand edit. One that is refused does nothing.
func fateOf(s *plan.Step, d plan.Drift) string {
	deleted := d.Path == ""
	switch {
	case d.Overwritten && s.Blocked() && deleted:
		return "the state would create it again, but this release is not written"
	case d.Overwritten && s.Blocked():
		return "the state would overwrite the edit, but this release is not written"
	case d.Overwritten && deleted:
		return "this plan creates it again"
	case d.Overwritten:
		return "this plan overwrites the edit"
	case deleted && s.Held:
		return "it stays deleted while the release is held"
	case deleted && s.Target == nil:
		return "it stays deleted unless you pass " + model.OverwriteDriftFlag
	case deleted:
		return "it stays deleted unless you pass " + guard.FlagFor(model.OverwriteDriftFlag, s.Target.ID)
	default:
		return "the edit is kept"
	}
}

// drift prints a hand edit whose step is not known.
func (p *textPrinter) drift(d plan.Drift) { p.driftIn(&plan.Step{}, d) }

func (p *textPrinter) driftIn(s *plan.Step, d plan.Drift) {
	fate := fateOf(s, d)
	what := d.Path + " was changed"
	switch {
	case d.Path == "":
		what = "it was deleted"
	case d.Removed:
		what = d.Path + " was removed"
	case d.Added:
		what = d.Path + " was added"
	}
	if d.Manager != "" {
		what += " by " + d.Manager
	}
	if !d.Time.IsZero() {
		fate += d.Time.UTC().Format(" (edited 2006-01-02 15:04 UTC)")
	}
	if len(d.Lines) == 2 && d.Lines[0].Op == '-' && d.Lines[1].Op == '+' && len(d.Lines[0].Text)+len(d.Lines[1].Text) < 80 {
		p.line(drifted, "      drift: %s, from %s to %s; %s", what, d.Lines[0].Text, d.Lines[1].Text, fate)
		return
	}
	p.line(drifted, "      drift: %s; %s", what, fate)
	for i, line := range d.Lines {
		if i == maxLines && !p.full {
			p.line(faint, "        ... %s; --full shows them", model.Count(len(d.Lines)-i, "more line"))
			break
		}
		p.diffLine("        ", line)
	}
}

func (p *textPrinter) backport(b *plan.Backport) {
	if b == nil {
		return
	}
	if b.Key == "" {
		p.line(faint, "        no value of the chart was found that does this")
		return
	}
	advice := fmt.Sprintf("set %s: %s in %s", b.Key, model.Inline(b.Value), b.At)
	if b.Remove {
		advice = fmt.Sprintf("remove %s from %s", b.Key, b.At)
	}
	if b.OtherFields > 0 {
		advice += fmt.Sprintf(", which also changes %s", model.Count(b.OtherFields, "other field"))
	}
	p.line(plain, "        to have this in git, %s", advice)
}
