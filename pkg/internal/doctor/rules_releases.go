package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/helm"
)

// releaseRules are about Helm's records and the releases' Leases.
func releaseRules() []Rule {
	return []Rule{
		{
			ID: "release-failed", Severity: diagnosis.Error, check: eachRelease(releaseFailed),
			Finds: "a release whose last revision failed",
		},
		{
			ID: "release-pending", Severity: diagnosis.Error, check: eachRelease(releasePending),
			Finds: "a revision that was left pending or uninstalling",
		},
		{
			ID: "release-soak-failed", Severity: diagnosis.Warning, check: eachRelease(releaseSoakFailed),
			Finds: "a revision that failed its soak and is still running",
		},
		{
			ID: "release-held", Severity: diagnosis.Warning, check: eachRelease(releaseHeld),
			Finds: "a release that is held",
		},
		{
			ID: "lease-stale", Severity: diagnosis.Warning, check: eachRelease(leaseStale),
			Finds: "a release's Lease that its run no longer renews",
		},
		{
			ID: "release-orphan", Severity: diagnosis.Warning, check: releaseOrphan,
			Finds: "a release that this state installed and no longer declares",
		},
	}
}

func releaseFailed(s *snapshot, r *release) *Finding {
	if r.last.Status != helm.Failed || r.beingWritten() {
		return nil
	}
	f := &Finding{
		Message:  "its last revision failed",
		Evidence: []string{fmt.Sprintf("revision %d was made %s", r.last.Number, s.ago(r.last.Created)), r.description},
		Fix:      steps("remove the cause, then:", s.keelson("apply", r.Target.Target)),
	}
	switch hold := r.history.Hold(); {
	case hold != nil && r.history.UnfinishedRollback() == 0:
		f.Fix = steps("remove the cause, then:", s.keelson("unhold", r.Target.Target), s.keelson("apply", r.Target.Target))
	case hold == nil && r.hasBeenDeployed():
		f.Fix = steps(f.Fix, "or go back to the last good revision:", s.keelson("rollback", r.Target.Target))
	}
	return f
}

func (r *release) hasBeenDeployed() bool {
	_, deployed := r.history.Applied()
	return deployed
}

func releaseSoakFailed(s *snapshot, r *release) *Finding {
	if !r.last.SoakFailed() || r.history.Hold() != nil {
		return nil
	}
	return &Finding{
		Message:  "its last revision did not stay healthy through its soak",
		Evidence: []string{fmt.Sprintf("revision %d was made %s", r.last.Number, s.ago(r.last.Created)), r.description},
		Fix:      steps("fix the change and apply again, or go back to the last good revision:", s.keelson("rollback", r.Target.Target)),
	}
}

func releaseHeld(s *snapshot, r *release) *Finding {
	hold := r.history.Hold()
	if hold == nil {
		return nil
	}
	f := &Finding{
		Message:  "it is held, so apply leaves it alone",
		Evidence: []string{"held " + hold.String()},
		Fix:      steps("make the state describe what is running, or lift the hold:", s.keelson("unhold", r.Target.Target)),
	}
	if to := r.history.UnfinishedRollback(); to > 0 {
		f.Message = fmt.Sprintf("it is held, and its rollback to revision %d is not finished", to)
		f.Fix = s.keelson("rollback", r.Target.Target)
	}
	return f
}

func releasePending(s *snapshot, r *release) *Finding {
	if !r.last.Unfinished() || r.beingWritten() || s.mayBeWrittenByOthers(r) {
		return nil
	}
	f := &Finding{
		Message:  "its last revision was never finished",
		Evidence: []string{fmt.Sprintf("revision %d is %s, and was made %s", r.last.Number, r.last.Status, s.ago(r.last.Created))},
		Fix:      s.keelson("apply", r.Target.Target),
	}
	switch {
	case r.last.Status == helm.Uninstalling:
		f.Fix = steps("to install it again:", f.Fix, "to finish removing it:", s.keelson("destroy", r.Target.Target))
	case !r.last.Ours:
		f.Fix = steps(
			fmt.Sprintf("another tool made it; make sure that it has stopped and, once the revision is %s old:", r.Options.Timeout),
			f.Fix,
		)
	}
	return f
}

// mayBeWrittenByOthers reports whether another tool may still be writing the release.
// Such a tool holds no Lease, so only the age of the revision can tell.
func (s *snapshot) mayBeWrittenByOthers(r *release) bool {
	return r.last.Unfinished() && !r.last.Ours && !s.overdue(r.last.Created)
}

func leaseStale(s *snapshot, r *release) *Finding {
	if r.lease == nil || r.lease.alive {
		return nil
	}
	return &Finding{
		Object:   r.lease.ref.String(),
		Message:  "the run that held it has died, and the next run will wait before it takes over",
		Evidence: []string{fmt.Sprintf("held by %s, and last renewed %s", r.lease.holder, s.ago(r.lease.renewed))},
		Fix:      s.kubectlOn("delete", r.lease.ref),
	}
}

func releaseOrphan(s *snapshot) (found []Finding) {
	for _, t := range s.Orphans {
		remove := s.keelson("apply", t, "--prune="+t.ID.String())
		if t.Environment == "" {
			remove = s.keelson("destroy", t)
		}
		found = append(found, Finding{
			Object:   releaseName(t.ID),
			Message:  "this state installed it, and no longer declares it",
			Evidence: []string{"its last revision carries the state's name, and no environment has it on this cluster"},
			Fix:      steps("declare it again, or remove it:", remove),
		})
	}
	return found
}
