package doctor

import apierrors "k8s.io/apimachinery/pkg/api/errors"

func clusterUnreachable() Rule {
	return Rule{
		ID: "cluster-unreachable", Severity: Error,
		Finds: "an API server that does not answer",
		check: func(s *snapshot) []Finding {
			if s.ConnectErr == nil || badCredentials(s.ConnectErr) || apierrors.IsForbidden(s.ConnectErr) {
				return nil
			}
			return []Finding{{
				Message: "the API server cannot be reached", Evidence: []string{s.ConnectErr.Error()},
				Fix: steps("check the network, the VPN and the server's address and certificate in the kubeconfig, until this answers:", s.kubectl("", "get", "--raw", "/readyz")),
			}}
		},
	}
}
