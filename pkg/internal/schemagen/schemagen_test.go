package schemagen

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

func asJSON(t *testing.T, value any) any {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err == nil {
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// schemaCheck returns a check of YAML text against a part of the schema. Compiling also checks
// the schema against its draft.
func schemaCheck(t *testing.T, fragment string) func(text string) error {
	t.Helper()
	schema, err := For(reflect.TypeFor[statefile.StateSpec](), "state")
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:state", asJSON(t, schema)); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:state" + fragment)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(asJSON(t, document))
	}
}

func TestSchemaAdmitsTheEstateAndTheExamples(t *testing.T) {
	check := schemaCheck(t, "")
	for _, pattern := range []string{"keelson.yaml", "releases/*.yaml", "examples/*/keelson.yaml"} {
		paths, _ := filepath.Glob("../../../" + pattern)
		if len(paths) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err == nil {
				err = check(string(text))
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestSchemaPointsAtMistakes(t *testing.T) {
	check := schemaCheck(t, "")
	for text, where := range map[string]string{
		"relaeses: []":                                   "'relaeses' not allowed",
		"releases: [{name: a, namspace: b}]":             "'namspace' not allowed",
		"clusters: {a: {contxt: b}}":                     "'contxt' not allowed",
		"releases: [{argocd: {exclusions: [{kin: a}]}}]": "'kin' not allowed",
		"releases: [{wait: maybe}]":                      "/releases/0/wait",
		"releases: [{needs: db}]":                        "/releases/0/needs",
		"releases: [{clusters: []}]":                     "/releases/0/clusters",
		"releases: [{drift: undo}]":                      "/releases/0/drift",
		"helmDefaults: {timeout: 5m}":                    "/helmDefaults/timeout",
	} {
		if err := check(text); err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("%s: want an error with %s, got %v", text, where, err)
		}
	}
}

// addStructs finds the structs with keys that a type leads to.
func addStructs(t reflect.Type, found map[reflect.Type]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		addStructs(t.Elem(), found)
	case reflect.Struct:
		for _, field := range strictyaml.Fields(t) {
			found[t] = true
			addStructs(field.Type, found)
		}
	}
}

// A new tag or special case in the decoder fails here until the schema follows it.
func TestSchemaAndDecoderAgreeOnEveryKey(t *testing.T) {
	samples := []string{
		"null", "word", `"{{ .Values.x }}"`, "true", "off", "7", "-7", "1.5",
		"[]", "[word]", "[null]", "[[]]", "[{}]", "[{odd: 1}]", "{}", "{odd: word}", "{odd: null}", "{odd: {}}", "{odd: []}",
	}
	specs := map[reflect.Type]bool{}
	addStructs(reflect.TypeFor[statefile.StateSpec](), specs)
	for spec := range specs {
		fragment := "#/definitions/" + definitionName(spec)
		if spec == reflect.TypeFor[statefile.StateSpec]() {
			fragment = ""
		}
		check := schemaCheck(t, fragment)
		for key, field := range strictyaml.Fields(spec) {
			for _, sample := range append(strings.Fields(field.Tag.Get("enum")), samples...) {
				text := key + ": " + sample
				var root yaml.Node
				if err := yaml.Unmarshal([]byte(text), &root); err != nil {
					t.Fatal(err)
				}
				decodeErr := strictyaml.Decode(root.Content[0], reflect.New(spec).Interface(), strictyaml.Place{})
				if err := check(text); (err == nil) != (decodeErr == nil) {
					t.Errorf("%s, %s: the decoder says %v, and the schema %v", spec.Name(), text, decodeErr, err)
				}
			}
		}
	}
}

func TestSchemaRefusesATypeThatItDoesNotKnow(t *testing.T) {
	type ratioSpec struct {
		Ratios map[string][]float64 `key:"ratios"`
	}
	g := &generator{definitions: map[string]*Schema{}}
	for _, unknown := range []reflect.Type{
		reflect.TypeFor[ratioSpec](), reflect.TypeFor[strictyaml.Place](), reflect.TypeFor[map[int]string](), reflect.TypeFor[any](),
	} {
		if _, err := g.value(unknown); err == nil || !strings.Contains(err.Error(), "has no JSON Schema") {
			t.Errorf("%s: got %v", unknown, err)
		}
	}
}
