// Package yamlfile parses YAML into nodes, with errors that give the file and line
// and never quote the text, which may be secret.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Documents returns the root node of each document that has content. start is the
// position of the line before the text's first. The nodes are within the limits, and
// have no cycle, so a caller may follow their aliases.
func Documents(text []byte, start model.Position) ([]*yaml.Node, error) {
	if noContent.Match(text) {
		return nil, nil
	}
	var roots []*yaml.Node
	limits := meter{start: start, anchors: map[*yaml.Node]extent{}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, Explain(err, text, start)
		}
		root := document.Content[0]
		if _, err := limits.measure(root, 0); err != nil {
			return nil, err
		}
		if err := misread(root, start); err != nil {
			return nil, err
		}
		if !IsNull(root) {
			roots = append(roots, root)
		}
	}
}

// noContent is for a `...` after nothing but comments, which the parser refuses.
var noContent = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\n)*\.\.\.(?:\s+(?:#.*)?)*\z`)

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

// IsNull reports whether the node is an explicit or an omitted null.
func IsNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Pairs returns a mapping's own entries, duplicates included, and then those that
// `<<` brings in and that it does not override.
func Pairs(mapping *yaml.Node) []Pair {
	var pairs []Pair
	seen := map[string]bool{}
	visited := map[*yaml.Node]bool{}
	var collect func(node *yaml.Node, depth int)
	collect = func(node *yaml.Node, depth int) {
		if visited[node] {
			return
		}
		visited[node] = true
		var merged []*yaml.Node
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, value := node.Content[i], Resolve(node.Content[i+1])
			switch {
			case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
				merged = append(merged, value)
			case depth == 0 || !seen[key.Value]:
				seen[key.Value] = true
				pairs = append(pairs, Pair{key, value})
			}
		}
		for _, source := range merged {
			collect(Resolve(source), depth+1)
		}
	}
	collect(mapping, 0)
	return pairs
}
