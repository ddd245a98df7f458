package strictyaml

import (
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// Encode is the reverse of Decode. It leaves out the keys that are not set and those that are unsupported.
//
// A struct that has a method BareName is written as that name, unless the name is empty.
func Encode(spec any) *yaml.Node { return encodeValue(reflect.ValueOf(spec)) }

// AddKey appends a key and its value to an encoded map.
func AddKey(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, scalar(key), value)
}

func scalar(value any) *yaml.Node {
	node := &yaml.Node{}
	_ = node.Encode(value) // a text, a number or a boolean cannot fail
	return node
}

func encodeValue(value reflect.Value) *yaml.Node {
	switch v := value.Interface().(type) {
	case Text:
		return scalar(v.Value)
	case PathOrMap:
		if v.Inline == nil {
			return scalar(v.Value)
		}
		return withoutAliases(v.Inline)
	case interface{ BareName() string }:
		if name := v.BareName(); name != "" {
			return scalar(name)
		}
	}
	switch value.Kind() {
	case reflect.Pointer:
		return encodeValue(value.Elem())
	case reflect.Slice:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Seq2() {
			node.Content = append(node.Content, encodeValue(item))
		}
		return node
	case reflect.Map:
		items := map[string]reflect.Value{}
		for key, item := range value.Seq2() {
			items[key.String()] = item
		}
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(items)) {
			AddKey(node, key, encodeValue(items[key]))
		}
		return node
	case reflect.Struct:
		return encodeFields(value)
	default:
		return scalar(value.Interface())
	}
}

func encodeFields(value reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	var inlined []*yaml.Node
	for field, item := range value.Fields() {
		switch key := Key(field); {
		case key == "" || item.IsZero() || Unsupported(field):
		case key == inline:
			inlined = append(inlined, encodeFields(item).Content...)
		default:
			if encoded := encodeValue(item); encoded.Kind != yaml.ScalarNode || encoded.Value != "" {
				AddKey(node, key, encoded)
			}
		}
	}
	node.Content = append(node.Content, inlined...)
	return node
}

// withoutAliases expands a node's aliases, whose anchors may not be in the output. A node that cannot be
// expanded is returned as it is; reading its values reports the error.
func withoutAliases(node *yaml.Node) *yaml.Node {
	var value any
	expanded := &yaml.Node{}
	if node.Decode(&value) != nil || expanded.Encode(value) != nil {
		return yamlfile.Resolve(node)
	}
	return expanded
}
