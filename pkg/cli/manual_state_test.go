package cli

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/schemagen"
	"github.com/keelson/keelson/pkg/internal/state"
)

// mapUnder returns the schema of the map that a key holds, be it in a list or in a map by name, or nil.
func mapUnder(root, s *schemagen.Schema) *schemagen.Schema {
	switch {
	case s == nil:
		return nil
	case s.Ref != "":
		return root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]
	case len(s.AnyOf) > 0:
		return mapUnder(root, s.AnyOf[0])
	}
	others, _ := s.Others.(*schemagen.Schema)
	return mapUnder(root, cmp.Or(s.Items, others))
}

// stateReference has the keys that docs/reference/state.md gives each kind of map, under the first path that leads to it.
type stateReference struct {
	root  *schemagen.Schema
	keys  map[*schemagen.Schema][]string
	paths map[*schemagen.Schema]string
}

func (r stateReference) add(t *testing.T, path string, keys []string) {
	t.Helper()
	s := r.root
	for key := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
		s = mapUnder(r.root, s.Properties[key])
		if s == nil {
			t.Fatalf("docs/reference/state.md has keys under %s, which holds no map", path)
		}
	}
	r.keys[s] = append(r.keys[s], keys...)
	r.paths[s] = cmp.Or(r.paths[s], path, "the top level")
}

// helmfileKeys returns the names in the first column of those tables of docs/reference/helmfile.md, without flags and values.
func helmfileKeys(t *testing.T, column string) (keys []string) {
	t.Helper()
	for _, r := range rows(t, "helmfile.md", column) {
		for _, span := range spans(r.cells[0]) {
			if key, _, _ := strings.Cut(span, ": "); key[0] != '-' {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func TestTheReferenceHasEveryKeyOfTheState(t *testing.T) {
	root, err := state.Schema()
	if err != nil {
		t.Fatal(err)
	}
	reference := stateReference{root, map[*schemagen.Schema][]string{}, map[*schemagen.Schema]string{}}
	sections := map[string][]string{
		"Top level": {""}, "Clusters": {"clusters"}, "Environments": {"environments"}, "Releases": {"releases"},
		"Settings": {"releases", "helmDefaults"}, "Nested states": {"helmfiles"},
	}
	for _, r := range rows(t, "state.md", "Key") {
		if sections[r.heading] == nil {
			t.Fatalf("say in this test which map the table under %q describes", r.heading)
		}
		for _, path := range sections[r.heading] {
			reference.add(t, path, spans(r.cells[0]))
		}
	}
	for _, r := range rows(t, "state.md", "Under") {
		for _, path := range spans(r.cells[0]) {
			reference.add(t, path, spans(r.cells[1]))
		}
	}

	// Helmfile's other keys are listed in docs/reference/helmfile.md. What that page calls refused need not be in the schema.
	mapped := helmfileKeys(t, "Key")
	foreign := slices.Concat(mapped, helmfileKeys(t, "Refused"))
	all := maps.Clone(root.Definitions)
	all["stateSpec"] = root
	for name, s := range all {
		keys := slices.Collect(maps.Keys(s.Properties))
		if slices.Contains([]string{"the top level", "repositories", "releases", "helmDefaults"}, reference.paths[s]) {
			mapped = slices.DeleteFunc(mapped, func(key string) bool { return slices.Contains(keys, key) })
			keys = slices.DeleteFunc(keys, func(key string) bool {
				return slices.Contains(foreign, key) && !slices.Contains(reference.keys[s], key)
			})
		}
		agree(t, "docs/reference/state.md, the keys of "+cmp.Or(reference.paths[s], name), keys, reference.keys[s])
	}
	agree(t, "the keys of docs/reference/helmfile.md", nil, mapped)
}

// Each YAML block must be a state, a part of a state, or a part of a release.
func TestTheManualsYAMLFitsTheSchema(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(run(t, []string{"schema"}, exitDone)))
	compiler := jsonschema.NewCompiler()
	if err := cmp.Or(err, compiler.AddResource("urn:state", document)); err != nil {
		t.Fatal(err)
	}
	whole, release := compiler.MustCompile("urn:state"), compiler.MustCompile("urn:state#/definitions/releaseSpec")
	// Objects, Roles, fixtures, bundle.yaml and lock files are known by their first key, and are skipped.
	// So are templates, which are YAML only once they are rendered.
	other := regexp.MustCompile(`\A(apiVersion|rules|tests|description|lockVersion):|(?m)^\{\{`)
	checked := 0
	for path, text := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if other.MatchString(block[1]) {
				continue
			}
			var value any
			if err := yaml.UnmarshalStrict([]byte(block[1]), &value); err != nil {
				t.Errorf("%s: %v in\n%s", path, err, block[1])
			} else if err := whole.Validate(value); err != nil && value != nil && release.Validate(value) != nil {
				t.Errorf("%s: %v in\n%s", path, err, block[1])
			}
			checked++
		}
	}
	if checked == 0 {
		t.Fatal("no YAML was found")
	}
}
