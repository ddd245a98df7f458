package cluster

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// WriteKubeconfig writes a context for each cluster. None is current, so a
// command that forgets to name its cluster fails instead of picking one.
func WriteKubeconfig(path string, clusters []*Cluster) error {
	return clientcmd.WriteToFile(kubeconfig(clusters...), path)
}

func kubeconfig(clusters ...*Cluster) api.Config {
	config := api.NewConfig()
	for _, c := range clusters {
		config.Clusters[c.Name] = &api.Cluster{Server: c.url, CertificateAuthorityData: c.credentials.authority}
		config.AuthInfos[c.Name] = &api.AuthInfo{Token: c.credentials.token}
		config.Contexts[c.Name] = &api.Context{Cluster: c.Name, AuthInfo: c.Name}
	}
	return *config
}

func (c *Cluster) restConfig() *rest.Config {
	return &rest.Config{
		Host:            c.url,
		BearerToken:     c.credentials.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.authority},
		UserAgent:       "sandbox", // The field manager of everything that the sandbox writes.
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}
