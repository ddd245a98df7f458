package planner

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/usage"
)

const (
	// maxDefaults is how many changed defaults are shown with their values.
	maxDefaults = 12
	// maxDefaultWidth is where a long default is cut.
	maxDefaultWidth = 60
)

// noteUpgradeOfValues tells what a new version of the chart means for the release's values.
func (p planned) noteUpgradeOfValues() {
	chart, _ := p.Chart()
	changesVersion := p.decision.Action == plan.Upgrade && p.render != nil && p.previous != nil && p.previous.ChartVersion != chart.Version
	if !p.planner.options.Display.Advice || p.earlier != nil || !changesVersion || chart.Unused == nil {
		return
	}
	upgrade, readable := p.planner.options.Engine.UpgradeFrom(p.previous, p.render)
	if !readable {
		p.findings.note("the values were not compared with version %s, since its chart cannot be read from the record",
			p.previous.ChartVersion)
		return
	}
	for _, path := range chart.Unused() {
		if !upgrade.Dropped(path) {
			continue
		}
		written := chart.Locate(path, false)
		warning := fmt.Sprintf("%s: version %s no longer reads %s, which %s did", written.At, chart.Version, written.Key,
			p.previous.ChartVersion)
		if successor := upgrade.Successor(path); successor != nil && written.Key == path.String() {
			warning += fmt.Sprintf("; its new name may be %s", successor)
		}
		p.findings.warn("%s", warning)
	}
	p.noteDefaults(slices.Clone(upgrade.Defaults))
}

// noteDefaults is careful with the old ones: `helm upgrade --reuse-values` records a release's values, secrets and all,
// as its chart's defaults.
func (p planned) noteDefaults(changes []usage.Change) {
	_, wasInstall := p.previous.RenderedAs()
	areTheCharts := wasInstall || p.previous.Stamp != nil && p.previous.Repeats == ""
	if !areTheCharts {
		changes = slices.DeleteFunc(changes, func(change usage.Change) bool {
			_, wasGiven := change.Path.Get(p.previous.Values)
			return wasGiven
		})
	}
	var further []string
	for i, change := range changes {
		switch before, after := spellDefaults(change); {
		case i >= maxDefaults:
			further = append(further, change.Path.String())
		case areTheCharts:
			p.findings.note("it relies on the default of %s, which changes from %s to %s", change.Path, before, after)
		default:
			_, after = spellDefaults(usage.Change{After: change.After})
			p.findings.note("it relies on the default of %s, which changes to %s", change.Path, after)
		}
	}
	if len(further) > 0 {
		p.findings.note("it relies on these defaults too, which change: %s", model.Few(further, len(further)))
	}
}

// spellDefaults leaves out of two long values the start that they share, and what follows their difference.
func spellDefaults(change usage.Change) (before, after string) {
	spell := func(value any) []rune {
		if value == nil {
			return []rune("nothing")
		}
		return []rune(model.Inline(value))
	}
	a, b := spell(change.Before), spell(change.After)
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	cut := func(text []rune) string {
		start := ""
		if from := shared - maxDefaultWidth/4; from > 0 && max(len(a), len(b)) > maxDefaultWidth {
			start, text = "...", text[from:]
		}
		if len(text) > maxDefaultWidth {
			return start + string(text[:maxDefaultWidth]) + "..."
		}
		return start + string(text)
	}
	return cut(a), cut(b)
}

// readsAllValues reports whether the chart reads all values of the revision that the release is to have.
func (c recordsCompared) readsAllValues(d decision) bool {
	chart, _ := c.Chart()
	switch {
	case c.render == nil || !c.planner.options.Display.Advice:
		return false
	case c.proof != nil:
		return c.proof.ValuesRead
	case !d.KeepsStored:
	case c.stored == nil || !c.stored.MadeFrom(c.render):
		return false
	case c.stored.ValuesRead:
		return true
	}
	return len(c.planner.options.Engine.Usage(chart.Chart, c.options.HelmVersion).Unread(chart.Values)) == 0
}
