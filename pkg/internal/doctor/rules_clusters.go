package doctor

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/model"
)

// clusterRules are about reaching a cluster and being allowed to use it.
func clusterRules() []Rule {
	return []Rule{
		{
			ID: "cluster-context", Severity: diagnosis.Error, check: clusterContext,
			Finds: "a kubeconfig or context that is missing or cannot be used",
		},
		{
			ID: "cluster-unreachable", Severity: diagnosis.Error, check: clusterUnreachable,
			Finds: "an API server that does not answer",
		},
		{
			ID: "cluster-credentials", Severity: diagnosis.Error, check: clusterCredentials,
			Finds: "credentials that have expired, are rejected or cannot be obtained",
		},
		{
			ID: "cluster-uid", Severity: diagnosis.Error, check: clusterUID,
			Finds: "a context that leads to another cluster than the state's uid names",
		},
		{
			ID: "permission-read", Severity: diagnosis.Error, check: permissionRead,
			Finds: "a missing permission without which even diff fails",
		},
		{
			ID: "permission-write", Severity: diagnosis.Warning, check: permissionWrite,
			Finds: "a missing permission that apply needs",
		},
	}
}

func clusterContext(s *snapshot) []Finding {
	if s.OpenErr == nil {
		return nil
	}
	return []Finding{{
		Message:  "the kubeconfig has no usable context for the cluster",
		Evidence: []string{s.OpenErr.Error()},
		Fix: steps(
			fmt.Sprintf("add the context to the kubeconfig, or set context at %s to one of:", s.Cluster.Position),
			model.ShellCommand(slices.Concat(
				[]string{"kubectl"}, flag("--kubeconfig", s.Cluster.Kubeconfig), []string{"config", "get-contexts"},
			)...),
		),
	}}
}

func clusterUnreachable(s *snapshot) []Finding {
	if s.ConnectErr == nil || badCredentials(s.ConnectErr) || apierrors.IsForbidden(s.ConnectErr) {
		return nil
	}
	return []Finding{{
		Message:  "the API server cannot be reached",
		Evidence: []string{s.ConnectErr.Error()},
		Fix: steps(
			"check the network, the VPN and the server's address and certificate in the kubeconfig, until this answers:",
			s.kubectl("", "get", "--raw", "/readyz"),
		),
	}}
}

func clusterCredentials(s *snapshot) []Finding {
	if s.ConnectErr == nil || !badCredentials(s.ConnectErr) {
		return nil
	}
	return []Finding{{
		Message:  "the credentials have expired or are not accepted",
		Evidence: []string{s.ConnectErr.Error()},
		Fix: steps(
			"log in to the cluster's provider again, or renew the context's token or certificate, until this names you:",
			s.kubectl("", "auth", "whoami"),
		),
	}}
}

// loginFailure matches a login plugin that fails and a certificate that a proxy refuses, for
// which client-go has no type:
// https://github.com/kubernetes/client-go/blob/v0.37.1/plugin/pkg/client/auth/exec/exec.go
var loginFailure = regexp.MustCompile(`getting credentials|refresh token|remote error: tls: (\w+ certificate|certificate required)`)

func badCredentials(err error) bool {
	return errors.Is(err, cluster.ErrRejected) || loginFailure.MatchString(err.Error())
}

func clusterUID(s *snapshot) []Finding {
	if !s.wrongUID() {
		return nil
	}
	return []Finding{{
		Message: "the context leads to another cluster than the state means",
		Evidence: []string{
			fmt.Sprintf("%s says uid %s", s.Cluster.Position, s.Cluster.UID),
			fmt.Sprintf("context %q leads to %s, which has uid %s", s.Cluster.Context, s.Client.Host, s.Client.UID),
		},
		Fix: fmt.Sprintf("point the context at the right cluster; only if the cluster was rebuilt, set uid: %s at %s",
			s.Client.UID, s.Cluster.Position),
	}}
}

func permissionRead(s *snapshot) []Finding {
	const message = "these credentials may not read what diff needs"
	if !apierrors.IsForbidden(s.ConnectErr) {
		return s.missingPermissions(true, message)
	}
	fix := "bind this user to the ClusterRole system:discovery"
	if strings.Contains(s.ConnectErr.Error(), metav1.NamespaceSystem) {
		fix = steps(
			"add to this user's ClusterRole:",
			`- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}`,
		)
	}
	return []Finding{{Message: message, Evidence: []string{s.ConnectErr.Error()}, Fix: fix}}
}

func permissionWrite(s *snapshot) []Finding {
	return s.missingPermissions(false, "these credentials may not do what apply needs")
}
