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

// OutputDir returns the folder for a target's manifests, from a template as Helmfile's
// --output-dir-template takes it.
func (s *State) OutputDir(ctx context.Context, target *model.Target, dir, template string) (string, error) {
	src := s.sources[target]
	type file struct{ BaseName, Path, AbsPath, AbsPathSHA1 string }
	name := filepath.Base(strings.TrimSuffix(target.Position.File, " (as rendered)"))
	path := src.spec.abs(name)
	data := struct {
		templateData
		OutputDir string
		State     file
	}{
		src.complete(src.site.scope.data()), cmp.Or(dir, "."),
		file{strings.TrimSuffix(name, filepath.Ext(name)), name, path, fmt.Sprintf("%.4x", sha1.Sum([]byte(path)))}, //nolint:gosec // as above
	}
	fallback := "{{ .OutputDir }}/{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}-{{ .Release.Name }}"
	if target.Cluster.Declared {
		fallback = "{{ .OutputDir }}/" + target.ID.String()
	}
	return s.reader.engine.Render(ctx, tmpl.Source{Name: "--output-dir-template", Dir: ".", Text: cmp.Or(template, fallback)}, data)
}
