package helm

import (
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/usage"
)

// Usage tells which values a chart reads. Targets with the same chart share the work.
func (e *Engine) Usage(c *charts.Chart, version model.HelmVersion) *usage.Chart {
	found, _ := e.usages.Do(c.Digest+" "+version.String(), func() (*usage.Chart, error) { // it cannot fail
		loaded, err := c.CloneFor(version)
		if err != nil {
			loaded = c.Clone() // the render reports the error
		}
		return usage.Of(loaded), nil
	})
	return found
}

// Advice is what a new version of a chart means for a release's values.
type Advice struct {
	usage.Upgrade
	// Defaults are the changed ones that the release relies on. They are shared: never change them.
	Defaults []usage.Change
}

// UpgradeFrom compares the chart of a render with the one that a revision has recorded. Targets with the same two share the work.
func (e *Engine) UpgradeFrom(record *Record, rendered *Rendered) (advice Advice, readable bool) {
	input := rendered.Input
	advice, err := e.upgrades.Do([2]string{record.body["chart"], input.Digest()}, func() (Advice, error) {
		var recorded chart.Chart
		if record.body.get("chart", &recorded) != nil || recorded.Metadata == nil {
			return Advice{}, errUndecodable
		}
		upgrade := e.Usage(input.Chart, input.HelmVersion).UpgradeFrom(&recorded, rendered.chart.Values, input.Values)
		return Advice{upgrade, upgrade.ChangedDefaults(rendered.FinalValues())}, nil
	})
	return advice, err == nil
}

// FinalValues returns the values as the templates saw them, with the defaults.
func (r *Rendered) FinalValues() map[string]any {
	final, _ := chartutil.CoalesceValues(r.chart, r.Input.Values) // the render has done the same
	return final
}
