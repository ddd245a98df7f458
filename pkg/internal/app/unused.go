package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/values"
)

// unusedValues returns the keys that a target's chart does not read, and that nothing excuses.
func (w *workspace) unusedValues(target *model.Target, chart *charts.Chart, final *state.Values) []values.Path {
	if chart.Kind != charts.HelmChart {
		return nil
	}
	acknowledged := w.state.Acknowledged(target).UnusedValues
	return slices.DeleteFunc(w.engine.Usage(chart, target.Options.HelmVersion).Unread(final.Final), func(path values.Path) bool {
		isAcknowledged := slices.ContainsFunc(acknowledged, func(key strictyaml.Text) bool { return covers(key, path) })
		return isAcknowledged || final.HoldsAnchor(path) || final.PatchMayRead(path) || mayBePlaceholder(final, path)
	})
}

// mayBePlaceholder reports whether a template has made the key in a run that has placeholders for the secrets.
func mayBePlaceholder(final *state.Values, path values.Path) bool {
	origins := final.Origins(path)
	return final.Encrypted && final.Twin == nil && len(origins) > 0 && origins[0].Rendered
}

func covers(acknowledged strictyaml.Text, path values.Path) bool {
	return acknowledged.Value != "" && isBeneath(path, acknowledged.Value)
}

// unusedWarnings gives each warning once, with the targets that it concerns.
func (p *Planned) unusedWarnings(requests []planner.Request) []string {
	w := p.workspace
	// The planner has loaded the chart wherever a value may be unread.
	requests = filter(requests, func(request planner.Request) bool { return !p.releases[request.Target.ID].Marks.ValuesRead })
	for i, request := range requests {
		requests[i] = p.releases[request.Target.ID].Request
	}
	targets := make([]*model.Target, len(requests))
	for i, request := range requests {
		targets[i] = request.Target
	}
	warnings, _ := inParallel(requests, func(request planner.Request) ([]string, error) { return w.unusedWarnings(request), nil })
	return attributeWarnings(targets, func(i int) []string { return warnings[i] })
}

func (w *workspace) unusedWarnings(request planner.Request) (warnings []string) {
	chart, ok := request.Chart()
	if !ok || chart.Unused == nil {
		return nil
	}
	reads := w.engine.Usage(chart.Chart, request.Target.Options.HelmVersion)
	for _, path := range chart.Unused() {
		written := chart.Locate(path, false)
		warning := fmt.Sprintf("%s: %s %s does not read the value %s", written.At, chart.Name, chart.Version, written.Key)
		remedy := "; remove it, or list it in the release's acknowledge.unusedValues"
		if reads.Declares(path) {
			warning += ", although its values.yaml has it"
		} else if nearest := reads.Nearest(chart.Values, path); nearest != nil && written.Key == path.String() {
			remedy = fmt.Sprintf("; did you mean %s?", nearest)
			if strings.Contains(path[len(path)-1], ".") {
				remedy += " A dot within a key does not nest it"
			}
		}
		warnings = append(warnings, warning+remedy)
	}
	return warnings
}

// warnOfIdleAcknowledgements names the entries of acknowledge.unusedValues that excuse nothing in any release that has them.
func (w *workspace) warnOfIdleAcknowledgements(targets []*model.Target, results []checked) {
	type entry struct {
		at  model.Position
		key string
	}
	var entries []entry
	needed := map[entry]bool{}
	for _, target := range installed(w.state.All()) {
		i := slices.Index(targets, target)
		for _, key := range w.state.Acknowledged(target).UnusedValues {
			e := entry{key.Position, key.Value}
			entries = append(entries, e)
			needed[e] = needed[e] || i < 0 || !results[i].loaded ||
				slices.ContainsFunc(results[i].unread, func(path values.Path) bool { return covers(key, path) })
		}
	}
	for _, e := range entries {
		if !needed[e] {
			w.Warn(fmt.Sprintf("%s: acknowledge.unusedValues lists %q, but no unused value is there or beneath it; remove the entry", e.at,
				e.key))
		}
	}
}
