package health

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// decoder reads one YAML file strictly, and gathers its errors.
type decoder struct {
	file string
	errs *errlist.List
	// anyCase accepts a key in any case, as Argo CD's test harness does.
	anyCase bool
}

// reader takes the value of one key.
type reader func(key string, value *yaml.Node)

// fields has a reader for each key that a map may have.
type fields map[string]reader

func (d decoder) position(node *yaml.Node) model.Position {
	return model.Position{File: d.file, Line: node.Line}
}

func (d decoder) failf(node *yaml.Node, format string, args ...any) {
	d.errs.Add(d.position(node).Errorf(format, args...))
}

func (d decoder) document(text []byte, known fields) {
	roots, err := yamlfile.Documents(text, model.Position{File: d.file})
	d.errs.Add(err)
	if len(roots) > 0 {
		d.mapping("the file", roots[0], known)
	}
	if len(roots) > 1 {
		d.failf(roots[1], "the file must have one document; remove the ---")
	}
}

// mapping reads a map, in which a null counts as absent.
func (d decoder) mapping(what string, node *yaml.Node, known fields, required ...string) {
	names := slices.Sorted(maps.Keys(known))
	if node.Kind != yaml.MappingNode {
		d.failf(node, "%s must be a map; its keys are %s", what, strings.Join(names, ", "))
		return
	}
	seen, misspelt := map[string]*yaml.Node{}, false
	for _, pair := range yamlfile.Pairs(node) {
		key := pair.Key.Value
		i := slices.IndexFunc(names, func(name string) bool { return name == key || d.anyCase && strings.EqualFold(name, key) })
		switch {
		case i < 0:
			misspelt = true
			d.failf(pair.Key, "unknown key %q; %s", key, suggest.Hint(key, names))
		case seen[names[i]] != nil:
			d.failf(pair.Key, "%s is set twice", key)
		default:
			seen[names[i]] = pair.Value
			if !yamlfile.IsNull(pair.Value) {
				known[names[i]](key, pair.Value)
			}
		}
	}
	for _, name := range required {
		if !misspelt && (seen[name] == nil || yamlfile.IsNull(seen[name])) {
			d.failf(node, "%s needs %s", what, name)
		}
	}
}

func (d decoder) list(item reader) reader {
	return func(key string, node *yaml.Node) {
		if node.Kind != yaml.SequenceNode {
			d.failf(node, "%s must be a list", key)
			return
		}
		for _, child := range node.Content {
			item("an entry of "+key, yamlfile.Resolve(child))
		}
	}
}

// scalar calls next only for a value that is neither a map nor a list.
func (d decoder) scalar(next reader) reader {
	return func(key string, node *yaml.Node) {
		if node.Kind != yaml.ScalarNode || yamlfile.IsNull(node) {
			d.failf(node, "%s must be text", key)
			return
		}
		next(key, node)
	}
}

func (d decoder) text(into *string) reader {
	return d.scalar(func(_ string, node *yaml.Node) { *into = node.Value })
}

func (d decoder) texts(into *[]string) reader {
	return d.list(d.scalar(func(_ string, node *yaml.Node) { *into = append(*into, node.Value) }))
}

func (d decoder) boolean(into *bool) reader {
	return func(key string, node *yaml.Node) {
		if node.Decode(into) != nil {
			d.failf(node, "%s must be true or false", key)
		}
	}
}

func (d decoder) duration(into *time.Duration) reader {
	return func(key string, node *yaml.Node) {
		var err error
		*into, err = time.ParseDuration(node.Value)
		if err != nil || *into <= 0 {
			d.failf(node, "%s must be a duration above zero, such as 90s or 30m", key)
		}
	}
}
