package doctor

import "github.com/keelson/keelson/pkg/internal/gate"

func podImagePull() Rule {
	return Rule{
		ID: "pod-image-pull", Severity: Error,
		Finds: "a workload whose image cannot be pulled",
		check: stuckOn(gate.ImagePull, "an image cannot be pulled", func(s *snapshot, o *object) string {
			return s.inValues(o, "correct the image's name and tag, or set imagePullSecrets,")
		}),
	}
}
