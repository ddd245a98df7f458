package helmfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

func FuzzParts(f *testing.F) {
	seeds := []string{
		"a: 1\n---\nreleases: [{name: a}]", "---\n---\n", "values: &a [*a]", "releases:\n- <<: *b",
		"--- \n...\n", "clusters: {a: {labels: [}}",
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for _, p := range SplitParts([]byte(text), "state.yaml", ".") {
			if first, _, _ := strings.Cut(p.Text, "\n"); first != "" && lines[p.Start.Line] != first {
				t.Fatalf("a part starts with %q, and is placed at %q", first, lines[p.Start.Line])
			}
			if _, err := p.DecodeState(); err != nil && !strings.Contains(err.Error(), "state.yaml") {
				t.Fatalf("the error names no place: %v", err)
			}
		}
	})
}

// fill sets every key of a struct, so that a key which is added later is covered too.
func fill(value reflect.Value) {
	if scalar, ok := value.Addr().Interface().(*strictyaml.Text); ok {
		scalar.Value = "x"
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for field, item := range value.Fields() {
			if field.Tag.Get("key") != "" {
				fill(item)
			}
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("x"), reflect.Zero(value.Type().Elem()))
	case reflect.String:
		value.SetString("x")
	case reflect.Bool:
		value.SetBool(true)
	}
}

func TestEveryKeyOfAReleaseIsInherited(t *testing.T) {
	var template statefile.ReleaseSpec
	fill(reflect.ValueOf(&template).Elem())
	merged := statefile.ReleaseSpec{Faulty: true, Settings: statefile.Settings{Drift: "keep"}}
	extend(&merged, template)
	merged.Faulty = false
	if !reflect.DeepEqual(merged, template) {
		t.Errorf("got %+v\nwant %+v", merged, template)
	}
}
