package state

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // Helmfile names the folder by it
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// stateFileData is .State in the templates of output paths.
type stateFileData struct{ BaseName, Path, AbsPath, AbsPathSHA1 string }

func (doc *document) fileData() stateFileData {
	name := filepath.Base(doc.path)
	return stateFileData{strings.TrimSuffix(name, filepath.Ext(name)), name, doc.path, fmt.Sprintf("%.4x", sha1.Sum([]byte(doc.path)))} //nolint:gosec // as above
}

// OutputDir returns the folder for a target's manifests, from a template as Helmfile's
// --output-dir-template takes it.
func (s *State) OutputDir(ctx context.Context, target *model.Target, dir, template string) (string, error) {
	src := s.sources[target]
	data := struct {
		templateData
		OutputDir string
		State     stateFileData
	}{src.complete(src.site.scope.data()), cmp.Or(dir, "."), src.doc.fileData()}
	fallback := "{{ .OutputDir }}/{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}-{{ .Release.Name }}"
	if target.Cluster.Declared {
		fallback = "{{ .OutputDir }}/" + target.ID.String()
	}
	return s.reader.engine.Render(ctx, tmpl.Source{Name: "--output-dir-template", Dir: ".", Text: cmp.Or(template, fallback)}, data)
}
