package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

func clusterSecret() Rule {
	return Rule{
		ID: "argocd-cluster-secret", Severity: Error,
		Finds: "a cluster Secret that Argo CD cannot use",
		check: eachSecret(func(s *snapshot, secret *argoSecret) *Finding {
			if secret.kind != "cluster" {
				return nil
			}
			faults := slices.DeleteFunc([]string{serverFault(secret.server()), configFault(secret.data["config"])}, func(fault string) bool { return fault == "" })
			return s.secretFinding(secret, "Argo CD cannot use this cluster", faults)
		}),
	}
}

var eksARN = regexp.MustCompile(`^arn:[\w-]+:eks:[\w-]+:\d+:cluster/[\w-]+$`)

func serverFault(server string) string {
	switch {
	case server == "":
		return "server is missing"
	case strings.ContainsFunc(server, unicode.IsSpace):
		return "server has a space or a line break in it"
	case eksARN.MatchString(server):
		return ""
	case !strings.Contains(server, "://"): // client-go takes a bare host and port
		server = "https://" + server
	}
	if address, err := url.Parse(server); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return "server is neither an http(s) address nor the ARN of an EKS cluster"
	}
	return ""
}

// clusterConfig has the types that Argo CD decodes a cluster's config into.
type clusterConfig struct {
	Username           string `json:"username"`
	Password           string `json:"password"`
	BearerToken        string `json:"bearerToken"`
	ProxyURL           string `json:"proxyUrl"`
	DisableCompression bool   `json:"disableCompression"`
	TLS                struct {
		Insecure   bool   `json:"insecure"`
		ServerName string `json:"serverName"`
		CertData   []byte `json:"certData"`
		KeyData    []byte `json:"keyData"`
		CAData     []byte `json:"caData"`
	} `json:"tlsClientConfig"`
	AWS struct {
		ClusterName string `json:"clusterName"`
		RoleARN     string `json:"roleARN"`
		Profile     string `json:"profile"`
	} `json:"awsAuthConfig"`
	Exec struct {
		Command            string            `json:"command"`
		Args               []string          `json:"args"`
		Env                map[string]string `json:"env"`
		APIVersion         string            `json:"apiVersion"`
		InstallHint        string            `json:"installHint"`
		ProvideClusterInfo bool              `json:"provideClusterInfo"`
	} `json:"execProviderConfig"`
}

// configFault never passes the decoder's message on, which quotes the text.
func configFault(config string) string {
	err := json.Unmarshal([]byte(config), &clusterConfig{})
	syntax, notJSON := errors.AsType[*json.SyntaxError](err)
	mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case config == "" || err == nil:
		return ""
	case notJSON:
		return fmt.Sprintf("config is not JSON, from byte %d on; YAML is not accepted", syntax.Offset)
	case wrongType && mismatch.Field == "":
		return "config is not a JSON object; the chart encodes it twice when it is given as a string"
	case wrongType:
		return "config has a value of the wrong type at " + mismatch.Field
	default:
		return "config has a caData, certData or keyData that is not base64"
	}
}
