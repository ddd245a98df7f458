package charts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

func (s *Store) resolveInRepository(ctx context.Context, req request) (offer, error) {
	entry, err := s.findInIndex(ctx, req)
	if err != nil {
		return offer{}, err
	}
	address := entry.URLs[0]
	if strings.HasPrefix(address, ociScheme) {
		// Repositories that have moved to a registry keep an index that points there.
		moved, err := newRequest(model.ChartRef{Source: model.ChartOCI, Location: address}, s.options.Repositories)
		if err != nil {
			return offer{}, fmt.Errorf("the index of %s points to %s: %w", req.origin, printable(address), err)
		}
		if moved.constraint == anyRelease {
			moved.constraint = entry.Version
		}
		found, err := s.resolveInRegistry(ctx, moved)
		found.version = entry.Version
		return found, err
	}
	address, err = resolveAddress(req.origin, address)
	if err != nil {
		return offer{}, fmt.Errorf("the index of %s has a malformed address for version %s; tell the repository's owner",
			req.origin, entry.Version)
	}
	found := s.offerAt(req.origin, address)
	found.version = entry.Version
	if digest := "sha256:" + strings.TrimPrefix(strings.ToLower(entry.Digest), "sha256:"); digestFormat.MatchString(digest) {
		found.digest = digest
	}
	return found, nil
}

func (s *Store) index(ctx context.Context, from origin) (*index, error) {
	return s.indexes.Do(from, func() (*index, error) {
		address, err := resolveAddress(from, "index.yaml")
		if err != nil {
			return nil, err
		}
		data, err := s.httpGet(ctx, from, address, http.Header{})
		if err != nil {
			return nil, err
		}
		return newIndex(data), nil
	})
}

// noChartError says that a repository was read, and has no chart of the name.
type noChartError struct{ error }

// indexEntries returns the versions of a chart, of which there is at least one.
func (s *Store) indexEntries(ctx context.Context, req request) ([]indexEntry, error) {
	idx, err := s.index(ctx, req.origin)
	if err != nil {
		return nil, err
	}
	entries, err := idx.entries(req.name)
	if err != nil {
		return nil, fmt.Errorf("the index.yaml of %s is not a Helm repository's index (%w); check the address", req.origin, err)
	}
	if len(entries) == 0 {
		others := slices.DeleteFunc(idx.names(), func(name string) bool { return name == req.name })
		return nil, noChartError{fmt.Errorf("%s has no chart %q; %s", req.origin, req.name, suggest.Hint(req.name, others))}
	}
	return entries, nil
}

func (s *Store) findInIndex(ctx context.Context, req request) (indexEntry, error) {
	entries, err := s.indexEntries(ctx, req)
	if err != nil {
		return indexEntry{}, err
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := pick(versions, req.version(), req.origin)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, version)], nil
}

// resolveAddress resolves an address from an index. As in Helm, a relative one keeps the
// repository's query, which is how some object stores take a token.
func resolveAddress(repository origin, address string) (string, error) {
	base, errBase := url.Parse(repository.url)
	relative, err := url.Parse(address)
	if errBase != nil || err != nil {
		return "", errors.New("malformed address")
	}
	resolved := base.JoinPath("/").ResolveReference(relative)
	if relative.Host == "" && base.RawQuery != "" {
		resolved.RawQuery = base.RawQuery
	}
	return resolved.String(), nil
}

// offerAt offers the archive at an address, with the provenance file beside it.
func (s *Store) offerAt(from origin, address string) offer {
	return offer{
		download:   func(ctx context.Context) ([]byte, error) { return s.getArchive(ctx, from, address) },
		provenance: func(ctx context.Context) ([]byte, error) { return s.getProvenance(ctx, from, address) },
	}
}

func (s *Store) getProvenance(ctx context.Context, from origin, archiveAddress string) ([]byte, error) {
	address, _, _ := strings.Cut(archiveAddress, "#")
	address, query, hasQuery := strings.Cut(address, "?")
	address += provenanceSuffix
	if hasQuery {
		address += "?" + query
	}
	data, err := s.httpGet(ctx, from, address, http.Header{})
	if refusal, ok := errors.AsType[answerError](err); ok && refusal.status == http.StatusNotFound {
		return nil, errUnsigned
	}
	return data, err
}

func (s *Store) getArchive(ctx context.Context, from origin, address string) ([]byte, error) {
	// Some servers label a .tgz as gzip-encoded. Naming an encoding stops Go from unpacking it.
	return s.httpGet(ctx, from, address, http.Header{
		"Accept":          {"application/gzip,application/octet-stream,*/*;q=0.1"},
		"Accept-Encoding": {"identity"},
	})
}

func (s *Store) httpGet(ctx context.Context, from origin, address string, header http.Header) ([]byte, error) {
	authorize := func(req *http.Request) {
		req.Header.Del("Authorization")
		if from.username+from.password != "" && (from.passCredentials || sameHost(req.URL.String(), from.url)) {
			req.SetBasicAuth(from.username, from.password)
		}
	}
	client, err := s.client(from.tls, func(next, _ *http.Request) { authorize(next) })
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, connectionError(from, address, err)
	}
	req.Header = header
	req.Header.Set("User-Agent", userAgent)
	authorize(req)
	resp, err := client.Do(req)
	if err != nil {
		return nil, connectionError(from, address, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, statusError(from, resp.Request.URL.String(), resp.StatusCode, "")
	}
	return io.ReadAll(resp.Body)
}
