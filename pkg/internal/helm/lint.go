package helm

import (
	"os"
	"path/filepath"
	"strings"
)

// Lint returns what `helm lint` says of a chart with its values, and whether any of it is an
// error. The chart is written to a temporary folder; the values are not.
func (e *Engine) Lint(input Input) (messages []string, failed bool, err error) {
	dir, err := os.MkdirTemp("", "keelson-")
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := input.Chart.Save(dir); err != nil {
		return nil, false, err
	}
	messages, failed, err = e.libraries[input.HelmVersion].lint(filepath.Join(dir, input.Chart.Name), input)
	for i, message := range messages {
		messages[i] = strings.ReplaceAll(message, dir+string(filepath.Separator), "")
	}
	return messages, failed, err
}
