package secrets

import (
	"strings"
	"testing"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"
	"github.com/google/go-cmp/cmp"
)

// Every Azure key here has a version, so SOPS's reader makes no request.
func TestRulesAreReadAsSOPSReadsThem(t *testing.T) {
	first, _ := newAgeKey()
	second, _ := newAgeKey()
	path := write(t, ".sops.yaml", strings.NewReplacer("$A", first.ToString(), "$B", second.ToString()).Replace(`
keys: [&a $A, &b $B]
shared: &shared {pgp: "0123 ABCD, 4567"}
creation_rules:
  - path_regex: ^texts
    <<: *shared
    age: >-
      $A,
      $B
    kms: arn:aws:kms:eu-west-1:1:key/a+arn:aws:iam::1:role/b,arn:aws:kms:eu-west-1:1:key/c
    aws_profile: work
    gcp_kms: projects/p/locations/l/keyRings/r/cryptoKeys/k
    azure_keyvault: https://vault.invalid/keys/k/1
    hc_vault_transit_uri: https://vault.invalid:8200/v1/sops/keys/k
  - {path_regex: ^lists, age: [*a, *b], pgp: [AB, CD], hckms: ["region:id"], azure_keyvault: ["https://vault.invalid/keys/k/2"]}
  - shamir_threshold: 2
    key_groups:
      - {age: [*a], pgp: [0123], merge: [{age: [*a, *b]}]}
      - kms: [{arn: "arn:aws:kms:eu-west-1:1:key/a", role: "arn:aws:iam::1:role/b", context: {a: b}}]
        gcp_kms: [{resource_id: projects/p/locations/l/keyRings/r/cryptoKeys/k}]
        hckms: [{key_id: "region:id"}]
      - azure_keyvault: [{vaultUrl: "https://vault.invalid", key: k, version: 0123}]
        hc_vault: ["https://vault.invalid:8200/v1/sops/keys/k"]
`))
	for name, count := range map[string]int{"texts": 9, "lists": 6, "groups": 8} {
		file := strings.TrimSuffix(path, ".sops.yaml") + name
		theirs := must(config.LoadCreationRuleForFile(path, file, nil))
		rule := must(must(readRules(path)).find(file))
		groups, named := must(rule.keyGroups()), 0
		for _, group := range groups {
			named += len(without(group, nil))
		}
		found := compareRecipients(
			sops.Metadata{KeyGroups: theirs.KeyGroups, ShamirThreshold: theirs.ShamirThreshold},
			sops.Metadata{KeyGroups: groups, ShamirThreshold: rule.Threshold})
		if len(found.lines) > 0 || named != count {
			t.Errorf("%s: got %d keys, want %d; differences: %q", name, named, count, found.lines)
		}
	}
}

func TestWhatCountsAsTheSameKey(t *testing.T) {
	azure := func(name, version string) keys.MasterKey {
		return azkv.NewMasterKey("https://vault.invalid", name, version)
	}
	const arn = "arn:aws:kms:eu-west-1:1:key/a"
	for _, c := range []struct {
		file, rule keys.MasterKey
		same       bool
	}{
		{azure("a", "1"), azure("a", ""), true},
		{azure("a", "1"), azure("b", ""), false},
		{azure("a", "1"), azure("a", "2"), false},
		{pgp.NewMasterKeyFromFingerprint("ABCD"), pgp.NewMasterKeyFromFingerprint("ab cd"), true},
		{pgp.NewMasterKeyFromFingerprint("ABCD"), &age.MasterKey{Recipient: "ABCD"}, false},
		{&age.MasterKey{Recipient: "ssh-ed25519 AAAA me@laptop"}, &age.MasterKey{Recipient: "ssh-ed25519 AAAA"}, true},
		{&age.MasterKey{Recipient: "ssh-ed25519 AAAA"}, &age.MasterKey{Recipient: "ssh-ed25519 BBBB"}, false},
		{kms.NewMasterKeyWithProfile(arn, "role", nil, "work"), kms.NewMasterKeyFromArn(arn, nil, ""), true},
		{kms.NewMasterKeyFromArn(arn, nil, ""), kms.NewMasterKeyFromArn(arn+"b", nil, ""), false},
	} {
		if found := compareRecipients(forKeys(c.file), forKeys(c.rule)); (len(found.lines) == 0) != c.same {
			t.Errorf("%s and %s: got %q", c.file.ToString(), c.rule.ToString(), found.lines)
		}
	}
}

func TestAnAzureKeyWithoutAVersionKeepsNone(t *testing.T) {
	rules := must(readRules(write(t, ".sops.yaml", `
creation_rules:
  - azure_keyvault: https://vault.invalid/keys/a,https://vault.invalid/keys/b/
  - key_groups: [{azure_keyvault: [{vaultUrl: "https://vault.invalid", key: a}, {vaultUrl: "https://vault.invalid", key: b, version: ""}]}]
`)))
	want := []string{"azure_kv https://vault.invalid/keys/a/", "azure_kv https://vault.invalid/keys/b/"}
	for _, rule := range rules.rules {
		if diff := cmp.Diff(want, without(must(rule.keyGroups())[0], nil)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
