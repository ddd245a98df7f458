package refs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/keelson/keelson/pkg/internal/memo"
)

// cluster returns the one that a k8s reference reads.
func (a address) cluster() Cluster {
	named := Cluster{Kubeconfig: a.origin.abs(a.option("kubeConfigPath")), Context: a.option("kubeContext")}
	if named == (Cluster{}) {
		named = a.origin.Cluster
	}
	named.Kubeconfig = cmp.Or(named.Kubeconfig, a.origin.Kubeconfig)
	return named
}

func ofCluster(a address) Origin { return Origin{Cluster: a.cluster()} }

// kubeConfig reads a kubeconfig as kubectl does. The provider of vals takes no list of files in KUBECONFIG.
func kubeConfig(a address) (*rest.Config, error) {
	if a.options.Has("inCluster") {
		return rest.InClusterConfig()
	}
	cluster := a.cluster()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = cluster.Kubeconfig, nil, false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: cluster.Context}).
		ClientConfig()
}

func openKubernetes(r *Resolver, a address) (store, error) {
	config, err := kubeConfig(a)
	if err != nil {
		return store{}, fmt.Errorf("%w; check the kubeconfig, or name a context with ?kubeContext=NAME", err)
	}
	if r.NoExec != "" && config.ExecProvider != nil && a.options.Has("kubeConfigPath") {
		return store{}, fmt.Errorf("%s forbids running the login program of its kubeconfig", r.NoExec)
	}
	config.QPS = -1 // the requests are paced already
	core, err := corev1.NewForConfig(config)
	objects := &kubeObjects{core: core}
	return store{objects.text, objects.document}, err
}

// kubeObjects reads each Secret and ConfigMap of a cluster once.
type kubeObjects struct {
	core *corev1.CoreV1Client
	data memo.Map[string, map[string]any]
}

// text returns one key or, if the path names none, all of them as JSON.
func (k *kubeObjects) text(ctx context.Context, a address) (string, error) {
	steps := strings.Split(a.path, "/")
	if len(steps) != 5 {
		data, err := k.document(ctx, a)
		text, _ := json.Marshal(data) // they are texts
		return string(text), err
	}
	a.path = strings.Join(steps[:4], "/")
	data, err := k.document(ctx, a)
	text, found := data[steps[4]].(string)
	if err == nil && !found {
		err = fmt.Errorf("the %s has no key %s", steps[1], steps[4])
	}
	return text, err
}

func (k *kubeObjects) document(ctx context.Context, a address) (map[string]any, error) {
	steps := strings.Split(a.path, "/")
	if len(steps) != 4 || steps[0] != "v1" || steps[1] != "Secret" && steps[1] != "ConfigMap" {
		return nil, errors.New("its path must be v1/Secret/NAMESPACE/NAME/KEY, or the same with ConfigMap")
	}
	return k.data.Do(a.path, func() (map[string]any, error) {
		if steps[1] == "Secret" {
			secret, err := k.core.Secrets(steps[2]).Get(ctx, steps[3], metav1.GetOptions{})
			return asTexts(secret.Data), err
		}
		configMap, err := k.core.ConfigMaps(steps[2]).Get(ctx, steps[3], metav1.GetOptions{})
		return asTexts(configMap.Data), err
	})
}

func asTexts[T string | []byte](data map[string]T) map[string]any {
	texts := make(map[string]any, len(data))
	for key, value := range data {
		texts[key] = string(value)
	}
	return texts
}
