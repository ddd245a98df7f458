package doctor

import "github.com/keelson/keelson/pkg/internal/gate"

func volumeUnbound() Rule {
	return Rule{
		ID: "volume-unbound", Severity: Error,
		Finds: "a volume claim that is not bound, or a pod that waits for one",
		check: stuckOn(gate.UnboundVolume, "a volume claim is not bound", func(s *snapshot, o *object) string {
			return steps(s.kubectl(o.ref.Namespace, "get", "persistentvolumeclaims,storageclasses"),
				s.inValues(o, "create the claim's storage class and start its provisioner, or name a class that exists"))
		}),
	}
}
