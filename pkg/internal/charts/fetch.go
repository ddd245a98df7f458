package charts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// item is a chart, or one version of it, at an origin.
type item struct {
	origin        origin
	name, version string
}

// offer is an origin's answer to a request.
type offer struct {
	version string
	// digest is what the origin says of the archive, or empty.
	digest   string
	download func(context.Context) ([]byte, error)
	// provenance fetches the archive's signature. Its error is errUnsigned if there is none.
	provenance func(context.Context) ([]byte, error)
	// metadata fetches Chart.yaml as JSON. Only a registry has it.
	metadata func(context.Context) ([]byte, error)
}

// fetch gets a remote chart. It also returns the version by which the origin knows it.
func (s *Store) fetch(ctx context.Context, req request) (*Chart, string, error) {
	req, err := s.throughMirror(req)
	if err != nil {
		return nil, "", err
	}
	version := req.version()
	c := s.cached(req)
	if c == nil {
		c, version, err = s.ask(ctx, req)
		if err != nil {
			return nil, "", err
		}
	}
	if req.manifest != "" && isExact(req.constraint) && !sameVersion(c.Version, req.constraint) {
		return nil, "", fmt.Errorf("the digest is that of version %s, not %s; correct one of them", c.Version, req.constraint)
	}
	if !req.isRange() {
		version = c.Version
	}
	return c, version, nil
}

func (s *Store) throughMirror(req request) (request, error) {
	if s.options.Mirror == "" || req.name == "" {
		return req, nil
	}
	var err error
	req.origin, err = s.mirrorOrigin()
	if err != nil {
		return req, err
	}
	if req.isRange() {
		return req, nil
	}
	req.constraint = cmp.Or(req.locked, req.constraint)
	if !isExact(req.constraint) {
		return req, errors.New("a mirror finds charts by name and version, not by tag or digest; give the release an exact version")
	}
	if req.manifest != "" && req.digest == "" {
		s.warn("chart %s: the mirror cannot vouch for a registry's digest; run `keelson deps` without it to lock the archive", req.name)
	}
	req.manifest = ""
	return req, nil
}

// cached returns the chart if it is pinned and in the cache.
func (s *Store) cached(req request) *Chart {
	if req.fresh {
		return nil
	}
	c := s.cachedArchive(req, req.version(), s.pinnedDigest(req))
	// A lock whose version was edited by hand still has the old archive's digest. An origin may also list an archive under
	// another version than its own, so only the origin's word settles it.
	isInDoubt := c != nil && req.digest != "" && !sameVersion(c.Version, req.locked)
	if isInDoubt && s.cache.pinned(req.origin, req.pin()) != req.digest {
		return nil
	}
	return c
}

// pinnedDigest returns the digest that the lock demands or that the cache has seen, or "".
func (s *Store) pinnedDigest(req request) string {
	if req.digest == "" && req.pin() != "" {
		return s.cache.pinned(req.origin, req.pin())
	}
	return req.digest
}

// cachedArchive checks a signature on every use, since the keyring may have changed. An archive that
// does not pass counts as absent, so that the origin decides, as it would with an empty cache.
func (s *Store) cachedArchive(req request, version, digest string) *Chart {
	from := req.origin
	data := s.cache.read(from, digest)
	if data == nil {
		return nil
	}
	c, err := s.load(data)
	if err != nil {
		return nil
	}
	if req.keyring != nil {
		if err := req.keyring.verify(c, s.cache.readProvenance(from, digest), req.wanted(version)); err != nil {
			s.options.Log.Debug("chart in the cache is not verified", "chart", c.Name, "version", c.Version, "reason", err)
			return nil
		}
	}
	s.options.Log.Debug("chart found in the cache", "chart", c.Name, "version", c.Version, "origin", from.String())
	return c
}

func (s *Store) ask(ctx context.Context, req request) (*Chart, string, error) {
	found, err := s.resolve(ctx, req)
	if err != nil {
		return nil, "", err
	}
	if found.digest != "" && req.digest != "" && found.digest != req.digest {
		return nil, "", lockMismatch(req, found.digest)
	}
	// An index without digests leaves only the version to recognise a chart by.
	digest := found.digest
	if digest == "" && req.digest == "" && !req.fresh && isExact(found.version) {
		digest = s.cache.pinned(req.origin, pinName(req.name, found.version))
	}
	c := s.cachedArchive(req, found.version, digest)
	if c == nil {
		c, err = s.obtain(ctx, req, found)
		if err != nil {
			return nil, "", err
		}
	}
	if req.digest != "" && c.Digest != req.digest {
		return nil, "", lockMismatch(req, c.Digest)
	}
	if req.manifest != "" {
		s.cacheFailed(s.cache.pin(req.origin, req.pin(), c.Digest))
	} else if isExact(found.version) {
		s.cacheFailed(s.cache.pin(req.origin, pinName(req.name, found.version), c.Digest))
	}
	return c, found.version, nil
}

func (s *Store) resolve(ctx context.Context, req request) (offer, error) {
	switch {
	case req.origin.isRegistry():
		return s.resolveInRegistry(ctx, req)
	case req.name != "":
		return s.resolveInRepository(ctx, req)
	default:
		return s.offerAt(req.origin, req.origin.url), nil
	}
}

// obtain downloads what is offered, once in a run, and checks its signature if the request asks for that.
func (s *Store) obtain(ctx context.Context, req request, found offer) (*Chart, error) {
	key := item{req.origin, req.name, found.version + "@" + found.digest}
	c, err := s.downloads.Do(key, func() (*Chart, error) { return s.download(ctx, req.origin, found) })
	if err == nil && req.keyring != nil {
		err = s.verifyDownload(ctx, req, found, c)
	}
	return c, err
}

func (s *Store) download(ctx context.Context, from origin, found offer) (*Chart, error) {
	data, err := found.download(ctx)
	if err != nil {
		return nil, err
	}
	if got := digestOf(data); found.digest != "" && got != found.digest {
		return nil, fmt.Errorf("digest mismatch: %s lists %s for version %s but sent %s; "+
			"the archive is damaged or was replaced, so try again, then tell the repository's owner",
			from, found.digest, found.version, got)
	}
	if err := checkArchive(data); err != nil {
		return nil, fmt.Errorf("what %s sent is refused: %w; use another version, or tell its publisher", from, err)
	}
	c, err := s.load(data)
	if err != nil {
		return nil, fmt.Errorf("what %s sent is %w", from, err)
	}
	s.options.Log.Debug("chart downloaded", "chart", c.Name, "version", c.Version, "origin", from.String(), "bytes", len(data))
	s.cacheFailed(s.cache.write(from, c.Digest, data))
	return c, nil
}

// cacheFailed only warns: the chart is in memory, so a full or read-only disk need not stop a run.
func (s *Store) cacheFailed(err error) {
	if err != nil {
		s.warn("charts cannot be saved in the cache %s: %v; make room or set KEELSON_CACHE_HOME", s.options.CacheDir, innermost(err))
	}
}

func lockMismatch(req request, got string) error {
	remedy := "the chart was replaced after it was locked, or the lock file was edited; if you trust the new one, run `keelson deps`"
	if req.origin.mirror {
		remedy = "put the locked archive in the mirror, or run `keelson deps` to lock the mirror's"
	}
	return fmt.Errorf("digest mismatch: the lock file has %s for version %s but %s has %s; %s",
		req.digest, req.locked, req.origin, got, remedy)
}
