package crdschema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func served(name string, storage bool, spec string) string {
	return fmt.Sprintf("{name: %s, served: true, storage: %t, "+
		"schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}", name, storage, spec)
}

func crd(conversion string, versions ...string) string {
	return fmt.Sprintf("{spec: {group: example.org, names: {kind: Box}, conversion: {strategy: %s}, versions: [%s]}}",
		conversion, strings.Join(versions, ", "))
}

func TestWhatASchemaDrops(t *testing.T) {
	const (
		anything = "x-kubernetes-preserve-unknown-fields: true"
		onlyA    = "properties: {a: {type: string}}"
		both     = "properties: {a: {type: string}, b: {type: string}}"
		texts    = "additionalProperties: {type: string}"
	)
	one := func(spec string) string { return crd("None", served("v1", true, spec)) }
	list := func(item string) string {
		return one("properties: {users: {type: array, items: {type: object, " + item + "}}}")
	}
	withDefault := one("properties: {a: {type: string}, b: {type: object, default: {}, properties: {c: {type: integer, default: 3}}}}")
	moved := func(conversion string) string {
		return crd(conversion, served("v1", false, both), served("v2", true, onlyA))
	}
	for name, c := range map[string]struct {
		old, next, spec string
		// looks is set if the objects must be read.
		looks bool
		want  []string
	}{
		"a wider schema":                  {one(onlyA), one(both), "{a: one}", false, nil},
		"a field that nobody holds":       {one(both), one(onlyA), "{a: one}", true, nil},
		"a field that is held":            {one(both), one(onlyA), "{a: one, b: two}", true, []string{"spec.b"}},
		"from anything to a schema":       {one(anything), one(onlyA), "{a: one, b: two}", true, []string{"spec.b"}},
		"from a schema to anything":       {one(both), one(anything), "{b: two}", false, nil},
		"from a map to fields":            {one(texts), one(onlyA), "{b: two}", true, []string{"spec.b"}},
		"from fields to a map":            {one(both), one(texts), "{b: two}", false, nil},
		"within a list":                   {list(both), list(onlyA), "{users: [{a: one}, {b: two}]}", true, []string{"spec.users[].b"}},
		"a default":                       {withDefault, one(onlyA), "{b: {c: 3}}", true, nil},
		"a value in place of the default": {withDefault, one(onlyA), "{b: {c: 4}}", true, []string{"spec.b"}},
		"a narrower storage version":      {one(both), moved("None"), "{b: two}", true, []string{"spec.b"}},
		"the same with a webhook":         {one(both), moved("Webhook"), "{b: two}", false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			narrowings, err := Narrowings(parse(t, c.old), parse(t, c.next))
			if err != nil || len(narrowings) > 0 != c.looks {
				t.Fatalf("got %d narrowings and the error %v", len(narrowings), err)
			}
			var got []string
			for _, narrowing := range narrowings {
				box := parse(t, "{apiVersion: example.org/v1, kind: Box, metadata: {name: x}, spec: "+c.spec+"}")
				for _, path := range narrowing.Drops(box) {
					got = append(got, FieldName(path))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Fatal(diff)
			}
		})
	}
}

func TestLosingTheNewestVersionIsADowngrade(t *testing.T) {
	beta, stable := served("v1beta1", false, ""), served("v1", true, "")
	older, newer := parse(t, crd("None", beta)), parse(t, crd("None", beta, stable))
	if got := Downgrade(newer, older); got != "its newest version goes from v1 back to v1beta1" {
		t.Errorf("going back is described as %q", got)
	}
	if got := Downgrade(older, newer); got != "" {
		t.Errorf("going on is described as %q", got)
	}
}
