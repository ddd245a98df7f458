package doctor

import (
	"slices"
	"strings"
)

func configMalformed() Rule {
	return Rule{
		ID: "argocd-cm-malformed", Severity: Error,
		Finds: "a key of argocd-cm that makes Argo CD fail to load its resource settings",
		check: keyProblems(true, "a malformed key keeps Argo CD from loading its resource settings"),
	}
}

func keyProblems(fatal bool, message string) func(*snapshot) []Finding {
	return eachConfig(func(s *snapshot, c *config) *Finding {
		var keys, evidence []string
		for _, problem := range c.settings.Problems {
			if problem.Fatal == fatal {
				keys, evidence = append(keys, problem.Key), append(evidence, problem.Key+": "+problem.Message)
			}
		}
		if len(keys) == 0 {
			return nil
		}
		return &Finding{Message: message, Evidence: evidence, Fix: s.editConfig(c, "correct or remove "+strings.Join(slices.Compact(keys), ", "))}
	})
}
