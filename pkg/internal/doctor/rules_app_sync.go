package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// applicationSyncRules are about syncs that do not reach their goal.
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
	}
}

func appSyncFailed(_ *snapshot, a *application) *Finding {
	op := a.failedSync()
	if op == nil {
		return nil
	}
	return &Finding{
		Message: "its last sync failed, and Argo CD will not try this revision again",
		Evidence: slices.Concat(
			[]string{fmt.Sprintf("revision %s: %s", cmp.Or(a.syncedRevision(), "unknown"), op.Message)}, op.failures(), a.passedOver(),
		),
		Fix: steps("push a commit that removes the cause or, if the cause was elsewhere and is gone:", a.argocd("sync")),
	}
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
	differing := slices.DeleteFunc(a.differing(), a.shares) // for those, app-shared-resource has the cause
	if repeats == 0 || len(differing) == 0 {
		return nil
	}
	f := &Finding{
		Message:  "something undoes each sync, so it never stays in sync",
		Evidence: []string{fmt.Sprintf("revision %s was synced %d times, and is OutOfSync again", a.syncedRevision(), repeats)},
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
		if entry.text() != a.syncedRevision() || history[len(history)-1].DeployedAt.Sub(entry.DeployedAt.Time) > time.Hour {
			break
		}
		recent++
	}
	if n := max(recent, op.Operation.Sync.AutoHealAttemptsCount); n >= loopFrom {
		return n
	}
	return 0
}

func appOutOfSync(s *snapshot, a *application) *Finding {
	why := a.whyNotAutoSynced()
	if !a.outOfSync() || why == "" || a.Operation != nil || a.running() != nil || a.Metadata.DeletionTimestamp != nil {
		return nil
	}
	f := &Finding{
		Message:  "it is OutOfSync, and nothing will sync it",
		Evidence: slices.Concat([]string{why}, a.passedOver()),
		Fix:      steps(a.argocd("diff"), a.argocd("sync")),
	}
	// A rolling ApplicationSet turns auto-sync off, and starts each sync itself.
	if set, turn := s.turnOf(a); turn != nil {
		switch {
		case turn.Status == "Healthy":
			f.Evidence[0] = set.String() + " syncs it only for a new revision or a changed template"
		case turn.Status == "Waiting" && s.overdue(turn.LastTransitionTime.Time):
			f.Message = "it is OutOfSync, and its turn in a rolling sync does not come"
			f.Evidence[0] = fmt.Sprintf("%s has it waiting in step %s, since %s", set, turn.Step, s.ago(turn.LastTransitionTime.Time))
			f.Evidence = append(f.Evidence, set.underWay()...)
			f.Fix = steps("make the Applications of the earlier steps healthy:", s.kubectlOn("describe", set.ref))
		default:
			return nil
		}
	}
	for _, r := range a.Status.Resources {
		switch {
		case r.leftover() && a.lastSync().skippedPruning(r) && a.automated() && a.Spec.SyncPolicy.Automated.Prune:
			f.Evidence = append(f.Evidence, r.ref().String()+" has left the source, and the sync option Prune=false keeps it")
			f.Fix = "delete what is left, or annotate it with argocd.argoproj.io/compare-options: IgnoreExtraneous"
		case r.leftover():
			f.Evidence = append(f.Evidence, r.ref().String()+" has left the source, and only a sync with --prune deletes it")
		case r.Status == "OutOfSync":
			f.Evidence = append(f.Evidence, r.ref().String()+" differs")
		}
	}
	return f
}

// whyNotAutoSynced is empty if the controller would start a sync that can help, or if the last one failed,
// which another rule reports.
func (a *application) whyNotAutoSynced() string {
	if !a.automated() {
		return "spec.syncPolicy.automated is absent or disabled"
	}
	auto := a.Spec.SyncPolicy.Automated
	last := a.lastSync()
	onlyLeftovers := slices.ContainsFunc(a.Status.Resources, (*resource).leftover) && len(a.differing()) == 0
	prunable := func(r *resource) bool { return r.leftover() && !last.skippedPruning(r) }
	switch {
	case onlyLeftovers && !auto.Prune:
		return "only pruning is left to do, and spec.syncPolicy.automated.prune is off"
	case onlyLeftovers && !slices.ContainsFunc(a.Status.Resources, prunable):
		return "only pruning is left to do, and each sync skips that"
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
	evidence := a.conditions(sharedWarning)
	contested := false
	for _, r := range a.differing() {
		contested = contested || a.shares(r)
		if other := a.rival(r); other != "" && !a.warnedOf(r) {
			evidence = append(evidence, fmt.Sprintf("%s carries the tracking mark of the Application %s", r.ref(), other))
		}
	}
	if len(evidence) == 0 {
		return nil
	}
	if repeats := a.repeats(); contested && repeats > 0 {
		evidence = append(evidence, fmt.Sprintf("each undoes the other's sync: this one has synced the same revision %d times", repeats))
	}
	return &Finding{
		Message:  "it shares objects with another Application",
		Evidence: evidence,
		Fix:      "remove each object from the source of one of the two, and sync the other first, so that the object is not pruned",
	}
}

const sharedWarning = "SharedResourceWarning"

// shares reports whether another Application claims a resource.
func (a *application) shares(r *resource) bool { return a.warnedOf(r) || a.rival(r) != "" }

func (a *application) warnedOf(r *resource) bool {
	return slices.ContainsFunc(a.conditions(sharedWarning), func(message string) bool {
		return strings.HasPrefix(message, r.Kind+"/"+r.Name+" ")
	})
}

// rival returns the other Application whose mark a live resource has. Argo CD does not warn of one in another installation.
func (a *application) rival(r *resource) string {
	if name := planner.TrackedBy(r.ref(), nil, r.live); name != "" && !a.tracks(r) {
		return strings.Replace(name, "_", "/", 1)
	}
	return ""
}
