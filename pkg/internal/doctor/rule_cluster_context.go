package doctor

import (
	"fmt"
	"slices"
)

func clusterContext() Rule {
	return Rule{
		ID: "cluster-context", Severity: Error,
		Finds: "a kubeconfig or context that is missing or cannot be used",
		check: func(s *snapshot) []Finding {
			if s.OpenErr == nil {
				return nil
			}
			return []Finding{{
				Message: "the kubeconfig has no usable context for the cluster", Evidence: []string{s.OpenErr.Error()},
				Fix: steps(fmt.Sprintf("add the context to the kubeconfig, or set context at %s to one of:", s.Cluster.Position),
					command(slices.Concat([]string{"kubectl"}, flag("--kubeconfig", s.Cluster.Kubeconfig), []string{"config", "get-contexts"})...)),
			}}
		},
	}
}
