package state

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// stateFileData is .State in the templates of output paths.
type stateFileData struct{ BaseName, Path, AbsPath, AbsPathSHA1 string }

func (doc *document) fileData() stateFileData {
	name := filepath.Base(doc.path)
	return stateFileData{
		BaseName:    strings.TrimSuffix(name, filepath.Ext(name)),
		Path:        name,
		AbsPath:     doc.path,
		AbsPathSHA1: fmt.Sprintf("%.4x", sha1.Sum([]byte(doc.path))),
	}
}

// pathData is the dot of the templates of output paths.
type pathData struct {
	templateData
	Release   pathRelease
	State     stateFileData
	OutputDir string
	ChartName string
}

// pathRelease adds Helmfile's other name for the chart's version.
type pathRelease struct {
	releaseData
	Version string
}

func (s *State) renderPath(ctx context.Context, target *model.Target, source tmpl.Source, data pathData) (string, error) {
	src := s.sources[target]
	common, err := s.reader.data(ctx, src.site.scope, source.Text)
	if err != nil {
		return "", err
	}
	data.templateData = src.forFiles(common)
	data.Release = pathRelease{src.release, src.release.ChartVersion}
	data.State = src.doc.fileData()
	return s.reader.engine.Render(ctx, source, data)
}

// OutputDir returns the folder for a target's manifests, from a template as Helmfile's
// --output-dir-template takes it.
func (s *State) OutputDir(ctx context.Context, target *model.Target, dir, template string) (string, error) {
	fallback := "{{ .OutputDir }}/{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}-{{ .Release.Name }}"
	if target.Cluster.Declared {
		fallback = "{{ .OutputDir }}/" + target.ID.String()
	}
	return s.ChartDir(ctx, target, "", dir, cmp.Or(template, fallback))
}

// ChartDir is OutputDir for fetch, whose template has the chart's name too.
func (s *State) ChartDir(ctx context.Context, target *model.Target, chartName, dir, template string) (string, error) {
	source := tmpl.Source{Name: "--output-dir-template", Dir: ".", Text: template}
	return s.renderPath(ctx, target, source, pathData{OutputDir: cmp.Or(dir, "."), ChartName: chartName})
}

// ValuesPath returns where write-values puts a target's file. An empty template gives Helmfile's
// default, with a folder for each cluster where the state declares clusters.
func (s *State) ValuesPath(ctx context.Context, target *model.Target, template string) (string, error) {
	src := s.sources[target]
	if template == "" {
		template = "{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}/{{ .Release.Name }}.yaml"
		if src.doc.hasClusters() {
			template = strings.Replace(template, "/", "/{{ .Cluster.Name }}/", 1)
		}
	}
	dir := filepath.Dir(src.doc.path)
	if src.doc.remote {
		dir = "." // the file must not go into the git cache
	}
	path, err := s.renderPath(ctx, target, tmpl.Source{Name: "--output-file-template", Dir: dir, Text: template}, pathData{})
	if err != nil {
		return "", fmt.Errorf("%w; it has .State, .Release, .Environment and .Cluster", err)
	}
	return filepath.Abs(strictyaml.Place{Dir: dir}.Abs(path))
}
