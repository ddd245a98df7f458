package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/argocd"
)

func wildcardOverlap() Rule {
	return Rule{
		ID: "argocd-wildcard-overlap", Severity: Error,
		Finds: "two wildcard health checks that match one kind",
		check: func(s *snapshot) (found []Finding) {
			for _, c := range s.configs {
				for _, pair := range c.settings.Overlaps() {
					found = append(found, Finding{
						Object: c.String(), Message: "two wildcard health checks overlap, and Argo CD picks between them at random",
						Evidence: []string{fmt.Sprintf("%s and %s can match the same kind", pair[0], pair[1])},
						Fix:      s.editConfig(c, fmt.Sprintf("narrow or remove %q or %q in %s, and give exceptions exact keys", pair[0], pair[1], argocd.LegacyKey)),
					})
				}
			}
			return found
		},
	}
}
