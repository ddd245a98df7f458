package state

import (
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// encode is the reverse of decode. Keys that are not set are left out.
func encode(spec any) *yaml.Node { return encodeValue(reflect.ValueOf(spec)) }

func scalar(value any) *yaml.Node {
	node := &yaml.Node{}
	_ = node.Encode(value) // a text, a number or a boolean cannot fail
	return node
}

func encodeValue(value reflect.Value) *yaml.Node {
	switch v := value.Interface().(type) {
	case text:
		return scalar(v.value)
	case valuesEntry:
		if v.inline == nil {
			return scalar(v.value)
		}
		return withoutAliases(v.inline)
	case argoRuleSpec:
		if v.preset != "" {
			return scalar(v.preset)
		}
	case exclusionSpec:
		if v.preset != "" {
			return scalar(v.preset)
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
			node.Content = append(node.Content, scalar(key), encodeValue(items[key]))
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
		switch key := field.Tag.Get("key"); {
		// Of a key that has no effect only a summary was kept.
		case key == "" || item.IsZero() || isForeign(field) && key != "filepath":
		case key == ",inline":
			inlined = append(inlined, encodeFields(item).Content...)
		default:
			if encoded := encodeValue(item); encoded.Kind != yaml.ScalarNode || encoded.Value != "" {
				node.Content = append(node.Content, scalar(key), encoded)
			}
		}
	}
	node.Content = append(node.Content, inlined...)
	return node
}

// withoutAliases returns a node that stands by itself. One that cannot be expanded is returned
// as it is, and is reported when the values are read.
func withoutAliases(node *yaml.Node) *yaml.Node {
	var value any
	expanded := &yaml.Node{}
	if node.Decode(&value) != nil || expanded.Encode(value) != nil {
		return yamlfile.Resolve(node)
	}
	return expanded
}

// valuesNode goes through Helm's writer, which spells whole numbers as such.
func valuesNode(tree map[string]any) (*yaml.Node, error) {
	document := &yaml.Node{}
	data, err := helmyaml.Marshal(tree)
	if err == nil {
		err = yaml.Unmarshal(data, document)
	}
	if err != nil || tree == nil {
		return &yaml.Node{Kind: yaml.MappingNode}, err
	}
	return document.Content[0], nil
}
