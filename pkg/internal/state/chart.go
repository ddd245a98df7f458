package state

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Chart returns a target's chart and the position of its declaration. The reference's Text and
// Version are set even with an error.
func (s *State) Chart(target *model.Target) (model.ChartRef, model.Position, error) {
	src := s.sources[target]
	ref, err := s.resolveChart(src, src.spec.Chart.WithValue(src.release.Chart), src.release.ChartVersion)
	ref.Verification = src.verification(target)
	return ref, src.spec.Chart.Position, err
}

// resolveChart works out what a chart's name refers to. As in Helmfile, a folder that exists
// wins over a repository of the same name; a hook may have made it since the state was read.
func (s *State) resolveChart(src *source, chart strictyaml.Text, version string) (model.ChartRef, error) {
	name := chart.Value
	ref := model.ChartRef{
		Text:          name,
		Location:      name,
		Version:       version,
		Devel:         isTrue(src.settings.Devel),
		SkipDeps:      isTrue(src.settings.SkipDeps),
		PlainHTTP:     isTrue(src.settings.PlainHTTP) || s.Overrides.PlainHTTP,
		SkipTLSVerify: isTrue(src.settings.InsecureSkipTLSVerify),
	}
	folder := chart.Abs(name)
	repositoryName, chartName, _ := strings.Cut(name, "/")
	repository, declared := src.doc.repositories[repositoryName]
	if !declared && chartName != "" && !exists(folder) {
		repository, declared = s.addedRepository(repositoryName)
	}
	switch {
	case gitsource.Is(name):
		ref.Source = model.ChartGit
	case strings.HasPrefix(name, "oci://"):
		ref.Source = model.ChartOCI
	case strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://"):
		ref.Source = model.ChartURL
	case strings.Contains(name, "://") || strings.Contains(name, "::"):
		return ref, chart.Errorf("chart %q: this kind of address is not supported; "+
			"use a repository, a registry, a URL of a .tgz, git::https://…, or a local folder", name)
	case declared && chartName != "" && !exists(filepath.Join(folder, "Chart.yaml")):
		ref.Source = model.ChartRepository
		if gitsource.Is(repository.URL) {
			ref.Source = model.ChartGit
		}
		ref.Repository = repository
		ref.Location = chartName
		ref.Unlocked = !src.doc.top.dialect.Locks(&src.doc.spec, repositoryName)
	case exists(folder):
		ref.Source = model.ChartLocal
		ref.Location = folder
	default:
		return ref, src.doc.unknownChart(chart)
	}
	return ref, nil
}

// addedRepository looks among the repositories that the user has added to Helm.
func (s *State) addedRepository(name string) (model.Repository, bool) {
	if s.options.Added == nil {
		return model.Repository{}, false
	}
	for _, repository := range s.options.Added() {
		if repository.Name == name {
			return repository, true
		}
	}
	return model.Repository{}, false
}

// unknownChart explains a chart that is neither a folder nor in a repository, by which of the two it looks like.
func (doc *document) unknownChart(chart strictyaml.Text) error {
	name := chart.Value
	repositoryName, chartName, _ := strings.Cut(name, "/")
	if chartName == "" || strings.HasPrefix(name, ".") || filepath.IsAbs(name) || exists(chart.Abs(repositoryName)) {
		folder := chart.Abs(name)
		return chart.Errorf("the chart %s does not exist; %s", textfile.Display(folder),
			nearestFile(folder, "give a path that is relative to the file that holds it, or repository/name"))
	}
	remedy := "declare it with its url"
	if len(doc.repositories) > 0 {
		remedy = suggest.Hint(repositoryName, slices.Collect(maps.Keys(doc.repositories)))
	}
	return chart.Errorf("chart %q is not a folder, and no repository %q is declared under repositories; %s", name, repositoryName, remedy)
}

// Dependencies returns the charts that a release adds to its own.
func (s *State) Dependencies(target *model.Target) (dependencies []model.Dependency, err error) {
	src := s.sources[target]
	var problems errlist.List
	for _, spec := range src.spec.Dependencies {
		if spec.Chart.Value == "" {
			problems.Add(spec.Errorf("a dependency needs a chart"))
			continue
		}
		ref, err := s.resolveChart(src, spec.Chart, spec.Version.Value)
		ref.Unlocked = true
		ref.Verification = src.verification(target).ForDependency()
		dependencies = append(dependencies, model.Dependency{Chart: ref, Alias: spec.Alias})
		problems.Add(err)
	}
	return dependencies, problems.Err()
}
