package doctor

import (
	"fmt"
	"slices"
	"strings"
)

func planFailed() Rule {
	return Rule{
		ID: "plan-failed", Severity: Error,
		Finds: "a release that does not render, or whose objects the server rejects",
		check: eachTarget(func(s *snapshot, t Target) *Finding {
			if t.Step == nil {
				return nil
			}
			// What RBAC refuses is for the rules on permissions, which say how to allow it.
			lines := slices.DeleteFunc(strings.Split(t.Step.Error, "\n"), func(line string) bool {
				return line == "" || slices.ContainsFunc(s.denied, func(a access) bool {
					return strings.Contains(line, fmt.Sprintf("cannot %s resource %q", a.Verb, a.Resource))
				})
			})
			if len(lines) == 0 {
				return nil
			}
			return &Finding{
				Message: "it cannot be planned, so apply would fail", Evidence: []string{strings.Join(lines, "\n")},
				Fix: steps(fmt.Sprintf("correct its chart or values (%s), until this passes:", t.Position), s.keelson("diff", t.Target)),
			}
		}),
	}
}
