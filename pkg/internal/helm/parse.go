package helm

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/jsontree"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// sourceOf returns the template that a document's first line names, if it does.
func sourceOf(document string) string {
	line, _, _ := strings.Cut(document, "\n")
	source, found := strings.CutPrefix(line, "# Source: ")
	if !found {
		return ""
	}
	return source
}

func (e *Engine) parseManifest(text string, hooks []*release.Hook) (*Manifest, error) {
	manifest := &Manifest{Text: text}
	for _, document := range splitUntrimmed(text) {
		objects, err := e.parseDocument(strings.TrimSuffix(document, "\n"), sourceOf(document))
		if err != nil {
			return nil, err
		}
		manifest.Objects = append(manifest.Objects, objects...)
	}
	for _, hook := range hooks {
		// Helm 3 stores a hook without its last line end, and puts that back when it reads the hook.
		objects, err := e.parseDocument(strings.TrimSuffix(hook.Manifest, "\n"), hook.Path)
		if err != nil {
			return nil, err
		}
		manifest.Hooks = append(manifest.Hooks, Hook{Objects: objects, hook: hook})
	}
	return manifest, nil
}

func (e *Engine) parseDocuments(text, source string) ([]Object, error) {
	var all []Object
	for _, text := range splitDocuments(text) {
		source = cmp.Or(sourceOf(text), source)
		objects, err := e.parseDocument(text, source)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

type document struct{ text, source string }

// parseDocument takes a document without its last line end. It parses each distinct one once: most are the same on
// every cluster, and the same in the record as in the render.
func (e *Engine) parseDocument(text, source string) ([]Object, error) {
	return e.documents.Do(document{text, source}, func() ([]Object, error) {
		asJSON, err := yaml.YAMLToJSON([]byte(text + "\n"))
		if err != nil {
			return nil, yamlfile.Explain(err, nil, model.Position{File: source + " (as rendered)"})
		}
		return parseJSON(asJSON, source)
	})
}

func parseJSON(text []byte, source string) ([]Object, error) {
	tree, err := jsontree.Decode(text)
	body, isMap := tree.(map[string]any)
	if err != nil || !isMap && tree != nil {
		return nil, fmt.Errorf("%s renders something that is not an object", source)
	}
	objects, err := flatten(body, source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return objects, nil
}

func flatten(body map[string]any, source string) ([]Object, error) {
	if len(body) == 0 {
		return nil, nil
	}
	text := func(from map[string]any, key string) string {
		value, _ := from[key].(string)
		return value
	}
	metadata, _ := body["metadata"].(map[string]any)
	ref := model.Ref{
		APIVersion: text(body, "apiVersion"),
		Kind:       text(body, "kind"),
		Namespace:  text(metadata, "namespace"),
		Name:       text(metadata, "name"),
	}
	if ref.APIVersion == "" || ref.Kind == "" {
		return nil, errors.New("an object has no apiVersion or no kind")
	}
	if field, ok := body["items"]; ok && strings.HasSuffix(ref.Kind, "List") {
		items, _ := field.([]any)
		var all []Object
		for _, item := range items {
			itemBody, _ := item.(map[string]any)
			// The items of a typed list, such as a RoleList, may leave their type out.
			untyped := len(itemBody) > 0 && itemBody["kind"] == nil && itemBody["apiVersion"] == nil
			if kind := strings.TrimSuffix(ref.Kind, "List"); kind != "" && untyped {
				itemBody["apiVersion"], itemBody["kind"] = ref.APIVersion, kind
			}
			objects, err := flatten(itemBody, source)
			if err != nil {
				return nil, err
			}
			for _, object := range objects {
				object.listed = true
				all = append(all, object)
			}
		}
		return all, nil
	}
	if ref.Name == "" && text(metadata, "generateName") == "" {
		return nil, fmt.Errorf("a %s has no metadata.name, or one that is not text", ref.Kind)
	}
	return []Object{{Ref: ref, Source: source, Body: body}}, nil
}
