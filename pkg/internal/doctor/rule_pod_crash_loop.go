package doctor

import "github.com/keelson/keelson/pkg/internal/gate"

func podCrashLoop() Rule {
	return Rule{
		ID: "pod-crash-loop", Severity: Error,
		Finds: "a workload whose container keeps crashing",
		check: stuckOn(gate.CrashLoop, "a container keeps crashing", func(s *snapshot, o *object) string {
			return steps(s.kubectlOn("logs", o.podRef(), "--all-containers", "--tail=50"), s.inValues(o, "correct what the log names, or for OOMKilled raise resources.limits.memory,"))
		}),
	}
}
