package doctor

import "slices"

func appOutOfSync() Rule {
	return Rule{
		ID: "app-out-of-sync", Severity: Warning,
		Finds: "an Application that is OutOfSync, and that auto-sync will not sync",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			why := a.whyNotAutoSynced()
			if !a.outOfSync() || why == "" || a.Operation != nil || a.Metadata.DeletionTimestamp != nil {
				return nil
			}
			f := &Finding{
				Message: "it is OutOfSync, and nothing will sync it", Evidence: []string{why},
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

// whyNotAutoSynced is empty if the controller would start a sync, or if the last one failed,
// which another rule reports.
func (a *application) whyNotAutoSynced() string {
	if !a.automated() {
		return "spec.syncPolicy.automated is absent or disabled"
	}
	auto, last := a.Spec.SyncPolicy.Automated, a.lastSync()
	leftovers := slices.ContainsFunc(a.Status.Resources, func(r *resource) bool { return r.RequiresPruning })
	switch {
	case !auto.Prune && leftovers && len(a.differing()) == 0:
		return "only pruning is left to do, and spec.syncPolicy.automated.prune is off"
	case !auto.SelfHeal && last != nil && last.Phase == "Succeeded":
		return "this revision has been synced once, and spec.syncPolicy.automated.selfHeal is off"
	default:
		return ""
	}
}
