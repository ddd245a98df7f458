package doctor

import (
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func repositorySecret() Rule {
	return Rule{
		ID: "argocd-repo-secret", Severity: Error,
		Finds: "a repository Secret that Argo CD cannot use, or a Secret of an unknown type",
		check: eachSecret(func(s *snapshot, secret *argoSecret) *Finding {
			switch secret.kind {
			case "cluster", "scm-creds":
				return nil
			case "repository", "repository-write", "repo-creds", "repo-write-creds":
				return s.secretFinding(secret, "Argo CD cannot use this repository", repositoryFaults(secret))
			default:
				return s.secretFinding(secret, "Argo CD does not read it", []string{fmt.Sprintf("its label %s is %q, and not cluster, repository or repo-creds", secretTypeLabel, secret.kind)})
			}
		}),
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
		booleans, numbers = append(booleans, "insecure", "insecureIgnoreHostKey", "enableLfs", "webhookManifestCacheWarmDisabled"), append(numbers, "depth")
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
