package report

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

const (
	// maxLines is how much of one object is shown without Full.
	maxLines = 200
	// A change of more lines than foldLines is shown once, however many clusters get it.
	foldLines = 12
)

type seenKey struct {
	release string
	ref     model.Ref
}

type seenChange struct {
	cluster string
	hunks   []model.Hunk
}

func (p *textPrinter) objects(s *plan.Step, objects []plan.Object) {
	relabelled, restarting := 0, 0
	var hooks []string
	for _, o := range objects {
		switch {
		case o.Hook != "" && (len(o.Hunks) == 0 || o.LabelsOnly) && !p.full:
			hooks = append(hooks, fmt.Sprintf("%s %s (%s)", o.Ref.Kind, o.Ref.Name, o.Hook))
		case o.LabelsOnly && o.Change == plan.Update && len(o.Drift) == 0 && !p.full:
			relabelled++
			if o.Restarts {
				restarting++
			}
		default:
			p.object(s, o)
		}
	}
	if relabelled > 0 {
		text := fmt.Sprintf("  ~ %s: only chart and version labels change", model.Count(relabelled, "object"))
		if restarting > 0 {
			text += fmt.Sprintf(", which restarts the pods of %d", restarting)
		}
		p.line(changed, "%s", text)
	}
	if len(hooks) > 0 {
		p.line(plain, "  > hooks that run: %s", strings.Join(hooks, ", "))
	}
}

func (p *textPrinter) object(s *plan.Step, o plan.Object) {
	mark, t := "~", changed
	var details []string
	switch o.Change {
	case plan.Create:
		mark, t = "+", added
	case plan.Delete:
		mark, t = "-", removed
	case plan.Replace:
		mark, t, details = "-+", alarm, []string{"replace"}
	case plan.Drifted:
		mark, t = "!", drifted
	}
	if o.Hook != "" {
		mark, details = ">", []string{o.Hook + " hook"}
	}
	if o.Note != "" {
		details = append(details, o.Note)
	}
	hunks, lines := o.Hunks, countLines(o.Hunks)
	if earlier := p.printedFor(s, o); earlier != "" {
		hunks, details = nil, append(details, "as on "+earlier)
	} else if o.Ref.IsCRD() && o.Change == plan.Create && !p.full {
		hunks, details = nil, append(details, fmt.Sprintf("%s; --full shows them", model.Count(lines, "line")))
	}
	if len(details) > 0 {
		p.line(t, "  %s %s (%s)", mark, o.Ref, strings.Join(details, ": "))
	} else {
		p.line(t, "  %s %s", mark, o.Ref)
	}
	p.hunks(hunks)
	for _, drift := range o.Drift {
		p.drift(drift)
		p.backport(drift.Backport)
	}
	if o.IgnoreRule != "" && slices.ContainsFunc(o.Drift, func(d plan.Drift) bool { return !d.Overwritten }) {
		p.line(faint, "      if that is expected, add to ignoreDifferences:")
		p.line(faint, "        %s", o.IgnoreRule)
	}
}

func countLines(hunks []model.Hunk) (n int) {
	for _, hunk := range hunks {
		n += len(hunk.Lines)
	}
	return n
}

// printedFor returns the cluster for which the very same long change has been printed.
func (p *textPrinter) printedFor(s *plan.Step, o plan.Object) string {
	if p.full || countLines(o.Hunks) <= foldLines {
		return ""
	}
	key := seenKey{s.Target.ID.Release(), o.Ref}
	for _, earlier := range p.seen[key] {
		if reflect.DeepEqual(earlier.hunks, o.Hunks) && earlier.cluster != s.Target.ID.Cluster {
			return earlier.cluster
		}
	}
	p.seen[key] = append(p.seen[key], seenChange{s.Target.ID.Cluster, o.Hunks})
	return ""
}

func (p *textPrinter) hunks(hunks []model.Hunk) {
	total, printed := countLines(hunks), 0
	for i, hunk := range hunks {
		if hunk.Path != "" || i > 0 {
			p.line(faint, "      @@ %s", hunk.Path)
		}
		for _, line := range dedent(hunk.Lines) {
			printed++
			if printed > maxLines && !p.full {
				p.line(faint, "      ... %s; --full shows them", model.Count(total-maxLines, "more line"))
				return
			}
			p.diffLine("      ", line)
		}
	}
}

// dedent removes the indentation that all lines share; the hunk's path says where they are.
func dedent(lines []model.Line) []model.Line {
	shared := -1
	for _, line := range lines {
		if text := strings.TrimLeft(line.Text, " "); text != "" && (shared < 0 || len(line.Text)-len(text) < shared) {
			shared = len(line.Text) - len(text)
		}
	}
	out := slices.Clone(lines)
	for i := range out {
		out[i].Text = out[i].Text[min(max(shared, 0), len(out[i].Text)):]
	}
	return out
}

func (p *printer) diffLine(indent string, line model.Line) {
	t := plain
	switch line.Op {
	case '+':
		t = added
	case '-':
		t = removed
	}
	p.line(t, "%s%c %s", indent, line.Op, line.Text)
}

func (p *textPrinter) drift(d plan.Drift) {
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
	fate := "the edit is kept"
	if d.Overwritten {
		fate = "this plan overwrites the edit"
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
