package doctor

import "github.com/keelson/keelson/pkg/internal/gate"

func podNotReady() Rule {
	return Rule{
		ID: "pod-not-ready", Severity: Error,
		Finds: "a workload that runs but fails its readiness probe",
		check: stuckOn(gate.NotReady, "a container runs but does not pass its readiness probe", func(s *snapshot, o *object) string {
			return steps(s.kubectlOn("describe", o.podRef()), s.inValues(o, "correct the probe's port and path, or what the container waits for,"))
		}),
	}
}
