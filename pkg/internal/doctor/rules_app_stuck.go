package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/gate"
)

// applicationStuckRules are about syncs and deletions that do not end.
func applicationStuckRules() []Rule {
	return []Rule{
		{
			ID: "app-sync-stuck", Severity: diagnosis.Error, check: eachApplication(appSyncStuck),
			Finds: "a sync that does not end, with the failure that it retries or the object that it waits for",
		},
		{
			ID: "app-stuck-deleting", Severity: diagnosis.Error, check: eachApplication(appStuckDeleting),
			Finds: "an Application whose deletion does not finish, with the object that blocks it",
		},
	}
}

// stuckSync returns the sync under way if it is not expected to end by itself.
func (s *snapshot) stuckSync(a *application) *operation {
	op := a.running()
	if op == nil || s.paused(a) || op.waitsForWindow() {
		return nil
	}
	endless := op.Operation.Retry.Limit < 0 && op.RetryCount >= loopFrom
	hopeless := slices.ContainsFunc(a.Status.Resources, func(r *resource) bool {
		return r.awaited && (r.trouble == gate.ImagePull || r.trouble == gate.CrashLoop)
	})
	if endless || hopeless || s.overdue(op.StartedAt.Time) {
		return op
	}
	return nil
}

func appSyncStuck(s *snapshot, a *application) *Finding {
	op := s.stuckSync(a)
	if op == nil {
		return nil
	}
	state := fmt.Sprintf("it began %s, and is %s: %s", s.ago(op.StartedAt.Time), op.Phase, op.Message)
	f := &Finding{
		Message:  "its sync does not end, and no other can start until it does",
		Evidence: append([]string{strings.TrimSuffix(state, ": ")}, op.failures()...),
	}
	unblock := a.explainBlockers(f, func(r *resource) bool { return r.awaited })
	endIt := steps("if that takes a commit, end this sync, which keeps to its revision:", a.argocd("terminate-op"))
	switch {
	case a.Operation == nil:
		f.Message = "its sync was taken away while it ran, so Argo CD neither finishes it nor starts another"
		f.Fix = a.argocd("sync")
	case op.Phase == "Terminating":
		f.Fix = steps("it was told to end, which the controller does at its next pass, so", s.checkController(a))
	case strings.Contains(op.Message, "waiting for pruning confirmation"):
		f.Fix = steps("if the objects may be deleted:", a.argocd("confirm-deletion"), "if not:", a.argocd("terminate-op"))
	case unblock != "":
		f.Fix = steps(unblock, endIt)
	case op.RetryCount > 0 && op.Operation.Retry.Refresh:
		f.Fix = "remove the cause; each attempt takes the newest revision"
	case op.RetryCount > 0:
		f.Fix = steps("remove the cause;", endIt)
	default:
		f.Fix = steps("see what it waits for, and repair that:", a.argocd("get", "--show-operation"), endIt)
	}
	if limit := op.Operation.Retry.Limit; op.RetryCount > 0 && limit < 0 {
		f.Evidence = slices.Insert(f.Evidence, 1, fmt.Sprintf("it is at retry %d, and its retries have no limit", op.RetryCount))
		if !op.Operation.Retry.Refresh {
			f.Fix = steps(f.Fix, a.edit("give spec.syncPolicy.retry a limit of 0 or more, or refresh: true"))
		}
	} else if op.RetryCount > 0 {
		f.Evidence = slices.Insert(f.Evidence, 1, fmt.Sprintf("it is at retry %d of %d", op.RetryCount, limit))
	}
	return f
}

// explainBlockers adds to a finding what is wrong with some of an Application's live resources.
// It returns the fix for the first of them, or "" if it found nothing.
func (a *application) explainBlockers(f *Finding, matters func(*resource) bool) (fix string) {
	for _, r := range a.Status.Resources {
		if r.blockage == nil || !matters(r) {
			continue
		}
		f.Evidence = append(f.Evidence, r.blockage.evidence...)
		if fix == "" {
			fix = r.blockage.fix
		}
	}
	return fix
}

func (s *snapshot) stuckDeleting(a *application) bool {
	return a.Metadata.DeletionTimestamp != nil && s.overdue(a.Metadata.DeletionTimestamp.Time)
}

func isArgoFinalizer(name string) bool {
	return strings.Contains(name, "-finalizer.argocd.argoproj.io")
}

func appStuckDeleting(s *snapshot, a *application) *Finding {
	if !s.stuckDeleting(a) {
		return nil
	}
	deleted := s.ago(a.Metadata.DeletionTimestamp.Time)
	finalizers := strings.Join(a.Metadata.Finalizers, ", ")
	f := &Finding{
		Message:  "its deletion does not finish",
		Evidence: []string{fmt.Sprintf("it was deleted %s, and waits for the finalizer %s", deleted, finalizers)},
	}
	f.Evidence = append(f.Evidence, a.conditions("DeletionError")...)
	f.Fix = steps(s.unblockDeletion(a, f), "or give up, which leaves its resources running:", s.dropFinalizers(a.ref))
	return f
}

// unblockDeletion adds the cause of a stuck deletion to a finding, and returns its fix.
// It tries the causes in the order in which the controller meets them.
func (s *snapshot) unblockDeletion(a *application, f *Finding) string {
	switch {
	case !slices.ContainsFunc(a.Metadata.Finalizers, isArgoFinalizer):
		f.Evidence = append(f.Evidence, "Argo CD has nothing left to do, and removes no finalizer but its own")
		return "start or repair the controller that owns the finalizer,"
	case s.paused(a):
		f.Evidence = append(f.Evidence, "it or its cluster has the annotation "+skipReconcile)
		return "remove that annotation,"
	case a.Operation != nil:
		f.Evidence = append(f.Evidence, "Argo CD deletes nothing until its sync has ended")
		return steps("end the sync:", a.argocd("terminate-op"))
	}
	if fix := a.explainBlockers(f, func(*resource) bool { return true }); fix != "" {
		return fix
	}
	if a.conditions("DeletionError") != nil {
		return "correct what the error names,"
	}
	fix := steps("see what is left, and release that:", a.argocd("resources"), "if nothing holds it,", s.checkController(a))
	approved, _ := time.Parse(time.RFC3339, a.Metadata.Annotations["argocd.argoproj.io/deletion-approved"]) // anything else is no approval
	var left []string
	for _, r := range a.Status.Resources {
		switch {
		case r.RequiresDeletionConfirmation && approved.Before(a.Metadata.DeletionTimestamp.Time):
			f.Evidence = append(f.Evidence, r.ref().String()+" is deleted only after a confirmation")
			fix = steps("if its objects may be deleted:", a.argocd("confirm-deletion"))
		case r.live != nil:
			left = append(left, r.ref().String()+" still exists, and is not being deleted")
		case !r.read && (r.Status == "Synced" || r.RequiresPruning):
			left = append(left, r.ref().String()+" was still there when Argo CD last looked")
		}
	}
	f.Evidence = append(f.Evidence, left...)
	return fix
}
