package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/jsontree"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// Object is one object of a manifest. Body is shared between targets: never change it.
type Object struct {
	// Ref has the namespace as written, which is often none.
	Ref model.Ref
	// Source is the template that made it.
	Source string
	Body   map[string]any
	// listed is set for an item of a List.
	listed bool
}

// Manifest is what one revision of a release consists of.
type Manifest struct {
	Text    string
	Objects []Object
	Hooks   []Hook
}

// Hook is a Helm hook.
type Hook struct {
	Objects []Object
	hook    *release.Hook
}

// Event is a moment at which hooks run.
type Event = release.HookEvent

// Phase is a pair of events: before and after the objects are written.
type Phase struct{ Pre, Post Event }

// Install returns the events around an install.
func Install() Phase { return Phase{release.HookPreInstall, release.HookPostInstall} }

// Upgrade returns the events around an upgrade.
func Upgrade() Phase { return Phase{release.HookPreUpgrade, release.HookPostUpgrade} }

// Rollback returns the events around a rollback.
func Rollback() Phase { return Phase{release.HookPreRollback, release.HookPostRollback} }

// Uninstall returns the events around an uninstall.
func Uninstall() Phase { return Phase{release.HookPreDelete, release.HookPostDelete} }

// Test returns the event of a chart's tests.
func Test() Phase { return Phase{Pre: release.HookTest} }

// HooksFor returns the hooks of an event in the order in which Helm runs them.
func (m *Manifest) HooksFor(event Event) []Hook {
	hooks := slices.DeleteFunc(slices.Clone(m.Hooks), func(h Hook) bool { return !h.On(event) })
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.hook.Weight, b.hook.Weight), cmp.Compare(a.hook.Name, b.hook.Name))
	})
	return hooks
}

// On reports whether the hook runs at the event.
func (h Hook) On(event Event) bool { return slices.Contains(h.hook.Events, event) }

// Events spells the hook's events.
func (h Hook) Events() string {
	names := make([]string, len(h.hook.Events))
	for i, event := range h.hook.Events {
		names[i] = event.String()
	}
	return strings.Join(names, ",")
}

// DeletedBefore reports whether an earlier copy is removed before the hook runs.
func (h Hook) DeletedBefore() bool {
	return len(h.hook.DeletePolicies) == 0 || slices.Contains(h.hook.DeletePolicies, release.HookBeforeHookCreation)
}

// DeletedAfter reports whether the hook is removed after this outcome.
func (h Hook) DeletedAfter(succeeded bool) bool {
	if succeeded {
		return slices.Contains(h.hook.DeletePolicies, release.HookSucceeded)
	}
	return slices.Contains(h.hook.DeletePolicies, release.HookFailed)
}

// LogsWanted reports whether the chart asks for the hook's logs after this outcome.
func (h Hook) LogsWanted(succeeded bool) bool {
	if succeeded {
		return slices.Contains(h.hook.OutputLogPolicies, release.HookOutputOnSucceeded)
	}
	return slices.Contains(h.hook.OutputLogPolicies, release.HookOutputOnFailed)
}

// UninstallRank orders kinds for deletion. Kinds that Helm does not know come first here,
// unlike in Helm: a custom resource must go while its operator is there to finalise it.
func UninstallRank(kind string) int { return slices.Index(releaseutil.UninstallOrder, kind) }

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
	var err error
	if manifest.Objects, err = e.parseDocuments(text, ""); err != nil {
		return nil, err
	}
	for _, hook := range hooks {
		// Helm 3 stores a hook trimmed and Helm 4 does not; trimming makes their records equal.
		objects, err := e.parse(document{text: strings.TrimSpace(hook.Manifest), source: hook.Path}, "")
		if err != nil {
			return nil, err
		}
		manifest.Hooks = append(manifest.Hooks, Hook{Objects: objects, hook: hook})
	}
	return manifest, nil
}

func (e *Engine) parseDocuments(text, source string) ([]Object, error) {
	var all []Object
	for _, document := range splitDocuments(text) {
		source = cmp.Or(sourceOf(document), source)
		objects, err := e.parseDocument(document, source)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

type document struct{ text, source string }

type parseKey struct {
	document
	end string
}

// parseDocument parses each distinct document once: most are the same on every cluster,
// and the same in the record as in the render.
func (e *Engine) parseDocument(text, source string) ([]Object, error) {
	return e.parse(document{text, source}, "\n")
}

// parse takes the line end apart, so that the key needs no copy of the text.
func (e *Engine) parse(d document, end string) ([]Object, error) {
	source := d.source
	return e.documents.Do(parseKey{d, end}, func() ([]Object, error) {
		asJSON, err := yaml.YAMLToJSON([]byte(d.text + end))
		if err != nil {
			return nil, yamlfile.Explain(err, nil, model.Position{File: source + " (as rendered)"})
		}
		tree, err := jsontree.Decode(asJSON)
		body, isMap := tree.(map[string]any)
		if err != nil || !isMap && tree != nil {
			return nil, fmt.Errorf("%s renders something that is not an object", source)
		}
		objects, err := flatten(body, source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		return objects, nil
	})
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
	ref := model.Ref{APIVersion: text(body, "apiVersion"), Kind: text(body, "kind"), Namespace: text(metadata, "namespace"), Name: text(metadata, "name")}
	if ref.APIVersion == "" || ref.Kind == "" {
		return nil, errors.New("an object has no apiVersion or no kind")
	}
	if field, ok := body["items"]; ok && strings.HasSuffix(ref.Kind, "List") {
		items, _ := field.([]any)
		var all []Object
		for _, item := range items {
			itemBody, _ := item.(map[string]any)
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
