package report

import (
	"fmt"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

const onFailureRollback = "rollback"

func onFailure(rollout model.Rollout) string {
	if rollout.RollBack {
		return onFailureRollback
	}
	return "stop"
}

func describeRollout(rollout plan.Rollout) string {
	when, then := "at the first cluster that fails", ""
	if rollout.MaxFailures > 0 {
		when = fmt.Sprintf("once %d clusters have failed", rollout.MaxFailures+1)
	}
	if rollout.RollBack {
		then = ", and is rolled back"
	}
	return fmt.Sprintf("of %s: it stops %s%s", rollout.Environment, when, then)
}

func describeWaves(rollout model.Rollout) (lines []string) {
	for i, wave := range rollout.Waves {
		line := fmt.Sprintf("wave %d: %s", i+1, strings.Join(wave, ", "))
		switch {
		case rollout.Soak == 0:
		case i < len(rollout.Waves)-1:
			line += "; then a soak of " + model.Span(rollout.Soak)
		default:
			line += "; it soaks only if another environment follows"
		}
		lines = append(lines, line)
	}
	return lines
}

func (p *printer) rollout(rollout plan.Rollout) {
	p.line(strong, "Rollout %s", describeRollout(rollout))
	for _, wave := range describeWaves(rollout.Rollout) {
		p.line(plain, "  %s", wave)
	}
	p.line(plain, "")
}
