package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Stopped reports whether more clusters of an environment have failed than its rollout allows.
func Stopped(environment []*Outcome) bool {
	rollout := environment[0].Rollout
	return rollout != nil && len(failedClusters(environment, (*Outcome).FailsCluster)) > rollout.MaxFailures
}

// ToUndo returns what `onFailure: rollback` takes back in an environment: what this run has written, or has seen
// fail its soak, and the same change on the clusters that an earlier run has reached.
func ToUndo(environment []*Outcome) (undo []*Outcome) {
	if !Stopped(environment) || !environment[0].Rollout.RollBack {
		return nil
	}
	isCulprit := func(o *Outcome) bool {
		return !o.Back && (o.Recorded || o.SoakFailedNow || o.Action == Uninstall && o.Result == Done)
	}
	culprits := slices.DeleteFunc(slices.Clone(environment), func(o *Outcome) bool { return !isCulprit(o) })
	for _, o := range environment {
		sameChange := func(culprit *Outcome) bool {
			return culprit.Target.ID.Name == o.Target.ID.Name && culprit.Stamp.SameChange(o.Stamp)
		}
		if !o.Witness && (isCulprit(o) || o.Hold == nil && !o.Writes() && slices.ContainsFunc(culprits, sameChange)) {
			undo = append(undo, o)
		}
	}
	return undo
}

// WhyStopped words that for the holds of the rollback.
func WhyStopped(environment []*Outcome) string {
	failed := failedClusters(environment, (*Outcome).FailsCluster)
	return fmt.Sprintf("the rollout to %s failed on %s", failed[0].Target.Environment, nameClusters(failed))
}

// TakeBack adds to an outcome what onFailure has then done to its target.
func (o *Outcome) TakeBack(back *Outcome) {
	var lines []string
	switch {
	case back.Result == Refused:
		lines = []string{"not undone: " + back.Refusals[0].String()}
	case back.Result == Skipped:
		lines = []string{"not undone: " + back.Error}
	case back.Result == Failed:
		lines = []string{"undoing it failed too: " + back.Error}
	case back.Removal:
		lines = append([]string{"uninstalled"}, back.Notes...)
	case back.Writes():
		lines = append([]string{fmt.Sprintf("rolled back to revision %d, and held", back.RollbackTo)}, back.Notes...)
	default:
		lines = []string{"held, and " + back.Reason}
	}
	for _, line := range lines {
		o.Error = strings.TrimPrefix(o.Error+"\nonFailure: "+line, "\n")
	}
	if back.Recorded {
		o.Revision = back.Revision
	}
	o.Hold = back.Hold
	switch {
	case back.Result != Done:
		o.Result = Failed
	case o.Result == Done:
		o.Result = Undone
		o.Health = back.Health
	}
}
