package doctor

import "slices"

func appComparisonError() Rule {
	return Rule{
		ID: "app-comparison-error", Severity: Error,
		Finds: "an Application with any other ComparisonError",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			evidence := slices.DeleteFunc(a.conditions("ComparisonError"), isRepoAuth)
			if len(evidence) == 0 {
				return nil
			}
			return &Finding{
				Message: "Argo CD cannot compare it with its source, and so does not sync it", Evidence: evidence,
				Fix: steps("correct the source, cluster or health check that the error names; then drop the cached error:", a.argocd("get", "--hard-refresh")),
			}
		}),
	}
}
