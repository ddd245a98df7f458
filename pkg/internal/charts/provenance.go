package charts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

const (
	provenanceSuffix = ".prov"
	distrust         = "do not use the chart, and tell its publisher"
	signRemedy       = "have it signed with `helm package --sign`, or set verify: false on the release"
)

var (
	errUnsigned = errors.New("it has no provenance file")
	errUnpacked = errors.New("verify is set, and a folder has no signature; " +
		"use an archive from `helm package --sign`, or set verify: false on the release")
)

// signedFiles checks a provenance file's signature, and returns the digests that it vouches for, by file name.
// Helm's own check reads only from the disk, where a chart need not be.
func (k *keyring) signedFiles(provenance []byte) (map[string]string, error) {
	block, _ := clearsign.Decode(provenance)
	if block == nil {
		return nil, errors.New("its provenance file is not a signed message, as `helm package --sign` makes; " + distrust)
	}
	_, err := block.VerifySignature(k.keys, nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return nil, fmt.Errorf("it is signed by %s, which is not in the keyring %s; add the key only if its publisher confirms it",
			issuer(provenance), k.name)
	case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrSignatureExpired):
		return nil, fmt.Errorf("its signature by %s has expired; put the publisher's renewed key in %s, or use a newer version",
			issuer(provenance), k.name)
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return nil, fmt.Errorf("it is signed by %s, which is revoked; use a version that another key has signed", issuer(provenance))
	case err != nil:
		return nil, fmt.Errorf("the signature in its provenance file is wrong (%w); %s", err, distrust)
	}
	// The signed text is Chart.yaml, and then the digests.
	_, digests, _ := bytes.Cut(block.Plaintext, []byte("\n...\n"))
	var signed struct{ Files map[string]string }
	if yaml.Unmarshal(digests, &signed) != nil || len(signed.Files) == 0 {
		return nil, errors.New("its provenance file is signed, but names no archive; " + distrust)
	}
	return signed.Files, nil
}

// issuer names the key that a signed message claims to be from.
func issuer(message []byte) string {
	block, _ := clearsign.Decode(message)
	first, _ := packet.Read(block.ArmoredSignature.Body)
	if signature, ok := first.(*packet.Signature); ok && signature.IssuerKeyId != nil {
		return fmt.Sprintf("the key %016X", *signature.IssuerKeyId)
	}
	return "an unknown key"
}

// wanted is what a signed archive was asked for as: a file's name, or else a chart's name and version.
// Without it, any other archive that the publisher ever signed would pass in its place.
type wanted struct{ file, name, version string }

func (r request) wanted(version string) wanted {
	if r.name != "" {
		return wanted{name: path.Base(r.name), version: version}
	}
	address, _ := url.Parse(r.origin.url) // newOrigin has parsed it
	return wanted{file: path.Base(address.Path)}
}

// verify checks that a key of the keyring has signed the chart's archive, as the one that is wanted.
func (k *keyring) verify(c *Chart, provenance []byte, want wanted) error {
	signed, err := k.signedFiles(provenance)
	switch {
	case err != nil:
		return err
	case !slices.Contains(slices.Collect(maps.Values(signed)), c.Digest):
		return fmt.Errorf("its archive, %s, is not the one that was signed; %s", c.Digest, distrust)
	case want.file != "" && signed[want.file] != c.Digest:
		return fmt.Errorf("it was signed as %q, not as %q; if that is the chart that you want, use it under the name that was signed",
			slices.Min(slices.Collect(maps.Keys(signed))), want.file)
	case want.name != "" && c.Name != want.name, isExact(want.version) && !sameVersion(c.Version, want.version):
		return fmt.Errorf("the signed archive is %s %s, not %s %s; %s", c.Name, c.Version, want.name, want.version, distrust)
	}
	return nil
}

// verifyDownload fetches a chart's provenance file and checks it. Only one that passes is cached.
func (s *Store) verifyDownload(ctx context.Context, req request, found offer, c *Chart) error {
	key := item{req.origin, req.name, found.version + "@" + c.Digest}
	provenance, err := s.provenances.Do(key, func() ([]byte, error) { return found.provenance(ctx) })
	switch {
	case errors.Is(err, errUnsigned) && req.origin.mirror:
		return fmt.Errorf("verify is set, and %w in %s; put the publisher's .prov file beside the archive there", err, req.origin)
	case errors.Is(err, errUnsigned):
		return fmt.Errorf("verify is set, and %w at %s; %s", err, req.origin, signRemedy)
	case err != nil:
		return fmt.Errorf("verify is set, and its provenance file cannot be fetched: %w", err)
	}
	if err := req.keyring.verify(c, provenance, req.wanted(found.version)); err != nil {
		return fmt.Errorf("what %s sent is refused: %w", req.origin, err)
	}
	s.cacheFailed(s.cache.writeProvenance(req.origin, c.Digest, provenance))
	return nil
}

// signedArchive loads a local archive, whose provenance file lies beside it.
func (s *Store) signedArchive(file string, ring *keyring) (*Chart, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; check the path", textfile.Display(file), innermost(err))
	}
	if info.IsDir() {
		return nil, errUnpacked
	}
	provenance, err := textfile.Read(file + provenanceSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("verify is set, and %w, %s, beside it; %s", errUnsigned, filepath.Base(file)+provenanceSuffix, signRemedy)
	}
	if err != nil {
		return nil, err
	}
	c, err := s.localArchive(file, info.Size())
	if err != nil {
		return nil, err
	}
	if err := ring.verify(c, provenance, wanted{file: filepath.Base(file)}); err != nil {
		return nil, err
	}
	return c, nil
}
