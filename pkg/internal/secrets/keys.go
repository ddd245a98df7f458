package secrets

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	gpgagent "github.com/getsops/gopgagent"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/pgp"
)

// dataKey recovers the key that the file's values are encrypted with.
func (s *Store) dataKey(ctx context.Context, metadata *sops.Metadata) ([]byte, error) {
	service := &keyService{ctx: ctx, terminal: s.terminal, failures: map[string]error{}}
	// Without an order the library tries age last, after waiting for each cloud to fail.
	key, err := metadata.GetDataKeyWithKeyServices(
		[]keyservice.KeyServiceClient{keyservice.NewCustomLocalClient(service)}, decryptionOrder())
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, noKeyError(metadata, service.failures)
	default:
		return key, nil
	}
}

// decryptionOrder is that of the sops program. The library does not read the variable.
func decryptionOrder() []string {
	if order := os.Getenv("SOPS_DECRYPTION_ORDER"); order != "" {
		return strings.Split(order, ",")
	}
	return sops.DefaultDecryptionOrder
}

// keyService is SOPS's local key service for one file, with cancellation, one prompt at
// a time, and a record of why each key failed.
type keyService struct {
	keyservice.Server
	// ctx is kept here because SOPS calls Decrypt with a context of its own.
	ctx      context.Context
	terminal chan struct{}
	// failures is keyed by the encrypted data key, which is unique to a recipient.
	failures map[string]error
}

func (k *keyService) Decrypt(_ context.Context, request *keyservice.DecryptRequest) (*keyservice.DecryptResponse, error) {
	if err := k.ctx.Err(); err != nil {
		return nil, err
	}
	type outcome struct {
		key []byte
		err error
	}
	// Neither a prompt nor the library's cloud calls can be interrupted, so they are left behind.
	done := make(chan outcome, 1)
	go func() {
		key, err := k.unwrap(request)
		done <- outcome{key, err}
	}()
	select {
	case <-k.ctx.Done():
		return nil, k.ctx.Err()
	case result := <-done:
		if result.err != nil {
			k.failures[string(request.Ciphertext)] = result.err
			return nil, result.err
		}
		return &keyservice.DecryptResponse{Plaintext: result.key}, nil
	}
}

func (k *keyService) unwrap(request *keyservice.DecryptRequest) (key []byte, err error) {
	defer func() {
		if recover() != nil {
			key, err = nil, errors.New("its entry in the file is malformed")
		}
	}()
	pgpKey := request.Key.GetPgpKey()
	if pgpKey != nil || request.Key.GetAgeKey() != nil {
		k.terminal <- struct{}{}
		defer func() { <-k.terminal }()
		if err := k.ctx.Err(); err != nil {
			return nil, err
		}
	}
	if pgpKey == nil {
		response, err := k.Server.Decrypt(k.ctx, request)
		return response.GetPlaintext(), err
	}
	master := pgp.NewMasterKeyFromFingerprint(pgpKey.Fingerprint)
	master.SetEncryptedDataKey(request.Ciphertext)
	if wouldPromptOnStdout() {
		// The gpg program asks through pinentry instead.
		pgp.DisableOpenPGP{}.ApplyToMasterKey(master)
	}
	return master.DecryptContext(k.ctx)
}

// wouldPromptOnStdout reports whether SOPS's built-in OpenPGP would ask for a passphrase
// itself, as it does for a locked key in a GnuPG 1 keyring when it has no agent to ask.
func wouldPromptOnStdout() bool {
	if !hasLockedKey(filepath.Join(gnupgHome(), "secring.gpg")) {
		return false
	}
	conn, err := gpgagent.NewConn()
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, gpgagent.ErrNoAgent)
}

func hasLockedKey(keyring string) bool {
	f, err := os.Open(keyring)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	entities, _ := openpgp.ReadKeyRing(f)
	return slices.ContainsFunc(entities, func(e *openpgp.Entity) bool {
		return e.PrivateKey != nil && e.PrivateKey.Encrypted ||
			slices.ContainsFunc(e.Subkeys, func(k openpgp.Subkey) bool { return k.PrivateKey != nil && k.PrivateKey.Encrypted })
	})
}

func gnupgHome() string {
	if dir := os.Getenv("GNUPGHOME"); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".gnupg")
}
