package charts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

var digestFormat = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// request is a remote chart in one form, however the state spelt it.
type request struct {
	origin origin
	// name and constraint are empty when the origin is the archive itself.
	name string
	// constraint is a version, a range, or a registry's tag.
	constraint string
	// manifest is the digest that an OCI reference gives after @.
	manifest string

	// locked is the version that a lock chose, and digest the archive that it demands.
	locked, digest string
	// fresh asks the origin even when the cache has the answer.
	fresh bool
	// keyring, if set, must have the key that signed the archive.
	keyring *keyring
}

// isRange reports whether the chart is chosen by comparing versions, an exact one
// included, and not by a URL, a digest or a tag such as "stable".
func (r request) isRange() bool {
	return r.name != "" && r.manifest == "" && isConstraint(r.constraint)
}

// version is what to ask the origin for. A lock cannot narrow a tag, since the version
// inside the chart need not be a tag too.
func (r request) version() string {
	if r.locked != "" && r.isRange() {
		return r.locked
	}
	return r.constraint
}

// pin is the name under which the cache knows this chart, or empty if the answer can change.
func (r request) pin() string {
	switch {
	case r.manifest != "":
		return r.name + "@" + r.manifest
	case r.name != "" && isExact(r.version()):
		return pinName(r.name, r.version())
	default:
		return ""
	}
}

func pinName(name, version string) string { return name + ":" + strings.TrimPrefix(version, "v") }

func newRequest(ref model.ChartRef, repositories []model.Repository) (request, error) {
	settings, address := ref.Repository, repositoryAddress(ref.Repository)
	if ref.Source != model.ChartRepository {
		settings, address = enclosing(ref.Location, repositories), ref.Location
	} else if settings.OCI {
		address = strings.TrimRight(address, "/") + "/" + ref.Location
	}
	req := request{name: ref.Location, constraint: strings.TrimSpace(ref.Version)}
	if strings.HasPrefix(address, ociScheme) {
		var err error
		address, req, err = splitReference(address, req.constraint)
		if err != nil {
			return request{}, err
		}
		if ref.Source != model.ChartRepository {
			settings = enclosing(address+"/"+req.name, repositories)
		}
	}
	settings.PlainHTTP = settings.PlainHTTP || ref.PlainHTTP
	settings.SkipTLSVerify = settings.SkipTLSVerify || ref.SkipTLSVerify
	var err error
	req.origin, err = newOrigin(address, settings)
	if err != nil {
		return request{}, err
	}
	switch {
	case ref.Source == model.ChartURL:
		req.name = ""
		req.constraint = ""
	case req.constraint == "" && ref.Devel:
		req.constraint = anyVersion
	case req.constraint == "":
		req.constraint = anyRelease
	case !isConstraint(req.constraint) && (!req.origin.isRegistry() || !tagFormat.MatchString(req.constraint)):
		return request{}, fmt.Errorf("%q is neither a version nor a range; write it like 1.2.3, ~1.2 or \">=1.2 <2\"", req.constraint)
	}
	return req, nil
}

// splitReference takes oci://host/folder/name[:tag][@digest] apart. As in Helmfile, the
// digest may follow the version instead.
func splitReference(reference, version string) (folder string, req request, err error) {
	slash := strings.LastIndex(reference, "/")
	last, manifest, _ := strings.Cut(reference[slash+1:], "@")
	name, tag, _ := strings.Cut(last, ":")
	if slash < len(ociScheme) || name == "" {
		return "", req, errors.New("the address must name a chart, as in oci://host/path/name")
	}
	version, afterVersion, _ := strings.Cut(version, "@")
	tag, version = tagVersion(tag), tagVersion(version)
	req = request{name: name, constraint: cmp.Or(tag, version), manifest: cmp.Or(manifest, afterVersion)}
	switch {
	case tag != "" && version != "" && tag != version:
		err = fmt.Errorf("the address says %s and version says %s; remove one", tag, version)
	case afterVersion != "" && afterVersion != req.manifest:
		err = errors.New("the address and version give different digests; remove one")
	case req.manifest != "" && !digestFormat.MatchString(req.manifest):
		err = errors.New("a digest must be sha256: and 64 hexadecimal digits")
	}
	return reference[:slash], req, err
}
