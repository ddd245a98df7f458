package helm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/meter"
)

// Lint returns what `helm lint` says of a chart with its values, and whether any of it is an
// error. The chart is written to a temporary folder; the values are not.
func (e *Engine) Lint(ctx context.Context, input Input) (messages []string, failed bool, err error) {
	if err := e.checkLimits(ctx, input); err != nil {
		return []string{"[ERROR] " + err.Error()}, true, ctx.Err()
	}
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

// checkLimits renders the chart much as the linter is about to, since no meter can reach the linter's own engine.
// It leaves every other error to the linter.
func (e *Engine) checkLimits(ctx context.Context, input Input) error {
	c, err := input.Chart.CloneFor(input.HelmVersion)
	if err == nil {
		c, err = e.libraries[input.HelmVersion].settle(c, input.Values)
	}
	if err == nil {
		replaceCalls(c, map[string]string{"required": "default", "fail": "print"}) // the linter goes on after these
		input.SkipSchema = true
		_, err = e.execute(ctx, &Rendered{Input: input, chart: c})
	}
	if errors.Is(err, meter.ErrExceeded) {
		return err
	}
	return ctx.Err()
}
