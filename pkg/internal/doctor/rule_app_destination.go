package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func appDestination() Rule {
	return Rule{
		ID: "app-destination", Severity: Error,
		Finds: "an Application whose destination is not registered, or is ambiguous",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			fault := s.destinationFault(a)
			if fault == "" {
				return nil
			}
			return &Finding{
				Message: "Argo CD cannot tell which cluster it deploys to", Evidence: []string{fault},
				Fix: a.edit("give spec.destination the name or the server of one registered cluster; to register one, add it to configs.clusterCredentials in the argo-cd chart's values"),
			}
		}),
	}
}

func (s *snapshot) destinationFault(a *application) string {
	to, secrets := a.Spec.Destination, s.registered(a)
	switch {
	case to.Name == "" && to.Server == "":
		return "spec.destination has neither name nor server"
	case to.Name != "" && to.Server != "":
		return "spec.destination has both name and server"
	case a.config == nil || !s.secretsSeen[a.home]:
		return ""
	}
	own := strings.TrimRight(to.Server, "/") == inClusterServer || to.Name == inClusterName && len(secrets) == 0
	if a.config.Data["cluster.inClusterEnabled"] == "false" {
		// Argo CD then passes over a Secret that registers its own cluster, under whatever name.
		others := slices.DeleteFunc(slices.Clone(secrets), func(secret *argoSecret) bool { return secret.server() == inClusterServer })
		if own || len(secrets) > 0 && len(others) == 0 {
			return "it deploys to Argo CD's own cluster, and argocd-cm sets cluster.inClusterEnabled to false"
		}
		secrets = others
	}
	switch {
	case to.Name != "" && len(secrets) > 1:
		return fmt.Sprintf("%s and %s both register the name %s", secrets[0], secrets[1], to.Name)
	case len(secrets) == 0 && !own:
		return fmt.Sprintf("no cluster Secret in the namespace %s registers %s", a.home, cmp.Or(to.Name, to.Server))
	default:
		return ""
	}
}
