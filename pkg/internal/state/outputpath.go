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

// OutputDir returns the folder for a target's manifests, from a template as Helmfile's
// --output-dir-template takes it.
func (s *State) OutputDir(ctx context.Context, target *model.Target, dir, template string) (string, error) {
	src := s.sources[target]
	data := struct {
		templateData
		OutputDir string
		State     stateFileData
	}{src.forFiles(src.site.scope.data()), cmp.Or(dir, "."), src.doc.fileData()}
	fallback := "{{ .OutputDir }}/{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}-{{ .Release.Name }}"
	if target.Cluster.Declared {
		fallback = "{{ .OutputDir }}/" + target.ID.String()
	}
	return s.reader.engine.Render(ctx, tmpl.Source{Name: "--output-dir-template", Dir: ".", Text: cmp.Or(template, fallback)}, data)
}

// pathData is the dot of write-values' template.
type pathData struct {
	State       stateFileData
	Release     releaseData
	Environment environmentData
	Cluster     *clusterData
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
	data := pathData{
		State:       src.doc.fileData(),
		Release:     src.release,
		Environment: src.site.scope.data().Environment,
		Cluster:     src.site.scope.cluster,
	}
	path, err := s.reader.engine.Render(ctx, tmpl.Source{Name: "--output-file-template", Dir: dir, Text: template}, data)
	if err != nil {
		return "", fmt.Errorf("%w; it has .State, .Release, .Environment and .Cluster", err)
	}
	return filepath.Abs(strictyaml.Place{Dir: dir}.Abs(path))
}
