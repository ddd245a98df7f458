package charts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/atomicfile"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.]+`)

// cache keeps archives and their provenance files under their digests, and pins that give a version's digest.
//
// Processes share it with no lock: files appear by rename, and all that is read is
// verified, so the worst that a race or a crash can cause is another download. Each
// origin has its own folder, or a lock file written under a mirror would bring the
// mirror's charts into a run that has none.
type cache struct {
	root string
}

func (c cache) path(from origin, name string) string {
	_, place, _ := strings.Cut(printable(from.url), "://")
	host, _, _ := strings.Cut(place, "/")
	return filepath.Join(c.root, "charts", unsafeInName.ReplaceAllString(host, "-")+"-"+shortHash(from.address()), name)
}

func (c cache) archivePath(from origin, digest string) string {
	return c.path(from, strings.TrimPrefix(digest, "sha256:")+".tgz")
}

func (c cache) pinPath(from origin, pin string) string { return c.path(from, shortHash(pin)+".pin") }

// couldHold is false if there is no cache, or if the digest is not fit to be part of a path.
func (c cache) couldHold(digest string) bool { return c.root != "" && digestFormat.MatchString(digest) }

// read returns nil unless the archive is there and intact.
func (c cache) read(from origin, digest string) []byte {
	if !c.couldHold(digest) {
		return nil
	}
	data, err := os.ReadFile(c.archivePath(from, digest))
	if err != nil || digestOf(data) != digest {
		return nil
	}
	return data
}

func (c cache) write(from origin, digest string, data []byte) error {
	if c.root == "" {
		return nil
	}
	return atomicfile.Write(c.archivePath(from, digest), data, 0o644)
}

// readProvenance returns nil if the archive has no provenance file here. The caller checks it.
func (c cache) readProvenance(from origin, digest string) []byte {
	data, _ := os.ReadFile(c.archivePath(from, digest) + provenanceSuffix)
	return data
}

func (c cache) writeProvenance(from origin, digest string, data []byte) error {
	if c.root == "" {
		return nil
	}
	return atomicfile.Write(c.archivePath(from, digest)+provenanceSuffix, data, 0o644)
}

// pinned returns the digest that was last seen for the pin, or "".
func (c cache) pinned(from origin, pin string) string {
	if c.root == "" {
		return ""
	}
	data, _ := os.ReadFile(c.pinPath(from, pin))
	digest, found := strings.CutPrefix(string(data), pin+" ")
	if !found {
		return ""
	}
	return strings.TrimSpace(digest)
}

func (c cache) pin(from origin, pin, digest string) error {
	if c.root == "" || c.pinned(from, pin) == digest {
		return nil
	}
	return atomicfile.Write(c.pinPath(from, pin), []byte(pin+" "+digest+"\n"), 0o644)
}
