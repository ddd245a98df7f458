package report

import (
	"io"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/plan"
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

func (t Text) printer(out io.Writer) *textPrinter {
	return &textPrinter{printer{out, newPalette(t.Color)}, t.Full, map[seenKey][]seenChange{}}
}

// Plan prints each cluster's changes, and a summary.
func (t Text) Plan(out io.Writer, run plan.Run) {
	p := t.printer(out)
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
		for _, step := range steps {
			p.step(step)
			p.line(plain, "")
		}
	}
	for _, rollout := range run.Rollouts {
		p.rollout(rollout)
	}
	p.remarks(run)
	p.summary(run)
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
		p.line(faint, "  note: revision %d is labelled as this state's, with no new revision", s.Revision)
	}
	if s.Held {
		p.paragraph(changed, "  held ", s.Hold.String())
	} else if s.HoldChange == plan.HoldBegins {
		p.line(faint, "  note: places a hold, which lasts until the state describes what is running, or until `keelson unhold`")
	}
	if s.Provisional && s.Writes() {
		p.line(faint, "  note: provisional; its namespace, CRDs or needs change in this run, "+
			"or a hook runs first, so it is planned again at its turn")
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
	p.paragraph(alarm, label, strings.TrimPrefix(r.Object+": "+r.Reason, ": "))
	p.paragraph(plain, strings.Repeat(" ", len(label)), "remedy: "+r.Remedy)
}

const retireAdvice = "To retire a release one environment after another, keep it in the state with installed: false."

func (p *printer) remarks(run plan.Run) {
	if len(run.Orphans) > 0 {
		p.line(changed, "Orphans (this state installed them and no longer declares them; apply --prune removes them):")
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
	for _, note := range run.Notes {
		p.paragraph(faint, "note: ", note)
	}
	if len(claims)+len(run.Notes) > 0 {
		p.line(plain, "")
	}
	for _, warning := range run.Warnings {
		p.paragraph(changed, "warning: ", warning)
		p.line(plain, "")
	}
}
