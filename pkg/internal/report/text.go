package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Text prints for a terminal or a log.
type Text struct {
	Color bool
	// Full shows long objects whole, and folds nothing.
	Full bool
	// Width is that of the terminal, or 0 for a log. Only a terminal has its lines wrapped and a long plan folded.
	Width int
}

// longPlan is the number of lines above which a terminal gets a plan folded.
const longPlan = 100

type textPrinter struct {
	printer
	full bool
	// seen has the changes printed so far, by release and object.
	seen map[seenKey][]seenChange
	// brief is set for a long plan on a terminal, and folded counts the objects whose lines that has left out.
	brief  bool
	folded int
	// listed has the first cluster for which each text of a step was printed on a terminal.
	listed map[string]string
	// bare is how many of a step's last objects are printed without their lines, and unnamed how many of those are only counted.
	bare, unnamed int
}

func (t Text) printer(out io.Writer) *textPrinter {
	return &textPrinter{
		printer: printer{out, newPalette(t.Color), t.Width},
		full:    t.Full,
		seen:    map[seenKey][]seenChange{},
		listed:  map[string]string{},
	}
}

// Plan prints each cluster's changes, and a summary.
func (t Text) Plan(out io.Writer, run plan.Run) {
	p := t.printer(out)
	if t.Width > 0 && !t.Full {
		var whole strings.Builder
		Text{}.printer(&whole).clusters(run)
		p.brief = strings.Count(whole.String(), "\n") > longPlan
	}
	p.clusters(run)
	for _, rollout := range run.Rollouts {
		p.rollout(rollout)
	}
	p.remarks(run)
	p.summary(run)
}

func (p *textPrinter) clusters(run plan.Run) {
	for _, steps := range byCluster(run.Outcomes) {
		first := steps[0]
		steps = slices.DeleteFunc(steps, func(s *plan.Outcome) bool { return !noteworthy(s) })
		if len(steps) == 0 {
			continue
		}
		where := "environment " + first.Target.Environment
		if first.Target.Environment == "" {
			where = "in no environment"
		}
		p.line(strong, "=== cluster %s (%s)", first.Target.ID.Cluster, where)
		p.line(plain, "")
		if problem, ok := clusterProblem(steps); ok {
			p.paragraph(alarm, "  ", problem)
			p.line(plain, "")
			continue
		}
		for i, step := range steps {
			earlier := p.listedFor(step)
			if earlier == "" {
				p.step(step)
			} else {
				mark, t := actionMark(step)
				p.line(t, "%s %s: %s, listed as on %s", mark, step.Target.ID.Release(), actionOf(step), earlier)
				p.folded += count(step.Objects, p.folds)
			}
			if earlier == "" || i == len(steps)-1 || p.listedFor(steps[i+1]) == "" {
				p.line(plain, "")
			}
		}
	}
}

// listedFor returns the earlier cluster for which a terminal has been shown the very text that there is for this step.
// What is refused, lost or edited by hand is printed for every cluster.
func (p *textPrinter) listedFor(s *plan.Outcome) string {
	if p.width == 0 || p.full || len(s.Objects) == 0 || isGrave(s) || s.Drifted() {
		return ""
	}
	var text strings.Builder
	alone := Text{}.printer(&text)
	alone.brief = p.brief
	alone.step(s)
	if _, known := p.listed[text.String()]; !known {
		p.listed[text.String()] = s.Target.ID.Cluster
	}
	if first := p.listed[text.String()]; first != s.Target.ID.Cluster {
		return first
	}
	return ""
}

// Replanned prints what a step does beyond its first plan.
func (t Text) Replanned(out io.Writer, step *plan.Step, extra []plan.Object) {
	p := t.printer(out)
	p.line(strong, "=== %s was planned again at its turn, and differs from what was shown:", step.Target.ID)
	p.objects(step, extra)
}

func (p *textPrinter) step(s *plan.Outcome) {
	mark, t := actionMark(s)
	p.line(t, "%s %s", mark, heading(s))
	if s.Adopt {
		p.paragraph(faint, "  note: ", fmt.Sprintf("revision %d is labelled as this state's, with no new revision", s.Revision))
	}
	if s.Held {
		p.paragraph(changed, "  held ", s.Hold.String())
	} else if s.HoldChange == plan.HoldBegins {
		p.paragraph(faint, "  note: ", "its hold lasts until the state describes what is running, or until `keelson unhold`")
	}
	for _, note := range s.Notes {
		p.paragraph(faint, "  note: ", note)
	}
	p.objects(&s.Step, s.Objects)
	for _, warning := range s.Warnings {
		p.paragraph(changed, "  warning: ", warning)
	}
	for _, refusal := range s.Refusals {
		p.refusal("  refused: ", refusal)
	}
	if s.Result == plan.Failed {
		p.paragraph(alarm, "  error: ", s.Error)
	}
}

func (p *printer) refusal(label string, r plan.Refusal) {
	p.paragraph(alarm, label, describeRefusal(r))
	p.paragraph(plain, spaces(len(label)), "remedy: "+r.Remedy)
}

const retireAdvice = "To retire a release one environment after another, keep it in the state with installed: false."

// notesOf returns the plan's notes, and what a word that it uses means.
func notesOf(run plan.Run) []string {
	if run.Applied || !slices.ContainsFunc(run.Outcomes, isProvisional) {
		return run.Notes
	}
	return append(slices.Clip(run.Notes), "a provisional release is planned again at its turn, "+
		"since its namespace, CRDs or needs change in this run, or a hook runs first")
}

func (p *textPrinter) remarks(run plan.Run) {
	if len(run.Orphans) > 0 {
		p.line(changed, "Orphans (this state installed them and no longer declares them; apply --env ENV --prune removes them):")
		for _, id := range run.Orphans {
			p.line(plain, "  %s", id)
		}
		p.line(faint, "  %s", retireAdvice)
		p.line(plain, "")
	}
	claims := otherClaims(run)
	for _, claim := range claims {
		p.line(plain, "claim: %s", describeClaim(claim))
	}
	notes := notesOf(run)
	if p.folded > 0 {
		notes = append(slices.Clip(notes), fmt.Sprintf("the lines of %s are folded; --full shows them", model.Count(p.folded, "object")))
	}
	for _, note := range notes {
		p.paragraph(faint, "note: ", note)
	}
	if len(claims)+len(notes) > 0 {
		p.line(plain, "")
	}
	for _, warning := range run.Warnings {
		p.paragraph(changed, "warning: ", warning)
		p.line(plain, "")
	}
}
