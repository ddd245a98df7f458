package state

import (
	"fmt"
	"reflect"
	"strings"
)

// JSONSchema is a JSON Schema of draft 7, which is the newest that all editors read.
// The zero value admits anything.
type JSONSchema struct {
	Draft       string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string      `json:"type,omitempty"`
	AnyOf   []*JSONSchema `json:"anyOf,omitempty"`
	Enum    []*string     `json:"enum,omitempty"`
	Pattern string        `json:"pattern,omitempty"`
	Minimum *int          `json:"minimum,omitempty"`

	Items    *JSONSchema `json:"items,omitempty"`
	MinItems int         `json:"minItems,omitempty"`

	Properties map[string]*JSONSchema `json:"properties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others        any `json:"additionalProperties,omitempty"`
	MinProperties int `json:"minProperties,omitempty"`

	Definitions map[string]*JSONSchema `json:"definitions,omitempty"`
}

// Schema describes a state file, or one that it includes, from the types that the decoder fills.
func Schema() (*JSONSchema, error) {
	g := newSchemaBuilder()
	root, err := g.object(reflect.TypeFor[stateSpec]())
	if err != nil {
		return nil, err
	}
	root.Draft, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Keelson state", g.definitions
	return root, nil
}

// schemaBuilder mirrors the decoder, case for case.
type schemaBuilder struct {
	decoder     decoder
	definitions map[string]*JSONSchema
	// defined has the structs among the definitions, and those on their way there.
	defined map[reflect.Type]bool
}

func newSchemaBuilder() *schemaBuilder {
	return &schemaBuilder{
		decoder:     decoder{layouts: map[reflect.Type]layout{}},
		definitions: map[string]*JSONSchema{}, defined: map[reflect.Type]bool{},
	}
}

// scalarTypes are all taken as they were spelt, so none has a pattern that a template would fail.
func scalarTypes() []string { return []string{"string", "number", "boolean"} }

// oldBooleans are YAML 1.1's, which the decoder takes and an editor sees as strings.
const oldBooleans = "^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$"

func (g *schemaBuilder) value(t reflect.Type) (*JSONSchema, error) {
	switch t {
	case reflect.TypeFor[text](), reflect.TypeFor[string]():
		return &JSONSchema{Type: scalarTypes()}, nil
	case reflect.TypeFor[valuesEntry]():
		return &JSONSchema{Type: append(scalarTypes(), "object")}, nil
	case reflect.TypeFor[bool]():
		return &JSONSchema{Type: []string{"boolean", "string"}, Pattern: oldBooleans}, nil
	case reflect.TypeFor[int]():
		return &JSONSchema{Type: []string{"integer"}, Minimum: new(0)}, nil
	}
	switch {
	case t.Kind() == reflect.Pointer:
		return g.value(t.Elem())
	case t.Kind() == reflect.Slice:
		item, err := g.value(t.Elem())
		return &JSONSchema{Type: []string{"array"}, Items: item}, err
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]():
		item, err := g.value(t.Elem())
		if err != nil {
			return nil, err
		}
		return &JSONSchema{Type: []string{"object"}, Others: item.orNull()}, nil
	case t.Kind() == reflect.Struct && len(g.decoder.layout(t)) > 0:
		return g.reference(t)
	default:
		return nil, fmt.Errorf("the type %s has no JSON Schema; give it a case in schemaBuilder.value", t)
	}
}

func (g *schemaBuilder) reference(t reflect.Type) (_ *JSONSchema, err error) {
	if !g.defined[t] {
		g.defined[t] = true
		g.definitions[t.Name()], err = g.object(t)
	}
	return &JSONSchema{Ref: "#/definitions/" + t.Name()}, err
}

func (g *schemaBuilder) object(t reflect.Type) (*JSONSchema, error) {
	object := &JSONSchema{Type: []string{"object"}, Properties: map[string]*JSONSchema{}, Others: false}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[shorthand]()) {
		object.Type = append(object.Type, scalarTypes()...)
	}
	for key, field := range g.decoder.layout(t) {
		var err error
		if object.Properties[key], err = g.field(field); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	return object, nil
}

func (g *schemaBuilder) field(field reflect.StructField) (*JSONSchema, error) {
	if why := field.Tag.Get("idle"); why != "" {
		return &JSONSchema{Description: "Has no effect: " + why + "."}, nil
	}
	if remedy := field.Tag.Get("refused"); remedy != "" {
		return &JSONSchema{Description: "Not supported: " + remedy + "."}, nil
	}
	schema, err := g.value(field.Type)
	if err != nil {
		return nil, err
	}
	for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
		schema.Enum = append(schema.Enum, &value)
	}
	if field.Tag.Get("empty") != "" {
		schema.MinItems, schema.MinProperties = 1, 1
	}
	if field.Tag.Get("single") != "" {
		schema = &JSONSchema{AnyOf: []*JSONSchema{schema, {AnyOf: []*JSONSchema{schema.Items}, MinProperties: 1}}}
	}
	if field.Tag.Get("empty") != "" || field.Tag.Get("null") != "" {
		return schema, nil
	}
	return schema.orNull(), nil
}

// orNull admits a key with nothing after it, which the decoder passes over.
func (s *JSONSchema) orNull() *JSONSchema {
	if s.Type == nil {
		return &JSONSchema{AnyOf: []*JSONSchema{s, {Type: []string{"null"}}}}
	}
	if s.Type = append(s.Type, "null"); s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}
