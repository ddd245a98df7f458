package secrets

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// formatVersion is the release of SOPS whose format is written.
const formatVersion = "3.13.3"

// ErrReservedKey says that values have a top-level key with the name of SOPS's own.
var ErrReservedKey = errors.New(`SOPS keeps the top-level key "sops" for itself`)

// Recipients are the age keys that a new file is encrypted to.
type Recipients struct {
	groups    []sops.KeyGroup
	threshold int
}

// AgeRecipients takes public keys, any one of which is to open a file.
func AgeRecipients(publicKeys []string) (*Recipients, error) {
	var group sops.KeyGroup
	for i, publicKey := range publicKeys {
		key, err := sopsage.MasterKeyFromRecipient(publicKey)
		if err != nil { // it quotes the text, which may be a private key
			return nil, fmt.Errorf("recipient %d is not an age public key; "+
				"give what `age-keygen -y KEY_FILE` prints, which starts with age1", i+1)
		}
		group = append(group, key)
	}
	return &Recipients{groups: []sops.KeyGroup{group}}, nil
}

// ConfiguredRecipients returns those that SOPS_CONFIG, else the nearest .sops.yaml, names for a file
// that is yet to be written, or nil if no rule covers it. The path is absolute.
func ConfiguredRecipients(path string) (*Recipients, error) {
	silence()
	configPath := configFor(path)
	if configPath == "" {
		return nil, nil
	}
	rules, err := readRules(configPath)
	if err != nil {
		return nil, err
	}
	rule, err := rules.find(path)
	if err != nil || rule == nil {
		return nil, err
	}
	groups, err := rule.keyGroups()
	if err != nil {
		return nil, err
	}
	keys := slices.Concat(groups...)
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s: the rule for %s names no key", textfile.Display(configPath), textfile.Display(path))
	}
	for _, key := range keys {
		if _, isAge := key.(*sopsage.MasterKey); !isAge {
			return nil, fmt.Errorf("%s: the rule for %s names a %s key, and Keelson encrypts only with age",
				textfile.Display(configPath), textfile.Display(path), key.TypeToIdentifier())
		}
	}
	return &Recipients{groups: groups, threshold: rule.Threshold}, nil
}

// Encrypt makes a SOPS file of YAML text, with every value encrypted. It is not safe for concurrent use.
func (r *Recipients) Encrypt(plain []byte) ([]byte, error) {
	silence()
	store := sopsyaml.NewStore(&config.YAMLStoreConfig{Indent: 2})
	branches, err := store.LoadPlainFile(plain)
	if err != nil || len(branches) != 1 {
		return nil, errors.New("SOPS cannot read the values")
	}
	if store.HasSopsTopLevelKey(branches[0]) {
		return nil, ErrReservedKey
	}
	tree := sops.Tree{Branches: branches, Metadata: sops.Metadata{
		KeyGroups: r.groups, ShamirThreshold: r.threshold, Version: formatVersion, LastModified: time.Now().UTC(),
		// With no rule at all, SOPS expects keys that end in _unencrypted to be plain.
		EncryptedRegex: ".*",
	}}
	key, errs := tree.GenerateDataKey()
	if len(errs) > 0 { // no plaintext has been touched yet
		return nil, fmt.Errorf("encrypt to the recipients: %w", errors.Join(errs...))
	}
	cipher := aes.NewCipher()
	mac, err := tree.Encrypt(key, cipher)
	if err == nil {
		tree.Metadata.MessageAuthenticationCode, err = cipher.Encrypt(mac, key, tree.Metadata.LastModified.Format(time.RFC3339))
	}
	if err != nil {
		return nil, errors.New("SOPS cannot encrypt the values")
	}
	return store.EmitEncryptedFile(tree)
}
