package doctor

import "time"

func appStale() Rule {
	return Rule{
		ID: "app-stale", Severity: Warning,
		Finds: "an Application that Argo CD has stopped reconciling",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			limit := time.Hour
			if a.config != nil {
				if period, err := time.ParseDuration(a.config.Data["timeout.reconciliation"]); err == nil && period == 0 {
					return nil // only webhooks refresh it
				} else if err == nil {
					limit = max(limit, 3*period)
				}
			}
			at := a.Status.ReconciledAt
			if at == nil || s.paused(a) || a.Metadata.DeletionTimestamp != nil || a.conditions("InvalidSpecError") != nil || s.now.Sub(at.Time) < limit {
				return nil
			}
			return &Finding{Message: "Argo CD no longer reconciles it, so its status is out of date", Evidence: []string{"it was last reconciled " + s.ago(at.Time)}, Fix: s.checkController(a)}
		}),
	}
}
