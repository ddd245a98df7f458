package app

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// files lays a render out as `helm template --output-dir` does, beneath the target's folder.
func (w *workspace) files(
	ctx context.Context, target *model.Target, rendered *helm.Rendered, options TemplateOptions,
) (map[string]string, error) {
	dir, err := w.state.OutputDir(ctx, target, options.OutputDir, options.OutputDirTemplate)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for name, text := range rendered.Files(options.Output) {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the render names the file %s, which lies outside the output folder", name)
		}
		files[filepath.Join(dir, name)] = text
	}
	return files, nil
}

// writeManifests writes nothing if two targets would share a file.
func writeManifests(manifests []Manifest, holdSecrets bool) error {
	owners := map[string]*model.Target{}
	for _, manifest := range manifests {
		for path := range manifest.Files {
			if other := owners[path]; other != nil {
				return fmt.Errorf("both %s and %s would write %s; "+
					"put {{ .Cluster.Name }} and {{ .Release.Name }} into --output-dir-template",
					other.ID, manifest.Target.ID, path)
			}
			owners[path] = manifest.Target
		}
	}
	for _, manifest := range manifests {
		for path, text := range manifest.Files {
			if err := WriteFile(path, []byte(text), holdSecrets); err != nil {
				return err
			}
		}
	}
	return nil
}
