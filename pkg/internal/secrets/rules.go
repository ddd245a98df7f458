package secrets

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hckms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

var azureKeyURL = regexp.MustCompile(`^(https://[^/]+)/keys/([^/]+)/?([^/]*)$`)

// creationRules are those of a .sops.yaml. SOPS's own reader is not used, because it signs in to Azure
// to look up the version of a key that is written without one.
type creationRules struct {
	path  string
	rules []creationRule
}

// creationRule names its keys either in groups, or directly as one group.
type creationRule struct {
	at model.Position

	PathRegex string      `yaml:"path_regex"`
	Groups    []groupSpec `yaml:"key_groups"`
	Threshold int         `yaml:"shamir_threshold"`

	Age    keyList `yaml:"age"`
	PGP    keyList `yaml:"pgp"`
	AWS    keyList `yaml:"kms"`
	GCP    keyList `yaml:"gcp_kms"`
	Huawei keyList `yaml:"hckms"`
	Azure  keyList `yaml:"azure_keyvault"`
	Vault  keyList `yaml:"hc_vault_transit_uri"`
}

type groupSpec struct {
	Merge []groupSpec `yaml:"merge"`
	Age   keyList     `yaml:"age"`
	PGP   keyList     `yaml:"pgp"`
	Vault keyList     `yaml:"hc_vault"`

	AWS    []keySpec `yaml:"kms"`
	GCP    []keySpec `yaml:"gcp_kms"`
	Huawei []keySpec `yaml:"hckms"`
	Azure  []keySpec `yaml:"azure_keyvault"`
}

// keySpec has the fields that name a cloud service's key within a group.
type keySpec struct {
	ARN        string `yaml:"arn"`
	ResourceID string `yaml:"resource_id"`
	KeyID      string `yaml:"key_id"`
	VaultURL   string `yaml:"vaultUrl"`
	Key        string `yaml:"key"`
	Version    string `yaml:"version"`
}

// keyList is written as a list or as one text, with commas between the keys.
type keyList []string

func (l *keyList) UnmarshalYAML(node *yaml.Node) error {
	texts := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&texts); err != nil {
			return err
		}
	}
	for key := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if key := strings.TrimSpace(key); key != "" {
			*l = append(*l, key)
		}
	}
	return nil
}

// configFor returns the path in SOPS_CONFIG, else that of the nearest .sops.yaml above a file, or "".
func configFor(path string) string {
	nearest, _ := config.FindConfigFile(filepath.ToSlash(path)) // the error says that there is none
	return cmp.Or(os.Getenv("SOPS_CONFIG"), filepath.FromSlash(nearest))
}

func readRules(path string) (*creationRules, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	start := model.Position{File: textfile.Display(path)}
	roots, err := yamlfile.Documents(text, start)
	if err != nil {
		return nil, err
	}
	var file struct {
		Rules []yaml.Node `yaml:"creation_rules"`
	}
	if len(roots) > 0 && roots[0].Decode(&file) != nil {
		return nil, start.Errorf("it must be a map with one list of creation_rules")
	}
	found := &creationRules{path: path}
	for _, node := range file.Rules {
		rule := creationRule{at: model.Position{File: start.File, Line: node.Line}}
		if node.Decode(&rule) != nil { // the error quotes the text, which may be a private key
			return nil, rule.at.Errorf("this rule is not in the form that sops reads")
		}
		found.rules = append(found.rules, rule)
	}
	return found, nil
}

// find returns the first rule that covers a file, or nil. The path is absolute.
func (c *creationRules) find(path string) (*creationRule, error) {
	dir, err := filepath.Abs(filepath.Dir(c.path))
	if err != nil {
		return nil, err
	}
	path = strings.TrimPrefix(path, dir+string(filepath.Separator))
	for _, rule := range c.rules {
		covers, err := regexp.MatchString(rule.PathRegex, path)
		if err != nil {
			return nil, rule.at.Errorf("path_regex: %w", err)
		}
		if covers {
			return &rule, nil
		}
	}
	return nil, nil
}

// keyGroups returns the rule's keys, or nil if it names none. An Azure key may have no version.
func (r *creationRule) keyGroups() (groups []sops.KeyGroup, err error) {
	specs := r.Groups
	if len(specs) == 0 {
		specs = []groupSpec{r.directGroup()}
	}
	for _, spec := range specs {
		group, err := spec.keys()
		if err != nil {
			return nil, r.at.Errorf("%w", err)
		}
		groups = append(groups, group)
	}
	if len(slices.Concat(groups...)) == 0 {
		return nil, nil
	}
	return groups, nil
}

func (r *creationRule) directGroup() groupSpec {
	group := groupSpec{Age: r.Age, PGP: r.PGP, Vault: r.Vault}
	for _, arn := range r.AWS {
		group.AWS = append(group.AWS, keySpec{ARN: arn})
	}
	for _, id := range r.GCP {
		group.GCP = append(group.GCP, keySpec{ResourceID: id})
	}
	for _, id := range r.Huawei {
		group.Huawei = append(group.Huawei, keySpec{KeyID: id})
	}
	for _, address := range r.Azure {
		var key keySpec // it stays empty, and is refused, if the address is malformed
		if parts := azureKeyURL.FindStringSubmatch(address); parts != nil {
			key = keySpec{VaultURL: parts[1], Key: parts[2], Version: parts[3]}
		}
		group.Azure = append(group.Azure, key)
	}
	return group
}

// keys drops SOPS's errors, which quote the text: a private key may have been pasted there.
func (g groupSpec) keys() (group sops.KeyGroup, err error) {
	for _, inner := range g.Merge {
		merged, err := inner.keys()
		if err != nil {
			return nil, err
		}
		group = append(group, merged...)
	}
	for _, recipient := range g.Age {
		key, err := age.MasterKeyFromRecipient(recipient)
		if err != nil {
			return nil, errors.New("a recipient under age is not a public key; write what `age-keygen -y KEY_FILE` prints")
		}
		group = append(group, key)
	}
	for _, fingerprint := range g.PGP {
		group = append(group, pgp.NewMasterKeyFromFingerprint(fingerprint))
	}
	services, err := g.serviceKeys()
	return append(group, services...), err
}

func (g groupSpec) serviceKeys() (group sops.KeyGroup, err error) {
	for _, spec := range g.AWS {
		group = append(group, kms.NewMasterKeyFromArn(spec.ARN, nil, ""))
	}
	for _, spec := range g.GCP {
		group = append(group, gcpkms.NewMasterKeyFromResourceID(spec.ResourceID))
	}
	for _, spec := range g.Huawei {
		key, err := hckms.NewMasterKey(spec.KeyID)
		if err != nil {
			return nil, errors.New("a key under hckms must look like REGION:KEY_ID")
		}
		group = append(group, key)
	}
	for _, spec := range g.Azure {
		if spec.VaultURL == "" || spec.Key == "" {
			return nil, errors.New("a key under azure_keyvault must name a vault and a key, as https://VAULT/keys/KEY/VERSION does")
		}
		group = append(group, azkv.NewMasterKey(spec.VaultURL, spec.Key, spec.Version))
	}
	for _, address := range g.Vault {
		key, err := hcvault.NewMasterKeyFromURI(address)
		if err != nil {
			return nil, errors.New("a Vault key must look like https://HOST/v1/ENGINE/keys/KEY")
		}
		group = append(group, key)
	}
	return group, nil
}
