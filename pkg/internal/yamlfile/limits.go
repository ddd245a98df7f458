package yamlfile

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// The YAML libraries have limits of their own, but count an alias to a large text as one
// value, and allow a depth at which later steps take minutes.
const (
	maxDepth = 200
	// maxValues counts keys too. Each takes several hundred bytes on its way to a chart.
	maxValues        = 2_000_000
	maxAliasedValues = 5_000_000
	maxAliasedBytes  = textfile.MaxSize
)

// extent is the size of a node with its aliases expanded.
type extent struct{ values, bytes, depth int }

// meter measures the documents of one text without expanding them.
type meter struct {
	start model.Position
	// anchors has the anchored nodes that have ended.
	anchors map[*yaml.Node]extent
	aliased extent
	written int
}

// measure takes a node that lies within depth maps and lists.
func (m *meter) measure(node *yaml.Node, depth int) (extent, error) {
	size := extent{values: 1, bytes: len(node.Value)}
	m.written++
	switch node.Kind {
	case yaml.AliasNode:
		var ended bool
		size, ended = m.anchors[node.Alias]
		if !ended {
			return size, m.fail(node, "an alias lies within its own anchor; move it out")
		}
		m.aliased.values += size.values
		m.aliased.bytes += size.bytes
	case yaml.MappingNode, yaml.SequenceNode:
		size.depth = 1
	}
	switch {
	case depth+size.depth > maxDepth:
		return size, m.fail(node, "maps and lists are nested deeper than the limit of %d levels; flatten them", maxDepth)
	case m.written > maxValues:
		return size, m.fail(node, "the file has more than the limit of %d keys and values; make it smaller", maxValues)
	case m.aliased.values > maxAliasedValues || m.aliased.bytes > maxAliasedBytes:
		return size, m.fail(node, "aliases expand to more than the limit of %d values or %d MiB; use fewer",
			maxAliasedValues, maxAliasedBytes>>20)
	}
	for _, child := range node.Content {
		inner, err := m.measure(child, depth+1)
		if err != nil {
			return size, err
		}
		size = extent{size.values + inner.values, size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		m.anchors[node] = size
	}
	return size, nil
}

func (m *meter) fail(node *yaml.Node, format string, args ...any) error {
	at := model.Position{File: m.start.File, Line: m.start.Line + node.Line}
	return limitError{at.Errorf(format, args...)}
}

// limitError is about YAML that may be valid, and is too large once it is expanded.
type limitError struct{ error }

// CheckLimits is for a text that another parser is about to read. It leaves syntax errors to that one.
func CheckLimits(text []byte, name string) error {
	_, err := Documents(text, model.Position{File: name})
	if _, exceeded := errors.AsType[limitError](err); exceeded {
		return err
	}
	return nil
}
