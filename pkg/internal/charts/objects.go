package charts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/keelson/keelson/pkg/internal/kustomize"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Kind says what a chart was made from.
type Kind int

// The kinds.
const (
	HelmChart Kind = iota
	Manifests
	Kustomization
)

// KustomizedFile is the one template of a chart that was made from a kustomization.
const KustomizedFile = "kustomized.yaml"

// kindOf tells a folder of objects from a chart. One that has a values.yaml has only
// lost its Chart.yaml, and is still a chart.
func kindOf(dir string) Kind {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		})
	}
	switch info, err := os.Stat(dir); {
	case err != nil || !info.IsDir() || has("Chart.yaml"):
		return HelmChart
	case has("kustomization.yaml", "kustomization.yml", "Kustomization"):
		return Kustomization
	case has("values.yaml"):
		return HelmChart
	default:
		return Manifests
	}
}

// chartFromObjects makes a chart of a folder of objects, with the name and version that Helmfile gives it.
func chartFromObjects(dir folder, kind Kind) (*Chart, error) {
	documents, err := readObjects(dir, kind)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", textfile.Display(dir.path), err)
	}
	metadata := fmt.Appendf(nil, "apiVersion: v2\nname: %q\nversion: %q\n", filepath.Base(dir.path), cmp.Or(dir.version, "1.0.0"))
	files := []*loader.BufferedFile{{Name: "Chart.yaml", Data: metadata}}
	// The objects are not templates: an alert's {{ $labels }} must reach the cluster as it is.
	for _, document := range documents {
		name := path.Join("files", document.Name)
		files = append(files, &loader.BufferedFile{Name: name, Data: document.Data},
			&loader.BufferedFile{Name: path.Join("templates", document.Name), Data: fmt.Appendf(nil, "{{ .Files.Get %q }}", name)})
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; a folder of objects takes an exact version, or none", textfile.Display(dir.path), err)
	}
	c := newChart(loaded, contentDigest(loaded))
	c.Kind = kind
	return c, nil
}

func readObjects(dir folder, kind Kind) (documents []loader.BufferedFile, err error) {
	if kind == Kustomization {
		text, err := kustomize.Build(dir.path, dir.checkout)
		return []loader.BufferedFile{{Name: KustomizedFile, Data: []byte(text)}}, err
	}
	templates := 0
	err = fs.WalkDir(os.DirFS(dir.path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case path.Base(name) == "Chart.yaml":
			return fmt.Errorf("it has no Chart.yaml, but %s has; give the path of a chart's folder", path.Dir(name))
		case strings.HasSuffix(name, ".gotmpl") && dir.checkout != "":
			return fmt.Errorf("%s is a template, which only a local folder may hold", name)
		case strings.HasSuffix(name, ".gotmpl"):
			templates++ // the state renders these
		case strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml"):
			data, err := textfile.Read(filepath.Join(dir.path, name))
			documents = append(documents, loader.BufferedFile{Name: name, Data: data})
			return err
		}
		return nil
	})
	if err == nil && len(documents)+templates == 0 {
		err = errors.New("it has no Chart.yaml, no kustomization.yaml and no manifest; give the path of a chart's folder")
	}
	return documents, err
}
