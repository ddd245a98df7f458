package doctor

import "fmt"

func leaseStale() Rule {
	return Rule{
		ID: "lease-stale", Severity: Warning,
		Finds: "a release's Lease that its run no longer renews",
		check: eachRelease(func(s *snapshot, r *release) *Finding {
			if r.lease == nil || r.lease.alive {
				return nil
			}
			return &Finding{
				Object: r.lease.ref.String(), Message: "the run that held it has died, and the next run will wait before it takes over",
				Evidence: []string{fmt.Sprintf("held by %s, and last renewed %s", r.lease.holder, s.ago(r.lease.renewed))},
				Fix:      s.kubectlOn("delete", r.lease.ref),
			}
		}),
	}
}
