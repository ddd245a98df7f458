package doctor

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/model"
)

// operation is an Application's last sync, or the one under way.
type operation struct {
	Phase, Message string
	// StartedAt is that of the first attempt.
	StartedAt  metav1.Time
	RetryCount int
	Operation  struct {
		Sync struct {
			DryRun                bool
			AutoHealAttemptsCount int
		}
		// Retry has no limit if that is negative.
		Retry struct {
			Limit   int
			Refresh bool
		}
	}
	SyncResult *struct {
		revisions
		Resources []task
	}
}

// task is what a sync has done with one object. Every task has a HookPhase, and not only those of hooks.
type task struct{ Group, Kind, Namespace, Name, Status, HookPhase, Message string }

// hasTask takes a nil. The task of an object that has no namespace has that of the destination.
func (op *operation) hasTask(r *resource, matches func(task) bool) bool {
	return op != nil && op.SyncResult != nil && slices.ContainsFunc(op.SyncResult.Resources, func(t task) bool {
		return t.Group == r.Group && t.Kind == r.Kind && t.Name == r.Name && (r.Namespace == "" || t.Namespace == r.Namespace) && matches(t)
	})
}

// awaits reports whether the sync waits for a resource to turn healthy, to complete, or to go.
func (op *operation) awaits(r *resource) bool {
	if op != nil && strings.HasPrefix(op.Message, "waiting for deletion of") {
		// Of the hooks that must go before they run again, only the message tells.
		named := strings.Contains(op.Message+" ", " "+r.Group+"/"+r.Kind+"/"+r.Name+" ")
		return named || op.hasTask(r, func(t task) bool { return t.Status == "Pruned" })
	}
	return op.hasTask(r, func(t task) bool { return t.HookPhase == "Running" })
}

func (op *operation) skippedPruning(r *resource) bool {
	return op.hasTask(r, func(t task) bool { return t.Status == "PruneSkipped" && strings.Contains(t.Message, "no prune") })
}

func (op *operation) waitsForWindow() bool {
	return strings.Contains(op.Message, "blocked by sync window")
}

// failures names each object that failed.
func (op *operation) failures() (lines []string) {
	if op.SyncResult == nil {
		return nil
	}
	for _, t := range op.SyncResult.Resources {
		if t.Status == "SyncFailed" || t.HookPhase == "Failed" || t.HookPhase == "Error" {
			lines = append(lines, model.Ref{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}.String()+": "+t.Message)
		}
	}
	return lines
}

// running returns the sync that has begun and not ended. Between two attempts it is still Running.
func (a *application) running() *operation {
	if op := a.Status.OperationState; op != nil && (op.Phase == "Running" || op.Phase == "Terminating") && !op.StartedAt.IsZero() {
		return op
	}
	return nil
}

// lastSync returns the last operation if it was a real sync of the current source and revision.
// As in Argo CD, an operation that ended without a result counts too.
func (a *application) lastSync() *operation {
	op := a.Status.OperationState
	if op == nil || op.Operation.Sync.DryRun {
		return nil
	}
	if op.SyncResult != nil && (a.sourceEdited || op.SyncResult.text() != a.Status.Sync.text() && !a.passesOverCommits()) {
		return nil
	}
	return op
}

// passesOverCommits reports whether the controller takes the current revision for the one that it last synced. With
// manifest-generate-paths it starts a sync in the pass that first sees a commit to those paths, and at no later one.
func (a *application) passesOverCommits() bool {
	return a.Metadata.Annotations[generatePaths] != "" && a.automated() && a.outOfSync()
}

// syncedRevision is that of lastSync, and otherwise the current one.
func (a *application) syncedRevision() string {
	if op := a.lastSync(); op != nil && op.SyncResult != nil {
		return op.SyncResult.text()
	}
	return a.Status.Sync.text()
}

// passedOver explains why a newer revision has brought no sync.
func (a *application) passedOver() []string {
	if a.syncedRevision() == a.Status.Sync.text() {
		return nil
	}
	return []string{"its revision is now " + a.Status.Sync.text() + ", but only a commit to its manifest-generate-paths starts a sync"}
}
