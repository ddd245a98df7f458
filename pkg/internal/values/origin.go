package values

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// Origin is a layer that sets a value.
type Origin struct {
	Position model.Position
	// Rendered is set when the line is one of a template's output, not of the template.
	Rendered  bool
	Encrypted bool
	Value     any
	// Reference is the text that was written, if references in it gave the value.
	Reference string
	// Computed is set when a template's action writes on the line, and Anchored when the value lies in a YAML anchor.
	Computed, Anchored bool
}

func (o Origin) String() string {
	if o.Rendered {
		return fmt.Sprintf("%s (line %d of its output)", o.Position.File, o.Position.Line)
	}
	return o.Position.String()
}

// Origins returns the layers that set the path, the one that wins first.
func (s *Stack) Origins(path Path) []Origin {
	var origins []Origin
	for _, layer := range slices.Backward(s.layers) {
		value, ok := path.Get(layer.Data)
		_, inList := index(path[len(path)-1])
		padding := value == nil && inList && layer.file == nil && layer.inline == nil // the items before set's a[2]
		if ok && !padding {
			origin := layer.Locate(path)
			origin.Value = value
			for i := 0; layer.references != nil && i <= len(path); i++ {
				origin.Reference = cmp.Or(layer.references[path[:i].String()], origin.Reference)
			}
			origins = append(origins, origin)
		}
	}
	return origins
}

// Locate finds the line at which the layer sets the path.
func (l *Layer) Locate(path Path) Origin {
	origin := Origin{Position: l.Position}
	path = path[min(l.depth, len(path)):]
	switch {
	case l.inline != nil:
		origin.Position.Line += lineOf(l.inline, path) - l.inline.Line
		origin.Anchored = isAnchored(l.inline, path)
	case l.file != nil:
		text := l.file.Text
		if l.file.Encrypted {
			origin.Encrypted = true
			text = l.file.Written // keys are not encrypted
		}
		if roots, err := yamlfile.Documents(text, l.Position); err == nil && len(roots) > 0 {
			root := lastToSet(roots, path)
			origin.Position.Line = lineOf(root, path)
			origin.Anchored = isAnchored(root, path)
		}
		if origin.Position.Line > 0 && string(text) != string(l.file.Written) {
			origin.Position.Line, origin.Rendered = templateLine(string(l.file.Written), string(text), origin.Position.Line)
			origin.Computed = origin.Rendered || hasAction(l.file.Written, origin.Position.Line)
		}
	}
	return origin
}

// lastToSet returns the document whose value at the path wins.
func lastToSet(roots []*yaml.Node, path Path) *yaml.Node {
	for _, root := range slices.Backward(roots[1:]) {
		data, _ := Decode(root, model.Position{}) // one that cannot be decoded is passed over
		if _, found := path.Get(data); found {
			return root
		}
	}
	return roots[0]
}

func lineOf(node *yaml.Node, path Path) int {
	line, _ := descend(node, path)
	return line
}

// hasAction reports whether a line of a template has a {{.
func hasAction(template []byte, line int) bool {
	lines := strings.Split(string(template), "\n")
	return line <= len(lines) && strings.Contains(lines[line-1], "{{")
}

// isAnchored reports whether the way to a value leads through an anchor. A key that `<<` brings in lies above the map that has it.
func isAnchored(root *yaml.Node, path Path) bool {
	previous := 0
	for i := range path {
		line, node := descend(root, path[:i+1])
		if node.Anchor != "" || line < previous {
			return true
		}
		previous = line
	}
	return false
}

// descend follows a path as far as it goes, and returns the line and the node that it comes to.
func descend(node *yaml.Node, path Path) (int, *yaml.Node) {
	line := node.Line
	for _, step := range path {
		if i, ok := index(step); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			line, node = node.Content[i].Line, yamlfile.Resolve(node.Content[i])
			continue
		}
		pairs := yamlfile.Pairs(node)
		i := slices.IndexFunc(pairs, func(p yamlfile.Pair) bool { return p.Key.Value == step })
		if i < 0 {
			break
		}
		line, node = pairs[i].Key.Line, pairs[i].Value
	}
	return line, node
}

// HoldsAnchor reports whether the value that wins at the path defines a YAML anchor. Such a key may be there only to be copied.
func (s *Stack) HoldsAnchor(path Path) bool {
	for _, layer := range slices.Backward(s.layers) {
		if _, isSet := path.Get(layer.Data); !isSet {
			continue
		}
		root := layer.inline
		if layer.file != nil {
			if roots, err := yamlfile.Documents(layer.file.Text, layer.Position); err == nil && len(roots) > 0 {
				root = lastToSet(roots, path)
			}
		}
		if root == nil {
			return false
		}
		_, node := descend(root, path)
		return hasAnchor(node)
	}
	return false
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// LastFile returns the name of the highest layer that is a plain file, or an encrypted one. It is empty if there is none.
func (s *Stack) LastFile(encrypted bool) string {
	for _, layer := range slices.Backward(s.layers) {
		if layer.file != nil && layer.file.Encrypted == encrypted {
			return layer.file.Name
		}
	}
	return ""
}

// templateLine maps a line of a template's output to the line of the template that
// starts with the same key. It returns the output's line, and true, when that is ambiguous.
func templateLine(template, output string, line int) (int, bool) {
	outputLines := strings.Split(output, "\n")
	if line > len(outputLines) {
		return line, true // YAML also breaks lines at CR and at Unicode's separators
	}
	key, _, _ := strings.Cut(outputLines[line-1], ":")
	starting := func(lines []string) (numbers []int) {
		for i, text := range lines {
			if text == key || strings.HasPrefix(text, key+":") {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	inOutput, inTemplate := starting(outputLines), starting(strings.Split(template, "\n"))
	if len(inOutput) != len(inTemplate) {
		return line, true
	}
	return inTemplate[slices.Index(inOutput, line)], false
}
