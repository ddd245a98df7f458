package doctor

import "fmt"

func clusterUID() Rule {
	return Rule{
		ID: "cluster-uid", Severity: Error,
		Finds: "a context that leads to another cluster than the state's uid names",
		check: func(s *snapshot) []Finding {
			if !s.wrongUID() {
				return nil
			}
			return []Finding{{
				Message: "the context leads to another cluster than the state means",
				Evidence: []string{
					fmt.Sprintf("%s says uid %s", s.Cluster.Position, s.Cluster.UID),
					fmt.Sprintf("context %q leads to %s, which has uid %s", s.Cluster.Context, s.Client.Host, s.Client.UID),
				},
				Fix: fmt.Sprintf("point the context at the right cluster; only if the cluster was rebuilt, set uid: %s at %s", s.Client.UID, s.Cluster.Position),
			}}
		},
	}
}
