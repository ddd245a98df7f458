package cluster

import (
	"fmt"
	"os"
	"slices"
)

// Helm reads these variables, also when Helmfile runs it.
const (
	helmContext   = "HELM_KUBECONTEXT"
	helmNamespace = "HELM_NAMESPACE"
)

// refuseHelmVariables stops a run that Helm would have made on another server, as another user or
// with other records. They cannot be obeyed: each is about one cluster, and a state has many.
func refuseHelmVariables() error {
	for _, name := range []string{
		"HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_KUBEASUSER", "HELM_KUBEASGROUPS",
		"HELM_KUBECAFILE", "HELM_KUBETLS_SERVER_NAME", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
	} {
		if value := os.Getenv(name); value != "" && value != "false" {
			return fmt.Errorf("%s is set, and Keelson connects only as the kubeconfig says; move the setting there, and unset the variable",
				name)
		}
	}
	if driver := os.Getenv("HELM_DRIVER"); !slices.Contains([]string{"", "secret", "secrets"}, driver) {
		return fmt.Errorf("HELM_DRIVER is %q, and Keelson reads only the releases that are stored in Secrets, "+
			"so it would install the others again; unset it once they have been moved there", driver)
	}
	return nil
}
