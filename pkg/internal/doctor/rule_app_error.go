package doctor

import "strings"

func appError() Rule {
	return Rule{
		ID: "app-error", Severity: Error,
		Finds: "an Application with an InvalidSpecError, or another error that no other rule explains",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			explained := map[string]bool{
				"ComparisonError": true, "InvalidSpecError": s.destinationFault(a) != "", "SyncError": a.failedSync() != nil, "DeletionError": s.stuckDeleting(a),
			}
			var evidence []string
			for _, condition := range a.Status.Conditions {
				if strings.HasSuffix(condition.Type, "Error") && !explained[condition.Type] {
					evidence = append(evidence, condition.Type+": "+condition.Message)
				}
			}
			if len(evidence) == 0 {
				return nil
			}
			return &Finding{
				Message: "Argo CD reports an error on it", Evidence: evidence,
				Fix: steps("correct what the error names, in the Application or in its AppProject; then:", a.argocd("get", "--refresh")),
			}
		}),
	}
}
