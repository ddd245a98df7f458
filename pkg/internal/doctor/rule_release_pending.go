package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/helm"
)

func releasePending() Rule {
	return Rule{
		ID: "release-pending", Severity: Error,
		Finds: "a revision that was left pending or uninstalling",
		check: eachRelease(func(s *snapshot, r *release) *Finding {
			if !r.last.Unfinished() || r.beingWritten() || s.maybeHelms(r) {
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
				f.Fix = steps(fmt.Sprintf("another tool made it; make sure that it has stopped and, once the revision is %s old:", r.Options.Timeout), f.Fix)
			}
			return f
		}),
	}
}

// maybeHelms reports whether another tool may still be writing the release. It holds no Lease.
func (s *snapshot) maybeHelms(r *release) bool {
	return r.last.Unfinished() && !r.last.Ours && !s.overdue(r.last.Created)
}
