package report

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

const (
	// maxLines is how much of one object is shown without Full.
	maxLines = 200
	// A change of more lines than foldLines is shown once, however many clusters get it.
	foldLines = 12
)

// Text prints for a terminal or a log.
type Text struct {
	Color bool
	// Full shows long objects whole, and folds nothing.
	Full bool
}

type textPrinter struct {
	printer
	full bool
	// seen has the changes printed so far, by release and object.
	seen map[seenKey][]seenChange
}

type seenKey struct {
	release string
	ref     model.Ref
}

type seenChange struct {
	cluster string
	hunks   []model.Hunk
}

func (t Text) printer(out io.Writer) *textPrinter {
	return &textPrinter{printer{out, newPalette(t.Color)}, t.Full, map[seenKey][]seenChange{}}
}

func release(id model.ID) string { return id.Namespace + "/" + id.Name }

// noteworthy reports whether there is anything to say about the step.
func noteworthy(s *model.Step) bool {
	return s.Action != model.ActionNone || s.Drifted() || s.Adopt || s.Left || s.Result == model.ResultFailed ||
		len(s.Refusals)+len(s.Notes)+len(s.Warnings) > 0
}

// Plan prints each cluster's changes, and a summary.
func (t Text) Plan(out io.Writer, plan *model.Plan) {
	p := t.printer(out)
	for _, steps := range byCluster(plan.Steps) {
		first := steps[0]
		if steps = slices.DeleteFunc(steps, func(s *model.Step) bool { return !noteworthy(s) }); len(steps) == 0 {
			continue
		}
		p.line(strong, "=== cluster %s (environment %s)", first.Target.ID.Cluster, first.Target.Environment)
		p.line(plain, "")
		if problem, ok := clusterProblem(steps); ok {
			p.paragraph(alarm, "  ", problem)
			p.line(plain, "")
			continue
		}
		for _, step := range steps {
			p.step(step, step.Objects)
			p.line(plain, "")
		}
	}
	p.remarks(plan)
	p.summary(plan)
}

// Replanned prints what a step does beyond its first plan.
func (t Text) Replanned(out io.Writer, step *model.Step, extra []model.ObjectChange) {
	p := t.printer(out)
	p.line(strong, "=== %s was planned again at its turn, and differs from what was shown:", step.Target.ID)
	p.objects(step, extra)
}

func byCluster(steps []*model.Step) [][]*model.Step {
	return groupBy(steps, func(s *model.Step) string { return s.Target.ID.Cluster })
}

// groupBy keeps the order of the items, and that in which the groups first appear.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		i, ok := index[key(item)]
		if !ok {
			i, index[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// clusterProblem returns the one thing that is wrong with all of a cluster's steps, if that
// is the whole story, as it is for a cluster that cannot be reached.
func clusterProblem(steps []*model.Step) (string, bool) {
	first := steps[0]
	if len(steps) < 2 || first.Left || slices.ContainsFunc(steps, func(s *model.Step) bool {
		return s.Error != first.Error || !slices.Equal(s.Refusals, first.Refusals) || len(s.Objects) > 0
	}) {
		return "", false
	}
	if len(first.Refusals) == 1 {
		return "refused: " + first.Refusals[0].String(), true
	}
	return "error: " + first.Error, first.Result == model.ResultFailed
}

func actionMark(s *model.Step) (string, tone) {
	switch {
	case s.Result == model.ResultFailed:
		return "x", alarm
	case s.Action == model.ActionInstall:
		return "+", added
	case s.Action == model.ActionUpgrade:
		return "~", changed
	case s.Action == model.ActionUninstall:
		return "-", removed
	case s.Drifted():
		return "!", drifted
	default:
		return "=", plain
	}
}

func chartOf(s *model.Step) string {
	switch {
	case s.From == "" || s.From == s.To:
		return strings.TrimSpace(s.Chart + " " + s.To)
	case s.To == "":
		return s.Chart + " " + s.From
	default:
		return fmt.Sprintf("%s %s -> %s", s.Chart, s.From, s.To)
	}
}

func actionOf(s *model.Step) string {
	switch {
	case s.Action != model.ActionNone:
		return string(s.Action)
	case s.Left:
		return "claimed"
	case s.Drifted():
		return "drift"
	case s.Adopt:
		return "adopt"
	case s.Revision == 0 && (s.Error != "" || len(s.Refusals) > 0):
		return "unknown"
	default:
		return "unchanged"
	}
}

func heading(s *model.Step) string {
	details := slices.DeleteFunc([]string{chartOf(s), s.Reason}, func(text string) bool { return text == "" || text == "not installed" })
	if len(details) == 0 {
		return fmt.Sprintf("%s: %s", release(s.Target.ID), actionOf(s))
	}
	return fmt.Sprintf("%s: %s (%s)", release(s.Target.ID), actionOf(s), strings.Join(details, "; "))
}

func (p *textPrinter) step(s *model.Step, objects []model.ObjectChange) {
	mark, t := actionMark(s)
	p.line(t, "%s %s", mark, heading(s))
	if s.Adopt {
		p.line(faint, "  note: revision %d is labelled as this state's, with no new revision", s.Revision)
	}
	if s.Provisional && s.Action != model.ActionNone {
		p.line(faint, "  note: provisional; its namespace, CRDs or needs change in this run, or a hook runs first, so it is planned again at its turn")
	}
	for _, note := range s.Notes {
		p.paragraph(faint, "  note: ", note)
	}
	p.objects(s, objects)
	for _, warning := range s.Warnings {
		p.paragraph(changed, "  warning: ", warning)
	}
	for _, refusal := range s.Refusals {
		p.refusal("  refused: ", refusal)
	}
	if s.Result == model.ResultFailed {
		p.paragraph(alarm, "  error: ", s.Error)
	}
}

func (p *printer) refusal(label string, r model.Refusal) {
	p.paragraph(alarm, label, strings.TrimPrefix(r.Object+": "+r.Reason, ": "))
	p.paragraph(plain, strings.Repeat(" ", len(label)), "remedy: "+r.Remedy)
}

func (p *textPrinter) objects(s *model.Step, objects []model.ObjectChange) {
	relabelled, restarting := 0, 0
	var hooks []string
	for _, o := range objects {
		switch {
		case o.Hook != "" && (len(o.Hunks) == 0 || o.LabelsOnly) && !p.full:
			hooks = append(hooks, fmt.Sprintf("%s %s (%s)", o.Ref.Kind, o.Ref.Name, o.Hook))
		case o.LabelsOnly && o.Change == model.ChangeUpdate && len(o.Drift) == 0 && !p.full:
			if relabelled++; o.Restarts {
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

func (p *textPrinter) object(s *model.Step, o model.ObjectChange) {
	mark, t := "~", changed
	var details []string
	switch o.Change {
	case model.ChangeCreate:
		mark, t = "+", added
	case model.ChangeDelete:
		mark, t = "-", removed
	case model.ChangeReplace:
		mark, t, details = "-+", alarm, []string{"replace"}
	case model.ChangeDrift:
		mark, t = "!", drifted
	}
	if o.Hook != "" {
		mark, details = ">", []string{o.Hook + " hook"}
	}
	if o.Note != "" {
		details = append(details, o.Note)
	}
	hunks, lines := o.Hunks, countLines(o.Hunks)
	if twin := p.twin(s, o); twin != "" {
		hunks, details = nil, append(details, "as on "+twin)
	} else if o.Ref.IsCRD() && o.Change == model.ChangeCreate && !p.full {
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
	}
	if o.IgnoreRule != "" && slices.ContainsFunc(o.Drift, func(d model.Drift) bool { return !d.Overwritten }) {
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

// twin returns the cluster for which the very same long change has been printed.
func (p *textPrinter) twin(s *model.Step, o model.ObjectChange) string {
	if p.full || countLines(o.Hunks) <= foldLines {
		return ""
	}
	key := seenKey{release(s.Target.ID), o.Ref}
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
			if printed++; printed > maxLines && !p.full {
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

func (p *textPrinter) drift(d model.Drift) {
	what := d.Path + " was changed"
	switch {
	case d.Path == "":
		what = "it was deleted"
	case d.Removed:
		what = d.Path + " was removed"
	}
	if d.Manager != "" {
		what += " by " + d.Manager
	}
	fate := "the edit is kept"
	if d.Overwritten {
		fate = "this plan overwrites the edit"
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

func (p *printer) remarks(plan *model.Plan) {
	if len(plan.Orphans) > 0 {
		p.line(changed, "Orphans (this state installed them and no longer declares them; apply --prune removes them):")
		for _, id := range plan.Orphans {
			p.line(plain, "  %s", id)
		}
		p.line(plain, "")
	}
	claims := otherClaims(plan)
	for _, claim := range claims {
		p.line(plain, "claim: %s", describeClaim(claim))
	}
	for _, note := range plan.Notes {
		p.paragraph(faint, "note: ", note)
	}
	if len(claims)+len(plan.Notes) > 0 {
		p.line(plain, "")
	}
	for _, warning := range plan.Warnings {
		p.paragraph(changed, "warning: ", warning)
		p.line(plain, "")
	}
}
