package charts

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

const ociScheme = "oci://"

// origin is a place that serves charts, with all that it takes to reach it.
type origin struct {
	// url is a Helm repository, an archive, or the oci:// folder that holds a chart. It
	// has no credentials, but its query may be a token: print address instead.
	url                string
	username, password string
	passCredentials    bool
	plainHTTP          bool
	tls                tlsSettings
	mirror             bool
}

func (o origin) isRegistry() bool { return strings.HasPrefix(o.url, ociScheme) }

// address identifies the origin in the cache, the lock file and messages. A query may
// be a secret and may also select the chart, so a hash stands in for it.
func (o origin) address() string {
	base, query, found := strings.Cut(o.url, "?")
	if !found {
		return base
	}
	return base + "?" + shortHash(query)
}

func (o origin) String() string {
	if o.mirror {
		return "the mirror " + printable(o.url)
	}
	return printable(o.url)
}

func shortHash(text string) string {
	return strings.TrimPrefix(digestOf([]byte(text)), "sha256:")[:24]
}

// printable drops an address's credentials and query.
func printable(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		// There is no telling where a password ends, so all that could be one goes.
		address, _, _ = strings.Cut(address[strings.LastIndex(address, "@")+1:], "?")
		return address
	}
	parsed.User = nil
	parsed.RawQuery = ""
	parsed.Fragment = ""
	return parsed.String()
}

// newOrigin reaches an address with a repository's settings. Credentials in the address win.
func newOrigin(address string, settings model.Repository) (origin, error) {
	parsed, err := url.Parse(address)
	// The parser's error is dropped because it quotes the address.
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" && parsed.Scheme != "oci" {
		return origin{}, errors.New("the address must look like https://host/path or oci://host/path, " +
			"with special characters percent-encoded")
	}
	o := origin{
		username: settings.Username, password: settings.Password, passCredentials: settings.PassCredentials,
		plainHTTP: settings.PlainHTTP && parsed.Scheme == "oci",
		tls:       tlsSettings{settings.CAFile, settings.CertFile, settings.KeyFile, settings.SkipTLSVerify},
	}
	if parsed.User != nil {
		password, _ := parsed.User.Password()
		o.username = parsed.User.Username()
		o.password = cmp.Or(password, o.password)
	}
	parsed.User = nil
	parsed.Fragment = ""
	parsed.Path = strings.TrimRight(parsed.Path, "/")
	parsed.RawPath = strings.TrimRight(parsed.RawPath, "/")
	o.url = parsed.String()
	return o, nil
}

// mirrorOrigin takes only TLS settings from the state: its credentials are its own.
func (s *Store) mirrorOrigin() (origin, error) {
	declared := enclosing(s.options.Mirror, s.options.Repositories)
	declared.Username = ""
	declared.Password = ""
	declared.PassCredentials = false
	o, err := newOrigin(s.options.Mirror, declared)
	// An @ that is left over belongs to a password that was read as part of the address.
	if err != nil || o.isRegistry() || o.username == "" && strings.Contains(s.options.Mirror, "@") || strings.Contains(o.url, "@") {
		return origin{}, errors.New("KEELSON_CHART_MIRROR must be the address of a Helm repository, " +
			"https://[user:password@]host/path, with special characters percent-encoded")
	}
	o.mirror = true
	return o, nil
}

func repositoryAddress(repository model.Repository) string {
	if repository.OCI {
		return ociScheme + strings.TrimPrefix(repository.URL, ociScheme)
	}
	return repository.URL
}

// enclosing returns the innermost repository that the address lies under, or the zero value.
func enclosing(address string, repositories []model.Repository) model.Repository {
	within := func(address string) string { return strings.TrimRight(printable(address), "/") + "/" }
	var best model.Repository
	longest := 0
	for _, repository := range repositories {
		prefix := within(repositoryAddress(repository))
		if len(prefix) > longest && strings.HasPrefix(within(address), prefix) && sameHost(address, repositoryAddress(repository)) {
			best, longest = repository, len(prefix)
		}
	}
	return best
}

// sameHost reports whether credentials meant for the second address may go to the
// first: the same scheme, host and port, or the usual upgrade from HTTP to HTTPS.
func sameHost(target, home string) bool {
	a, errA := url.Parse(target)
	b, errB := url.Parse(home)
	if errA != nil || errB != nil || !strings.EqualFold(a.Hostname(), b.Hostname()) {
		return false
	}
	endpoint := func(u *url.URL) string {
		if u.Scheme == "http" {
			return "http:" + cmp.Or(u.Port(), "80")
		}
		return u.Scheme + ":" + cmp.Or(u.Port(), "443")
	}
	return endpoint(a) == endpoint(b) || endpoint(a) == "https:443" && endpoint(b) == "http:80"
}
