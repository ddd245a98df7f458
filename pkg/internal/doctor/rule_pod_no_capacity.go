package doctor

import "github.com/keelson/keelson/pkg/internal/gate"

func podNoCapacity() Rule {
	return Rule{
		ID: "pod-no-capacity", Severity: Error,
		Finds: "a workload whose pods fit on no node",
		check: stuckOn(gate.NoCapacity, "no node can take its pod", func(s *snapshot, o *object) string {
			return s.inValues(o, "add nodes, or else lower resources.requests or relax nodeSelector, affinity and tolerations")
		}),
	}
}
