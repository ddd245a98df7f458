package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
)

// templateAnnotation carries an object's template through a post-renderer, under the name that Helm 4 gives it.
const templateAnnotation = "postrenderer.helm.sh/postrender-filename"

// postRenderFiles pipes all objects through the user's program, and puts each back in the file that it came from.
func postRenderFiles(ctx context.Context, command *model.Command, files map[string]string) (map[string]string, error) {
	stream, err := streamOf(files)
	if err != nil {
		return nil, err
	}
	stream, err = postRender(ctx, command, stream)
	if err != nil {
		return nil, err
	}
	files, err = filesOf(stream)
	if err != nil {
		return nil, fmt.Errorf("read what the postRenderer %s printed: %w", command.Name, err)
	}
	return files, nil
}

func streamOf(files map[string]string) (string, error) {
	var all []*kyaml.RNode
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		for _, text := range splitUntrimmed(files[name]) {
			objects, err := kio.ParseAll(text)
			if err == nil {
				objects, err = kio.FilterAll(kyaml.SetAnnotation(templateAnnotation, name)).Filter(objects)
			}
			if err != nil {
				return "", fmt.Errorf("%s (as rendered): %w", name, err)
			}
			all = append(all, objects...)
		}
	}
	return kio.StringAll(all)
}

func filesOf(stream string) (map[string]string, error) {
	objects, err := kio.ParseAll(stream)
	if err != nil {
		return nil, err
	}
	byFile := map[string][]*kyaml.RNode{}
	for i, object := range objects {
		name := cmp.Or(object.GetAnnotations()[templateAnnotation], fmt.Sprintf("generated-by-postrender-%d.yaml", i))
		byFile[name] = append(byFile[name], object)
	}
	files := map[string]string{}
	for name, objects := range byFile {
		objects, err := kio.FilterAll(kyaml.ClearAnnotation(templateAnnotation)).Filter(objects)
		if err == nil {
			files[name], err = kio.StringAll(objects)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}
