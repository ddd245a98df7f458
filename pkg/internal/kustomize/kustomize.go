// Package kustomize runs Kustomize in process, with its built-in generators and transformers only.
package kustomize

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
)

func run(files filesys.FileSystem, dir string) (string, error) {
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err != nil {
		if strings.Contains(err.Error(), "--enable-helm") || strings.Contains(err.Error(), "external plugins disabled") {
			return "", errors.New("kustomize: helmCharts and plugins are not supported; " +
				"declare the chart as a release, or use a postRenderer")
		}
		return "", fmt.Errorf("kustomize: %w", err)
	}
	text, err := resources.AsYaml()
	return string(text), err
}

// Build is `kustomize build`. If checkout is not empty, the kustomization was fetched with it,
// and may read nothing else.
func Build(dir, checkout string) (string, error) {
	files := filesys.MakeFsOnDisk()
	if checkout == "" {
		return run(files, dir)
	}
	root, _, err := files.CleanedAbs(checkout)
	if err != nil {
		return "", err
	}
	return run(confined{files, root}, dir)
}

// confined keeps someone else's kustomization from bringing this machine's files into a cluster.
type confined struct {
	filesys.FileSystem
	root filesys.ConfirmedDir
}

func (c confined) ReadFile(path string) ([]byte, error) {
	dir, name, err := c.CleanedAbs(path)
	if err != nil {
		return nil, err
	}
	// Kustomize clones a remote base into a temporary folder.
	temporary, _, _ := c.CleanedAbs(os.TempDir())
	if !dir.HasPrefix(c.root) && !strings.HasPrefix(dir.String(), temporary.Join("kustomize-")) {
		return nil, fmt.Errorf("%s lies outside the git repository; tell the kustomization's owner", dir.Join(name))
	}
	return c.FileSystem.ReadFile(path)
}

// inMemory applies a kustomization to manifests, which may hold secrets and so touch no disk.
func inMemory(manifests string, k types.Kustomization, others map[string]string) (string, error) {
	k.Resources = []string{"manifests.yaml"}
	text, err := yaml.Marshal(k)
	files := filesys.MakeFsInMemory()
	err = errors.Join(err, files.WriteFile("/kustomization.yaml", text), files.WriteFile("/manifests.yaml", []byte(manifests)))
	for name, text := range others {
		err = errors.Join(err, files.WriteFile("/"+name, []byte(text)))
	}
	if err != nil {
		return "", err
	}
	return run(files, "/")
}

// Overlay sets the images, name prefix and suffix that a release's values give a built
// kustomization, and its namespace.
func Overlay(manifests string, values map[string]any, namespace string) (string, error) {
	var k types.Kustomization
	text, err := yaml.Marshal(map[string]any{
		"images":     values["images"],
		"namePrefix": values["namePrefix"],
		"nameSuffix": values["nameSuffix"],
		"namespace":  values["namespace"],
	})
	if err != nil || yaml.Unmarshal(text, &k) != nil {
		return "", errors.New("the values of a kustomization are images (a list of name, newName, newTag and digest), " +
			"namePrefix, nameSuffix and namespace")
	}
	if namespace != "" {
		k.Namespace = namespace
	}
	return inMemory(manifests, k, nil)
}

// Patch applies patches, and then transformers.
func Patch(manifests string, patches []model.Patch, transformers []string) (string, error) {
	var k types.Kustomization
	files := map[string]string{}
	for i, patch := range patches {
		entry := types.Patch{Path: fmt.Sprintf("patch-%d.yaml", i+1)}
		if patch.Target != nil {
			text, err := yaml.Marshal(patch.Target)
			err = errors.Join(err, yaml.UnmarshalStrict(text, &entry.Target))
			if err != nil {
				return "", errors.New("a patch's target takes group, version, kind, name, namespace, labelSelector and annotationSelector")
			}
		}
		k.Patches = append(k.Patches, entry)
		files[entry.Path] = patch.Text
	}
	for i, text := range transformers {
		name := fmt.Sprintf("transformer-%d.yaml", i+1)
		k.Transformers = append(k.Transformers, name)
		files[name] = text
	}
	return inMemory(manifests, k, files)
}
