package doctor

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func permissionRead() Rule {
	return Rule{
		ID: "permission-read", Severity: Error,
		Finds: "a missing permission without which even diff fails",
		check: func(s *snapshot) []Finding {
			const message = "these credentials may not read what diff needs"
			if !apierrors.IsForbidden(s.ConnectErr) {
				return s.missing(true, message)
			}
			fix := "bind this user to the ClusterRole system:discovery"
			if strings.Contains(s.ConnectErr.Error(), metav1.NamespaceSystem) {
				fix = steps("add to this user's ClusterRole:", `- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}`)
			}
			return []Finding{{Message: message, Evidence: []string{s.ConnectErr.Error()}, Fix: fix}}
		},
	}
}
