// Package strictyaml reads YAML into structs. Unlike the YAML library's strict mode, it records where each
// value was written and goes on after an error, so that a user sees every mistake at once.
//
// These struct tags describe a field:
//
//	key:"name"        the field's key; ",inline" lifts the keys of a nested struct into this one
//	enum:"a b"        the values that are allowed
//	single:"true"     one item may stand for a list of it
//	null:"remedy"     the key is refused if it has no value
//	empty:"remedy"    the key is also refused if it has an empty list or map
//	idle:"reason"     the key has no effect; it takes any value, see Unsupported
//	refused:"remedy"  the key is not supported; it takes any value, see Unsupported
package strictyaml

import (
	"path/filepath"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Place is where something was written. Decode fills it in for every struct that embeds it.
type Place struct {
	model.Position
	// Column orders what is written on one line.
	Column int
	// Dir is the folder that relative paths start from.
	Dir string
}

// Abs resolves a path that was written at this place. An empty path stays empty.
func (p Place) Abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Dir, path)
}

func (p *Place) place() *Place { return p }

// PlaceOf returns the Place that an addressable value embeds, or nil.
func PlaceOf(value reflect.Value) *Place {
	if placed, ok := value.Addr().Interface().(interface{ place() *Place }); ok {
		return placed.place()
	}
	return nil
}

// Text is a scalar as it was spelt, so that version 1.10 does not become 1.1.
type Text struct {
	Place
	Value string
}

// WithValue returns a text that counts as written at this place.
func (p Place) WithValue(value string) Text { return Text{Place: p, Value: value} }

// PathOrMap is a file's path, or a map that is written in place of the file.
type PathOrMap struct {
	Text
	Inline *yaml.Node
}

// Shorthand is a struct that may also be written as a bare name.
type Shorthand interface{ SetName(name string) }

// Key returns the key of a field, or "" for a field that is not part of the format.
func Key(field reflect.StructField) string { return field.Tag.Get("key") }

// Unsupported reports whether a field has an idle or a refused tag. Such a field is a Text, which
// holds "..." in place of a list or a map. Encode leaves it out.
func Unsupported(field reflect.StructField) bool {
	return field.Tag.Get("idle") != "" || field.Tag.Get("refused") != ""
}

// Fields returns the fields of a struct by their keys, including those of inline structs.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		switch key := Key(field); key {
		case "":
		case inline:
			for key, inner := range Fields(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields[key] = inner
			}
		default:
			fields[key] = field
		}
	}
	return fields
}

const inline = ",inline"
