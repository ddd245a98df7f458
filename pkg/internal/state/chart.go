package state

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Chart returns a target's chart as declared, and where. Text and Version are set even
// with an error.
func (s *State) Chart(target *model.Target) (model.ChartRef, model.Position, error) {
	src := s.sources[target]
	ref, err := s.resolveChart(src, text{src.spec.Chart.place, src.release.Chart}, src.release.ChartVersion)
	return ref, src.spec.Chart.Position, err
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
