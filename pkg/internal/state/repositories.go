package state

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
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

// repositories allows two included files to declare the same repository in the same way.
func repositories(doc *document) (map[string]model.Repository, error) {
	var problems errlist.List
	found := map[string]model.Repository{}
	first := map[string]model.Position{}
	for _, spec := range doc.spec.Repositories {
		repository, err := spec.resolve()
		problems.Add(err)
		if earlier, ok := found[spec.Name]; ok && earlier != repository {
			problems.Add(spec.Errorf("repository %q is declared differently at %s; give each its own name", spec.Name, first[spec.Name]))
			continue
		}
		found[spec.Name], first[spec.Name] = repository, spec.Position
	}
	return found, problems.Err()
}

func (spec repositorySpec) resolve() (model.Repository, error) {
	variable := strings.ToUpper(strings.ReplaceAll(spec.Name, "-", "_"))
	address, isOCI := strings.CutPrefix(spec.URL, "oci://")
	repository := model.Repository{
		Name: spec.Name, URL: address, OCI: spec.OCI || isOCI,
		Username: cmp.Or(spec.Username, os.Getenv(variable+"_USERNAME")),
		Password: cmp.Or(spec.Password, os.Getenv(variable+"_PASSWORD")),
		CAFile:   spec.abs(spec.CAFile), CertFile: spec.abs(spec.CertFile), KeyFile: spec.abs(spec.KeyFile),
		PassCredentials: spec.PassCredentials, SkipTLSVerify: spec.SkipTLSVerify, PlainHTTP: spec.PlainHTTP,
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
		return repository, spec.Errorf("the url of repository %q must start with https://, http:// or git+https://; for a registry, set oci: true", spec.Name)
	}
	if password, ok := parsed.User.Password(); ok {
		repository.Username, repository.Password = parsed.User.Username(), password
		parsed.User = nil
		repository.URL = parsed.String()
	}
	return repository, nil
}

// resolveChart works out what a chart's name refers to. As in Helmfile, a folder that exists
// wins over a repository of the same name; a hook may have made it since the state was read.
func (s *State) resolveChart(src *source, chart text, version string) (model.ChartRef, error) {
	at, name, settings := chart.place, chart.value, src.settings
	ref := model.ChartRef{
		Text: name, Location: name, Version: version,
		Devel: is(settings.Devel), SkipDeps: is(settings.SkipDeps),
		PlainHTTP: is(settings.PlainHTTP), SkipTLSVerify: is(settings.InsecureSkipTLSVerify),
	}
	repositoryName, chartName, _ := strings.Cut(name, "/")
	repository, declared := src.doc.repositories[repositoryName]
	if !declared && chartName != "" && s.options.Added != nil && !exists(at.abs(name)) {
		added := s.options.Added()
		if i := slices.IndexFunc(added, func(r model.Repository) bool { return r.Name == repositoryName }); i >= 0 {
			repository, declared = added[i], true
		}
	}
	switch {
	case gitsource.Is(name):
		ref.Source = model.ChartGit
	case strings.HasPrefix(name, "oci://"):
		ref.Source = model.ChartOCI
	case strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://"):
		ref.Source = model.ChartURL
	case strings.Contains(name, "://") || strings.Contains(name, "::"):
		return ref, at.Errorf("chart %q: this kind of address is not supported; use a repository, a registry, a URL of a .tgz, git::https://…, or a local folder", name)
	case declared && chartName != "" && !exists(filepath.Join(at.abs(name), "Chart.yaml")):
		ref.Source, ref.Repository, ref.Location = model.ChartRepository, repository, chartName
		// Helmfile locks a chart only in a file that declares its repository.
		ref.Unlocked = !src.doc.top.native && !slices.ContainsFunc(src.doc.spec.Repositories, func(r repositorySpec) bool { return r.Name == repositoryName })
		if gitsource.Is(repository.URL) {
			ref.Source = model.ChartGit
		}
	case exists(at.abs(name)):
		ref.Source, ref.Location = model.ChartLocal, at.abs(name)
	case chartName == "" || strings.HasPrefix(name, ".") || filepath.IsAbs(name) || exists(at.abs(repositoryName)):
		return ref, at.Errorf("the chart %s does not exist; %s", textfile.Display(at.abs(name)),
			nearestFile(at.abs(name), "give a path that is relative to the file that holds it, or repository/name"))
	default:
		remedy := "declare it with its url"
		if len(src.doc.repositories) > 0 {
			remedy = suggest.Hint(repositoryName, slices.Collect(maps.Keys(src.doc.repositories)))
		}
		return ref, at.Errorf("chart %q is not a folder, and no repository %q is declared under repositories; %s", name, repositoryName, remedy)
	}
	return ref, nil
}

func is(flag *bool) bool { return flag != nil && *flag }
