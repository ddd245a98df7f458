package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func (p *textPrinter) drifts(s *plan.Step, o plan.Object) {
	for _, drift := range o.Drift {
		p.drift(s, drift)
		if drift.Backport != nil {
			p.line(plain, "        %s", describeBackport(*drift.Backport))
		}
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
	case deleted:
		return "it stays deleted unless you pass " + guard.FlagFor(model.OverwriteDriftFlag, s.Target.ID)
	case hasNoEditor(d) && !s.Held:
		return "the cluster names no editor, and it stays unless you pass " + guard.FlagFor(model.OverwriteDriftFlag, s.Target.ID)
	default:
		return "the edit is kept"
	}
}

// hasNoEditor reports whether a plain value is not the last revision's, with no word on who set it. A removed ignore rule leaves
// such a value. A list that someone has reordered has no editor either, but is certainly an edit.
func hasNoEditor(d plan.Drift) bool { return d.Manager == "" && fitsInline(d.Lines) }

// describeDrift says what someone did, and what the step does about it.
func describeDrift(s *plan.Step, d plan.Drift) (what, fate string) {
	fate = fateOf(s, d)
	what = d.Path + " was changed"
	switch {
	case d.Path == "":
		what = "it was deleted"
	case d.Removed:
		what = d.Path + " was removed"
	case d.Added:
		what = d.Path + " was added"
	case hasNoEditor(d):
		what = d.Path + " differs"
	}
	if d.Manager != "" {
		what += " by " + d.Manager
	}
	if !d.Time.IsZero() {
		fate += d.Time.UTC().Format(" (edited 2006-01-02 15:04 UTC)")
	}
	return what, fate
}

// fitsInline reports whether the lines are one short value and another. An item of a list would read badly in a sentence.
func fitsInline(lines []model.Line) bool {
	return len(lines) == 2 && lines[0].Op == '-' && lines[1].Op == '+' && len(lines[0].Text)+len(lines[1].Text) < 80 &&
		!strings.HasPrefix(lines[0].Text, "- ")
}

func (p *textPrinter) drift(s *plan.Step, d plan.Drift) {
	what, fate := describeDrift(s, d)
	if fitsInline(d.Lines) {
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

func describeBackport(b plan.Backport) string {
	if b.Key == "" {
		return "no value of the chart was found that does this"
	}
	advice := fmt.Sprintf("set %s: %s in %s", b.Key, model.Inline(b.Value), b.At)
	if b.Remove {
		advice = fmt.Sprintf("remove %s from %s", b.Key, b.At)
	}
	if b.OtherFields > 0 {
		advice += fmt.Sprintf(", which also changes %s", model.Count(b.OtherFields, "other field"))
	}
	return joinParts("; ", "to have this in git, "+advice, b.Caution)
}
