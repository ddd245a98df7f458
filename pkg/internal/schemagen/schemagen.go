// Package schemagen makes a JSON Schema from the types that strictyaml decodes, so that an editor
// accepts exactly what the decoder does.
package schemagen

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// Schema is a JSON Schema of draft 7, which is the newest that all editors read.
// The zero value admits anything.
type Schema struct {
	Draft       string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string  `json:"type,omitempty"`
	AnyOf   []*Schema `json:"anyOf,omitempty"`
	Enum    []any     `json:"enum,omitempty"`
	Pattern string    `json:"pattern,omitempty"`
	Minimum *int      `json:"minimum,omitempty"`

	Items    *Schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitempty"`

	Properties map[string]*Schema `json:"properties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others        any `json:"additionalProperties,omitempty"`
	MinProperties int `json:"minProperties,omitempty"`

	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// For describes the documents that can be decoded into a struct. It fails on a type that the decoder does not know.
func For(t reflect.Type, title string) (*Schema, error) {
	g := &generator{definitions: map[string]*Schema{}}
	root, err := g.object(t)
	if err != nil {
		return nil, err
	}
	root.Draft = "http://json-schema.org/draft-07/schema#"
	root.Title = title
	root.Definitions = g.definitions
	return root, nil
}

// generator mirrors the decoder in strictyaml: a type that is added there needs a case here.
type generator struct {
	definitions map[string]*Schema
}

// scalarTypes are the types of a text. The decoder takes any scalar as it was spelt.
func scalarTypes() []string { return []string{"string", "number", "boolean"} }

// oldBooleans matches the booleans of YAML 1.1, which the decoder accepts and an editor sees as strings.
const oldBooleans = "^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$"

func (g *generator) value(t reflect.Type) (*Schema, error) {
	switch t {
	case reflect.TypeFor[strictyaml.Text](), reflect.TypeFor[string]():
		return &Schema{Type: scalarTypes()}, nil
	case reflect.TypeFor[strictyaml.PathOrMap]():
		return &Schema{Type: append(scalarTypes(), "object")}, nil
	case reflect.TypeFor[bool]():
		return &Schema{Type: []string{"boolean", "string"}, Pattern: oldBooleans}, nil
	case reflect.TypeFor[int]():
		return &Schema{Type: []string{"integer"}, Minimum: new(0)}, nil
	}
	switch {
	case t.Kind() == reflect.Pointer:
		return g.value(t.Elem())
	case t.Kind() == reflect.Slice:
		item, err := g.value(t.Elem())
		return &Schema{Type: []string{"array"}, Items: item}, err
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]():
		item, err := g.value(t.Elem())
		if err != nil {
			return nil, err
		}
		return &Schema{Type: []string{"object"}, Others: item.orNull()}, nil
	case t.Kind() == reflect.Struct && len(strictyaml.Fields(t)) > 0:
		return g.reference(t)
	default:
		return nil, fmt.Errorf("the type %s has no JSON Schema; give it a case in generator.value", t)
	}
}

// reference adds a struct to the definitions.
func (g *generator) reference(t reflect.Type) (_ *Schema, err error) {
	name := definitionName(t)
	if _, defined := g.definitions[name]; !defined {
		g.definitions[name] = nil // ends the recursion for a struct that holds itself
		g.definitions[name], err = g.object(t)
	}
	return &Schema{Ref: "#/definitions/" + name}, err
}

func definitionName(t reflect.Type) string { return strings.ToLower(t.Name()[:1]) + t.Name()[1:] }

func (g *generator) object(t reflect.Type) (*Schema, error) {
	object := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Others: false}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[strictyaml.Shorthand]()) {
		object.Type = append(object.Type, scalarTypes()...)
	}
	for key, field := range strictyaml.Fields(t) {
		property, err := g.field(field)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		object.Properties[key] = property
	}
	return object, nil
}

func (g *generator) field(field reflect.StructField) (*Schema, error) {
	if why := field.Tag.Get("idle"); why != "" {
		return &Schema{Description: "Has no effect: " + why + "."}, nil
	}
	if remedy := field.Tag.Get("refused"); remedy != "" {
		return &Schema{Description: "Not supported: " + remedy + "."}, nil
	}
	schema, err := g.value(field.Type)
	if err != nil {
		return nil, err
	}
	for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
		schema.Enum = append(schema.Enum, value)
		if number, err := strconv.Atoi(value); err == nil { // as it is written without quotes
			schema.Enum = append(schema.Enum, number)
		}
	}
	if field.Tag.Get("empty") != "" {
		schema.MinItems, schema.MinProperties = 1, 1
	}
	if field.Tag.Get("single") != "" {
		schema = &Schema{AnyOf: []*Schema{schema, {AnyOf: []*Schema{schema.Items}, MinProperties: 1}}}
	}
	if field.Tag.Get("empty") != "" || field.Tag.Get("null") != "" {
		return schema, nil
	}
	return schema.orNull(), nil
}

// orNull also accepts a key with no value, which the decoder ignores.
func (s *Schema) orNull() *Schema {
	if s.Type == nil {
		return &Schema{AnyOf: []*Schema{s, {Type: []string{"null"}}}}
	}
	s.Type = append(s.Type, "null")
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}
