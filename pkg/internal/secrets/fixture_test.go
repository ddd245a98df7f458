package secrets

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keys"
)

const secret = "hunter2-very-secret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// isolate hides the keys, agents and programs of whoever runs the tests.
func isolate(t *testing.T) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "SOPS_") || strings.HasPrefix(name, "VAULT_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"HOME", "USERPROFILE", "AppData", "XDG_CONFIG_HOME", "GNUPGHOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("GPG_AGENT_INFO", "")
	t.Setenv("SOPS_GPG_EXEC", filepath.Join(t.TempDir(), "no-gpg"))
}

// newAgeKey returns a recipient and its private key.
func newAgeKey() (keys.MasterKey, string) {
	identity := must(age.GenerateX25519Identity())
	return must(sopsage.MasterKeyFromRecipient(identity.Recipient().String())), identity.String()
}

// withAgeKey isolates the test, and returns metadata for a key that it holds.
func withAgeKey(t *testing.T) sops.Metadata {
	t.Helper()
	isolate(t)
	recipient, private := newAgeKey()
	t.Setenv("SOPS_AGE_KEY", private)
	return forKeys(recipient)
}

func forKeys(recipients ...keys.MasterKey) sops.Metadata {
	return sops.Metadata{KeyGroups: []sops.KeyGroup{recipients}}
}

func encrypt(t *testing.T, format, plain string, metadata sops.Metadata) string {
	t.Helper()
	store := common.StoreForFormat(formats.FormatFromString(format), config.NewStoresConfig())
	metadata.Version, metadata.LastModified = "3.13.3", time.Now().UTC()
	tree := sops.Tree{Branches: must(store.LoadPlainFile([]byte(plain))), Metadata: metadata}
	key, errs := tree.GenerateDataKey()
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	cipher := aes.NewCipher()
	mac := must(tree.Encrypt(key, cipher))
	tree.Metadata.MessageAuthenticationCode = must(cipher.Encrypt(mac, key, metadata.LastModified.Format(time.RFC3339)))
	return string(must(store.EmitEncryptedFile(tree)))
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantSecret(t *testing.T, path string) {
	t.Helper()
	file, err := NewStore().Decrypt(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(file.YAML, []byte(secret)) {
		t.Fatalf("not decrypted:\n%s", file.YAML)
	}
}

// wantError also checks what holds for every error: it names the file and leaks nothing.
func wantError(t *testing.T, err error, path string, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	t.Log(err)
	if !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("the error does not start with the path: %v", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if leak.MatchString(err.Error()) {
		t.Errorf("the error leaks: %v", err)
	}
}

// leak matches the start of the plaintext, a MAC, and a private key.
var leak = regexp.MustCompile(`hunter|[0-9A-F]{64}|AGE-SECRET-KEY`)
