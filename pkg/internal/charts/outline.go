package charts

import (
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Outline returns a chart that has only its digests, without fetching the archive. It returns nil where only Get can
// tell, or where Get has an error to report.
func (s *Store) Outline(ctx context.Context, ref model.ChartRef) *Chart {
	if ref.Source == model.ChartLocal || ref.Source == model.ChartGit {
		return nil
	}
	outline, _ := s.outlines.Do(ref, func() (*Chart, error) { // it has no error of its own
		digest, locked := s.findDigest(ctx, ref)
		if !digestFormat.MatchString(digest) {
			return nil, nil
		}
		return &Chart{Digest: digest, RenderDigest: digest, lockedVersion: locked}, nil
	})
	return outline
}

// findDigest asks the lock, then the cache, and then the origin, as Get does. It also returns the version in the lock, if any.
func (s *Store) findDigest(ctx context.Context, ref model.ChartRef) (digest, locked string) {
	req, err := s.lockedRequest(ref)
	if err == nil {
		req, err = s.throughMirror(req)
	}
	// A signature, and a version that is given beside a digest, are checked against the archive.
	if err != nil || req.keyring != nil || req.manifest != "" && isExact(req.constraint) {
		return "", ""
	}
	if digest := s.pinnedDigest(req); req.digest != "" || s.cache.read(req.origin, digest) != nil {
		return digest, req.locked
	}
	found, err := s.resolve(ctx, req)
	if err != nil {
		return "", ""
	}
	return found.digest, req.locked
}

// Named gives an outline its name and version. A loaded chart keeps its own, and so does an outline whose lock names another version.
func (c *Chart) Named(name, version string) *Chart {
	if c.loaded != nil {
		return c
	}
	if c.lockedVersion != "" && !sameVersion(c.lockedVersion, version) {
		version = c.lockedVersion
	}
	return &Chart{Name: name, Version: version, Digest: c.Digest, RenderDigest: c.RenderDigest}
}

// BeyondDigest stands for the files that templates can read, and that a folder's digest leaves out: the
// signatures under charts/.
func (c *Chart) BeyondDigest() (digests []string) {
	if c.loaded == nil || c.packed {
		return nil
	}
	for _, part := range slices.AppendSeq([]*chart.Chart{c.loaded}, descendants(c.loaded)) {
		for _, file := range part.Files {
			if strings.HasPrefix(file.Name, "charts/") {
				digests = append(digests, file.Name+" "+digestOf(file.Data))
			}
		}
	}
	return digests
}

// HasWarnings reports whether loading the chart gives a warning.
func (c *Chart) HasWarnings() bool {
	for sub := range descendants(c.loaded) {
		if missingDependencies(sub) != "" {
			return true
		}
	}
	return len(c.UnreadByHelm3()) > 0
}
