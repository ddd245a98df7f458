package doctor

import (
	"fmt"
	"strings"
)

func appStuckDeleting() Rule {
	return Rule{
		ID: "app-stuck-deleting", Severity: Error,
		Finds: "an Application that a finalizer keeps from being deleted",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			if !s.stuckDeleting(a) {
				return nil
			}
			f := &Finding{
				Message:  "its deletion does not finish",
				Evidence: []string{fmt.Sprintf("it was deleted %s, and waits for the finalizer %s", s.ago(a.Metadata.DeletionTimestamp.Time), strings.Join(a.Metadata.Finalizers, ", "))},
				Fix:      steps("see what is left, and release that:", a.argocd("resources"), "or give up, which leaves its resources running:", s.dropFinalizers(a.ref)),
			}
			f.Evidence = append(f.Evidence, a.conditions("DeletionError")...)
			return f
		}),
	}
}

func (s *snapshot) stuckDeleting(a *application) bool {
	return a.Metadata.DeletionTimestamp != nil && s.overdue(a.Metadata.DeletionTimestamp.Time)
}
