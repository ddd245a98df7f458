package helm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/lint"
	"helm.sh/helm/v3/pkg/lint/support"
)

// Lint returns what `helm lint` says of a chart with its values, and whether any of it is an
// error. The chart is written to a temporary folder; the values are not.
func Lint(input Input) (messages []string, failed bool, err error) {
	dir, err := os.MkdirTemp("", "keelson-")
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	kubeVersion, err := chartutil.ParseKubeVersion(input.Capabilities.KubeVersion)
	if err != nil {
		return nil, false, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	if err := input.Chart.Save(dir); err != nil {
		return nil, false, err
	}
	chartDir := filepath.Join(dir, input.Chart.Name)
	linter := lint.AllWithKubeVersionAndSchemaValidation(chartDir, input.Values, input.ID.Namespace, kubeVersion, input.SkipSchema)
	for _, message := range linter.Messages {
		messages = append(messages, strings.ReplaceAll(message.Error(), dir+string(filepath.Separator), ""))
	}
	return messages, linter.HighestSeverity >= support.ErrorSev, nil
}
