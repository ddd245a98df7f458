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

// relabelled counts the objects whose version labels are not shown.
type relabelled struct{ objects, restarting int }

func (r *relabelled) add(restarts bool) {
	r.objects++
	if restarts {
		r.restarting++
	}
}

func (r relabelled) print(p *printer, text string) {
	if r.restarting > 0 {
		text += fmt.Sprintf(", which restarts the pods of %d", r.restarting)
	}
	if r.objects > 0 {
		p.line(changed, "  ~ %s", text)
	}
}

func (p *textPrinter) objects(s *plan.Step, objects []plan.Object) {
	var only, also relabelled
	var hooks []plan.Object
	unnamed := 0
	for i, o := range objects {
		switch {
		case p.full:
			p.object(s, o)
		case o.Hook != "" && (len(o.Hunks) == 0 || o.LabelsOnly):
			hooks = append(hooks, o)
		case o.LabelsOnly && o.Change == plan.Update && len(o.Drift) == 0:
			only.add(o.Restarts)
		case i >= len(objects)-p.unnamed:
			unnamed++
		case i >= len(objects)-p.bare:
			o.Hunks = nil
			p.object(s, o)
		default:
			if hunks, folded, restarts := withoutVersionLabels(o); folded {
				o.Hunks = hunks
				also.add(restarts)
			}
			p.object(s, o)
		}
	}
	if unnamed > 0 {
		p.line(faint, "  ... %s", model.Count(unnamed, "more object"))
	}
	also.print(&p.printer, fmt.Sprintf("%d of the above: chart and version labels change too", also.objects))
	only.print(&p.printer, model.Count(only.objects, "object")+": only chart and version labels change")
	if len(hooks) > 0 {
		p.line(plain, "  > hooks that run: %s", nameHooks(hooks))
	}
}

// nameHooks gives each name once, since a chart's hook is often a Job, an account and roles of one name that run at several events.
func nameHooks(hooks []plan.Object) string {
	type hook struct{ kind, nameAndEvents string }
	distinct := convert(groupBy(hooks, func(o plan.Object) string { return o.Ref.String() }), func(runs []plan.Object) hook {
		events := convert(runs, func(o plan.Object) string { return o.Hook })
		return hook{runs[0].Ref.Kind, fmt.Sprintf("%s (%s)", runs[0].Ref.Name, strings.Join(events, ", "))}
	})
	return strings.Join(convert(groupBy(distinct, func(h hook) string { return h.nameAndEvents }), func(same []hook) string {
		return strings.Join(convert(same, func(h hook) string { return h.kind }), ", ") + " " + same[0].nameAndEvents
	}), "; ")
}

// folds reports whether a brief plan gives the object one line. It does for what is created, and for a long change to a CRD.
func (p *textPrinter) folds(o plan.Object) bool {
	isNew := o.Change == plan.Create && len(o.Hunks) == 1 &&
		!slices.ContainsFunc(o.Hunks[0].Lines, func(line model.Line) bool { return line.Op != '+' })
	return p.brief && (isNew || o.Ref.IsCRD() && o.Change == plan.Update && countLines(o.Hunks) > foldLines)
}

func describeSize(hunks []model.Hunk) string {
	var added, removed int
	for _, hunk := range hunks {
		added += count(hunk.Lines, func(line model.Line) bool { return line.Op == '+' })
		removed += count(hunk.Lines, func(line model.Line) bool { return line.Op == '-' })
	}
	return fmt.Sprintf("+%d -%d lines", added, removed)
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
	hunks, folding := p.shownOf(s, o)
	if folding != "" {
		details = append(details, folding)
	}
	if len(details) > 0 {
		p.line(t, "  %s %s (%s)", mark, o.Ref, strings.Join(details, ": "))
	} else {
		p.line(t, "  %s %s", mark, o.Ref)
	}
	p.hunks(hunks)
	p.drifts(s, o)
}

// shownOf returns the lines to print for an object, or else the words that stand for them.
func (p *textPrinter) shownOf(s *plan.Step, o plan.Object) (hunks []model.Hunk, instead string) {
	if p.folds(o) {
		p.folded++
		if o.Change == plan.Update {
			return nil, describeSize(o.Hunks)
		}
		return nil, ""
	}
	if earlier := p.printedFor(s, o); earlier != "" {
		return nil, "as on " + earlier
	}
	if o.Ref.IsCRD() && o.Change == plan.Create && !p.full && len(o.Hunks) > 0 {
		return nil, model.Count(countLines(o.Hunks), "line") + "; --full shows them"
	}
	return o.Hunks, ""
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
			p.verbatim(faint, "      @@ "+hunk.Path)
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
	p.verbatim(t, fmt.Sprintf("%s%c %s", indent, line.Op, line.Text))
}
