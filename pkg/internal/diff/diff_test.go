package diff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch"
	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

func parse(t testing.TB, text string) (object map[string]any) {
	t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(asJSON, &object)
	}
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestMerge(t *testing.T) {
	container := func(fields string) map[string]any {
		return parse(t, "{apiVersion: v1, kind: Pod, spec: {containers: [{name: main, "+fields+"}]}}")
	}
	for _, c := range []struct {
		name                          string
		applied                       []string
		desired, live, merged, edited string
		overwrite                     bool
	}{
		{name: "a change keeps defaults", applied: []string{"image: a"}, desired: "image: b",
			live: "image: a, tty: true", merged: "image: b, tty: true"},
		{name: "an edit is kept", applied: []string{"image: a"}, desired: "image: a", live: "image: x",
			merged: "image: x", edited: "image"},
		{name: "or overwritten", applied: []string{"image: a"}, desired: "image: a", live: "image: x",
			merged: "image: a", edited: "image", overwrite: true},
		{name: "a third value conflicts", applied: []string{"image: a"}, desired: "image: b",
			live: "image: x", merged: "image: b", edited: "image!"},
		{name: "an adopted edit is none", applied: []string{"image: a"}, desired: "image: x", live: "image: x", merged: "image: x"},
		{name: "removing an edited field conflicts", applied: []string{"image: a"}, desired: "tty: true",
			live: "image: x", merged: "tty: true", edited: "image!"},
		{name: "a list without keys is one value", applied: []string{"args: [a, b]"},
			desired: "args: [a, c]", live: "args: [x, b]", merged: "args: [a, c]", edited: "args!"},
		{name: "a dropped zero is no edit", applied: []string{"tty: false, args: []"},
			desired: "tty: false, args: []", live: "image: a", merged: "image: a"},
		{
			name: "a removed false pointer is one", applied: []string{"securityContext: {privileged: false}"},
			desired: "securityContext: {privileged: false}",
			live:    "securityContext: {}", merged: "securityContext: {}", edited: "securityContext.privileged",
		},
		{
			name: "quantities", applied: []string{"resources: {limits: {cpu: 0.5}}"}, desired: "resources: {limits: {cpu: '0.50'}}",
			live: "resources: {limits: {cpu: 500m}}", merged: "resources: {limits: {cpu: 500m}}",
		},
		{
			name: "others' items keep their place", applied: []string{"env: [{name: A}, {name: B}]"},
			desired: "env: [{name: B}, {name: C}, {name: A}]",
			live:    "env: [{name: A}, {name: X}, {name: B}]", merged: "env: [{name: B}, {name: C}, {name: A}, {name: X}]",
		},
		{
			name: "a struct goes with its defaults", applied: []string{"livenessProbe: {exec: {}}"}, desired: "image: a",
			live: "livenessProbe: {exec: {}, periodSeconds: 10}", merged: "image: a",
		},
		{
			name: "a renumbered port is not doubled", applied: []string{"ports: [{name: p, containerPort: 80}]"},
			desired: "ports: [{name: p, containerPort: 80}]",
			live:    "ports: [{name: p, containerPort: 81}]", merged: "ports: [{name: p, containerPort: 80}]",
			edited: "ports", overwrite: true,
		},
		{
			name: "a failed revision's write is ours", applied: []string{"image: a", "image: b, tty: true"}, desired: "image: a",
			live: "image: b, tty: true", merged: "image: a",
		},
		{
			name: "and so is what it did not get to", applied: []string{"image: a, tty: true", "image: b"}, desired: "image: b",
			live: "image: a, tty: true", merged: "image: b",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := Input{Desired: container(c.desired), Live: container(c.live), Overwrite: c.overwrite}
			for _, applied := range c.applied {
				in.Applied = append(in.Applied, container(applied))
			}
			comparison, err := Compare(in)
			equal(t, err, nil)
			equal(t, comparison.Merged, container(c.merged))
			var edited []string
			for _, edit := range comparison.Edits {
				edited = append(edited, edit.Path[3:].String()+map[bool]string{true: "!"}[edit.Conflict])
			}
			equal(t, strings.Join(edited, " "), c.edited)
		})
	}
}

func randomTree(r *rand.Rand, depth int) map[string]any {
	tree := map[string]any{}
	for _, key := range []string{"a", "b", "c"} {
		switch roll := r.IntN(6); {
		case roll == 0:
		case roll == 1:
			tree[key] = []any{fmt.Sprint(r.IntN(2)), fmt.Sprint(r.IntN(2))}
		case roll <= 3 && depth > 0:
			tree[key] = randomTree(r, depth-1)
		default:
			tree[key] = fmt.Sprint("v", r.IntN(2))
		}
	}
	return tree
}

func TestMergeProperties(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	object := func() map[string]any {
		return map[string]any{"apiVersion": "example.org/v1", "kind": "Widget", "spec": randomTree(r, 2)}
	}
	compare := func(applied, desired, live map[string]any, overwrite bool) *Comparison {
		c, err := Compare(Input{Applied: []map[string]any{applied}, Desired: desired, Live: live, Overwrite: overwrite})
		equal(t, err, nil)
		return c
	}
	for range 3000 {
		applied, desired, live := object(), object(), object()
		before := string(encode([]any{applied, desired, live}))

		untouched := compare(applied, desired, applied, false)
		equal(t, untouched.Merged, desired)
		equal(t, len(untouched.Edits), 0)
		equal(t, compare(applied, applied, live, false).Patch(false), []byte(nil))

		c := compare(applied, desired, live, true)
		if !Satisfies(c.Merged, desired) {
			t.Fatalf("overwriting gives %s for %s", encode(c.Merged), before)
		}
		if patch := c.Patch(false); patch != nil {
			patched, err := jsonpatch.MergePatch(encode(live), patch)
			equal(t, err, nil)
			var result map[string]any
			equal(t, json.Unmarshal(patched, &result), nil)
			equal(t, result, c.Merged)
		}
		kept := compare(applied, desired, live, false)
		for _, edit := range kept.Edits {
			if !edit.Conflict && !reflect.DeepEqual(edit.Path.Get(kept.Merged), edit.Live) {
				t.Fatalf("the edit at %s is lost for %s", edit.Path, before)
			}
		}
		equal(t, string(encode([]any{applied, desired, live})), before)
	}
}

func TestHunksOfAMaskedSecret(t *testing.T) {
	r, ref := redact.New(), model.Ref{APIVersion: "v1", Kind: "Secret"}
	secret := func(text string) any {
		return Masker{Ref: ref, Filter: r}.Object(Normalize(parse(t, "{apiVersion: v1, kind: Secret, type: Opaque, stringData: "+text+"}")))
	}
	equal(t, Hunks(secret("{a: same, b: old}"), secret("{a: same, b: new}"), 3), []model.Hunk{{Path: "data", Lines: []model.Line{
		{Op: ' ', Text: "data:"}, {Op: ' ', Text: "  a: (hidden)"}, {Op: '-', Text: "  b: (hidden)"}, {Op: '+', Text: "  b: (hidden)"},
	}}})
}

func TestTextReadsBackAsTheSameYAML(t *testing.T) {
	object := parse(t,
		`{a: "1", b: "true", c: "x: y", d: "", e: [[1, 2], {f: "two\nlines\n"}, []], g: {}, h: "no\nend", i: "#", j: 1.5, k: "-"}`)
	equal(t, parse(t, write(object).text.String()), object)
}
