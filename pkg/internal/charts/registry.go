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
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/keelson/keelson/pkg/internal/redact"
)

// The media types under which Helm pushes a chart's archive, and did before 3.7.
const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
)

// provenanceLayer is the media type under which Helm pushes the .prov file that lies beside an archive.
const provenanceLayer = "application/vnd.cncf.helm.chart.provenance.v1.prov"

const (
	// maxTagPages ends a list whose links go round in a circle.
	maxTagPages = 1000
	// maxManifests is how many are read in search of the chart in an image index.
	maxManifests = 20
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
	tags, err := s.listTags(ctx, repository, req)
	if err != nil {
		return offer{}, err
	}
	// Tags such as 20240101 or 1 parse as versions, and would win every open range.
	var versions []string
	for _, tag := range tags {
		tag = tagVersion(tag)
		if isExact(tag) || tag == version {
			versions = append(versions, tag)
		}
	}
	// Helm does not see tags such as v1.5.0, so they count only where it would find nothing.
	seen := slices.DeleteFunc(slices.Clone(versions), func(tag string) bool { return strings.HasPrefix(tag, "v") })
	if slices.ContainsFunc(seen, func(tag string) bool { return satisfies(tag, version) }) {
		versions = seen
	}
	version, err = pick(versions, version, req.origin)
	if err != nil {
		return offer{}, err
	}
	return s.readManifest(ctx, repository, req, version)
}

func (s *Store) listTags(ctx context.Context, repository *remote.Repository, req request) ([]string, error) {
	return s.tags.Do(item{origin: req.origin, name: req.name}, func() ([]string, error) {
		var tags []string
		err := repository.Tags(ctx, "", func(page []string) error {
			tags = append(tags, page...)
			return nil
		})
		return tags, registryError(req, err)
	})
}

// readManifest finds the archive for a version, a tag or a manifest's digest.
func (s *Store) readManifest(ctx context.Context, repository *remote.Repository, req request, version string) (offer, error) {
	return s.manifests.Do(item{req.origin, req.name, version}, func() (offer, error) {
		layers, err := findChartLayers(ctx, repository, strings.ReplaceAll(version, "+", "_"))
		if err != nil {
			return offer{}, registryError(req, err)
		}
		if !digestFormat.MatchString(string(layers.archive.Digest)) {
			return offer{}, fmt.Errorf("%s in %s is not a Helm chart; check that the address is not a container image's",
				version, req.origin)
		}
		fetch := func(ctx context.Context, layer ocispec.Descriptor) ([]byte, error) {
			body, err := repository.Blobs().Fetch(ctx, layer)
			if err != nil {
				return nil, registryError(req, err)
			}
			defer func() { _ = body.Close() }()
			return io.ReadAll(body)
		}
		return offer{
			version:  version,
			digest:   string(layers.archive.Digest),
			download: func(ctx context.Context) ([]byte, error) { return fetch(ctx, layers.archive) },
			metadata: func(ctx context.Context) ([]byte, error) { return fetch(ctx, layers.config) },
			provenance: func(ctx context.Context) ([]byte, error) {
				if !digestFormat.MatchString(string(layers.provenance.Digest)) {
					return nil, errUnsigned
				}
				return fetch(ctx, layers.provenance)
			},
		}, nil
	})
}

// chartLayers are the layers of a chart's manifest. One that is not there is the zero value.
type chartLayers struct{ archive, provenance, config ocispec.Descriptor }

// findChartLayers looks into an image index too, as Helm does.
func findChartLayers(ctx context.Context, repository *remote.Repository, reference string) (chartLayers, error) {
	queue := []string{reference}
	for i := 0; i < min(len(queue), maxManifests); i++ {
		descriptor, body, err := repository.FetchReference(ctx, queue[i])
		if err != nil {
			return chartLayers{}, err
		}
		data, err := content.ReadAll(body, descriptor)
		var manifest struct {
			Config            ocispec.Descriptor
			Layers, Manifests []ocispec.Descriptor
		}
		err = cmp.Or(err, body.Close(), json.Unmarshal(data, &manifest))
		if err != nil {
			return chartLayers{}, err
		}
		if archive := firstLayer(manifest.Layers, chartLayer, legacyChartLayer); archive.MediaType != "" {
			return chartLayers{archive, firstLayer(manifest.Layers, provenanceLayer), manifest.Config}, nil
		}
		for _, child := range manifest.Manifests {
			queue = append(queue, string(child.Digest))
		}
	}
	return chartLayers{}, nil
}

func firstLayer(layers []ocispec.Descriptor, mediaTypes ...string) ocispec.Descriptor {
	for _, layer := range layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return layer
		}
	}
	return ocispec.Descriptor{}
}

func (s *Store) registryRepository(req request) (*remote.Repository, error) {
	from := req.origin
	repository, err := remote.NewRepository(strings.TrimPrefix(from.url, ociScheme) + "/" + req.name)
	if err != nil {
		return nil, errors.New("not a valid address in a registry, where names have only lower-case letters, digits and separators")
	}
	repository.PlainHTTP = from.plainHTTP
	repository.TagListMaxPages = maxTagPages
	key := registryKey{repository.Reference.Registry, from.username, from.password, from.tls}
	repository.Client, err = s.registries.Do(key, func() (*auth.Client, error) {
		// ORAS drops the credentials only on the hop that leaves the host, and Go copies them from the first
		// request again for each later hop. So every hop is compared with the first request.
		plain, err := s.client(from.tls, func(next, first *http.Request) {
			if !sameHost(next.URL.String(), first.URL.String()) {
				next.Header.Del("Authorization")
			}
		})
		if err != nil {
			return nil, err
		}
		client := &auth.Client{Cache: auth.NewCache(), Credential: s.storedLogin, Client: plain}
		if from.username+from.password != "" {
			client.Credential = auth.StaticCredential(key.host, auth.Credential{Username: from.username, Password: from.password})
		}
		client.SetUserAgent(userAgent)
		return client, nil
	})
	return repository, err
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
		return statusError(req.origin, address, response.StatusCode, registryMessage(response.Errors, req.origin))
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError(req.origin, address, http.StatusUnauthorized, "")
	case unreachable:
		return connectionError(req.origin, address, err)
	default:
		return fmt.Errorf("%s gave an answer that cannot be used: %s; "+
			"check that the address is a registry's, and that no proxy answers in its place",
			printable(address), queries.ReplaceAllString(err.Error(), ""))
	}
}

// registryMessage quotes the start of the first error in a body, which often is the only place that
// tells an expired login from a quota or a missing permission.
func registryMessage(said errcode.Errors, from origin) string {
	if len(said) == 0 {
		return ""
	}
	text := queries.ReplaceAllString(strings.TrimSuffix(said[0].Code+": "+said[0].Message, ": "), "")
	if from.password != "" {
		text = strings.ReplaceAll(text, from.password, redact.Mask)
	}
	return fmt.Sprintf(" (%.300q)", text)
}
