package guard

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// checkOlderCommit keeps a stale checkout, or an old job that is run again, from undoing a later commit.
func checkOlderCommit(r Release) []plan.Refusal {
	later := r.Record.LaterCommit
	if later == nil || r.Consent.OlderCommit {
		return nil
	}
	reason := fmt.Sprintf("commit %.8s (%s, %s) wrote it, and this run is for commit %.8s, which is not known to come after that",
		later.Commit, later.Author, model.Minute(later.CommitTime), r.Record.Commit)
	return r.Consent.refuse("", reason, "apply the newest commit, or go back with `keelson rollback`", model.AllowOlderCommitFlag)
}

func checkWayBack(r Release) []plan.Refusal {
	if r.Record.NoWayBack == "" {
		return nil
	}
	return []plan.Refusal{{
		Reason: "there is nothing to roll back to: " + r.Record.NoWayBack,
		Remedy: "name a revision from `keelson history` with --to, leave the release out with -l, or fix it in the state",
	}}
}

// checkHeld is for destroy and rollback. Apply leaves a held release alone, so it has nothing to refuse.
func checkHeld(r Release) []plan.Refusal {
	hold := r.Record.Hold
	if hold == nil || r.Action == plan.None || r.Undoing {
		return nil
	}
	// Someone may have frozen the release in order to work on it. The hold of an earlier rollback says no such thing.
	isOthersFreeze := r.RolledBackBy != "" && r.RolledBackBy != hold.By && (hold.Manual || hold.Unreadable)
	if r.Action != plan.Uninstall && !isOthersFreeze {
		return nil
	}
	return []plan.Refusal{{Reason: "it is held " + hold.String(), Remedy: "first lift the hold with " + Unhold(r.Consent.Target)}}
}

// Unhold spells the command that lifts one hold.
func Unhold(id model.ID) string {
	return "`" + model.ShellCommand("keelson", "unhold", "--cluster", id.Cluster, "-l", id.Selector()) + "`"
}

// TakenOver keeps onFailure from undoing what others have done during the rollout. Left is the revision
// that the rollout left, and newest the release's newest now, or 0.
func TakenOver(left, newest int, hold *model.Hold) *plan.Refusal {
	const remedy = "if it should still go back, run `keelson rollback`"
	switch {
	case hold != nil:
		return &plan.Refusal{Reason: "it is held " + hold.String(), Remedy: remedy}
	case newest != left && newest > 0:
		return &plan.Refusal{Reason: fmt.Sprintf("someone else has made revision %d meanwhile", newest), Remedy: remedy}
	default:
		return nil
	}
}
