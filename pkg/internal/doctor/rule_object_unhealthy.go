package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/gate"
)

func objectUnhealthy() Rule {
	return Rule{
		ID: "object-unhealthy", Severity: Error,
		Finds: "an object of a release that is missing, Degraded or stuck for another reason",
		check: eachObject(func(s *snapshot, o *object) *Finding {
			switch {
			case !o.failing || o.trouble != "" && o.trouble != gate.OtherTrouble || s.settling(o):
				return nil
			case o.live == nil:
				return &Finding{
					Message: "it has been deleted", Evidence: []string{fmt.Sprintf("revision %d of %s has it, and the cluster does not", o.release.last.Number, o.release)},
					Fix: s.keelson("apply", o.release.Target.Target, "--overwrite-drift="+o.release.ID.String()),
				}
			default:
				return &Finding{
					Message: "it fails its health check", Evidence: o.evidence,
					Fix: steps(s.kubectlOn("describe", o.ref), s.inValues(o, "correct what its status names")),
				}
			}
		}),
	}
}
