package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// readPlan returns a saved plan with its text. A plan may be far larger than any file that a person writes.
func readPlan(path string) (text []byte, run plan.Run, err error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, run, fmt.Errorf("read the plan: %w; name the file that `keelson diff --out` wrote", err)
	}
	text, err = textfile.Clean(raw)
	if err != nil {
		return nil, run, fmt.Errorf("%s %w", path, report.Damaged(err))
	}
	run, err = report.ReadJSON(text)
	if err != nil {
		return nil, run, fmt.Errorf("%s %w", path, err)
	}
	return text, run, nil
}

// savePlan writes a plan, and returns it as the file has it.
func savePlan(path string, run plan.Run, mask func(string) string) (plan.Run, error) {
	var text bytes.Buffer
	if err := report.JSON(&text, run, mask); err != nil {
		return run, err
	}
	if err := app.WriteFile(path, text.Bytes(), false); err != nil {
		return run, fmt.Errorf("save the plan: %w", err)
	}
	return report.ReadJSON(text.Bytes())
}
