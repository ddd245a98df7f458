package state

import (
	"context"
	"fmt"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// layerUse is a use of references in one layer of a release's values.
type layerUse struct {
	refs.Use
	layer *values.Layer
}

// layerResults has the results for the uses in one layer, by path.
type layerResults map[string]any

// expandLayers replaces the references in the values so far. One that a later layer or an assignment
// overrides is not fetched. A result that is a map overrides less than its reference seemed to, so
// this goes on until no further reference shows.
func (b *valuesBuilder) expandLayers(ctx context.Context, assignments []assignment) {
	written := b.out.Stack
	var waiting []layerUse
	for _, layer := range written.Layers() {
		if layer.IsExpanded() { // a result is never taken for a reference
			continue
		}
		for _, use := range refs.Uses(layer.Data) {
			waiting = append(waiting, layerUse{use, layer})
		}
	}
	results := map[*values.Layer]layerResults{}
	for len(waiting) > 0 {
		var due []layerUse
		due, waiting = splitOverridden(waiting, b.out.Stack, assignments)
		if len(due) == 0 {
			return
		}
		b.fetchUses(ctx, due, results)
		b.out.Stack = values.Stack{}
		for _, layer := range written.Layers() {
			b.out.Add(results[layer].fill(layer))
		}
	}
}

func splitOverridden(uses []layerUse, stack values.Stack, assignments []assignment) (due, overridden []layerUse) {
	stack = stack.Clone()
	for _, assign := range assignments {
		_ = assign(&stack) // the last try reports the errors
	}
	for _, use := range uses {
		final, _ := use.Path.Get(stack.Final)
		if _, isMap := final.(map[string]any); isMap || final == use.Written {
			due = append(due, use)
		} else {
			overridden = append(overridden, use)
		}
	}
	return due, overridden
}

func (b *valuesBuilder) fetchUses(ctx context.Context, due []layerUse, into map[*values.Layer]layerResults) {
	uses := make([]refs.Use, len(due))
	for i, use := range due {
		uses[i] = use.Use
	}
	results, errs := refs.ExpandAll(uses, b.lookup(ctx, b.data.fetches))
	for i, use := range due {
		if errs[i] != nil {
			b.problems.Add(fmt.Errorf("%s: %s: %w", use.layer.Locate(use.Path), refs.Display(use.Path.String()), errs[i]))
			continue
		}
		if into[use.layer] == nil {
			into[use.layer] = layerResults{}
		}
		into[use.layer][use.Path.String()] = results[i]
	}
}

// fill returns the layer with the results in place of their references.
func (results layerResults) fill(layer *values.Layer) *values.Layer {
	if len(results) == 0 {
		return layer
	}
	sources := map[string]string{}
	data := refs.Replace(layer.Data, func(use refs.Use) (any, bool) {
		result, ok := results[use.Path.String()]
		if ok {
			for _, path := range use.Fills(result) {
				sources[path.String()] = refs.Display(use.Written)
			}
		}
		return result, ok
	})
	return layer.Expanded(data, sources)
}

// refuseReferences is for the places where Helmfile leaves a reference as it is, to be deployed as if it were the secret.
func refuseReferences(tree map[string]any, at model.Position) error {
	uses := refs.Uses(tree)
	if len(uses) == 0 {
		return nil
	}
	return at.Errorf("%s: a ref+ value is not expanded here; put it in the release's values or set, or in a patch's file",
		refs.Display(uses[0].Path.String()))
}

// addNamedByReference adds an entry of values that a reference decides. Its result is a file's path, or the values themselves.
func (b *valuesBuilder) addNamedByReference(ctx context.Context, entry strictyaml.Text) {
	result, err := refs.Expand(entry.Value, b.lookup(ctx, b.data.fetches))
	data, isMap := result.(map[string]any)
	name := strings.TrimRight(fmt.Sprint(result), "\r\n")
	switch {
	case err != nil:
		b.problems.Add(entry.Errorf("%w", err))
	case b.stores == nil:
		b.out.unknown = entry.Errorf("a reference decides which values these are (%w)", ErrPlaceholder)
		b.problems.Add(b.out.unknown)
	case isMap:
		layer := &values.Layer{Position: entry.Position}
		b.out.Add(layer.Expanded(data, map[string]string{"": refs.Display(entry.Value)}))
	case strings.ContainsAny(name, "\n\""):
		b.problems.Add(entry.Errorf("the reference gives a document, where a path is needed; "+
			"to use it as values, make the reference a key, as in %q", "- ref+…: {}"))
	default:
		if path := b.onlyPath(ctx, entry.WithValue(name), "values", b.src.missing()); path != "" {
			b.add(b.plainLayer(ctx, entry, path))
		}
	}
}

// expandPatch replaces the references in the file of a patch or a transformer.
func (b *valuesBuilder) expandPatch(ctx context.Context, name, text string) (string, error) {
	if !refs.In(text) {
		return text, nil
	}
	roots, err := yamlfile.Documents([]byte(text), model.Position{File: name})
	if err != nil {
		return "", err
	}
	var documents []string
	for _, root := range roots {
		at := model.Position{File: name, Line: root.Line}
		tree, err := values.Decode(root, at)
		if err != nil {
			return "", err
		}
		tree, err = templateRefs(b.lookup(ctx, b.data.fetches)).Map(tree)
		if err != nil {
			return "", at.Errorf("%w", err)
		}
		text, err := tmpl.ToYAML(tree)
		if err != nil {
			return "", at.Errorf("%w", err)
		}
		documents = append(documents, text)
	}
	return strings.Join(documents, "---\n"), nil
}
