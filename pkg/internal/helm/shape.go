package helm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/kustomize"
	"github.com/keelson/keelson/pkg/internal/model"
)

// shape applies all of a Shape but its post-renderer to the rendered files, hooks and crds/
// included. A chart that has none passes through byte for byte.
func (e *Engine) shape(out *Rendered, files map[string]string) (map[string]string, error) {
	shape, kind, templates := out.Input.Shape, out.Input.Chart.Kind, path.Join(out.chart.Name(), "templates")
	for name, text := range shape.Manifests {
		files[path.Join(templates, name)] = text
	}
	if kind == charts.Manifests {
		shape.Namespace = cmp.Or(shape.Namespace, shape.DeclaredNamespace)
	}
	patches := len(shape.Patches)+len(shape.Transformers) > 0
	if !patches && shape.Namespace == "" && kind != charts.Kustomization {
		return files, nil
	}
	var objects []Object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parsed, err := e.parseDocuments(files[name], name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	var err error
	if kind == charts.Kustomization {
		objects, err = e.through(objects, templates, func(text string) (string, error) {
			return kustomize.Overlay(text, out.Input.Values, shape.DeclaredNamespace)
		})
	}
	if objects = inNamespace(objects, shape.Namespace); patches && err == nil {
		objects, err = e.patch(out, objects, templates)
	}
	if err != nil {
		return nil, err
	}
	files = map[string]string{}
	for _, object := range objects {
		files[object.Source] += spell([]Object{object})
	}
	return files, nil
}

// patch moves a patched chart's CRDs to crds/, unless it keeps some in templates/crds. Helmfile
// does so, and would delete those that it found in the manifest of a release that it took back.
func (e *Engine) patch(out *Rendered, objects []Object, templates string) ([]Object, error) {
	templated := slices.ContainsFunc(objects, func(o Object) bool { return strings.HasPrefix(o.Source, templates+"/crds/") })
	objects, err := e.through(slices.Concat(out.CRDs, objects), templates, func(text string) (string, error) {
		return kustomize.Patch(text, out.Input.Shape.Patches, out.Input.Shape.Transformers)
	})
	out.CRDs = nil
	objects = slices.DeleteFunc(objects, func(o Object) bool {
		moves := o.Ref.IsCRD() && !templated
		if moves {
			out.CRDs = append(out.CRDs, o)
		}
		return moves
	})
	out.crdFiles = []document{{strings.TrimPrefix(spell(out.CRDs), "---\n"), path.Join(out.chart.Name(), "crds", "patched.yaml")}}[:min(1, len(out.CRDs))]
	return objects, err
}

// through passes objects through a tool that forgets which template made each.
func (e *Engine) through(objects []Object, templates string, tool func(string) (string, error)) ([]Object, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	text, err := tool(spell(objects))
	if err != nil {
		return nil, err
	}
	sources := map[[2]string]string{}
	for _, o := range objects {
		sources[[2]string{o.Ref.Kind, o.Ref.Name}] = o.Source
	}
	result, err := e.parseDocuments(text, path.Join(templates, "kustomized.yaml"))
	for i, o := range result {
		result[i].Source = cmp.Or(sources[[2]string{o.Ref.Kind, o.Ref.Name}], o.Source)
	}
	return result, err
}

func spell(objects []Object) string {
	var text strings.Builder
	for _, object := range objects {
		document, _ := yaml.Marshal(object.Body) // it was read from JSON
		text.WriteString("---\n" + string(document))
	}
	return text.String()
}

func inNamespace(objects []Object, namespace string) []Object {
	for i, o := range objects {
		metadata, _ := o.Body["metadata"].(map[string]any)
		if _, named := metadata["namespace"]; !named && namespace != "" {
			o.Body, metadata = maps.Clone(o.Body), maps.Clone(metadata)
			o.Body["metadata"], metadata["namespace"], o.Ref.Namespace = metadata, namespace, namespace
			objects[i] = o
		}
	}
	return objects
}

// postRender pipes the manifest, without its hooks, through the user's program, as Helm 3 does.
func postRender(ctx context.Context, command *model.Command, manifest string) (string, error) {
	cmd := exec.CommandContext(ctx, command.Program, command.Args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = command.Dir, strings.NewReader(manifest), &stderr
	out, err := cmd.Output()
	switch {
	case err != nil:
		return "", fmt.Errorf("the postRenderer %s: %s", command.Name, strings.TrimSuffix(err.Error()+": "+strings.TrimSpace(stderr.String()), ": "))
	case len(bytes.TrimSpace(out)) == 0 && manifest != "":
		return "", fmt.Errorf("the postRenderer %s printed nothing, which would delete every object; it must print the manifest that it reads", command.Name)
	}
	return string(out), nil
}
