package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/model"
)

// applicationSyncRules are about syncs and deletions that do not reach their goal.
func applicationSyncRules() []Rule {
	return []Rule{
		{
			ID: "app-sync-failed", Severity: diagnosis.Error, check: eachApplication(appSyncFailed),
			Finds: "a failed sync that will not be tried again at this revision",
		},
		{
			ID: "app-sync-loop", Severity: diagnosis.Warning, check: eachApplication(appSyncLoop),
			Finds: "an Application that is synced again and again and stays OutOfSync, with the likely ignoreDifferences",
		},
		{
			ID: "app-out-of-sync", Severity: diagnosis.Warning, check: eachApplication(appOutOfSync),
			Finds: "an Application that is OutOfSync, and that auto-sync will not sync",
		},
		{
			ID: "app-ignore-unrespected", Severity: diagnosis.Warning, check: eachApplication(appIgnoreUnrespected),
			Finds: "ignoreDifferences without RespectIgnoreDifferences",
		},
		{
			ID: "app-shared-resource", Severity: diagnosis.Warning, check: eachApplication(appSharedResource),
			Finds: "an object that two Applications claim",
		},
		{
			ID: "app-stuck-deleting", Severity: diagnosis.Error, check: eachApplication(appStuckDeleting),
			Finds: "an Application that a finalizer keeps from being deleted",
		},
	}
}

func appSyncFailed(_ *snapshot, a *application) *Finding {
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
				ref := model.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
				f.Evidence = append(f.Evidence, ref.String()+": "+r.Message)
			}
		}
	}
	return f
}

// failedSync returns the last sync if it has failed for good. While retries are left, its phase is still Running.
func (a *application) failedSync() *operation {
	if op := a.lastSync(); op != nil && a.Operation == nil && (op.Phase == "Failed" || op.Phase == "Error") {
		return op
	}
	return nil
}

func appSyncLoop(_ *snapshot, a *application) *Finding {
	repeats := a.repeats()
	differing := a.differing()
	if repeats == 0 || len(differing) == 0 {
		return nil
	}
	f := &Finding{
		Message:  "something undoes each sync, so it never stays in sync",
		Evidence: []string{fmt.Sprintf("revision %s was synced %d times, and is OutOfSync again", a.Status.Sync.text(), repeats)},
	}
	var entries []string
	for _, r := range differing {
		fields, why := likelyIgnore(r)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s differs: %s", r.ref(), why))
		if fields != "" {
			entries = append(entries, fmt.Sprintf("- {group: %q, kind: %s, name: %q, %s}", r.Group, r.Kind, r.Name, fields))
		}
	}
	edit := a.edit("add the fields that it shows to spec.ignoreDifferences, " +
		"and RespectIgnoreDifferences=true to spec.syncPolicy.syncOptions")
	f.Fix = steps(a.argocd("diff"), edit)
	if len(entries) > 0 {
		f.Fix += "; most likely:\n" + steps(entries...)
	}
	return f
}

// loopFrom is the number of syncs of one revision that make a loop. Fewer may follow someone's edits.
const loopFrom = 3

// repeats returns how often the current revision was synced and fell out of sync again, or 0 if that is too few for a loop.
// Self-healing counts its attempts, and writes no history, because it syncs only what differs.
func (a *application) repeats() int {
	op := a.lastSync()
	if !a.automated() || !a.outOfSync() || op == nil || op.Phase != "Succeeded" && op.Phase != "Running" {
		return 0
	}
	history := a.Status.History
	recent := 0
	for _, entry := range slices.Backward(history) {
		if entry.text() != a.Status.Sync.text() || history[len(history)-1].DeployedAt.Sub(entry.DeployedAt.Time) > time.Hour {
			break
		}
		recent++
	}
	if n := max(recent, op.Operation.Sync.AutoHealAttemptsCount); n >= loopFrom {
		return n
	}
	return 0
}

func appOutOfSync(_ *snapshot, a *application) *Finding {
	why := a.whyNotAutoSynced()
	if !a.outOfSync() || why == "" || a.Operation != nil || a.Metadata.DeletionTimestamp != nil {
		return nil
	}
	f := &Finding{
		Message:  "it is OutOfSync, and nothing will sync it",
		Evidence: []string{why},
		Fix:      steps(a.argocd("diff"), a.argocd("sync")),
	}
	for _, r := range a.Status.Resources {
		if r.RequiresPruning {
			f.Evidence = append(f.Evidence, r.ref().String()+" has left the source, and only a sync with --prune deletes it")
		} else if r.Status == "OutOfSync" {
			f.Evidence = append(f.Evidence, r.ref().String()+" differs")
		}
	}
	return f
}

// whyNotAutoSynced is empty if the controller would start a sync, or if the last one failed,
// which another rule reports.
func (a *application) whyNotAutoSynced() string {
	if !a.automated() {
		return "spec.syncPolicy.automated is absent or disabled"
	}
	auto := a.Spec.SyncPolicy.Automated
	last := a.lastSync()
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

func appIgnoreUnrespected(_ *snapshot, a *application) *Finding {
	const option = "RespectIgnoreDifferences=true"
	if len(a.Spec.IgnoreDifferences) == 0 || slices.Contains(a.Spec.SyncPolicy.SyncOptions, option) {
		return nil
	}
	var kinds []string
	for _, rule := range a.Spec.IgnoreDifferences {
		kinds = append(kinds, rule.Kind)
	}
	slices.Sort(kinds)
	return &Finding{
		Message:  "a sync still overwrites the fields that its diff ignores",
		Evidence: []string{"spec.ignoreDifferences has entries for " + strings.Join(slices.Compact(kinds), ", ")},
		Fix:      a.edit("add " + option + " to spec.syncPolicy.syncOptions"),
	}
}

func appSharedResource(_ *snapshot, a *application) *Finding {
	evidence := a.conditions("SharedResourceWarning")
	if len(evidence) == 0 {
		return nil
	}
	return &Finding{
		Message:  "it shares objects with another Application",
		Evidence: evidence,
		Fix:      "remove each object from the source of one of the two, and sync the other first, so that the object is not pruned",
	}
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
		Fix: steps(
			"see what is left, and release that:",
			a.argocd("resources"),
			"or give up, which leaves its resources running:",
			s.dropFinalizers(a.ref),
		),
	}
	f.Evidence = append(f.Evidence, a.conditions("DeletionError")...)
	return f
}

func (s *snapshot) stuckDeleting(a *application) bool {
	return a.Metadata.DeletionTimestamp != nil && s.overdue(a.Metadata.DeletionTimestamp.Time)
}
