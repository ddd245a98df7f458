package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestEncryptedValuesComeBackTheSame(t *testing.T) {
	isolate(t)
	first, firstPrivate := newAgeKey()
	second, secondPrivate := newAgeKey()
	recipients := must(AgeRecipients([]string{first.ToString(), second.ToString()}))
	want := map[string]any{
		"password": secret, "token_unencrypted": secret, "": secret, "on": "yes", "tag": "1.10", "day": "2024-01-02", "mode": "0755",
		"count": 3.0, "large": 1e15, "ratio": 0.5, "enabled": false, "removed": nil, "empty": "", "none": map[string]any{},
		"list": []any{map[string]any{"text": "  indented\n\tlines \n\n"}, []any{}, nil, "{{ .Release.Name }}"},
	}
	// The second file shows that the recipients keep nothing of the first.
	for _, private := range []string{firstPrivate, secondPrivate} {
		encrypted := string(must(recipients.Encrypt(must(yaml.Marshal(want)))))
		if strings.Contains(encrypted, secret) {
			t.Fatalf("a value is plain:\n%s", encrypted)
		}
		t.Setenv("SOPS_AGE_KEY", private)
		var got map[string]any
		if err := yaml.Unmarshal(must(NewStore().Decrypt(t.Context(), write(t, "a.sops.yaml", encrypted))).YAML, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if _, err := recipients.Encrypt([]byte("sops: {enabled: true}\n")); !errors.Is(err, ErrReservedKey) {
		t.Errorf("got %v", err)
	}
}

func TestAPrivateKeyAsARecipientIsNotQuoted(t *testing.T) {
	_, private := newAgeKey()
	if _, err := AgeRecipients([]string{private}); err == nil || leak.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestRecipientsFromTheConfiguration(t *testing.T) {
	isolate(t)
	recipient, private := newAgeKey()
	t.Setenv("SOPS_AGE_KEY", private)
	dir := filepath.Dir(write(t, ".sops.yaml", `
creation_rules:
  - {path_regex: ^age.*\.sops\.yaml$, age: `+recipient.ToString()+`, encrypted_regex: ^other$}
  - {path_regex: ^mixed, age: `+recipient.ToString()+`, pgp: 0123456789ABCDEF0123456789ABCDEF01234567}
  - {path_regex: ^keyless}
`))
	encrypted := string(must(must(ConfiguredRecipients(filepath.Join(dir, "age/deep/a.sops.yaml"))).Encrypt([]byte("password: " + secret))))
	if strings.Contains(encrypted, secret) {
		t.Errorf("a value is plain:\n%s", encrypted)
	}
	wantSecret(t, write(t, "a.sops.yaml", encrypted))
	if found, err := ConfiguredRecipients(filepath.Join(dir, "elsewhere.sops.yaml")); found != nil || err != nil {
		t.Errorf("with no rule, got %v and %v", found, err)
	}
	configPath := filepath.Join(dir, ".sops.yaml")
	for name, said := range map[string]string{"mixed.sops.yaml": "names a pgp key", "keyless.sops.yaml": "names no key"} {
		_, err := ConfiguredRecipients(filepath.Join(dir, name))
		wantError(t, err, configPath, said)
	}
	t.Setenv("SOPS_CONFIG", write(t, "rules.yaml", "creation_rules: [{age: "+recipient.ToString()+"}]"))
	if must(ConfiguredRecipients(filepath.Join(dir, "elsewhere.sops.yaml"))) == nil {
		t.Error("SOPS_CONFIG was not read")
	}
	t.Setenv("SOPS_CONFIG", "")
	if err := os.WriteFile(configPath, []byte("creation_rules: {"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := ConfiguredRecipients(filepath.Join(dir, "age.sops.yaml"))
	wantError(t, err, configPath+":1", "invalid YAML")
}
