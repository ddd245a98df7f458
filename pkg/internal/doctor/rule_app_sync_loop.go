package doctor

import (
	"fmt"
	"slices"
	"time"
)

func appSyncLoop() Rule {
	return Rule{
		ID: "app-sync-loop", Severity: Warning,
		Finds: "an Application that is synced again and again and stays OutOfSync, with the likely ignoreDifferences",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			repeats, differing := a.repeats(), a.differing()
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
			edit := a.edit("add the fields that it shows to spec.ignoreDifferences, and RespectIgnoreDifferences=true to spec.syncPolicy.syncOptions")
			if f.Fix = steps(a.argocd("diff"), edit); len(entries) > 0 {
				f.Fix += "; most likely:\n" + steps(entries...)
			}
			return f
		}),
	}
}

// loopFrom syncs of one revision are a loop, and fewer may be someone's edits.
const loopFrom = 3

// repeats returns how often the current revision was synced in vain, or 0 if that is no loop.
// Self-healing counts its attempts, and writes no history, because it syncs only what differs.
func (a *application) repeats() int {
	op := a.lastSync()
	if !a.automated() || !a.outOfSync() || op == nil || op.Phase != "Succeeded" && op.Phase != "Running" {
		return 0
	}
	history, recent := a.Status.History, 0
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
