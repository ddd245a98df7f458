package charts

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/keelson/keelson/pkg/internal/model"
)

// The loaders of Helm 3 and Helm 4 make the same of a chart's files, but for values.yaml: the first reads
// one document, and the second merges them all. So a chart is loaded once, and that file is read again.

// CloneFor is Clone with the default values that a version of Helm reads.
func (c *Chart) CloneFor(version model.HelmVersion) (*chart.Chart, error) {
	if version == model.Helm3 {
		return c.Clone(), nil
	}
	loaded, err := c.loadedByHelm4()
	if err != nil {
		return nil, err
	}
	return clone(loaded), nil
}

func reloadForHelm4(loaded *chart.Chart) (*chart.Chart, error) {
	if version := loaded.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return nil, fmt.Errorf("the chart %s has apiVersion %q, and Helm 4 takes only v1 and v2; write v2", loaded.Name(), version)
	}
	reloaded := clone(loaded)
	for _, c := range slices.AppendSeq([]*chart.Chart{reloaded}, descendants(reloaded)) {
		var err error
		c.Values, err = loader4.LoadValues(bytes.NewReader(valuesText(c)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", valuesName(c), err)
		}
	}
	return reloaded, nil
}

// UnreadByHelm3 names the values.yaml files whose later documents would change the defaults under Helm 4.
func (c *Chart) UnreadByHelm3() []string { return c.unreadByHelm3() }

func findUnreadByHelm3(loaded *chart.Chart) (names []string) {
	for _, c := range slices.AppendSeq([]*chart.Chart{loaded}, descendants(loaded)) {
		text := valuesText(c)
		if !bytes.Contains(text, []byte("\n---")) {
			continue
		}
		merged, err := loader4.LoadValues(bytes.NewReader(text))
		if err == nil && len(merged) > 0 && !reflect.DeepEqual(merged, c.Values) {
			names = append(names, valuesName(c))
		}
	}
	return names
}
