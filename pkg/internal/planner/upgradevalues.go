package planner

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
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
		p.findings.note("the values were not compared with version %s, since its chart cannot be read from the record", p.previous.ChartVersion)
		return
	}
	for _, path := range chart.Unused() {
		if !upgrade.Dropped(path) {
			continue
		}
		written := chart.Locate(path, false)
		warning := fmt.Sprintf("%s: version %s no longer reads %s, which %s did", written.At, chart.Version, written.Key, p.previous.ChartVersion)
		if successor := upgrade.Successor(path); successor != nil && written.Key == path.String() {
			warning += fmt.Sprintf("; its new name may be %s", successor)
		}
		p.findings.warn("%s", warning)
	}
	var further []string
	for i, change := range upgrade.ChangedDefaults(p.render.FinalValues()) {
		if i < maxDefaults {
			p.findings.note("it relies on the default of %s, which changes from %s to %s",
				change.Path, spellDefault(change.Before), spellDefault(change.After))
		} else {
			further = append(further, change.Path.String())
		}
	}
	if len(further) > 0 {
		p.findings.note("it relies on these defaults too, which change: %s", model.Few(further, len(further)))
	}
}

func spellDefault(value any) string {
	if value == nil {
		return "nothing"
	}
	text := []rune(model.Inline(value))
	if len(text) > maxDefaultWidth {
		return string(text[:maxDefaultWidth]) + "..."
	}
	return string(text)
}
