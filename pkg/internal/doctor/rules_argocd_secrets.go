package doctor

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
)

// secretRules are about the Secrets that register clusters and repositories with Argo CD.
func secretRules() []Rule {
	return []Rule{
		{
			ID: "argocd-cluster-secret", Severity: diagnosis.Error, check: eachSecret(clusterSecret),
			Finds: "a cluster Secret that Argo CD cannot use",
		},
		{
			ID: "argocd-repo-secret", Severity: diagnosis.Error, check: eachSecret(repositorySecret),
			Finds: "a repository Secret that Argo CD cannot use, or a Secret of an unknown type",
		},
	}
}

func clusterSecret(s *snapshot, secret *argoSecret) *Finding {
	if secret.kind != "cluster" {
		return nil
	}
	faults := []string{serverFault(secret.server()), configFault(secret.data["config"])}
	faults = slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
	return s.secretFinding(secret, "Argo CD cannot use this cluster", faults)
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

// configFault says what is wrong with a cluster's config. It never repeats the decoder's message, which may quote a credential.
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

func repositorySecret(s *snapshot, secret *argoSecret) *Finding {
	switch secret.kind {
	case "cluster", "scm-creds":
		return nil
	case "repository", "repository-write", "repo-creds", "repo-write-creds":
		return s.secretFinding(secret, "Argo CD cannot use this repository", repositoryFaults(secret))
	default:
		fault := fmt.Sprintf("its label %s is %q, and not cluster, repository or repo-creds", secretTypeLabel, secret.kind)
		return s.secretFinding(secret, "Argo CD does not read it", []string{fault})
	}
}

func repositoryFaults(secret *argoSecret) (faults []string) {
	if address := strings.TrimSpace(secret.data["url"]); address == "" {
		faults = append(faults, "url is missing")
	} else if strings.ContainsFunc(address, unicode.IsSpace) {
		faults = append(faults, "url has a space or a line break in it")
	}
	if !slices.Contains([]string{"", "git", "helm", "oci"}, secret.data["type"]) {
		faults = append(faults, "type must be git, helm or oci")
	}
	booleans := []string{"enableOCI", "insecureOCIForceHttp", "forceHttpBasicAuth", "useAzureWorkloadIdentity"}
	numbers := []string{"githubAppID", "githubAppInstallationID"}
	if strings.HasPrefix(secret.kind, "repository") {
		booleans = append(booleans, "insecure", "insecureIgnoreHostKey", "enableLfs", "webhookManifestCacheWarmDisabled")
		numbers = append(numbers, "depth")
	}
	for _, key := range slices.Sorted(maps.Keys(secret.data)) {
		value := secret.data[key]
		_, notBoolean := strconv.ParseBool(value)
		_, notNumber := strconv.ParseInt(value, 10, 64)
		switch {
		case slices.Contains(booleans, key) && notBoolean != nil:
			faults = append(faults, key+" must be true or false")
		case slices.Contains(numbers, key) && notNumber != nil:
			faults = append(faults, key+" must be a whole number")
		case (key == "sshPrivateKey" || key == "githubAppPrivateKey" || key == "tlsClientCertKey") && value != "":
			if block, _ := pem.Decode([]byte(value)); block == nil {
				faults = append(faults, key+" is not in PEM form; it may have lost its line breaks")
			}
		}
	}
	return faults
}

func (s *snapshot) secretFinding(secret *argoSecret, message string, faults []string) *Finding {
	if len(faults) == 0 {
		return nil
	}
	return &Finding{
		Message:  message,
		Evidence: faults,
		Fix: steps(
			"correct these in the values that the Secret is made from or, if it was made by hand:",
			s.kubectlOn("edit", secret.ref),
		),
	}
}
