package doctor

import (
	"cmp"
	"fmt"

	"github.com/keelson/keelson/pkg/internal/model"
)

func appSyncFailed() Rule {
	return Rule{
		ID: "app-sync-failed", Severity: Error,
		Finds: "a failed sync that will not be tried again at this revision",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			op := a.failedSync()
			if op == nil {
				return nil
			}
			f := &Finding{
				Message:  "its last sync failed, and Argo CD will not try this revision again",
				Evidence: []string{fmt.Sprintf("revision %s: %s", cmp.Or(a.Status.Sync.text(), "unknown"), op.Message)},
				Fix:      steps("push a commit that removes the cause or, if the cause was elsewhere and is gone:", a.argocd("sync")),
			}
			if op.SyncResult != nil {
				for _, r := range op.SyncResult.Resources {
					if r.Status == "SyncFailed" || r.HookPhase == "Failed" || r.HookPhase == "Error" {
						f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s", model.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}, r.Message))
					}
				}
			}
			return f
		}),
	}
}

// failedSync is nil while there are retries left, since the phase is then Running.
func (a *application) failedSync() *operation {
	if op := a.lastSync(); op != nil && a.Operation == nil && (op.Phase == "Failed" || op.Phase == "Error") {
		return op
	}
	return nil
}
