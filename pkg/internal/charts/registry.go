package charts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/helmpath"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

// The media types under which Helm pushes a chart's archive, and did before 3.7.
const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
)

var (
	errNotInRegistry = errors.New("not found")
	// queries matches the signature of an address that a download was redirected to.
	queries = regexp.MustCompile(`\?[^\s"]+`)
)

// registryKey tells apart the clients that cannot share tokens.
type registryKey struct {
	host, username, password string
	tls                      tlsSettings
}

// resolveInRegistry uses ORAS, as Helm does. Helm's own client takes no context.
func (s *Store) resolveInRegistry(ctx context.Context, req request) (offer, error) {
	repository, err := s.registryRepository(req)
	if err != nil {
		return offer{}, err
	}
	if req.manifest != "" {
		return s.readManifest(ctx, repository, req, req.manifest)
	}
	version := req.version()
	if isExact(version) || !isConstraint(version) {
		found, err := s.readManifest(ctx, repository, req, version)
		if !errors.Is(err, errNotInRegistry) {
			return found, err
		}
	}
	tags, err := s.tags.Do(item{origin: req.origin, name: req.name}, func() ([]string, error) {
		var tags []string
		err := repository.Tags(ctx, "", func(page []string) error {
			tags = append(tags, page...)
			return nil
		})
		return tags, registryError(req, err)
	})
	if err != nil {
		return offer{}, err
	}
	// Tags such as 20240101 or 1 parse as versions, and would win every open range.
	var versions []string
	for _, tag := range tags {
		if tag = tagVersion(tag); isExact(tag) || tag == version {
			versions = append(versions, tag)
		}
	}
	if version, err = pick(versions, version, req.origin); err != nil {
		return offer{}, err
	}
	return s.readManifest(ctx, repository, req, version)
}

// readManifest finds the archive for a version, a tag or a manifest's digest.
func (s *Store) readManifest(ctx context.Context, repository *remote.Repository, req request, version string) (offer, error) {
	return s.manifests.Do(item{req.origin, req.name, version}, func() (offer, error) {
		descriptor, body, err := repository.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
		if err != nil {
			return offer{}, registryError(req, err)
		}
		defer func() { _ = body.Close() }()
		data, err := content.ReadAll(body, descriptor)
		if err != nil {
			return offer{}, registryError(req, err)
		}
		var manifest ocispec.Manifest
		err = json.Unmarshal(data, &manifest)
		at := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
			return layer.MediaType == chartLayer || layer.MediaType == legacyChartLayer
		})
		if err != nil || at < 0 || !digestFormat.MatchString(string(manifest.Layers[at].Digest)) {
			return offer{}, fmt.Errorf("%s in %s is not a Helm chart; check that the address is not a container image's", version, req.origin)
		}
		layer := manifest.Layers[at]
		return offer{version: version, digest: string(layer.Digest), download: func(ctx context.Context) ([]byte, error) {
			body, err := repository.Blobs().Fetch(ctx, layer)
			if err != nil {
				return nil, registryError(req, err)
			}
			defer func() { _ = body.Close() }()
			return io.ReadAll(body)
		}}, nil
	})
}

func (s *Store) registryRepository(req request) (*remote.Repository, error) {
	from := req.origin
	repository, err := remote.NewRepository(strings.TrimPrefix(from.url, ociScheme) + "/" + req.name)
	if err != nil {
		return nil, errors.New("not a valid address in a registry, where names have only lower-case letters, digits and separators")
	}
	repository.PlainHTTP = from.plainHTTP
	key := registryKey{repository.Reference.Registry, from.username, from.password, from.tls}
	repository.Client, err = s.registries.Do(key, func() (*auth.Client, error) {
		roundTripper, err := s.transport(from.tls)
		if err != nil {
			return nil, err
		}
		client := &auth.Client{Cache: auth.NewCache(), Credential: s.storedLogin, Client: &http.Client{
			Transport: roundTripper,
			CheckRedirect: func(next *http.Request, via []*http.Request) error {
				if len(via) >= maxRedirects {
					return errors.New("too many redirects")
				}
				// ORAS compares each hop with the one before, and Go copies the header anew for each.
				if !sameHost(next.URL.String(), via[0].URL.String()) {
					next.Header.Del("Authorization")
				}
				return nil
			},
		}}
		if from.username+from.password != "" {
			client.Credential = auth.StaticCredential(key.host, auth.Credential{Username: from.username, Password: from.password})
		}
		client.SetUserAgent(userAgent)
		return client, nil
	})
	return repository, err
}

// storedLogin finds what `helm registry login` or `docker login` saved. A store that
// cannot be read must not stand in the way of a public chart.
func (s *Store) storedLogin(ctx context.Context, host string) (auth.Credential, error) {
	helmConfig := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	for _, source := range []struct {
		owner string
		open  func(credentials.StoreOptions) (*credentials.DynamicStore, error)
	}{
		{"Helm", func(o credentials.StoreOptions) (*credentials.DynamicStore, error) {
			return credentials.NewStore(helmConfig, o)
		}},
		{"Docker", credentials.NewStoreFromDocker},
	} {
		login := auth.EmptyCredential
		store, err := source.open(credentials.StoreOptions{})
		if err == nil {
			login, err = credentials.Credential(store)(ctx, host)
		}
		switch {
		case err == nil && login != auth.EmptyCredential:
			return login, nil
		case err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil:
			// The error is not shown: it can quote the stored password.
			s.warn("%s's stored login for %s cannot be read, so it is not used; check its config.json and credential helper", source.owner, host)
		}
	}
	return auth.EmptyCredential, nil
}

func registryError(req request, err error) error {
	address := req.origin.url + "/" + req.name
	response, answered := errors.AsType[*errcode.ErrorResponse](err)
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errdef.ErrNotFound), answered && response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w in %s; check the chart's name, and its digest if it has one", errNotInRegistry, req.origin)
	case answered:
		return statusError(req.origin, address, response.StatusCode)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError(req.origin, address, http.StatusUnauthorized)
	case unreachable:
		return connectionError(req.origin, address, err)
	default:
		return fmt.Errorf("%s gave an answer that cannot be used: %s", printable(address), queries.ReplaceAllString(err.Error(), ""))
	}
}
