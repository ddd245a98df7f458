package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/helm"
)

func releaseFailed() Rule {
	return Rule{
		ID: "release-failed", Severity: Error,
		Finds: "a release whose last revision failed",
		check: eachRelease(func(s *snapshot, r *release) *Finding {
			if r.last.Status != helm.Failed || r.beingWritten() {
				return nil
			}
			return &Finding{
				Message:  "its last revision failed",
				Evidence: []string{fmt.Sprintf("revision %d was made %s", r.last.Number, s.ago(r.last.Created)), r.description},
				Fix:      steps("remove the cause, then:", s.keelson("apply", r.Target.Target)),
			}
		}),
	}
}
