package helm

import (
	chartutil3 "helm.sh/helm/v3/pkg/chartutil"
	chartutil4 "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
)

// UnmetKubeVersion returns a chart's kubeVersion if that excludes a server's version, and "" if not.
// Helm does not look at the kubeVersion of subcharts.
func UnmetKubeVersion(c *charts.Chart, helmVersion model.HelmVersion, server string) string {
	allows := chartutil3.IsCompatibleRange
	if helmVersion == model.Helm4 {
		allows = chartutil4.IsCompatibleRange
	}
	if required := c.Clone().Metadata.KubeVersion; required != "" && !allows(required, server) {
		return required
	}
	return ""
}
