package doctor

import (
	"fmt"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
)

func falseGreen() Rule {
	return Rule{
		ID: "false-green", Severity: Error,
		Finds: "an Application that Argo CD calls Healthy, with a live resource that our checks call Degraded",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			if a.Status.Health.Status != health.Healthy {
				return nil
			}
			var f *Finding
			for _, r := range a.Status.Resources {
				// Argo CD leaves these out of an Application's health on purpose.
				if r.verdict.Status != health.Degraded || r.Hook || r.ref().Key() == a.ref.Key() && a.destination == s ||
					diff.Annotation(r.live, "argocd.argoproj.io/ignore-healthcheck") == "true" {
					continue
				}
				if f == nil {
					f = &Finding{
						Message: "Argo CD calls it Healthy, but it has a Degraded resource",
						Fix:     steps("repair the resource:", a.destination.kubectlOn("describe", r.ref()), s.installChecks(a.home, "so that Argo CD sees it, have its bundle in the state's health list")),
					}
				}
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s on %s is %s", r.ref(), a.destination.Cluster.Name, r.verdict))
			}
			return f
		}),
	}
}
