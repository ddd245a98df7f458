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

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/kustomize"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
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
	patches := shape.Patched()
	if !patches && shape.Namespace == "" && kind != charts.Kustomization {
		return files, nil
	}
	var err error
	if kind == charts.Kustomization {
		name := path.Join(templates, charts.KustomizedFile)
		files[name], err = kustomize.Overlay(files[name], out.Input.Values, shape.DeclaredNamespace)
		if err != nil {
			return nil, err
		}
	}
	// Helmfile renders such a chart twice, and its diff compares text. What follows spells the
	// documents as it does, down to a second source line, so that going back shows no change.
	var objects []Object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		documents := out.split(files[name])
		files[name] = ""
		for _, document := range documents {
			if parsed, err := e.parseDocument(document, name); err != nil {
				return nil, err
			} else if len(parsed) == 0 {
				continue
			}
			document, err = inNamespace(sourceLine(name)+document+"\n", shape.Namespace)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			parsed, _ := e.parseDocument(document, name) // it was sound before it got a namespace
			files[name], objects = files[name]+"---\n"+document, append(objects, parsed...)
		}
	}
	if !patches || len(objects)+len(out.CRDs) == 0 {
		return files, nil
	}
	return e.patch(out, objects, templates)
}

// patch moves a patched chart's CRDs to crds/, unless it keeps some in templates/crds. Helmfile
// does so, and would delete those that it found in the manifest of a release that it took back.
func (e *Engine) patch(out *Rendered, objects []Object, templates string) (map[string]string, error) {
	templated := slices.ContainsFunc(objects, func(o Object) bool { return strings.HasPrefix(o.Source, templates+"/crds/") })
	resources := path.Join(templates, "patched_resources.yaml")
	text, err := kustomize.Patch(spell(slices.Concat(out.CRDs, objects)), out.Input.Shape.Patches, out.Input.Shape.Transformers)
	if err == nil {
		objects, err = e.parseDocuments(text, resources)
	}
	crds := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !o.Ref.IsCRD() })
	files := map[string]string{resources: spell(slices.DeleteFunc(objects, func(o Object) bool { return o.Ref.IsCRD() }))}
	out.CRDs, out.crdFiles = nil, nil
	if templated {
		files[path.Join(templates, "crds", "patched_crds.yaml")] = spell(crds)
	} else if len(crds) > 0 {
		out.CRDs = crds
		out.crdFiles = []document{{strings.TrimPrefix(spell(crds), "---\n"), path.Join(out.chart.Name(), "crds", "patched_crds.yaml")}}
	}
	return files, err
}

func spell(objects []Object) string {
	var text strings.Builder
	for _, object := range objects {
		document, _ := kubeyaml.Marshal(object.Body) // it was read from JSON
		text.WriteString("---\n" + string(document))
	}
	return text.String()
}

// inNamespace gives a document's object the namespace, if it names none.
func inNamespace(document, namespace string) (string, error) {
	if namespace == "" {
		return document, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(document), &root); err != nil {
		return "", err
	}
	isNamespace := func(p yamlfile.Pair) bool { return p.Key.Value == "namespace" }
	for _, pair := range yamlfile.Pairs(root.Content[0]) {
		if pair.Key.Value == "metadata" && !slices.ContainsFunc(yamlfile.Pairs(pair.Value), isNamespace) {
			for _, text := range []string{"namespace", namespace} {
				pair.Value.Content = append(pair.Value.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text})
			}
		}
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(&root), encoder.Close())
	return text.String(), err
}

// postRender pipes a manifest through the user's program.
func postRender(ctx context.Context, command *model.Command, manifest string) (string, error) {
	cmd := exec.CommandContext(ctx, command.Program, command.Args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = command.Dir, strings.NewReader(manifest), &stderr
	out, err := cmd.Output()
	switch {
	case err != nil:
		reason := strings.TrimSuffix(err.Error()+": "+strings.TrimSpace(stderr.String()), ": ")
		return "", fmt.Errorf("the postRenderer %s: %s", command.Name, reason)
	case len(bytes.TrimSpace(out)) == 0 && manifest != "":
		return "", fmt.Errorf("the postRenderer %s printed nothing, which would delete every object; "+
			"it must print the manifest that it reads", command.Name)
	}
	return string(out), nil
}
