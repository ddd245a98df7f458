package state

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
)

func (s *State) addRepositories(doc *document) (err error) {
	doc.repositories, err = repositories(doc)
	for _, name := range slices.Sorted(maps.Keys(doc.repositories)) {
		repository := doc.repositories[name]
		s.options.Redactor.Add(repository.Password)
		if !slices.Contains(s.Repositories, repository) {
			s.Repositories = append(s.Repositories, repository)
		}
	}
	return err
}

// repositories returns a document's repositories by name. One may be declared twice, if in the same way.
func repositories(doc *document) (map[string]model.Repository, error) {
	var problems errlist.List
	found := map[string]model.Repository{}
	first := map[string]model.Position{}
	for _, spec := range doc.spec.Repositories {
		repository, err := readRepository(spec)
		problems.Add(err)
		if earlier, ok := found[spec.Name]; ok && earlier != repository {
			problems.Add(spec.Errorf("repository %q is declared differently at %s; give each its own name", spec.Name, first[spec.Name]))
			continue
		}
		found[spec.Name] = repository
		first[spec.Name] = spec.Position
	}
	return found, problems.Err()
}

func readRepository(spec statefile.RepositorySpec) (model.Repository, error) {
	variable := strings.ToUpper(strings.ReplaceAll(spec.Name, "-", "_"))
	address, isOCI := strings.CutPrefix(spec.URL, "oci://")
	repository := model.Repository{
		Name:            spec.Name,
		URL:             address,
		OCI:             spec.OCI || isOCI,
		Username:        cmp.Or(spec.Username, os.Getenv(variable+"_USERNAME")),
		Password:        cmp.Or(spec.Password, os.Getenv(variable+"_PASSWORD")),
		CAFile:          spec.Abs(spec.CAFile),
		CertFile:        spec.Abs(spec.CertFile),
		KeyFile:         spec.Abs(spec.KeyFile),
		PassCredentials: spec.PassCredentials,
		SkipTLSVerify:   spec.SkipTLSVerify,
		PlainHTTP:       spec.PlainHTTP,
		Verify:          spec.Verify,
		Keyring:         spec.Abs(spec.Keyring),
	}
	if spec.Name == "" || spec.URL == "" {
		return repository, spec.Errorf("a repository needs a name and a url")
	}
	if repository.OCI {
		if strings.Contains(address, "://") {
			return repository, spec.Errorf("the url of OCI repository %q must be host/path, with no scheme", spec.Name)
		}
		return repository, nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" && !gitsource.Is(address) {
		return repository, spec.Errorf("the url of repository %q must start with https://, http:// or git+https://; "+
			"for a registry, set oci: true", spec.Name)
	}
	if password, ok := parsed.User.Password(); ok {
		repository.Username = parsed.User.Username()
		repository.Password = password
		parsed.User = nil
		repository.URL = parsed.String()
	}
	return repository, nil
}
