package doctor

import (
	"maps"
	"slices"
	"strconv"
)

func wavesUnchecked() Rule {
	return Rule{
		ID: "argocd-waves-unchecked", Severity: Warning,
		Finds: "Applications with sync waves, and no health check for Application",
		check: eachConfig(func(s *snapshot, c *config) *Finding {
			if len(c.scriptsFor(argoGroup, "Application")) > 0 {
				return nil
			}
			waves := map[string]string{}
			for _, a := range s.applications {
				if a.config != c {
					continue
				}
				if wave := a.Metadata.Annotations["argocd.argoproj.io/sync-wave"]; wave != "" && wave != "0" {
					waves[a.String()] = wave
				}
				for _, r := range a.Status.Resources {
					if r.ref().Is(argoGroup, "Application") && r.SyncWave != 0 {
						waves[r.ref().String()] = strconv.Itoa(r.SyncWave)
					}
				}
			}
			if len(waves) == 0 {
				return nil
			}
			f := &Finding{Message: "it has no health check for Application, so a wave does not wait for the Applications before it", Fix: s.installChecks(c.ref.Namespace, "add argocd to the state's health list")}
			for _, name := range slices.Sorted(maps.Keys(waves)) {
				f.Evidence = append(f.Evidence, name+" is in wave "+waves[name])
			}
			return f
		}),
	}
}
