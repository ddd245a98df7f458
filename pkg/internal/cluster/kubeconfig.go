// Package cluster is the connection to one API server: discovery, reads, writes, watches and leases.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	// Kubeconfigs with `auth-provider: oidc` need this.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Kubeconfigs reads each kubeconfig once. The zero value is ready for use.
type Kubeconfigs struct {
	loaded memo.Map[string, *api.Config]
	specs  specs
	logins logins
}

func loadingRules(path string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.MigrationRules = nil
	rules.WarnIfAllMissing = false
	return rules
}

func (k *Kubeconfigs) load(path string) (*api.Config, error) {
	return k.loaded.Do(path, loadingRules(path).Load)
}

// Describe returns the name and default namespace of a cluster's context, as far as the
// kubeconfig tells. Commands that need no cluster must work without one. A cluster that the state
// does not declare is the one that Helm would use, so Helm's variables and a pod's namespace count.
func (k *Kubeconfigs) Describe(cluster model.Cluster) (context, namespace string) {
	context = cluster.Context
	if !cluster.Declared {
		context, namespace = cmp.Or(context, os.Getenv(helmContext)), os.Getenv(helmNamespace)
	}
	if config, err := k.load(cluster.Kubeconfig); err == nil {
		context = cmp.Or(context, config.CurrentContext)
		if found := config.Contexts[context]; found != nil {
			namespace = cmp.Or(namespace, found.Namespace)
		}
	}
	if namespace == "" && !cluster.Declared {
		// With no kubeconfig to read, this is the pod's namespace, if there is a pod.
		empty := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
			&clientcmd.ClientConfigLoadingRules{}, &clientcmd.ConfigOverrides{},
		)
		namespace, _, _ = empty.Namespace()
	}
	return context, cmp.Or(namespace, "default")
}

// Files returns the kubeconfigs that a cluster's context is looked for in.
func (k *Kubeconfigs) Files(cluster model.Cluster) []string {
	return loadingRules(cluster.Kubeconfig).GetLoadingPrecedence()
}

// Host returns the address of a cluster's API server, or "" if the kubeconfig lacks it.
func (k *Kubeconfigs) Host(cluster model.Cluster) string {
	config, err := k.load(cluster.Kubeconfig)
	if err != nil || config.Contexts[cluster.Context] == nil || config.Clusters[config.Contexts[cluster.Context].Cluster] == nil {
		return ""
	}
	return config.Clusters[config.Contexts[cluster.Context].Cluster].Server
}

func (k *Kubeconfigs) restConfig(cluster model.Cluster) (*rest.Config, error) {
	if err := refuseHelmVariables(); err != nil {
		return nil, err
	}
	config, err := k.load(cluster.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	rules := loadingRules(cluster.Kubeconfig)
	var files []string
	for _, file := range rules.GetLoadingPrecedence() {
		files = append(files, textfile.Display(file))
	}
	where := strings.Join(files, ", ")
	if cluster.Context == "" {
		if inCluster, err := rest.InClusterConfig(); err == nil {
			return inCluster, nil
		}
		return nil, fmt.Errorf("the kubeconfig (%s) has no current context; "+
			"set kubeContext in the state, or choose one with kubectl config use-context", where)
	}
	if len(config.Contexts) == 0 {
		return nil, errors.New("no kubeconfig with contexts was found in " + where + "; point KUBECONFIG at one")
	}
	if config.Contexts[cluster.Context] == nil {
		return nil, fmt.Errorf("the kubeconfig (%s) has no context %q; %s",
			where, cluster.Context, suggest.Hint(cluster.Context, slices.Collect(maps.Keys(config.Contexts))))
	}
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*config, cluster.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", cluster.Context, err)
	}
	return restConfig, nil
}
