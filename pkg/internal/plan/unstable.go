package plan

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// unstableField differs between two renders of the same inputs. An empty path is an object
// that only one of them has.
type unstableField struct {
	ref  model.Ref
	path diff.Path
}

// sameAs reports whether the render is the recorded revision, but for unstable fields.
func (b *builder) sameAs(ctx context.Context, record *helm.Record) (bool, []unstableField) {
	if record.ChartName != b.Chart || record.ChartVersion != b.To {
		return false, nil
	}
	if b.sameObjects(b.rendered.Objects, record.Objects) && b.sameObjects(hookObjects(b.rendered.Manifest), hookObjects(record.Manifest)) {
		return true, nil
	}
	if !record.MadeFrom(b.rendered) {
		return false, nil
	}
	// The second render is made as the recorded revision was, so that fields which follow
	// .Release.Revision or .Release.IsInstall count as unstable too.
	input := b.rendered.Input
	input.Revision, input.Install = record.RenderedAs()
	input.ShiftClock = true
	second, err := b.Planner.options.Engine.Render(ctx, input)
	if err != nil {
		return false, nil
	}
	first, again, recorded := bySlot(b.rendered.Manifest), bySlot(second.Manifest), bySlot(record.Manifest)
	if len(again) != len(recorded) {
		return false, nil
	}
	for slot, object := range again {
		if _, ok := recorded[slot]; !ok {
			return false, nil
		}
		var unstable []diff.Path
		if twin, ok := first[slot]; ok {
			unstable = diff.PositionalChanges(twin.Body, object.Body)
		}
		for _, path := range diff.PositionalChanges(recorded[slot].Body, object.Body) {
			if !slices.ContainsFunc(unstable, path.Under) {
				return false, nil
			}
		}
	}
	return true, unstableFields(b.rendered.Manifest, second.Manifest)
}

func hookObjects(manifest *helm.Manifest) []helm.Object {
	return allObjects(manifest)[len(manifest.Objects):]
}

// sameObjects ignores order, comments and which template made what.
func (b *builder) sameObjects(these, those []helm.Object) bool {
	if len(these) != len(those) {
		return false
	}
	unmatched := map[model.Ref][]map[string]any{}
	for _, object := range those {
		unmatched[object.Ref] = append(unmatched[object.Ref], object.Body)
	}
	for _, object := range these {
		i := slices.IndexFunc(unmatched[object.Ref], func(body map[string]any) bool { return reflect.DeepEqual(body, object.Body) })
		if i < 0 {
			return false
		}
		unmatched[object.Ref] = slices.Delete(unmatched[object.Ref], i, i+1)
	}
	return true
}

// slot identifies an object by where it is rendered, since its name may be random.
type slot struct {
	source, kind string
	index        int
}

func slots(manifest *helm.Manifest, visit func(slot, helm.Object)) {
	counts := map[slot]int{}
	for _, object := range allObjects(manifest) {
		first := slot{source: object.Source, kind: object.Ref.Kind}
		visit(slot{first.source, first.kind, counts[first]}, object)
		counts[first]++
	}
}

func bySlot(manifest *helm.Manifest) map[slot]helm.Object {
	objects := map[slot]helm.Object{}
	slots(manifest, func(at slot, object helm.Object) { objects[at] = object })
	return objects
}

func unstableFields(first, second *helm.Manifest) (fields []unstableField) {
	firsts, seconds := bySlot(first), bySlot(second)
	slots(first, func(at slot, object helm.Object) {
		twin, ok := seconds[at]
		if !ok {
			fields = append(fields, unstableField{ref: object.Ref})
			return
		}
		for _, path := range diff.PositionalChanges(object.Body, twin.Body) {
			fields = append(fields, unstableField{object.Ref, path})
		}
	})
	slots(second, func(at slot, object helm.Object) {
		if _, ok := firsts[at]; !ok {
			fields = append(fields, unstableField{ref: object.Ref})
		}
	})
	return fields
}

// maxNamed is how many fields one note lists.
const maxNamed = 6

func (b *builder) noteUnstable(fields []unstableField) {
	var names []string
	for _, field := range fields {
		names = append(names, strings.TrimSpace(fmt.Sprintf("%s %s %s", field.ref.Kind, field.ref.Name, field.path)))
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("%d more", len(names)-maxNamed))
	}
	if len(names) > 0 {
		b.note("unstable, so no reason to upgrade (each render gives another value): %s", strings.Join(names, ", "))
	}
}

// warnUnstableSecrets tells of generated passwords and certificates that an upgrade replaces.
func (b *builder) warnUnstableSecrets(ctx context.Context) {
	rewritten := func(name string) bool {
		return slices.ContainsFunc(b.Manifest, func(o *Object) bool {
			return o.Ref.Is("", "Secret") && o.Live != nil && o.Change != "" && (name == "" || o.Ref.Name == name)
		})
	}
	if b.repair || b.rendered == nil || !rewritten("") {
		return
	}
	input := b.rendered.Input
	input.ShiftClock = true
	second, err := b.Planner.options.Engine.Render(ctx, input)
	if err != nil {
		return
	}
	for _, field := range unstableFields(b.rendered.Manifest, second.Manifest) {
		if field.ref.Is("", "Secret") && rewritten(field.ref.Name) && len(field.path) > 0 && field.path[0].Name != "metadata" {
			b.warn("Secret %s: %s is unstable (the chart generates it anew on each render), and this upgrade rewrites it; set it in a SOPS file to keep it",
				field.ref.Name, field.path)
		}
	}
}

var exponent = regexp.MustCompile(`\d(\.\d+)?e\+\d\d`)

// LargeNumbers warns of values that reach the manifest as 1.23456789e+08. Helm reads every
// number in a values file as a float, and Keelson must do as Helm does.
func LargeNumbers(rendered *helm.Rendered) (warnings []string) {
	values.Walk(rendered.Input.Values, func(path values.Path, leaf any) {
		number, ok := leaf.(float64)
		if printed := strconv.FormatFloat(number, 'g', -1, 64); ok && exponent.MatchString(printed) && strings.Contains(rendered.Text, printed) {
			warnings = append(warnings, fmt.Sprintf("the value of %s is rendered in exponent form (%s), as Helm does with large numbers; quote it to keep its digits", path, printed))
		}
	})
	return warnings
}
