package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/pgp"
)

func TestMissingAgeKey(t *testing.T) {
	recipient, private := newAgeKey()
	_, other := newAgeKey()
	for _, c := range []struct{ name, variable, value, want string }{
		{"none", "UNRELATED", "", "SOPS_AGE_KEY_FILE (not set)"},
		{"wrong", "SOPS_AGE_KEY", other, "SOPS_AGE_KEY (set)"},
		{"cut short", "SOPS_AGE_KEY", private[:40], "SOPS_AGE_KEY (not a valid age key)"},
		{"no such file", "SOPS_AGE_KEY_FILE", "gone.txt", "SOPS_AGE_KEY_FILE (gone.txt: "},
		{"saved by PowerShell", "SOPS_AGE_KEY_FILE", write(t, "key.txt", "\ufeff"+private), "starts with a byte order mark"},
		{"key service", "SOPS_KEYSERVICE", "unix:///none", "SOPS_KEYSERVICE is not supported"},
		{"key for a path", "SOPS_AGE_KEY_FILE", private, "holds a key"},
		{"failing command", "SOPS_AGE_KEY_CMD", "./no-such-program " + private, "the command failed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			isolate(t)
			t.Setenv(c.variable, c.value)
			path := write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, forKeys(recipient)))
			_, err := NewStore().Decrypt(t.Context(), path)
			wantError(t, err, path, c.want, recipient.ToString(), "keys.txt", "sops updatekeys")
		})
	}
}

func TestKeyGroups(t *testing.T) {
	isolate(t)
	first, firstKey := newAgeKey()
	second, secondKey := newAgeKey()
	path := write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, sops.Metadata{KeyGroups: []sops.KeyGroup{{first}, {second}}}))
	t.Setenv("SOPS_AGE_KEY", firstKey)
	_, err := NewStore().Decrypt(t.Context(), path)
	wantError(t, err, path, "2 of its 2 key groups", "group 2: age "+second.ToString())

	t.Setenv("SOPS_AGE_KEY_FILE", write(t, "keys.txt", secondKey))
	wantSecret(t, path)
}

// newPGPKey writes keyrings of the kind that SOPS reads without the gpg program.
func newPGPKey(t *testing.T, passphrase string) keys.MasterKey {
	t.Helper()
	entity := must(openpgp.NewEntity("Test", "", "test@example.org", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	var public, private bytes.Buffer
	err := entity.Serialize(&public)
	if passphrase != "" {
		err = errors.Join(err, entity.EncryptPrivateKeys([]byte(passphrase), nil))
	}
	if err := errors.Join(err, entity.SerializePrivateWithoutSigning(&private, nil),
		os.WriteFile(filepath.Join(gnupgHome(), "pubring.gpg"), public.Bytes(), 0o600),
		os.WriteFile(filepath.Join(gnupgHome(), "secring.gpg"), private.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return pgp.NewMasterKeyFromFingerprint(fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint))
}

func TestPGP(t *testing.T) {
	isolate(t)
	key := newPGPKey(t, "")
	path := write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, forKeys(key)))
	wantSecret(t, path)

	t.Setenv("GNUPGHOME", t.TempDir())
	_, err := NewStore().Decrypt(t.Context(), path)
	wantError(t, err, path, "pgp "+key.ToString(), gnupgHome(), "is not installed")
}

func TestPGPPromptStaysOffStdout(t *testing.T) {
	isolate(t)
	path := write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, forKeys(newPGPKey(t, "locked"))))
	captured, stdout := must(os.Create(filepath.Join(t.TempDir(), "stdout"))), os.Stdout
	os.Stdout = captured
	_, err := NewStore().Decrypt(t.Context(), path)
	os.Stdout = stdout
	_ = captured.Close()
	wantError(t, err, path, "no key here")
	if text := must(os.ReadFile(captured.Name())); len(text) > 0 {
		t.Errorf("stdout has %q", text)
	}
}

// newVault starts a stand-in for Vault's transit engine. It calls onDecrypt before it answers.
func newVault(t *testing.T, onDecrypt func(*http.Request)) keys.MasterKey {
	t.Helper()
	t.Setenv("VAULT_TOKEN", "test-token")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var data map[string]string
		_ = json.NewDecoder(r.Body).Decode(&data)
		if r.Header.Get("X-Vault-Token") != "test-token" {
			http.Error(w, `{"errors": ["permission denied"]}`, http.StatusForbidden)
			return
		}
		if r.URL.Path == "/v1/transit/encrypt/main" {
			data = map[string]string{"ciphertext": "vault:v1:" + data["plaintext"]}
		} else {
			onDecrypt(r)
			data = map[string]string{"plaintext": strings.TrimPrefix(data["ciphertext"], "vault:v1:")}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	t.Cleanup(server.Close)
	return hcvault.NewMasterKey(server.URL, "transit", "main")
}

func TestLocalKeysAreTriedBeforeAService(t *testing.T) {
	isolate(t)
	var requests atomic.Int32
	ageKey, private := newAgeKey()
	vault := newVault(t, func(*http.Request) { requests.Add(1) })
	path := write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, forKeys(vault, newPGPKey(t, ""), ageKey)))

	wantSecret(t, path) // by PGP
	t.Setenv("GNUPGHOME", t.TempDir())
	t.Setenv("SOPS_AGE_KEY", private)
	wantSecret(t, path)
	if requests.Load() != 0 {
		t.Fatal("Vault was asked although a local key fits")
	}

	t.Setenv("SOPS_AGE_KEY", "")
	wantSecret(t, path)
	if requests.Load() != 1 {
		t.Fatalf("Vault saw %d requests", requests.Load())
	}

	t.Setenv("SOPS_AGE_KEY", private)
	t.Setenv("SOPS_DECRYPTION_ORDER", "hc_vault,age")
	wantSecret(t, path)
	if requests.Load() != 2 {
		t.Fatal("Vault was not asked first")
	}

	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("VAULT_TOKEN", "expired")
	_, err := NewStore().Decrypt(t.Context(), path)
	wantError(t, err, path, "hc_vault", "permission denied")
}

func TestCancelLeavesASilentService(t *testing.T) {
	isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	vault := newVault(t, func(*http.Request) {
		cancel()
		<-release
	})
	_, err := NewStore().Decrypt(ctx, write(t, "s.yaml", encrypt(t, "yaml", "password: "+secret, forKeys(vault))))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
