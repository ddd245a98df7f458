package doctor

import "slices"

func appSelfHealPrune() Rule {
	return Rule{
		ID: "app-selfheal-prune", Severity: Info,
		Finds: "an Application with both selfHeal and prune",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			policy := a.Spec.SyncPolicy
			if !a.automated() || !policy.Automated.SelfHeal || !policy.Automated.Prune || slices.Contains(policy.SyncOptions, "Prune=confirm") || slices.Contains(policy.SyncOptions, "Prune=false") {
				return nil
			}
			return &Finding{
				Message: "a bad commit deletes its objects at once, and a repair by hand is undone", Evidence: []string{"spec.syncPolicy.automated has selfHeal and prune"},
				Fix: a.edit("set prune to false; or annotate the objects that hold data with argocd.argoproj.io/sync-options: Prune=confirm"),
			}
		}),
	}
}
