package charts

import (
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Defaults are the chart's own values. They are shared: never change them.
func (c *Chart) Defaults(version model.HelmVersion) map[string]any {
	if loaded, err := c.CloneFor(version); err == nil {
		return loaded.Values
	}
	return c.loaded.Values // the render reports the error
}

// ValuesFile is the values.yaml of a chart, or of the subchart that takes its values under Keys.
type ValuesFile struct {
	Name string
	Text []byte
	Keys []string
}

// ValuesFiles returns the chart's values.yaml, and then those of its subcharts, which it overrides.
func (c *Chart) ValuesFiles() []ValuesFile { return valuesFiles(c.loaded, nil) }

func valuesFiles(c *chart.Chart, keys []string) []ValuesFile {
	files := []ValuesFile{{Name: valuesName(c), Text: valuesText(c), Keys: keys}}
	for _, sub := range c.Dependencies() {
		for _, key := range keysOf(c, sub.Name()) {
			files = append(files, valuesFiles(sub, append(slices.Clip(keys), key))...)
		}
	}
	return files
}

func valuesName(c *chart.Chart) string {
	return fmt.Sprintf("chart %s %s: values.yaml", c.Name(), c.Metadata.Version)
}

func valuesText(c *chart.Chart) (text []byte) {
	for _, raw := range c.Raw {
		if raw.Name == "values.yaml" {
			text = raw.Data
		}
	}
	return text
}

// keysOf returns the keys under which a subchart takes its values: one for each alias.
func keysOf(parent *chart.Chart, subchart string) (keys []string) {
	for _, dependency := range parent.Metadata.Dependencies {
		if dependency.Name == subchart {
			keys = append(keys, cmp.Or(dependency.Alias, subchart))
		}
	}
	if keys == nil {
		return []string{subchart}
	}
	return keys
}
