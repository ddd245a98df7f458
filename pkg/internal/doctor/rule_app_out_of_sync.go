package doctor

func appOutOfSync() Rule {
	return Rule{
		ID: "app-out-of-sync", Severity: Warning,
		Finds: "an Application that is OutOfSync with auto-sync off",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			if !a.outOfSync() || a.automated() || a.Operation != nil || a.Metadata.DeletionTimestamp != nil {
				return nil
			}
			f := &Finding{
				Message: "it is OutOfSync, and nothing will sync it", Evidence: []string{"spec.syncPolicy.automated is absent or disabled"},
				Fix: steps(a.argocd("diff"), a.argocd("sync")),
			}
			for _, r := range a.Status.Resources {
				if r.RequiresPruning {
					f.Evidence = append(f.Evidence, r.ref().String()+" has left the source, and only a sync with --prune deletes it")
				} else if r.Status == "OutOfSync" {
					f.Evidence = append(f.Evidence, r.ref().String()+" differs")
				}
			}
			return f
		}),
	}
}
