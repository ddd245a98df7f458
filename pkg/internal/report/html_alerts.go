package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func alert(label string, tone page.Tone, text string) page.Alert {
	return page.Alert{Label: page.Label{Text: label, Tone: tone}, Text: text}
}

// alerts returns the refusals, then the errors, and then the deletions. Each stands once, with its clusters.
func (b *pageBuilder) alerts() []page.Alert {
	merged := mergedAlerts{index: map[likeness]int{}}
	for _, find := range []func(*plan.Outcome) []page.Alert{refusalsOf, b.errorsOf, b.deletionsOf} {
		for _, steps := range byCluster(b.Outcomes) {
			subject := func(s *plan.Outcome) string { return s.Target.ID.Release() }
			if _, isOfCluster := clusterProblem(steps); isOfCluster {
				steps, subject = steps[:1], func(*plan.Outcome) string { return "every release" }
			}
			for _, s := range steps {
				for _, found := range find(s) {
					found.Subject = subject(s)
					merged.add(found, s.Target.ID, b.clusterLink(s))
				}
			}
		}
	}
	return merged.alerts
}

type mergedAlerts struct {
	alerts []page.Alert
	index  map[likeness]int
}

func (m *mergedAlerts) add(found page.Alert, id model.ID, where page.Link) {
	// A flag that lifts a refusal names its cluster.
	remedy := strings.ReplaceAll(found.Remedy, id.String(), "CLUSTER/"+id.Release())
	alike := likenessOf(found.Label, found.Subject, found.Text, remedy)
	if i, known := m.index[alike]; known {
		m.alerts[i].Remedy = remedy
		m.alerts[i].Where = append(m.alerts[i].Where, where)
		return
	}
	found.Where = []page.Link{where}
	m.index[alike] = len(m.alerts)
	m.alerts = append(m.alerts, found)
}

func refusalsOf(s *plan.Outcome) []page.Alert {
	return convert(allRefusals(s), func(r plan.Refusal) page.Alert {
		refusal := alert("refused", page.Bad, joinParts(": ", r.Object, r.Reason))
		refusal.Remedy = r.Remedy
		return refusal
	})
}

func (b *pageBuilder) errorsOf(s *plan.Outcome) []page.Alert {
	switch {
	case s.Result == plan.Failed && b.Applied:
		failure := alert("failed", page.Bad, s.Error)
		if s.Action == plan.Upgrade && s.RollbackTo == 0 {
			failure.Remedy = "if the failed revision is still running, this goes back to the last good one: " + model.ShellCommand(
				"keelson", "rollback", "--env", s.Target.Environment, "-l", s.Target.ID.Selector())
		}
		return []page.Alert{failure}
	case s.Result == plan.Failed:
		return []page.Alert{alert("error", page.Bad, s.Error)}
	case s.Result == plan.Undone:
		return []page.Alert{alert("undone", page.Changed, s.Error)}
	case b.isStatus && s.Broken() && syncOf(s) != syncUnknown:
		return []page.Alert{alert("not healthy", page.Bad, cmp.Or(whyBroken(s), s.Health.Status))}
	}
	return nil
}

// namedDeletions is how many objects an alert names. The release's own part has all of them.
const namedDeletions = 12

func (b *pageBuilder) deletionsOf(s *plan.Outcome) (alerts []page.Alert) {
	for _, change := range []plan.Change{plan.Delete, plan.Replace} {
		var names []string
		for _, o := range s.Objects {
			if o.Change == change && o.Hook == "" {
				names = append(names, o.Ref.String())
			}
		}
		uninstalls := change == plan.Delete && s.Action == plan.Uninstall
		if len(names) == 0 && !uninstalls {
			continue
		}
		found := alert(string(change), page.Bad, model.Few(names, namedDeletions))
		if uninstalls {
			found.Label.Text = "uninstall"
		}
		switch {
		case b.isStatus:
			found.Text = "The next apply would do this: " + found.Text
		case b.Applied && s.Result == plan.Failed:
			found.Text = "This was planned, and may not have been done: " + found.Text
		case b.Applied && (s.Result == plan.Skipped || s.Result == plan.Refused):
			found.Text = "This was planned, and has not been done: " + found.Text
		}
		alerts = append(alerts, found)
	}
	return alerts
}

// remarks are about the run as a whole.
func (b *pageBuilder) remarks() (remarks []page.Alert) {
	for _, warning := range b.Warnings {
		remarks = append(remarks, alert("warning", page.Changed, warning))
	}
	for _, id := range b.Orphans {
		remarks = append(remarks, alert("orphan", page.Changed, describeOrphan(id)))
	}
	for _, claim := range b.Claims {
		remarks = append(remarks, alert("claim", page.Quiet, describeClaim(claim)))
	}
	for _, note := range b.Notes {
		remarks = append(remarks, alert("note", page.Quiet, note))
	}
	return remarks
}

// messages are what there is to say about one target, besides its objects.
func (b *pageBuilder) messages(s *plan.Outcome) []page.Alert {
	messages := slices.Concat(refusalsOf(s), b.errorsOf(s))
	add := func(holds bool, label string, tone page.Tone, text string) {
		if holds {
			messages = append(messages, alert(label, tone, text))
		}
	}
	add(s.Result == plan.Skipped, "skipped", page.Changed, s.Error)
	if s.Hold != nil {
		add(true, "held", page.Changed, s.Hold.String())
	}
	for _, warning := range s.Warnings {
		add(true, "warning", page.Changed, warning)
	}
	for _, note := range s.Notes {
		add(true, "note", page.Quiet, note)
	}
	add(s.Adopt, "note", page.Quiet, fmt.Sprintf("revision %d is labelled as this state's, with no new revision", s.Revision))
	add(s.Provisional && s.Writes() && !b.Applied, "provisional", page.Quiet,
		"something that it depends on changes in this run, so it is planned again at its turn")
	add(len(s.Health.NotGated) > 0, "not gated", page.Quiet, strings.Join(s.Health.NotGated, ", "))
	return messages
}
