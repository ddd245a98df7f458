package charts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

const keyringRemedy = "write the publisher's public key to a file with `gpg --export KEY > FILE`, and name that file in keyring"

var armoredBlock = regexp.MustCompile(`(?s)-----BEGIN PGP .*?-----END PGP [A-Z ]+-----`)

// keyring has the public keys whose signatures are trusted.
type keyring struct {
	// name is the file's path as messages show it.
	name string
	keys openpgp.EntityList
}

// keyringFor returns the keyring that must vouch for a chart from the repository, or nil if none must.
func (s *Store) keyringFor(verification model.Verification, repository model.Repository) (*keyring, error) {
	path, on := verification.For(repository)
	if !on {
		return nil, nil
	}
	path = cmp.Or(path, defaultKeyring())
	return s.keyrings.Do(path, func() (*keyring, error) { return readKeyring(path) })
}

// CheckKeyring reads the keyring that the state names for a chart, if it is needed. It makes no request.
func (s *Store) CheckKeyring(ref model.ChartRef) error {
	repository := s.repositoryOf(ref)
	if path, _ := ref.Verification.For(repository); path == "" {
		return nil
	}
	if _, err := s.keyringFor(ref.Verification, repository); err != nil {
		return chartError(ref, err)
	}
	return nil
}

// defaultKeyring is Helm's.
func defaultKeyring() string {
	home, _ := os.UserHomeDir() // without one, the file is reported as missing
	return filepath.Join(cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(home, ".gnupg")), "pubring.gpg")
}

func readKeyring(path string) (*keyring, error) {
	data, err := textfile.ReadRaw(path)
	if err != nil {
		return nil, fmt.Errorf("verify needs the keyring %w; %s", err, keyringRemedy)
	}
	ring := &keyring{name: textfile.Display(path)}
	ring.keys, err = parseKeys(data)
	if err != nil || len(ring.keys) == 0 {
		return nil, fmt.Errorf("the keyring %s is not a list of OpenPGP keys (GnuPG's own pubring.kbx is not one); %s",
			ring.name, keyringRemedy)
	}
	return ring, nil
}

// parseKeys takes what `gpg --export` prints, with or without --armor, and several such exports in a row.
func parseKeys(data []byte) (keys openpgp.EntityList, err error) {
	text, err := textfile.Clean(data)
	if err != nil {
		return openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	for _, block := range armoredBlock.FindAll(text, -1) {
		more, blockErr := openpgp.ReadArmoredKeyRing(bytes.NewReader(block))
		keys = append(keys, more...)
		err = errors.Join(err, blockErr)
	}
	return keys, err
}
