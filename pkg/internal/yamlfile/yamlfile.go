// Package yamlfile parses YAML into nodes, with errors that give the file and line
// and never quote the text, which may be secret.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Documents returns the root node of each document that has content. start is the
// position of the line before the text's first.
func Documents(text []byte, start model.Position) ([]*yaml.Node, error) {
	var roots []*yaml.Node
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
		if root := document.Content[0]; !IsNull(root) {
			roots = append(roots, root)
		}
	}
}

var (
	noBreakSpace = regexp.MustCompile(`(?m)(^[ -]*|:)\x{a0}`)
	tabIndent    = regexp.MustCompile(`(?m)^ *\t+ *\S`)
	lineNumber   = regexp.MustCompile(`line (\d+): (.*)`)
	quotedText   = regexp.MustCompile("`[^`]*`|: map\\[.*")
	// These messages go on to quote a value: one that starts with *, {{ or [[ and has no quotes.
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	badKey        = regexp.MustCompile(`(?s)(invalid|unsupported) map key.*`)
)

// NoBreakRemedy ends an error about U+00A0, which looks like a space and is none to YAML.
const NoBreakRemedy = "replace the no-break spaces (U+00A0), which come with text pasted from a web page, with plain ones"

// Explain turns a YAML library's error about text into ours.
func Explain(err error, text []byte, start model.Position) error {
	message := strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
	message = strings.TrimPrefix(message, "yaml: ")
	position := model.Position{File: start.File}
	if m := lineNumber.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1]) // the pattern admits only digits
		position.Line, message = start.Line+line, m[2]
	}
	message = badKey.ReplaceAllString(quotedText.ReplaceAllString(message, ""), "a key is empty, a map or a list")
	pointAt := func(offset int) {
		if offset >= 0 {
			position.Line = start.Line + 1 + bytes.Count(text[:offset], []byte("\n"))
		}
	}
	switch m := unknownAnchor.FindStringSubmatch(message); {
	case m != nil:
		pointAt(bytes.Index(text, []byte("*"+m[1])))
		message = "an alias has no anchor above it; define the anchor, or quote a value that starts with *"
	case bytes.Contains(text, []byte("\n<<<<<<< ")) || bytes.HasPrefix(text, []byte("<<<<<<< ")):
		message += "; resolve the merge conflict in this file"
	case noBreakSpace.Match(text):
		pointAt(noBreakSpace.FindIndex(text)[0])
		message += "; " + NoBreakRemedy
	case bytes.HasPrefix(text, []byte("```")):
		pointAt(0)
		message += "; remove the Markdown fences around the text"
	case tabIndent.Match(text):
		message += "; indent with spaces, not tabs"
	case (bytes.Contains(text, []byte("{{")) || strings.Contains(err.Error(), "invalid map key: map")) && !strings.Contains(start.File, ".gotmpl"):
		message += "; quote a value that holds {{, or end the file's name with .gotmpl to render it"
	}
	return position.Errorf("invalid YAML: %s", message)
}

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

// maxMergeDepth stops a mapping that merges itself.
const maxMergeDepth = 16

// Pairs returns a mapping's own entries, duplicates included, and then those that
// `<<` brings in and that it does not override.
func Pairs(mapping *yaml.Node) []Pair {
	var pairs []Pair
	seen := map[string]bool{}
	visited := map[*yaml.Node]bool{}
	var collect func(node *yaml.Node, depth int)
	collect = func(node *yaml.Node, depth int) {
		if visited[node] || depth > maxMergeDepth {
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
